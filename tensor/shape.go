package tensor

import (
	"slices"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/compose"
)

// Reshape returns the elements of t, in the same order, in another shape. One length may be -1,
// and is then inferred. Like the other views, it moves no data until the result is read.
func (t Tensor[T]) Reshape(shape ...int) Tensor[T] { return wrap[T](graph.Reshape(t.node(), shape)) }

// Flatten returns the elements of t along one axis.
func (t Tensor[T]) Flatten() Tensor[T] { return t.Reshape(-1) }

// Transpose reorders the axes: axis i of the result is axis axes[i] of t. With no arguments it
// reverses them.
func (t Tensor[T]) Transpose(axes ...int) Tensor[T] {
	return wrap[T](compose.Transpose(t.node(), axes))
}

// Broadcast repeats t to fill shape, along new leading axes and along axes of length 1.
func (t Tensor[T]) Broadcast(shape ...int) Tensor[T] {
	return wrap[T](graph.Broadcast(t.node(), shape))
}

// Squeeze drops the given axes, which must have length 1. With no arguments it drops all such axes.
func (t Tensor[T]) Squeeze(axes ...int) Tensor[T] {
	if len(axes) == 0 {
		return t.Reshape(slices.DeleteFunc(t.Shape(), func(n int) bool { return n == 1 })...)
	}
	return wrap[T](compose.Squeeze(t.node(), axes...))
}

// Unsqueeze inserts axes of length 1 at the given places of the result, so -1 appends one.
func (t Tensor[T]) Unsqueeze(axes ...int) Tensor[T] {
	return wrap[T](compose.Unsqueeze(t.node(), axes...))
}
