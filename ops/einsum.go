package ops

import (
	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/compose"
	"github.com/weft/weft/internal/einsum"
	"github.com/weft/weft/tensor"
)

// Einsum multiplies its operands and sums over some of their axes, in the notation of NumPy's
// einsum. The spec gives each axis of each operand a letter, and after "->" those of the result:
//
//	ops.Einsum("ij,jk->ik", a, b)        // a matrix product
//	ops.Einsum("...qd,...kd->...qk", q, k) // one for each of any leading axes
//	ops.Einsum("ii->i", a)               // a diagonal
//
// Axes of one letter have one length, but between operands a length of 1 broadcasts. Without "->"
// the result has the axes of the ellipsis, and then the letters that occur once, in ASCII order.
//
// Operands are multiplied two at a time, those first that shrink the most. Each such product
// is rounded to T.
func Einsum[T tensor.Number | tensor.Complex](spec string, operands ...tensor.Tensor[T]) tensor.Tensor[T] {
	nodes := make([]*graph.Node, len(operands))
	for i, x := range operands {
		nodes[i] = node(x)
	}
	return wrap[T](compose.Blame(einsum.Build(spec, nodes), nodes...))
}
