package ops

import (
	"slices"

	"github.com/weft/weft/internal/option"
	"github.com/weft/weft/tensor"
)

// Option overrides a default of an op. Each op says which options it takes, and any other is an
// error. Of two options of one kind the last wins. The zero Option changes nothing.
type Option = option.Option

const (
	optAlpha       option.Name = "Alpha"
	optApproximate option.Name = "Approximate"
	optAxes                    = option.Axes
	optBias        option.Name = "Bias"
	optDDof        option.Name = "DDof"
	optDilation    option.Name = "Dilation"
	optEpsilon     option.Name = "Epsilon"
	optFill        option.Name = "Fill"
	optGroups      option.Name = "Groups"
	optKeep        option.Name = "Keep"
	optPadding     option.Name = "Padding"
	optScale       option.Name = "Scale"
	optStride      option.Name = "Stride"
)

// Keep makes a reduction keep its axes with length 1, so that the result broadcasts with the input.
var Keep = option.Flag(optKeep)

// Approximate selects the tanh form of [Gelu].
var Approximate = option.Flag(optApproximate)

// Axes names the axes that an op works along. An empty list means none, not all.
func Axes(axes ...int) Option { return option.New(optAxes, slices.Clone(axes)) }

// DDof makes [Var] and [Std] divide by the count less ddof. 1 gives the unbiased sample variance.
func DDof(ddof int) Option { return option.New(optDDof, float64(ddof)) }

// Alpha scales the negative side of [LeakyRelu] and [Elu].
func Alpha(alpha float64) Option { return option.New(optAlpha, alpha) }

// Epsilon is what [LayerNorm] adds to the variance.
func Epsilon(epsilon float64) Option { return option.New(optEpsilon, epsilon) }

// Fill is the value that [Pad] adds.
func Fill(value float64) Option { return option.New(optFill, value) }

// Scale multiplies the result of [LayerNorm].
func Scale[T tensor.Float](scale tensor.Tensor[T]) Option {
	return option.New(optScale, node(scale))
}

// Bias is added to the result of [LayerNorm] or of a convolution, or to the scores of [Attention].
func Bias[T tensor.Float](bias tensor.Tensor[T]) Option {
	return option.New(optBias, node(bias))
}

// Stride is the distance between the positions of a filter: one for all spatial axes, or one each.
func Stride(stride ...int) Option { return option.New(optStride, slices.Clone(stride)) }

// Dilation is the distance between the taps of a filter: one for all spatial axes, or one each.
func Dilation(dilation ...int) Option { return option.New(optDilation, slices.Clone(dilation)) }

// Padding is the number of elements around a filter's input: one for all sides, one for each spatial
// axis, or those before each axis and then those after it (top, left, bottom, right).
func Padding(padding ...int) Option { return option.New(optPadding, slices.Clone(padding)) }

// Groups splits the input and the output channels of a convolution into n independent groups.
func Groups(n int) Option { return option.New(optGroups, []int{n}) }

// options is the trailing arguments of one call.
type options = option.List
