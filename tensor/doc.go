// Package tensor provides typed, immutable, lazily evaluated arrays.
//
// A [Tensor] records an expression. Nothing runs until a value is read, and then the whole
// expression is fused into as few kernels as it allows:
//
//	a := tensor.From([]float32{1, 2, 3, 4, 5, 6}, 2, 3)
//	b := tensor.Full[float32](0.5, 3)
//	y := a.Mul(b).AddScalar(1) // nothing has run yet
//	v, err := y.Data()         // one kernel, and one error for the whole expression
//
// Methods are the operators that Go lacks: arithmetic, comparisons, reshaping and slicing. Named
// functions, such as sums, activations and matrix products, are in package ops.
//
// # Shapes and types
//
// Broadcasting, negative axes, slicing, and 0-d and empty tensors follow NumPy. The element type
// never changes implicitly; use [Cast]. Scalar parameters are float64, and one that an integer
// tensor cannot hold is an error. [Scalar] carries a value that a float64 cannot.
//
// # Errors
//
// A mistake gives a tensor that carries an [Error], and so does every tensor computed from it.
// [Tensor.Err] returns the error, as does any attempt to read the value. No input causes a panic.
package tensor
