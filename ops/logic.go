package ops

import (
	"math"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/compose"
	"github.com/weft/weft/tensor"
)

// Where returns yes where cond is true, and no elsewhere. For a constant, pass a [tensor.Scalar].
func Where[T tensor.Element](cond tensor.Tensor[bool], yes, no tensor.Tensor[T]) tensor.Tensor[T] {
	return wrap[T](graph.Select(node(cond), node(yes), node(no)))
}

// And returns a && b for bools, and a & b for integers.
func And[T bool | tensor.Integer](a, b tensor.Tensor[T]) tensor.Tensor[T] {
	return binary(graph.OpAnd, a, b)
}

// Or returns a || b for bools, and a | b for integers.
func Or[T bool | tensor.Integer](a, b tensor.Tensor[T]) tensor.Tensor[T] {
	return binary(graph.OpOr, a, b)
}

// Xor returns a != b for bools, and a ^ b for integers.
func Xor[T bool | tensor.Integer](a, b tensor.Tensor[T]) tensor.Tensor[T] {
	return binary(graph.OpXor, a, b)
}

// Not returns !x for bools, and ^x for integers.
func Not[T bool | tensor.Integer](x tensor.Tensor[T]) tensor.Tensor[T] { return unary(graph.OpNot, x) }

// ShiftLeft returns x << count. A count that is negative, or not below the width of T, gives 0.
func ShiftLeft[T tensor.Integer](x, count tensor.Tensor[T]) tensor.Tensor[T] {
	return binary(graph.OpShl, x, count)
}

// ShiftRight returns x >> count. A count that is negative, or not below the width of T, gives 0, or
// -1 if x is negative.
func ShiftRight[T tensor.Integer](x, count tensor.Tensor[T]) tensor.Tensor[T] {
	return binary(graph.OpShr, x, count)
}

// IsNaN reports where x is NaN, or has a part that is.
func IsNaN[T tensor.Float | tensor.Complex](x tensor.Tensor[T]) tensor.Tensor[bool] { return x.Ne(x) }

// IsInf reports where x is infinite, with either sign.
func IsInf[T tensor.Float](x tensor.Tensor[T]) tensor.Tensor[bool] {
	return Abs(x).EqScalar(math.Inf(1))
}

// IsFinite reports where x is neither infinite nor NaN.
func IsFinite[T tensor.Float](x tensor.Tensor[T]) tensor.Tensor[bool] {
	return wrap[bool](compose.IsFinite(node(x)))
}
