package ops

import (
	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/compose"
	"github.com/weft/weft/tensor"
)

// Sqrt returns √x.
func Sqrt[T tensor.Float](x tensor.Tensor[T]) tensor.Tensor[T] { return unary(graph.OpSqrt, x) }

// Exp returns eˣ.
func Exp[T tensor.Float | tensor.Complex](x tensor.Tensor[T]) tensor.Tensor[T] {
	return unary(graph.OpExp, x)
}

// Exp2 returns 2ˣ.
func Exp2[T tensor.Float](x tensor.Tensor[T]) tensor.Tensor[T] { return unary(graph.OpExp2, x) }

// Expm1 returns eˣ-1, accurately for x near 0.
func Expm1[T tensor.Float](x tensor.Tensor[T]) tensor.Tensor[T] { return unary(graph.OpExpm1, x) }

// Log returns the natural logarithm of x.
func Log[T tensor.Float](x tensor.Tensor[T]) tensor.Tensor[T] { return unary(graph.OpLog, x) }

// Log2 returns the base-2 logarithm of x.
func Log2[T tensor.Float](x tensor.Tensor[T]) tensor.Tensor[T] { return unary(graph.OpLog2, x) }

// Log10 returns the base-10 logarithm of x.
func Log10[T tensor.Float](x tensor.Tensor[T]) tensor.Tensor[T] { return unary(graph.OpLog10, x) }

// Log1p returns log(1+x), accurately for x near 0.
func Log1p[T tensor.Float](x tensor.Tensor[T]) tensor.Tensor[T] { return unary(graph.OpLog1p, x) }

// Sin returns the sine of x, which is in radians.
func Sin[T tensor.Float](x tensor.Tensor[T]) tensor.Tensor[T] { return unary(graph.OpSin, x) }

// Cos returns the cosine of x, which is in radians.
func Cos[T tensor.Float](x tensor.Tensor[T]) tensor.Tensor[T] { return unary(graph.OpCos, x) }

// Tan returns the tangent of x, which is in radians.
func Tan[T tensor.Float](x tensor.Tensor[T]) tensor.Tensor[T] { return unary(graph.OpTan, x) }

// Asin returns the inverse sine of x, in radians.
func Asin[T tensor.Float](x tensor.Tensor[T]) tensor.Tensor[T] { return unary(graph.OpAsin, x) }

// Acos returns the inverse cosine of x, in radians.
func Acos[T tensor.Float](x tensor.Tensor[T]) tensor.Tensor[T] { return unary(graph.OpAcos, x) }

// Atan returns the inverse tangent of x, in radians.
func Atan[T tensor.Float](x tensor.Tensor[T]) tensor.Tensor[T] { return unary(graph.OpAtan, x) }

// Sinh returns the hyperbolic sine of x.
func Sinh[T tensor.Float](x tensor.Tensor[T]) tensor.Tensor[T] { return unary(graph.OpSinh, x) }

// Cosh returns the hyperbolic cosine of x.
func Cosh[T tensor.Float](x tensor.Tensor[T]) tensor.Tensor[T] { return unary(graph.OpCosh, x) }

// Tanh returns the hyperbolic tangent of x.
func Tanh[T tensor.Float](x tensor.Tensor[T]) tensor.Tensor[T] { return unary(graph.OpTanh, x) }

// Erf returns the error function of x.
func Erf[T tensor.Float](x tensor.Tensor[T]) tensor.Tensor[T] { return unary(graph.OpErf, x) }

// Erfc returns 1-erf(x), accurately for large x.
func Erfc[T tensor.Float](x tensor.Tensor[T]) tensor.Tensor[T] { return unary(graph.OpErfc, x) }

// Floor returns the greatest whole number that is not above x.
func Floor[T tensor.Float](x tensor.Tensor[T]) tensor.Tensor[T] { return unary(graph.OpFloor, x) }

// Ceil returns the least whole number that is not below x.
func Ceil[T tensor.Float](x tensor.Tensor[T]) tensor.Tensor[T] { return unary(graph.OpCeil, x) }

// Trunc returns x rounded toward zero.
func Trunc[T tensor.Float](x tensor.Tensor[T]) tensor.Tensor[T] { return unary(graph.OpTrunc, x) }

// Round returns the whole number nearest to x, ties to even.
func Round[T tensor.Float](x tensor.Tensor[T]) tensor.Tensor[T] { return unary(graph.OpRound, x) }

// Atan2 returns the angle of the point (x, y), in radians from -π to π.
func Atan2[T tensor.Float](y, x tensor.Tensor[T]) tensor.Tensor[T] {
	return binary(graph.OpAtan2, y, x)
}

// Rsqrt returns 1/√x.
func Rsqrt[T tensor.Float](x tensor.Tensor[T]) tensor.Tensor[T] {
	return wrap[T](compose.Widened(node(x), compose.Rsqrt))
}

// Asinh returns the inverse hyperbolic sine of x.
func Asinh[T tensor.Float](x tensor.Tensor[T]) tensor.Tensor[T] {
	return wrap[T](compose.Asinh(node(x)))
}

// Acosh returns the inverse hyperbolic cosine of x, which is NaN below 1.
func Acosh[T tensor.Float](x tensor.Tensor[T]) tensor.Tensor[T] {
	return wrap[T](compose.Acosh(node(x)))
}

// Atanh returns the inverse hyperbolic tangent of x, which is NaN outside [-1, 1].
func Atanh[T tensor.Float](x tensor.Tensor[T]) tensor.Tensor[T] {
	return wrap[T](compose.Atanh(node(x)))
}
