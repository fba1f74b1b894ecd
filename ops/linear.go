package ops

import (
	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/compose"
	"github.com/weft/weft/tensor"
)

// MatMul multiplies the matrices a […, M, K] and b […, K, N], and gives […, M, N]. The leading axes
// broadcast. As in NumPy, a vector is a row on the left and a column on the right, and that axis is
// dropped from the result; so two vectors give their dot product.
func MatMul[T tensor.Number | tensor.Complex](a, b tensor.Tensor[T]) tensor.Tensor[T] {
	return wrap[T](matMul(node(a), node(b)))
}

func matMul(a, b *graph.Node) *graph.Node {
	if len(a.Shape()) != 1 && len(b.Shape()) != 1 {
		return graph.MatMul(a, b)
	}
	left, right := a, b
	var added []int
	if len(a.Shape()) == 1 {
		left, added = compose.Unsqueeze(a, -2), append(added, -2)
	}
	if len(b.Shape()) == 1 {
		right, added = compose.Unsqueeze(b, -1), append(added, -1)
	}
	return blame(compose.Squeeze(graph.MatMul(left, right), added...), a, b)
}
