package nn

import (
	"github.com/weft/weft/ops"
	"github.com/weft/weft/tensor"
)

// Linear is x·Weightᵀ + Bias.
type Linear[T tensor.Float] struct {
	Weight Param // [out, in]
	Bias   Param // [out]
	settings
}

// NewLinear declares a layer from in features to out. It takes [NoBias].
func NewLinear[T tensor.Float](in, out int, opts ...Option) Linear[T] {
	s := configure(opts, []int{in, out}, optNoBias)
	return Linear[T]{NewParam(out, in), s.bias(out), s}
}

// Forward maps x […, in] to […, out].
func (l Linear[T]) Forward(x tensor.Tensor[T]) tensor.Tensor[T] {
	return project(checked(l.settings, x), l.Weight, l.Bias)
}

// project applies some rows of a weight and a bias, by default all of them.
func project[T tensor.Float](x tensor.Tensor[T], weight, bias Param, rows ...tensor.Index) tensor.Tensor[T] {
	w := Value[T](weight)
	if w.Err() == nil && (w.Rank() != 2 || x.Dim(-1) != w.Dim(1)) {
		return failf(tensor.ErrShape, x, "the last axis does not fit a weight [out, in] of %v", w.Shape())
	}
	y := ops.MatMul(x, w.Slice(rows...).Transpose())
	if bias.absent() {
		return y
	}
	return y.Add(Value[T](bias).Slice(rows...))
}
