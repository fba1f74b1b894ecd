package ops

import (
	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/compose"
	"github.com/weft/weft/tensor"
)

// Take picks whole slices of x along an axis, as NumPy's take does: the axes of index replace that
// axis. With axis 0 it is an embedding lookup. Indices are treated as in [Gather].
func Take[T tensor.Element, I tensor.Integer](x tensor.Tensor[T], index tensor.Tensor[I], axis int) tensor.Tensor[T] {
	return wrap[T](compose.Take(node(x), node(index), axis))
}

// Gather picks single elements along an axis, as NumPy's take_along_axis does: for axis 1, the
// result at (i, j) is x at (i, index[i, j]). x and index have one rank, and broadcast on the other
// axes. A negative index counts from the end. One that is out of range gives [tensor.ErrIndex] when
// the result is read.
func Gather[T tensor.Element, I tensor.Integer](x tensor.Tensor[T], index tensor.Tensor[I], axis int) tensor.Tensor[T] {
	return wrap[T](graph.Gather(node(x), node(index), axis))
}

// Scatter is the reverse of [Gather]: for axis 1, it returns x with updates[i, j] at
// (i, index[i, j]). index and updates broadcast with each other, and to x on the other axes. Of
// duplicate indices the last wins.
func Scatter[T tensor.Element, I tensor.Integer](x tensor.Tensor[T], index tensor.Tensor[I], updates tensor.Tensor[T], axis int) tensor.Tensor[T] {
	return wrap[T](graph.Scatter(node(x), node(index), node(updates), axis, graph.Replace))
}

// ScatterAdd is [Scatter], but adds the updates to x. Those at duplicate indices all count, and are
// added in order.
func ScatterAdd[T tensor.Number | tensor.Complex, I tensor.Integer](x tensor.Tensor[T], index tensor.Tensor[I], updates tensor.Tensor[T], axis int) tensor.Tensor[T] {
	return wrap[T](graph.Scatter(node(x), node(index), node(updates), axis, graph.Accumulate))
}
