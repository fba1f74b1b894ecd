package op

import (
	"slices"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/compose"
)

func init() {
	add(table{"Conv": conv, "CausalConvWithState": causalConv})
}

// filterTaps returns the spatial shape of the filters for x.
func filterTaps(c *Call, x, filters *graph.Node) []int {
	rank := len(x.Shape())
	c.Require(rank >= 3 && len(filters.Shape()) == rank, "filters of shape %v do not fit an input of shape %v", filters.Shape(), x.Shape())
	taps := []int(filters.Shape()[2:])
	c.Require(slices.Equal(Attribute(c, "kernel_shape", taps), taps), "kernel_shape is not that of the filters, %v", taps)
	return taps
}

// optionalBias returns an input of n elements, or nil if it is left out.
func (c *Call) optionalBias(input, n int) *graph.Node {
	if !c.Has(input) {
		return nil
	}
	return c.shaped(input, n)
}

func conv(c *Call) {
	filters := c.floatInput(1, 3)
	c.ReturnNodes(convolve(c, c.floatInput(0, 3), filters, c.optionalBias(2, filters.Shape()[0])))
}

// convolve applies filters to x as the attributes say, and adds bias unless it is nil.
func convolve(c *Call, x, filters, bias *graph.Node) *graph.Node {
	w := slideOver(c, x, filterTaps(c, x, filters))
	return correlate(c, x, filters, bias, w.slides, Attribute(c, "group", 1))
}

// unmoved is the way of a filter along the height of a line, which is an image of one row.
var unmoved = compose.Slide{Stride: 1, Dilation: 1}

// correlate brings x [N, C, …] and filters [O, C/groups, …] to the two spatial axes of the primitive.
func correlate(c *Call, x, filters, bias *graph.Node, slides []compose.Slide, groups int) *graph.Node {
	switch shape := filters.Shape(); {
	case len(slides) == 1:
		slides = []compose.Slide{unmoved, slides[0]}
		return compose.Squeeze(correlate(c, compose.Unsqueeze(x, 2), compose.Unsqueeze(filters, 2), bias, slides, groups), 2)
	case len(slides) > 2:
		filters = c.sound(graph.Reshape(filters, slices.Concat(graph.Shape{shape[0], shape[1] * shape[2]}, shape[3:])))
		return bySlabs(c, x, shape[2], slides[0], func(slabs *graph.Node) *graph.Node {
			return correlate(c, slabs, filters, bias, slides[1:], groups)
		})
	}
	y := compose.Correlate(graph.Permute(x, []int{0, 2, 3, 1}), graph.Permute(filters, []int{2, 3, 1, 0}), [2]compose.Slide(slides), groups)
	if bias != nil {
		y = compose.Add(y, bias)
	}
	return graph.Permute(y, []int{0, 3, 1, 2})
}

// bySlabs spares f the first spatial axis of x [N, C, D, …]. The positions of a window along it join the batch,
// and its taps the channels, so f is given [N·positions, C·taps, …].
func bySlabs(c *Call, x *graph.Node, taps int, s compose.Slide, f func(slabs *graph.Node) *graph.Node) *graph.Node {
	x = c.sound(graph.Unfold(c.reframe(x, 2, s.Before, s.After, 0), 2, taps, s.Stride, s.Dilation))
	shape := x.Shape()
	batch, positions := shape[0], shape[2]
	y := c.sound(f(c.sound(graph.Reshape(swapSecondAndThird(x), slices.Concat(graph.Shape{batch * positions, shape[1] * taps}, shape[4:])))))
	return swapSecondAndThird(c.sound(graph.Reshape(y, slices.Concat(graph.Shape{batch, positions}, y.Shape()[1:]))))
}

func swapSecondAndThird(x *graph.Node) *graph.Node {
	return graph.Permute(x, append([]int{0, 2, 1}, axesFrom(x, min(3, len(x.Shape())))...))
}

// causalConv filters each channel of x [N, C, L] with its past, and returns the past of the next call too.
func causalConv(c *Call) {
	x, filters := c.floatInput(0, 3), c.floatInput(1, 3)
	taps, s := filterTaps(c, x, filters), compose.Slide{Stride: 1, Dilation: Attribute(c, "dilation", 1)}
	c.checkSteps("the filters' length", taps, 1, 1)
	c.checkSteps("dilation", []int{s.Dilation}, 1, 1)
	channels, length, history := x.Shape()[1], x.Shape()[2], s.Span(taps[0])-1
	past := graph.Full(x.DType(), 0, x.Shape().With(2, history))
	if c.Has(3) {
		past = c.shaped(3, x.Shape().With(2, history)...)
	}
	y, whole := x, c.sound(graph.Concat(2, past, x))
	if length > 0 {
		y = correlate(c, whole, c.shaped(1, channels, 1, taps[0]), c.optionalBias(2, channels), []compose.Slide{s}, channels)
	}
	if c.oneOf("activation", "none", "silu", "swish") != "none" {
		y = compose.Silu(y)
	}
	c.ReturnNodes(y, stretchOf(whole, 2, length, history))
}
