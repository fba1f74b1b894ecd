package ops

import (
	"slices"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/compose"
	"github.com/weft/weft/tensor"
)

// MatMul multiplies the matrices a […, M, K] and b […, K, N], and gives […, M, N]. The leading axes
// broadcast. As in NumPy, a vector is a row on the left and a column on the right, and that axis is
// dropped from the result; so two vectors give their dot product.
func MatMul[T tensor.Number](a, b tensor.Tensor[T]) tensor.Tensor[T] {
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

// Conv2D cross-correlates x [N, C, H, W] with the filters w [O, C/groups, KH, KW], and gives
// [N, O, OH, OW], as PyTorch's conv2d does. It takes [Bias], of shape [O]; [Stride], [Dilation] and
// [Groups], by default 1; and [Padding], by default 0.
func Conv2D[T tensor.Float](x, w tensor.Tensor[T], opts ...Option) tensor.Tensor[T] {
	return wrap[T](conv2D(node(x), node(w), opts))
}

func conv2D(x, w *graph.Node, o options) *graph.Node {
	operands := []*graph.Node{x, w}
	if bad := graph.Failed(o.check(x, optBias, optStride, optPadding, optDilation, optGroups), w); bad != nil {
		return bad
	}
	if len(x.Shape()) != 4 || len(w.Shape()) != 4 {
		return graph.Failf(graph.ErrShape, operands, "the input must be [N, C, H, W] and the filters [O, C/groups, KH, KW]")
	}
	stride, dilation, padding := cycle(o.ints(optStride, 1), 2), cycle(o.ints(optDilation, 1), 2), cycle(o.ints(optPadding, 0), 4)
	if stride == nil || dilation == nil || padding == nil {
		return graph.Failf(graph.ErrArgument, operands, "Stride and Dilation take 1 or 2 values, and Padding 1, 2 or 4")
	}
	window := graph.Window{
		Stride: [2]int(stride), Dilation: [2]int(dilation),
		Before: [2]int(padding), After: [2]int(padding[2:]),
		Groups: o.ints(optGroups, 1)[0],
	}
	// The primitive is channels-last. The bias is added in that layout, so that it joins the kernel.
	y := blame(graph.Conv(graph.Permute(x, []int{0, 2, 3, 1}), graph.Permute(w, []int{2, 3, 1, 0}), window), x, w)
	if bias := o.operand(optBias, x, w.Shape()[:1]); bias != nil {
		y = compose.Add(y, bias)
	}
	return graph.Permute(y, []int{0, 3, 1, 2})
}

// cycle repeats values to length n. It returns nil if they do not go into n evenly.
func cycle(values []int, n int) []int {
	if len(values) == 0 || n%len(values) != 0 {
		return nil
	}
	return slices.Repeat(values, n/len(values))
}
