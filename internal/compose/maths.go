package compose

import (
	"math"

	"github.com/weft/weft/graph"
)

// Sign returns -1 where x is negative and 1 where it is positive. Zero and NaN stay as they are.
func Sign(x *graph.Node) *graph.Node {
	one, zero := graph.FullLike(x, 1), graph.FullLike(x, 0)
	return graph.Select(Lt(zero, x), one, graph.Select(Lt(x, zero), Neg(one), x))
}

// Mod returns the remainder of flooring division, which has the sign of y.
func Mod(x, y *graph.Node) *graph.Node {
	rem, short := Remainder(x, y)
	mod := graph.Select(short, Add(rem, y), rem)
	if x.DType().IsFloat() {
		zero := graph.FullLike(y, 0)
		mod = graph.Select(Eq(rem, 0), graph.Select(Lt(y, 0), Neg(zero), zero), mod)
	}
	return mod
}

// Remainder returns the remainder of truncating division, and where flooring takes one y more.
func Remainder(x, y *graph.Node) (rem, short *graph.Node) {
	rem = graph.Apply(graph.OpRem, x, y)
	return rem, graph.Apply(graph.OpAnd, Ne(rem, 0), Ne(Lt(rem, 0), Lt(y, 0)))
}

// Power returns x to a constant power, by products and square roots where it can.
func Power(x *graph.Node, exponent float64) *graph.Node {
	return Widened(x, func(x *graph.Node) *graph.Node { return power(x, exponent) })
}

func power(x *graph.Node, exponent float64) *graph.Node {
	switch float := x.DType().IsFloat(); {
	case exponent == 1:
		return x
	case exponent == 2:
		return Mul(x, x)
	case exponent == 3:
		return Mul(power(x, 2), x)
	case exponent == 4:
		return power(power(x, 2), 2)
	case float && (exponent == -1 || exponent == -2): // inverting first cannot overflow early
		return power(Reciprocal(x), -exponent)
	case float && exponent == 0.5: // unlike √, the power is +0 at -0 and +Inf at -Inf
		return Abs(graph.Select(Eq(x, math.Inf(-1)), x, Sqrt(x)))
	case float && exponent == -0.5:
		return Reciprocal(power(x, 0.5))
	}
	return Binary(graph.OpPow, x, exponent)
}

// IsFinite reports where x is neither infinite nor NaN.
func IsFinite(x *graph.Node) *graph.Node { return Lt(Abs(x), math.Inf(1)) }

// Asinh returns the inverse hyperbolic sine of x.
func Asinh(x *graph.Node) *graph.Node {
	return odd(x, func(a *graph.Node) *graph.Node {
		square := Mul(a, a)
		return logOfSum(a, Add(a, Div(square, Add(Sqrt(Add(square, 1)), 1))))
	})
}

// Acosh returns the inverse hyperbolic cosine of x.
func Acosh(x *graph.Node) *graph.Node {
	return Widened(x, func(x *graph.Node) *graph.Node {
		t := Sub(x, 1)
		y := logOfSum(x, Add(t, Sqrt(Mul(t, Add(x, 1)))))
		return graph.Select(Lt(x, 1), graph.FullLike(x, math.NaN()), y)
	})
}

// Atanh returns the inverse hyperbolic tangent of x.
func Atanh(x *graph.Node) *graph.Node {
	return odd(x, func(a *graph.Node) *graph.Node {
		ratio := Div(Add(a, a), Sub(graph.FullLike(a, 1), a))
		return Mul(graph.Apply(graph.OpLog1p, ratio), 0.5)
	})
}

// logOfSum returns log(x + √(x²±1)), given excess, which is that sum less 1. Where x is so large
// that its square could overflow, the sum is 2x to full precision.
func logOfSum(x, excess *graph.Node) *graph.Node {
	moderate := Lt(x, 1e17)
	y := graph.Apply(graph.OpLog1p, graph.Select(moderate, excess, x))
	return graph.Select(moderate, y, Add(y, math.Ln2))
}

// odd extends f, defined from zero up, to an odd function. A zero keeps its sign.
func odd(x *graph.Node, f func(*graph.Node) *graph.Node) *graph.Node {
	return Widened(x, func(x *graph.Node) *graph.Node {
		y := f(Abs(x))
		return graph.Select(Eq(x, 0), x, graph.Select(Lt(x, 0), Neg(y), y))
	})
}
