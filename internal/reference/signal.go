package reference

import (
	"math"
	"math/cmplx"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/dtype"
)

func (a Array) floats() []float64 {
	values := make([]float64, len(a.Bits))
	for i := range values {
		values[i] = a.Float(i)
	}
	return values
}

func resample(out Array, in []Array, taps [2]graph.Taps) {
	values, shape, tables := in[0].floats(), in[0].Shape, in[1:]
	for i, t := range taps {
		if t.Count == 0 {
			continue
		}
		axis, weights := 1+i, tables[0].floats()
		next, strides := make([]float64, shape.With(axis, t.Outputs).Size()), shape.Strides()
		each(shape.With(axis, t.Outputs), func(o int, at []int) {
			line := Array{Shape: shape}.index(at...) - at[axis]*strides[axis]
			for tap, weight := range weights[at[axis]%tables[0].Shape[0]*t.Count:][:t.Count] {
				if j, ok := beyond(t.First(at[axis])+tap, shape[axis], t.Border); ok {
					next[o] += weight * values[line+j*strides[axis]]
				}
			}
		})
		values, shape, tables = next, shape.With(axis, t.Outputs), tables[1:]
	}
	for i, v := range values {
		out.Bits[i], _ = dtype.FromFloat(out.DType, v)
	}
}

// beyond returns the element that stands at position i of an axis of n, if any does.
func beyond(i, n int, border graph.Border) (int, bool) {
	for i < 0 || i >= n {
		switch {
		case border == graph.Zeros:
			return 0, false
		case border == graph.Replicate || n == 1:
			i = min(max(i, 0), n-1)
		case i < 0:
			i = -i
		default:
			i = 2*(n-1) - i
		}
	}
	return i, true
}

func fourier(out, re, im Array) {
	n := re.Shape[1]
	roots, x := make([]complex128, n), make([]complex128, n)
	for k := range roots {
		roots[k] = cmplx.Rect(1, -2*math.Pi*float64(k)/float64(n))
		if 4*k%n == 0 {
			roots[k] = [...]complex128{1, -1i, -1, 1i}[4*k/n]
		}
	}
	for first := 0; first < len(re.Bits); first += n {
		for j := range x {
			x[j] = complex(re.Float(first+j), im.Float(first+j))
		}
		for k, y := range transform(x, roots, 1) {
			out.Bits[first+k], _ = dtype.FromFloat(out.DType, real(y))
			out.Bits[len(re.Bits)+first+k], _ = dtype.FromFloat(out.DType, imag(y))
		}
	}
}

// transform returns the spectrum of every step-th element of x, from those of its interleaved parts.
func transform(x, roots []complex128, step int) []complex128 {
	n, parts := len(roots)/step, 2
	if n == 1 {
		return x[:1]
	}
	for n%parts != 0 {
		parts++
	}
	spectrum := make([]complex128, n)
	for j := range parts {
		part := transform(x[j*step:], roots, step*parts)
		for k := range spectrum {
			spectrum[k] += part[k%len(part)] * roots[j*k%n*step]
		}
	}
	return spectrum
}
