package conformance

import (
	"fmt"
	"math"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/debug"
	"github.com/weft/weft/internal/dtype"
)

// spectral is the tolerance of a transform of n points of unit variance: six times an RMS error of 2 ULP.
func spectral(t dtype.DType, n int) tolerance {
	ulp := map[dtype.DType]float64{dtype.Float32: 0x1p-23, dtype.Float64: 0x1p-50}[t] // the reference errs too
	return absolute(12 * ulp * math.Sqrt(float64(n)))
}

// fourierCases has every radix, rows that fit registers, a cache or neither, and what may be fused at either end.
func fourierCases() []Case {
	var cases []Case
	shapes := map[dtype.DType][][2]int{
		dtype.Float32: {
			{1, 2}, {301, 3}, {5, 7}, {67, 8}, {3, 16}, {2, 27}, {9, 49}, {33, 60}, {1, 64}, {70, 400}, {3, 512}, {1, 1024},
			{2, 2205}, {3, 4096}, {5, 30000}, {1, 1 << 17}, {2, 108045},
		},
		dtype.Float64: {{3, 5}, {1, 32}, {19, 210}, {2, 1024}, {1, 50400}},
	}
	for _, t := range []dtype.DType{dtype.Float32, dtype.Float64} {
		for _, shape := range shapes[t] {
			one := newCase(fmt.Sprintf("template/fft/%v/%dx%d", t, shape[0], shape[1]), func(c *checker) {
				c.agree("plain", spectral(t, shape[1]), graph.FFT(c.normal(t, 0, shape[:]...), c.normal(t, 0, shape[:]...)))
			})
			one.Large = shape[0]*shape[1] > 1<<17
			cases = append(cases, one)
		}
	}
	for _, n := range []int{6, 120, 36000} {
		for _, f := range fusedTransforms {
			cases = append(cases, newCase(fmt.Sprintf("template/fft/%s/%d", f.name, n), func(c *checker) {
				x, y := c.normal(dtype.Float32, 0, 2, n), c.normal(dtype.Float32, 0, 2, n)
				c.eval("the operands", x, y)
				fused, apart := f.build(x, y), f.build(x, y)
				c.agree("fused", spectral(dtype.Float32, 4*n), fused)
				with(debug.NoFuse, func() {
					if both := c.read("unfused", fused, apart); both != nil {
						c.compare("unfused", both[1], nil, both[0])
					}
				})
			}))
		}
	}
	return cases
}

// fusedTransforms take two matrices of two rows and an even number of columns.
var fusedTransforms = []struct {
	name  string
	build func(x, y *graph.Node) *graph.Node
}{
	{"real and padded", func(x, _ *graph.Node) *graph.Node {
		n := x.Shape()[1]
		part := graph.Slice(x, []graph.Range{{Step: 1, Len: 2}, {Start: 1, Step: 1, Len: n - 3}})
		zero := graph.Full(x.DType(), 0, graph.Shape{})
		spectrum := graph.FFT(graph.Pad(part, zero, []int{0, 1}, []int{0, 2}), graph.Broadcast(zero, x.Shape()))
		return graph.Apply(graph.OpMul, spectrum, graph.FullLike(spectrum, 0.5))
	}},
	{"interleaved", func(x, _ *graph.Node) *graph.Node {
		n := x.Shape()[1]
		every := func(start int) *graph.Node {
			return graph.Slice(graph.Reshape(x, graph.Shape{1, 2 * n}), []graph.Range{{Step: 1, Len: 1}, {Start: start, Step: 2, Len: n}})
		}
		return graph.Permute(graph.FFT(every(0), every(1)), []int{1, 2, 0})
	}},
	{"transposed", func(x, y *graph.Node) *graph.Node {
		n := x.Shape()[1]
		halves := graph.Reshape(transposed(graph.Reshape(y, graph.Shape{2, 2, n / 2})), x.Shape())
		return transposed(graph.FFT(transposed(graph.Reshape(x, graph.Shape{n, 2})), halves))
	}},
	{"wide and costly", func(x, y *graph.Node) *graph.Node {
		wide := graph.Apply(graph.OpTanh, graph.Cast(x, dtype.Float64))
		spectrum := graph.FFT(graph.Cast(wide, dtype.Float32), graph.Apply(graph.OpSin, y))
		return graph.Apply(graph.OpAdd, graph.Cast(spectrum, dtype.Float64), wide)
	}},
}
