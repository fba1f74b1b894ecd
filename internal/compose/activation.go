package compose

import (
	"math"

	"github.com/weft/weft/graph"
)

// Relu returns max(x, 0).
func Relu(x *graph.Node) *graph.Node { return Binary(graph.OpMax, x, 0) }

// LeakyRelu returns αx where x is negative, and x elsewhere.
func LeakyRelu[A Operand](x *graph.Node, alpha A) *graph.Node {
	return Widened(x, func(x *graph.Node) *graph.Node { return graph.Select(Lt(x, 0), Mul(x, alpha), x) })
}

// Elu returns α(eˣ-1) where x is negative, and x elsewhere.
func Elu(x *graph.Node, alpha float64) *graph.Node {
	return Widened(x, func(x *graph.Node) *graph.Node {
		return graph.Select(Lt(x, 0), Mul(graph.Apply(graph.OpExpm1, x), alpha), x)
	})
}

// Sigmoid returns 1/(1+e⁻ˣ), without overflow.
func Sigmoid(x *graph.Node) *graph.Node {
	return Widened(x, func(x *graph.Node) *graph.Node {
		e := decay(x)
		return Div(graph.Select(Lt(x, 0), e, graph.FullLike(x, 1)), Add(e, 1))
	})
}

// decay returns exp(-|x|), which cannot overflow.
func decay(x *graph.Node) *graph.Node { return Exp(Neg(Abs(x))) }

// Silu returns x·sigmoid(x).
func Silu(x *graph.Node) *graph.Node {
	return Widened(x, func(x *graph.Node) *graph.Node { return Mul(x, Sigmoid(x)) })
}

// Softplus returns log(1+eˣ), without overflow.
func Softplus(x *graph.Node) *graph.Node {
	return Widened(x, func(x *graph.Node) *graph.Node { return Add(Relu(x), graph.Apply(graph.OpLog1p, decay(x))) })
}

// Gelu returns x(1+erf(x/√2))/2.
func Gelu(x *graph.Node) *graph.Node {
	return Widened(x, func(x *graph.Node) *graph.Node {
		erf := graph.Apply(graph.OpErf, Mul(x, 1/math.Sqrt2))
		return Mul(Mul(x, 0.5), Add(erf, 1))
	})
}

// GeluTanh returns the tanh form of [Gelu]. It uses (1+tanh u)/2 = sigmoid(2u), which is cheaper and
// does not cancel for negative x.
func GeluTanh(x *graph.Node) *graph.Node {
	const scale = 2 * math.Sqrt2 / math.SqrtPi
	return Widened(x, func(x *graph.Node) *graph.Node {
		twiceU := Mul(x, Add(Mul(Mul(x, x), scale*0.044715), scale))
		return Mul(x, Sigmoid(twiceU))
	})
}
