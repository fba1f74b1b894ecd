package ops

import (
	"slices"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/compose"
	"github.com/weft/weft/tensor"
)

// Sum adds up the elements of x. Like every reduction it takes [Axes], by default all of them, and
// [Keep]. The rounding error does not grow with the length, integers wrap, and an empty sum is 0.
func Sum[T tensor.Number](x tensor.Tensor[T], opts ...Option) tensor.Tensor[T] {
	return wrap[T](reduce(node(x), opts, primitive(graph.OpSum)))
}

// Prod multiplies the elements of x. An empty product is 1. It takes [Axes] and [Keep].
func Prod[T tensor.Number](x tensor.Tensor[T], opts ...Option) tensor.Tensor[T] {
	return wrap[T](reduce(node(x), opts, primitive(graph.OpProd)))
}

// Mean returns the average of x, which is NaN if there are no elements. It takes [Axes] and [Keep].
func Mean[T tensor.Float](x tensor.Tensor[T], opts ...Option) tensor.Tensor[T] {
	return wrap[T](reduce(node(x), opts, primitive(graph.OpMean)))
}

// Min returns the least element of x, or NaN if there is one. An empty axis is an error. It takes
// [Axes] and [Keep]. For the lesser of two tensors, see [Minimum].
func Min[T tensor.Element](x tensor.Tensor[T], opts ...Option) tensor.Tensor[T] {
	return wrap[T](reduce(node(x), opts, primitive(graph.OpReduceMin)))
}

// Max returns the greatest element of x, or NaN if there is one. An empty axis is an error. It
// takes [Axes] and [Keep]. For the greater of two tensors, see [Maximum].
func Max[T tensor.Element](x tensor.Tensor[T], opts ...Option) tensor.Tensor[T] {
	return wrap[T](reduce(node(x), opts, primitive(graph.OpReduceMax)))
}

// ArgMin returns the position of the first least element, or of the first NaN. Over several axes,
// positions run through them in row-major order. It takes [Axes] and [Keep].
func ArgMin[T tensor.Element](x tensor.Tensor[T], opts ...Option) tensor.Tensor[int64] {
	return wrap[int64](reduce(node(x), opts, positionOf(graph.OpReduceMin)))
}

// ArgMax is [ArgMin] for the greatest element.
func ArgMax[T tensor.Element](x tensor.Tensor[T], opts ...Option) tensor.Tensor[int64] {
	return wrap[int64](reduce(node(x), opts, positionOf(graph.OpReduceMax)))
}

// Var returns the variance of x: the mean of the squared distances from the mean, so it is accurate
// however far x is from zero. It takes [Axes], [Keep] and [DDof], by default 0.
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
		ones := graph.Cast(graph.Cast(x, tensor.Bool), compose.IndexType(extent(x, axes).Size()))
		return graph.Cast(graph.Reduce(graph.OpSum, ones, axes), tensor.Int64)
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
func reduce(x *graph.Node, o options, f reduction, more ...optionName) *graph.Node {
	axes, bad := o.axesOrAll(o.check(x, append([]optionName{optAxes, optKeep}, more...)...))
	switch {
	case bad != nil:
		return bad
	case o.has(optKeep):
		return f(x, axes)
	}
	return compose.Squeeze(f(x, axes), axes...)
}

func primitive(op graph.Op) reduction {
	return func(x *graph.Node, axes []int) *graph.Node { return graph.Reduce(op, x, axes) }
}

// extent returns the shape of x with length 1 on all but the given axes.
func extent(x *graph.Node, axes []int) graph.Shape {
	shape := slices.Repeat(graph.Shape{1}, len(x.Shape()))
	for _, axis := range axes {
		shape[axis] = x.Shape()[axis]
	}
	return shape
}

// positionOf finds the least position that holds the extreme value, or NaN if the extreme is NaN.
func positionOf(extreme graph.Op) reduction {
	return func(x *graph.Node, axes []int) *graph.Node {
		found := compose.Eq(x, graph.Reduce(extreme, x, axes))
		if x.DType().IsFloat() {
			found = graph.Apply(graph.OpOr, found, compose.Ne(x, x))
		}
		positions := compose.Positions(extent(x, axes))
		beyond := graph.Const(positions.DType(), uint64(positions.Shape().Size()), x.Shape())
		return graph.Cast(graph.Reduce(graph.OpReduceMin, graph.Select(found, positions, beyond), axes), tensor.Int64)
	}
}

// quantifier combines truth values with op. An empty axis has no minimum or maximum, so there it
// takes the identity of ifEmpty.
func quantifier(op, ifEmpty graph.Op) reduction {
	return func(x *graph.Node, axes []int) *graph.Node {
		if extent(x, axes).Size() == 0 {
			return graph.Cast(graph.Reduce(ifEmpty, graph.Cast(x, tensor.Uint8), axes), tensor.Bool)
		}
		return graph.Reduce(op, graph.Cast(x, tensor.Bool), axes)
	}
}

// wideVariance returns the variance of x, in float32 if x is narrower.
func wideVariance(x *graph.Node, o options) *graph.Node {
	return reduce(compose.Widen(x), o, func(x *graph.Node, axes []int) *graph.Node {
		_, v := center(x, axes, o.number(optDDof, 0))
		return v
	}, optDDof)
}

// center returns x less its mean, and its variance. The scheduler recognises this form, a sum or a
// mean of d*d with d = x - mean(x), and finds the mean and the variance in one pass.
func center(x *graph.Node, axes []int, ddof float64) (d, variance *graph.Node) {
	d = compose.Sub(x, graph.Reduce(graph.OpMean, x, axes))
	squares := compose.Mul(d, d)
	if ddof == 0 {
		return d, graph.Reduce(graph.OpMean, squares, axes)
	}
	freedom := max(float64(extent(x, axes).Size())-ddof, 0)
	return d, compose.Div(graph.Reduce(graph.OpSum, squares, axes), freedom)
}
