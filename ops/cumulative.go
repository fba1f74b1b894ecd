package ops

import (
	"github.com/weft/weft/graph"
	"github.com/weft/weft/tensor"
)

// CumSum returns the running sum of x along an axis: element i is the sum of elements 0 to i.
// Integers wrap. Floats are added in blocks, so the rounding error does not grow with the length,
// though it can leave a sum of positive terms just below the one before it. It takes [SkipNaN].
func CumSum[T tensor.Number | tensor.Complex](x tensor.Tensor[T], axis int, opts ...Option) tensor.Tensor[T] {
	return wrap[T](cumulative(graph.OpSum, node(x), axis, opts))
}

// CumProd returns the running product of x along an axis. It takes [SkipNaN].
func CumProd[T tensor.Number](x tensor.Tensor[T], axis int, opts ...Option) tensor.Tensor[T] {
	return wrap[T](cumulative(graph.OpProd, node(x), axis, opts))
}

// CumMin returns the least element so far along an axis, which is NaN from the first NaN on.
func CumMin[T tensor.Number](x tensor.Tensor[T], axis int) tensor.Tensor[T] {
	return wrap[T](graph.Scan(graph.OpReduceMin, node(x), axis))
}

// CumMax is [CumMin] for the greatest element.
func CumMax[T tensor.Number](x tensor.Tensor[T], axis int) tensor.Tensor[T] {
	return wrap[T](graph.Scan(graph.OpReduceMax, node(x), axis))
}

func cumulative(op graph.Op, x *graph.Node, axis int, o options) *graph.Node {
	if x = o.Check(x, optSkipNaN); skipsNaN(o, x) {
		x = neutralNaN(op, x)
	}
	return graph.Scan(op, x, axis)
}
