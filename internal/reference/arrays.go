package reference

import (
	"slices"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/dtype"
)

func view(e *graph.Expr, in []Array, at []int) uint64 {
	x := in[0]
	from := make([]int, len(x.Shape))
	for axis, n := range x.Shape {
		switch e.Op {
		case graph.OpPermute:
			from[e.Ints[axis]] = at[axis]
		case graph.OpBroadcast:
			from[axis] = at[axis+len(at)-len(from)] % n
		case graph.OpSlice:
			from[axis] = e.Ints[2*axis] + at[axis]*e.Ints[2*axis+1]
		case graph.OpPad:
			if from[axis] = at[axis] - e.Ints[axis]; from[axis] < 0 || from[axis] >= n {
				return in[1].Bits[0]
			}
		case graph.OpUnfold:
			switch {
			case axis < e.Ints[0]:
				from[axis] = at[axis]
			case axis == e.Ints[0]:
				from[axis] = at[axis]*e.Ints[1] + at[axis+1]*e.Ints[2]
			default:
				from[axis] = at[axis+1]
			}
		default:
			from[axis] = at[axis]
		}
	}
	if e.Op == graph.OpConcat {
		for axis := e.Ints[0]; from[axis] >= x.Shape[axis]; x = in[0] {
			from[axis] -= x.Shape[axis]
			in = in[1:]
		}
	}
	return x.at(from...)
}

// total adds or multiplies elements: floats in float64, and integers with wrapping.
type total struct {
	t       dtype.DType
	float   float64
	integer uint64
}

func (s *total) addProduct(a, b uint64) {
	s.float += dtype.ToFloat(s.t, a) * dtype.ToFloat(s.t, b)
	s.integer += a * b
}

func (s *total) bits() uint64 {
	if s.t.IsFloat() {
		return round(s.t, s.float)
	}
	return dtype.Wrap(s.t, s.integer)
}

func reduce(e *graph.Expr, x Array, at []int) uint64 {
	across := make([]int, len(e.Ints))
	for i, axis := range e.Ints {
		across[i] = x.Shape[axis]
	}
	sum, product, from := total{t: x.DType}, total{x.DType, 1, 1}, slices.Clone(at)
	var extreme uint64
	each(across, func(i int, within []int) {
		for k, axis := range e.Ints {
			from[axis] = within[k]
		}
		v := x.at(from...)
		sum.float, sum.integer = sum.float+dtype.ToFloat(x.DType, v), sum.integer+v
		product.float, product.integer = product.float*dtype.ToFloat(x.DType, v), product.integer*v
		if i == 0 {
			extreme = v
		}
		extreme = pick(e.Op == graph.OpReduceMax, x.DType, extreme, v)
	})
	switch e.Op {
	case graph.OpSum:
		return sum.bits()
	case graph.OpMean:
		return round(x.DType, sum.float/float64(graph.Shape(across).Size()))
	case graph.OpProd:
		return product.bits()
	}
	return extreme
}

// indexed visits each element of index, with the position in x that it names.
func indexed(x, index Array, axis int, visit func(i, position int)) (err error) {
	each(index.Shape, func(i int, at []int) {
		at = slices.Clone(at)
		n, k := int64(x.Shape[axis]), int64(index.Bits[i])
		if k < -n || k >= n {
			err = graph.ErrIndex
			return
		}
		at[axis] = int((k + n) % n)
		visit(i, x.index(at...))
	})
	return err
}

func gather(out, x, index Array, axis int) error {
	return indexed(x, index, axis, func(i, position int) { out.Bits[i] = x.Bits[position] })
}

func scatter(out Array, in []Array, axis int, mode graph.ScatterMode) error {
	copy(out.Bits, in[0].Bits)
	return indexed(out, in[1], axis, func(i, position int) {
		v := in[2].Bits[i]
		if mode == graph.Accumulate {
			v = binary(graph.OpAdd, out.DType, out.Bits[position], v)
		}
		out.Bits[position] = v
	})
}

func matMul(a, b Array, at []int) uint64 {
	rank, sum := len(at), total{t: a.DType}
	left, right := slices.Clone(at), slices.Clone(at)
	for k := range a.Shape[rank-1] {
		left[rank-1], right[rank-2] = k, k
		sum.addProduct(a.at(left...), b.at(right...))
	}
	return sum.bits()
}

func conv(x, filter Array, w graph.Window, at []int) uint64 {
	channels, sum := filter.Shape[2], total{t: x.DType}
	group := at[3] / (filter.Shape[3] / w.Groups)
	each(filter.Shape[:3], func(_ int, tap []int) {
		row := at[1]*w.Stride[0] + tap[0]*w.Dilation[0] - w.Before[0]
		column := at[2]*w.Stride[1] + tap[1]*w.Dilation[1] - w.Before[1]
		var v uint64
		if 0 <= row && row < x.Shape[1] && 0 <= column && column < x.Shape[2] {
			v = x.at(at[0], row, column, group*channels+tap[2])
		}
		sum.addProduct(v, filter.at(tap[0], tap[1], tap[2], at[3]))
	})
	return sum.bits()
}
