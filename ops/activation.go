package ops

import (
	"math"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/compose"
	"github.com/weft/weft/tensor"
)

// Relu returns max(x, 0). NaN stays NaN.
func Relu[T tensor.Number](x tensor.Tensor[T]) tensor.Tensor[T] { return wrap[T](relu(node(x))) }

func relu(x *graph.Node) *graph.Node { return compose.Binary(graph.OpMax, x, 0) }

// LeakyRelu returns αx where x is negative, and x elsewhere. It takes [Alpha], by default 0.01.
func LeakyRelu[T tensor.Float](x tensor.Tensor[T], opts ...Option) tensor.Tensor[T] {
	return wrap[T](rectify(node(x), opts, 0.01, func(x *graph.Node) *graph.Node { return x }))
}

// Elu returns α(eˣ-1) where x is negative, and x elsewhere. It takes [Alpha], by default 1.
func Elu[T tensor.Float](x tensor.Tensor[T], opts ...Option) tensor.Tensor[T] {
	return wrap[T](rectify(node(x), opts, 1, func(x *graph.Node) *graph.Node { return graph.Apply(graph.OpExpm1, x) }))
}

// rectify returns α·f(x) where x is negative, and x elsewhere.
func rectify(x *graph.Node, o options, alpha float64, f func(*graph.Node) *graph.Node) *graph.Node {
	return compose.Widened(o.Check(x, optAlpha), func(x *graph.Node) *graph.Node {
		return graph.Select(compose.Lt(x, 0), compose.Mul(f(x), o.Number(optAlpha, alpha)), x)
	})
}

// Sigmoid returns 1/(1+e⁻ˣ), without overflow for any x.
func Sigmoid[T tensor.Float](x tensor.Tensor[T]) tensor.Tensor[T] { return wrap[T](sigmoid(node(x))) }

func sigmoid(x *graph.Node) *graph.Node {
	return compose.Widened(x, func(x *graph.Node) *graph.Node {
		e := decay(x)
		return compose.Div(graph.Select(compose.Lt(x, 0), e, graph.FullLike(x, 1)), compose.Add(e, 1))
	})
}

// decay returns exp(-|x|), which cannot overflow.
func decay(x *graph.Node) *graph.Node { return compose.Exp(compose.Neg(compose.Abs(x))) }

// Silu returns x·sigmoid(x), also known as swish.
func Silu[T tensor.Float](x tensor.Tensor[T]) tensor.Tensor[T] {
	return wrap[T](compose.Widened(node(x), func(x *graph.Node) *graph.Node { return compose.Mul(x, sigmoid(x)) }))
}

// Softplus returns log(1+eˣ), without overflow for any x.
func Softplus[T tensor.Float](x tensor.Tensor[T]) tensor.Tensor[T] {
	return wrap[T](compose.Widened(node(x), func(x *graph.Node) *graph.Node {
		return compose.Add(relu(x), graph.Apply(graph.OpLog1p, decay(x)))
	}))
}

// Gelu returns x(1+erf(x/√2))/2. With [Approximate] it returns the tanh form,
// x(1+tanh(√(2/π)(x+0.044715x³)))/2. The error is a few ULP of x, so it is not small relative to
// the tiny results far below zero.
func Gelu[T tensor.Float](x tensor.Tensor[T], opts ...Option) tensor.Tensor[T] {
	o, form := options(opts), geluErf
	if o.Has(optApproximate) {
		form = geluTanh
	}
	return wrap[T](compose.Widened(o.Check(node(x), optApproximate), form))
}

func geluErf(x *graph.Node) *graph.Node {
	erf := graph.Apply(graph.OpErf, compose.Mul(x, 1/math.Sqrt2))
	return compose.Mul(compose.Mul(x, 0.5), compose.Add(erf, 1))
}

// geluTanh uses (1+tanh u)/2 = sigmoid(2u), which is cheaper and does not cancel for negative x.
func geluTanh(x *graph.Node) *graph.Node {
	const scale = 2 * math.Sqrt2 / math.SqrtPi
	twiceU := compose.Mul(x, compose.Add(compose.Mul(compose.Mul(x, x), scale*0.044715), scale))
	return compose.Mul(x, sigmoid(twiceU))
}
