package op

import (
	"slices"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/compose"
	"github.com/weft/weft/internal/ints"
)

func init() {
	add(table{
		"Concat":        func(c *Call) { c.ReturnNodes(graph.Concat(Required[int](c, "axis"), c.nodes()...)) },
		"Split":         split,
		"Slice":         slice,
		"Pad":           pad,
		"CenterCropPad": centerCropPad,
	})
}

// stretchOf returns count consecutive elements along an axis of x.
func stretchOf(x *graph.Node, axis, start, count int) *graph.Node {
	return graph.Narrow(x, axis, graph.Range{Start: start, Len: count, Step: 1})
}

// reversed returns x backwards along an axis.
func reversed(x *graph.Node, axis int) *graph.Node {
	if x.Err() != nil {
		return x
	}
	n := x.Shape()[axis]
	return graph.Narrow(x, axis, graph.Range{Start: n - 1, Len: n, Step: -1})
}

func split(c *Call) {
	x := c.Node(0)
	axis := c.axisOf(x, 0)
	total := x.Shape()[axis]
	lengths, _ := c.list("split", 1)
	if len(lengths) == 0 {
		lengths = evenParts(c, total)
	}
	c.Require(len(lengths) >= c.Outputs, "%d lengths for %d outputs", len(lengths), c.Outputs)
	start := 0
	for _, length := range lengths {
		c.Require(0 <= length && length <= total-start, "cannot split a length of %d into %v", total, lengths)
		c.ReturnNodes(stretchOf(x, axis, start, length))
		start += length
	}
	c.Require(start == total, "cannot split a length of %d into %v", total, lengths)
}

// evenParts returns the lengths of the outputs, which are equal but for the last, and then that of any rest.
func evenParts(c *Call, total int) (lengths []int) {
	count := Attribute(c, "num_outputs", c.Outputs)
	c.Require(count >= max(c.Outputs, 1), "%d parts for %d outputs", count, c.Outputs)
	c.Require(c.Opset >= 18 || total%count == 0, "a length of %d has no %d equal parts", total, count)
	each := (total-1)/count + 1
	for range c.Outputs {
		length := min(each, total)
		lengths, total = append(lengths, length), total-length
	}
	return append(lengths, total)
}

func slice(c *Call) {
	x, starts, ends := c.Node(0), c.requiredList("starts", 1), c.requiredList("ends", 2)
	axes, given := c.list("axes", 3)
	if !given {
		axes = compose.AllAxes(len(starts))
	}
	steps := slices.Repeat([]int{1}, len(starts))
	if c.Has(4) {
		steps = Values[int](c, 4)
	}
	c.Require(len(ends) == len(starts) && len(axes) == len(starts) && len(steps) == len(starts),
		"%d starts, %d ends, %d axes and %d steps", len(starts), len(ends), len(axes), len(steps))
	c.Require(!slices.Contains(steps, 0), "a step is 0")
	for i, axis := range c.axesOf(x, axes)[:len(axes)] {
		x = graph.Narrow(x, axis, sliceRange(starts[i], ends[i], steps[i], x.Shape()[axis]))
	}
	c.ReturnNodes(x)
}

// sliceRange confines a slice to an axis of n elements. Unlike NumPy's, one that runs backwards from before
// the axis has the first element.
func sliceRange(start, end, step, n int) graph.Range {
	confine := func(i, least, most int) int {
		if i < 0 {
			i += n
		}
		return min(max(i, least), most)
	}
	if step = min(max(step, -n-1), n+1); step > 0 {
		start, end = confine(start, 0, n), confine(end, 0, n)
		return graph.Range{Start: start, Len: ints.CeilDiv(max(end-start, 0), step), Step: step}
	}
	start, end = confine(start, 0, n-1), confine(end, -1, n-1)
	return graph.Range{Start: start, Len: ints.CeilDiv(max(start-end, 0), -step), Step: step}
}

func pad(c *Call) {
	x, pads := c.Node(0), c.requiredList("pads", 1)
	axes, _ := c.list("axes", 3)
	axes = c.axesOf(x, axes)
	c.Require(len(pads) == 2*len(axes), "%d pads for %d axes", len(pads), len(axes))
	before, after := make([]int, len(x.Shape())), make([]int, len(x.Shape()))
	for i, axis := range axes {
		before[axis], after[axis] = pads[i], pads[len(axes)+i]
	}
	fill := graph.Full(x.DType(), Attribute(c, "value", 0.0), nil)
	if c.Has(2) && c.Node(2).Shape().Size() > 0 {
		fill = c.scalar(2)
	}
	grown := func(x *graph.Node) *graph.Node { return c.sound(graph.Pad(x, fill, added(before), added(after))) }
	mode := c.oneOf("mode", "constant", "edge", "wrap", "reflect")
	if mode == "constant" { // cropping may reach into what is added at the other end
		c.ReturnNodes(cropped(c, grown(x), before, after))
		return
	}
	x = cropped(c, x, before, after)
	for axis, length := range grown(x).Shape() {
		if n := c.sound(x).Shape()[axis]; length > n {
			c.Require(n > 0, "axis %d has no element to repeat", axis)
			places := compose.Sub(graph.Iota(compose.IndexType(2*length), graph.Shape{length}), max(before[axis], 0))
			x = compose.Take(x, padSources[mode](places, n), axis)
		}
	}
	c.ReturnNodes(x)
}

// padSources says, for each mode, which of n elements stands at places on the axis and beyond its ends.
var padSources = map[string]func(places *graph.Node, n int) *graph.Node{
	"edge": func(places *graph.Node, n int) *graph.Node { return clamped(places, 0, float64(n-1)) },
	"wrap": func(places *graph.Node, n int) *graph.Node {
		return compose.Mod(places, graph.FullLike(places, float64(n)))
	},
	"reflect": func(places *graph.Node, n int) *graph.Node {
		period := max(2*(n-1), 1)
		phase := compose.Binary(graph.OpRem, compose.Abs(places), period)
		return graph.Apply(graph.OpMin, phase, compose.Abs(compose.Sub(phase, period)))
	},
}

// added returns pads with 0 in place of the negative ones.
func added(pads []int) []int {
	counts := make([]int, len(pads))
	for i, n := range pads {
		counts[i] = max(n, 0)
	}
	return counts
}

// cropped returns x without what the negative pads stand for.
func cropped(c *Call, x *graph.Node, before, after []int) *graph.Node {
	for axis, n := range x.Shape() {
		front, back := min(before[axis], 0), min(after[axis], 0)
		c.Require(front >= -n && back >= -n-front, "pads of %d and %d crop more than there is", before[axis], after[axis])
		x = stretchOf(x, axis, -front, n+front+back)
	}
	return x
}

func centerCropPad(c *Call) {
	x, lengths := c.Node(0), Values[int](c, 1)
	axes := c.axesOf(x, Attribute[[]int](c, "axes", nil))
	c.Require(len(lengths) == len(axes), "%d lengths for %d axes", len(lengths), len(axes))
	for i, axis := range axes {
		c.Require(lengths[i] >= 0, "the length %d is negative", lengths[i])
		change := lengths[i] - x.Shape()[axis]
		x = c.reframe(x, axis, change/2, change-change/2, 0)
	}
	c.ReturnNodes(x)
}
