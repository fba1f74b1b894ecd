package nn

import (
	"github.com/weft/weft/ops"
	"github.com/weft/weft/tensor"
)

// Conv1D is ops.Conv1D with its weights.
type Conv1D[T tensor.Float] struct {
	Weight Param // [out, in/groups, size]
	Bias   Param // [out]
	settings
}

// NewConv1D is [NewConv2D] for lines.
func NewConv1D[T tensor.Float](in, out, size int, opts ...Option) Conv1D[T] {
	return Conv1D[T](newConv[T](in, out, size, 1, opts))
}

// Forward maps x [N, in, L] to [N, out, OL].
func (c Conv1D[T]) Forward(x tensor.Tensor[T]) tensor.Tensor[T] {
	return ops.Conv1D(checked(c.settings, x), Value[T](c.Weight), Conv2D[T](c).arguments()...)
}

// Conv2D is ops.Conv2D with its weights.
type Conv2D[T tensor.Float] struct {
	Weight Param // [out, in/groups, size, size]
	Bias   Param // [out]
	settings
}

// NewConv2D declares a convolution from in channels to out, with square filters; for others, set Weight
// to a [NewParam] of their shape. It takes [NoBias], and Stride, Padding, Dilation and Groups of ops.
func NewConv2D[T tensor.Float](in, out, size int, opts ...Option) Conv2D[T] {
	return newConv[T](in, out, size, 2, opts)
}

func newConv[T tensor.Float](in, out, size, axes int, opts []Option) Conv2D[T] {
	s := configure(opts, []int{in, out, size}, optNoBias, optStride, optPadding, optDilation, optGroups)
	groups := s.options.Ints(optGroups, 1)[0]
	s.require(groups > 0 && in%groups == 0 && out%groups == 0, "%d groups do not divide %d and %d channels", groups, in, out)
	return Conv2D[T]{NewParam([]int{out, in / max(groups, 1), size, size}[:2+axes]...), s.bias(out), s}
}

// Forward maps x [N, in, H, W] to [N, out, OH, OW].
func (c Conv2D[T]) Forward(x tensor.Tensor[T]) tensor.Tensor[T] {
	return ops.Conv2D(checked(c.settings, x), Value[T](c.Weight), c.arguments()...)
}

// arguments returns the options of the op.
func (c Conv2D[T]) arguments() []Option {
	opts := c.options.Only(optStride, optPadding, optDilation, optGroups)
	if !c.Bias.absent() {
		opts = append(opts, ops.Bias(Value[T](c.Bias)))
	}
	return opts
}
