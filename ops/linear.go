package ops

import (
	"github.com/weft/weft/internal/compose"
	"github.com/weft/weft/tensor"
)

// MatMul multiplies the matrices a […, M, K] and b […, K, N], and gives […, M, N]. The leading axes
// broadcast. As in NumPy, a vector is a row on the left and a column on the right, and that axis is
// dropped from the result; so two vectors give their dot product.
func MatMul[T tensor.Number | tensor.Complex](a, b tensor.Tensor[T]) tensor.Tensor[T] {
	return wrap[T](compose.MatMul(node(a), node(b)))
}
