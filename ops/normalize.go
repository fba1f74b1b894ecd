package ops

import (
	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/compose"
	"github.com/weft/weft/tensor"
)

// Softmax returns exp(x) divided by its sum, without overflow. It takes [Axes], by default the last.
// A row that is all -Inf gives NaN.
func Softmax[T tensor.Float](x tensor.Tensor[T], opts ...Option) tensor.Tensor[T] {
	return wrap[T](softmax(node(x), opts))
}

func softmax(x *graph.Node, o options) *graph.Node {
	return belowMax(x, o, func(d *graph.Node, axes []int) *graph.Node {
		e := compose.Exp(d)
		return compose.Mul(e, compose.Reciprocal(graph.Reduce(graph.OpSum, e, axes)))
	})
}

// LogSoftmax returns the logarithm of [Softmax], and is accurate where that would underflow. It
// takes [Axes], by default the last.
func LogSoftmax[T tensor.Float](x tensor.Tensor[T], opts ...Option) tensor.Tensor[T] {
	return wrap[T](belowMax(node(x), opts, func(d *graph.Node, axes []int) *graph.Node {
		return compose.Sub(d, compose.Log(graph.Reduce(graph.OpSum, compose.Exp(d), axes)))
	}))
}

// belowMax applies f to x less its maximum along the axes, in at least float32.
func belowMax(x *graph.Node, o options, f func(d *graph.Node, axes []int) *graph.Node) *graph.Node {
	axes, bad := o.Axes(o.Check(x, optAxes), -1)
	if bad != nil {
		return bad
	}
	return compose.Widened(x, func(x *graph.Node) *graph.Node { return f(compose.Sub(x, compose.Peak(x, axes)), axes) })
}

// LogSumExp returns log(sum(exp(x))), without overflow. It is a reduction: it takes [Axes], by
// default all of them, and [Keep].
func LogSumExp[T tensor.Float](x tensor.Tensor[T], opts ...Option) tensor.Tensor[T] {
	return wrap[T](reduce(node(x), opts, compose.LogSumExp))
}

// LayerNorm returns (x-mean)/√(variance+ε)·scale + bias, with the biased variance. It takes [Axes],
// by default the last; [Epsilon], by default 1e-5; and [Scale] and [Bias], whose shape is the
// lengths of those axes.
func LayerNorm[T tensor.Float](x tensor.Tensor[T], opts ...Option) tensor.Tensor[T] {
	return wrap[T](layerNorm(node(x), opts))
}

const defaultEpsilon = 1e-5

func layerNorm(x *graph.Node, o options) *graph.Node {
	axes, bad := o.Axes(o.Check(x, optAxes, optEpsilon, optScale, optBias), -1)
	if bad != nil {
		return bad
	}
	epsilon := o.Number(optEpsilon, defaultEpsilon)
	if !(epsilon >= 0) {
		return graph.Failf(graph.ErrArgument, []*graph.Node{x}, "Epsilon is %v, and must be 0 or more", epsilon)
	}
	lengths := make(graph.Shape, len(axes))
	for i, axis := range axes {
		lengths[i] = x.Shape()[axis]
	}
	d, variance := center(compose.Widen(x), axes, 0)
	y := compose.Mul(d, rsqrt(compose.Add(variance, epsilon)))
	if scale := o.Operand(optScale, x, lengths); scale != nil {
		y = compose.Mul(y, compose.Widen(graph.Reshape(scale, compose.Extent(x, axes))))
	}
	if bias := o.Operand(optBias, x, lengths); bias != nil {
		y = compose.Add(y, compose.Widen(graph.Reshape(bias, compose.Extent(x, axes))))
	}
	return graph.Cast(y, x.DType())
}
