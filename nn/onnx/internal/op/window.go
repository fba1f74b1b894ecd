package op

import (
	"slices"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/compose"
	"github.com/weft/weft/internal/ints"
)

// window is how a filter moves over the spatial axes of [N, C, …].
type window struct {
	taps    []int
	slides  []compose.Slide
	autoPad string
}

// readWindow reads the attributes of a window with the given taps. Its padding is the explicit one.
func readWindow(c *Call, x *graph.Node, taps []int) window {
	axes := len(x.Shape()) - 2
	c.Require(axes >= 1, "the input has the shape %v, and needs a spatial axis", x.Shape())
	c.checkSteps("kernel_shape", taps, axes, 1)
	w := window{taps: taps, autoPad: "NOTSET"}
	if Attribute(c, "auto_pad", "") != "" {
		w.autoPad = c.oneOf("auto_pad", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")
	}
	strides, dilations, pads := c.steps("strides", axes, 1), c.steps("dilations", axes, 1), c.steps("pads", 2*axes, 0)
	for i := range axes {
		s := compose.Slide{Stride: strides[i], Dilation: dilations[i]}
		if w.autoPad == "NOTSET" {
			s.Before, s.After = pads[i], pads[axes+i]
		}
		w.slides = append(w.slides, s)
	}
	return w
}

// slideOver is [readWindow], with the padding that auto_pad asks for.
func slideOver(c *Call, x *graph.Node, taps []int) window {
	w := readWindow(c, x, taps)
	if w.same() {
		for i, s := range w.slides {
			n := x.Shape()[2+i]
			w.pad(i, (ints.CeilDiv(n, s.Stride)-1)*s.Stride+s.Span(taps[i])-n)
		}
	}
	return w
}

func (w window) same() bool { return w.autoPad == "SAME_UPPER" || w.autoPad == "SAME_LOWER" }

// pad shares out padding between the ends of an axis. The odd element comes first, unless under SAME_UPPER.
func (w window) pad(axis, total int) {
	s, total := &w.slides[axis], max(total, 0)
	s.Before, s.After = total-total/2, total/2
	if w.autoPad == "SAME_UPPER" {
		s.Before, s.After = s.After, s.Before
	}
}

// steps returns an attribute of n settings of a window, each of which is least by default.
func (c *Call) steps(name string, n, least int) []int {
	values := Attribute[[]int](c, name, nil)
	if len(values) == 0 {
		return slices.Repeat([]int{least}, n)
	}
	c.checkSteps(name, values, n, least)
	return values
}

func (c *Call) checkSteps(name string, values []int, n, least int) {
	c.Require(len(values) == n && slices.Min(values) >= least && slices.Max(values) <= compose.LongestStep,
		"%s is %v, and needs %d values from %d to %d", name, values, n, least, compose.LongestStep)
}
