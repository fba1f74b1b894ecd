package ops

import (
	"slices"
	"strings"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/compose"
	"github.com/weft/weft/tensor"
)

// Option overrides a default of an op. Each op says which options it takes, and any other is an
// error. Of two options of one kind the last wins. The zero Option changes nothing.
type Option struct {
	name   optionName
	ints   []int
	number float64
	tensor *graph.Node
}

type optionName string

const (
	optAlpha       optionName = "Alpha"
	optApproximate optionName = "Approximate"
	optAxes        optionName = "Axes"
	optBias        optionName = "Bias"
	optDDof        optionName = "DDof"
	optDilation    optionName = "Dilation"
	optEpsilon     optionName = "Epsilon"
	optFill        optionName = "Fill"
	optGroups      optionName = "Groups"
	optKeep        optionName = "Keep"
	optPadding     optionName = "Padding"
	optScale       optionName = "Scale"
	optStride      optionName = "Stride"
)

// Keep makes a reduction keep its axes with length 1, so that the result broadcasts with the input.
var Keep = Option{name: optKeep}

// Approximate selects the tanh form of [Gelu].
var Approximate = Option{name: optApproximate}

// Axes names the axes that an op works along. An empty list means none, not all.
func Axes(axes ...int) Option { return Option{name: optAxes, ints: slices.Clone(axes)} }

// DDof makes [Var] and [Std] divide by the count less ddof. 1 gives the unbiased sample variance.
func DDof(ddof int) Option { return Option{name: optDDof, number: float64(ddof)} }

// Alpha scales the negative side of [LeakyRelu] and [Elu].
func Alpha(alpha float64) Option { return Option{name: optAlpha, number: alpha} }

// Epsilon is what [LayerNorm] adds to the variance.
func Epsilon(epsilon float64) Option { return Option{name: optEpsilon, number: epsilon} }

// Fill is the value that [Pad] adds.
func Fill(value float64) Option { return Option{name: optFill, number: value} }

// Scale multiplies the result of [LayerNorm].
func Scale[T tensor.Float](scale tensor.Tensor[T]) Option {
	return Option{name: optScale, tensor: node(scale)}
}

// Bias is added to the result of [LayerNorm] or of a convolution, or to the scores of [Attention].
func Bias[T tensor.Float](bias tensor.Tensor[T]) Option {
	return Option{name: optBias, tensor: node(bias)}
}

// Stride is the distance between the positions of a filter: one for all spatial axes, or one each.
func Stride(stride ...int) Option { return Option{name: optStride, ints: slices.Clone(stride)} }

// Dilation is the distance between the taps of a filter: one for all spatial axes, or one each.
func Dilation(dilation ...int) Option { return Option{name: optDilation, ints: slices.Clone(dilation)} }

// Padding is the number of elements around a filter's input: one for all sides, one for each spatial
// axis, or those before each axis and then those after it (top, left, bottom, right).
func Padding(padding ...int) Option { return Option{name: optPadding, ints: slices.Clone(padding)} }

// Groups splits the input and the output channels of a convolution into n independent groups.
func Groups(n int) Option { return Option{name: optGroups, ints: []int{n}} }

// options is the trailing arguments of one call.
type options []Option

// check returns x, or an error node if there is an option other than those that the op takes.
func (o options) check(x *graph.Node, takes ...optionName) *graph.Node {
	for _, option := range o {
		if option.name == "" || slices.Contains(takes, option.name) {
			continue
		}
		names := make([]string, len(takes))
		for i, name := range takes {
			names[i] = string(name)
		}
		return graph.Failf(graph.ErrArgument, []*graph.Node{x},
			"the option %s does not apply; this op takes %s", option.name, strings.Join(names, ", "))
	}
	return x
}

func (o options) find(name optionName) (Option, bool) {
	for _, option := range slices.Backward(o) {
		if option.name == name {
			return option, true
		}
	}
	return Option{}, false
}

func (o options) has(name optionName) bool {
	_, ok := o.find(name)
	return ok
}

func (o options) number(name optionName, fallback float64) float64 {
	if option, ok := o.find(name); ok {
		return option.number
	}
	return fallback
}

func (o options) ints(name optionName, fallback ...int) []int {
	if option, ok := o.find(name); ok {
		return option.ints
	}
	return fallback
}

// axes returns the axes of x that the option names, or else the fallback, counted from the front
// and ascending. If they do not fit, or x carries an error, it returns the error node instead.
func (o options) axes(x *graph.Node, fallback ...int) (axes []int, bad *graph.Node) {
	axes, err := compose.SortedAxes(x.Shape(), o.ints(optAxes, fallback...))
	if err != nil || x.Err() != nil {
		return nil, graph.Fail(err, x)
	}
	return axes, nil
}

// axesOrAll is axes for an op that works along all of them by default.
func (o options) axesOrAll(x *graph.Node) (axes []int, bad *graph.Node) {
	return o.axes(x, compose.AllAxes(len(x.Shape()))...)
}

// operand returns the tensor of an option, or nil if there is none. It is an error node unless it
// has the dtype of x and the given shape.
func (o options) operand(name optionName, x *graph.Node, shape graph.Shape) *graph.Node {
	option, ok := o.find(name)
	switch t := option.tensor; {
	case !ok:
		return nil
	case t.DType() != x.DType():
		return graph.Failf(graph.ErrDType, []*graph.Node{x, t}, "%s is %v, not %v", name, t.DType(), x.DType())
	case !slices.Equal(t.Shape(), shape):
		return graph.Failf(graph.ErrShape, []*graph.Node{x, t}, "%s has shape %v, not %v", name, t.Shape(), shape)
	}
	return option.tensor
}
