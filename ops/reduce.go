package ops

import (
	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/compose"
	"github.com/weft/weft/internal/option"
	"github.com/weft/weft/tensor"
)

// Sum adds up the elements of x. Like every reduction it takes [Axes], by default all of them, and
// [Keep]. The rounding error does not grow with the length, integers wrap, and an empty sum is 0.
// It takes [SkipNaN] too.
func Sum[T tensor.Number | tensor.Complex](x tensor.Tensor[T], opts ...Option) tensor.Tensor[T] {
	return wrap[T](statistic(graph.OpSum, node(x), opts))
}

// Prod multiplies the elements of x. An empty product is 1. It takes [Axes], [Keep] and [SkipNaN].
func Prod[T tensor.Number](x tensor.Tensor[T], opts ...Option) tensor.Tensor[T] {
	return wrap[T](statistic(graph.OpProd, node(x), opts))
}

// Mean returns the average of x, which is NaN if there are no elements. It takes [Axes], [Keep]
// and [SkipNaN].
func Mean[T tensor.Float | tensor.Complex](x tensor.Tensor[T], opts ...Option) tensor.Tensor[T] {
	return wrap[T](statistic(graph.OpMean, node(x), opts))
}

// Min returns the least element of x, or NaN if there is one. An empty axis is an error. It takes
// [Axes], [Keep] and [SkipNaN]. For the lesser of two tensors, see [Minimum].
func Min[T tensor.Element](x tensor.Tensor[T], opts ...Option) tensor.Tensor[T] {
	return wrap[T](statistic(graph.OpReduceMin, node(x), opts))
}

// Max returns the greatest element of x, or NaN if there is one. An empty axis is an error. It
// takes [Axes], [Keep] and [SkipNaN]. For the greater of two tensors, see [Maximum].
func Max[T tensor.Element](x tensor.Tensor[T], opts ...Option) tensor.Tensor[T] {
	return wrap[T](statistic(graph.OpReduceMax, node(x), opts))
}

// ArgMin returns the position of the first least element, or of the first NaN. Over several axes,
// positions run through them in row-major order. It takes [Axes], [Keep] and [SkipNaN].
func ArgMin[T tensor.Element](x tensor.Tensor[T], opts ...Option) tensor.Tensor[int64] {
	return wrap[int64](argExtreme(graph.OpReduceMin, node(x), opts))
}

// ArgMax is [ArgMin] for the greatest element.
func ArgMax[T tensor.Element](x tensor.Tensor[T], opts ...Option) tensor.Tensor[int64] {
	return wrap[int64](argExtreme(graph.OpReduceMax, node(x), opts))
}

// Var returns the variance of x: the mean of the squared distances from the mean, so it is accurate
// however far x is from zero. It takes [Axes], [Keep], [SkipNaN] and [DDof], by default 0.
func Var[T tensor.Float](x tensor.Tensor[T], opts ...Option) tensor.Tensor[T] {
	return wrap[T](graph.Cast(wideVariance(node(x), opts), x.DType()))
}

// Std returns the standard deviation of x, the square root of [Var], and takes the same options.
func Std[T tensor.Float](x tensor.Tensor[T], opts ...Option) tensor.Tensor[T] {
	return wrap[T](graph.Cast(compose.Sqrt(wideVariance(node(x), opts)), x.DType()))
}

// Count returns the number of elements that are true, or not zero. It takes [Axes] and [Keep].
func Count[T tensor.Element](x tensor.Tensor[T], opts ...Option) tensor.Tensor[int64] {
	return wrap[int64](reduce(node(x), opts, func(x *graph.Node, axes []int) *graph.Node {
		return graph.Cast(countTrue(graph.Cast(x, tensor.Bool), axes), tensor.Int64)
	}))
}

// Any reports whether some element is true, or not zero. It takes [Axes] and [Keep].
func Any[T tensor.Element](x tensor.Tensor[T], opts ...Option) tensor.Tensor[bool] {
	return wrap[bool](reduce(node(x), opts, quantifier(graph.OpReduceMax, graph.OpSum)))
}

// All reports whether no element is false, or zero. It takes [Axes] and [Keep].
func All[T tensor.Element](x tensor.Tensor[T], opts ...Option) tensor.Tensor[bool] {
	return wrap[bool](reduce(node(x), opts, quantifier(graph.OpReduceMin, graph.OpProd)))
}

// reduction combines x over valid, ascending axes, and keeps them with length 1.
type reduction func(x *graph.Node, axes []int) *graph.Node

// reduce applies f as the options say. The op takes the options in more as well as Axes and Keep.
func reduce(x *graph.Node, o options, f reduction, more ...option.Name) *graph.Node {
	axes, bad := o.AxesOrAll(o.Check(x, append([]option.Name{optAxes, optKeep}, more...)...))
	switch {
	case bad != nil:
		return bad
	case o.Has(optKeep):
		return f(x, axes)
	}
	return compose.Squeeze(f(x, axes), axes...)
}

func primitive(op graph.Op) reduction {
	return func(x *graph.Node, axes []int) *graph.Node { return graph.Reduce(op, x, axes) }
}

// countTrue counts in the narrower of int32 and int64 that is sure to hold the result.
func countTrue(mask *graph.Node, axes []int) *graph.Node {
	if mask.Err() != nil {
		return mask
	}
	return graph.Reduce(graph.OpSum, graph.Cast(mask, compose.IndexType(compose.Extent(mask, axes).Size())), axes)
}

// quantifier combines truth values with op. An empty axis has no minimum or maximum, so there it
// takes the identity of ifEmpty.
func quantifier(op, ifEmpty graph.Op) reduction {
	return func(x *graph.Node, axes []int) *graph.Node {
		if compose.Extent(x, axes).Size() == 0 {
			return graph.Cast(graph.Reduce(ifEmpty, graph.Cast(x, tensor.Uint8), axes), tensor.Bool)
		}
		return graph.Reduce(op, graph.Cast(x, tensor.Bool), axes)
	}
}

// wideVariance returns the variance of x, in float32 if x is narrower.
func wideVariance(x *graph.Node, o options) *graph.Node {
	return reduce(compose.Widen(x), o, func(x *graph.Node, axes []int) *graph.Node {
		if o.Has(optSkipNaN) {
			return varianceOfNumbers(x, axes, o.Number(optDDof, 0))
		}
		_, _, v := compose.Center(x, axes, o.Number(optDDof, 0))
		return v
	}, optDDof, optSkipNaN)
}
