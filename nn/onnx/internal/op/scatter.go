package op

import (
	"slices"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/compose"
	"github.com/weft/weft/tensor"
)

func init() {
	add(table{"Scatter": scatterElements, "ScatterElements": scatterElements, "ScatterND": scatterND, "TensorScatter": tensorScatter})
}

func scatterElements(c *Call) {
	x, index := c.Node(0), c.indices(1)
	axis, updates := c.axisOf(x, 0), c.shaped(2, index.Shape()...)
	if reached(c, x, index, axis) == x {
		c.ReturnNodes(scatterAlong(c, x, index, updates, axis))
		return
	}
	along := make([]*graph.Node, len(x.Shape()))
	for other, n := range index.Shape() {
		along[other] = graph.Cast(coordinates(n, other, len(along)), tensor.Int64)
	}
	along[axis] = index
	line := func(x *graph.Node) *graph.Node { return compose.Along(x, 0, 1) }
	c.ReturnNodes(graph.Reshape(scatterAlong(c, line(x), line(flatIndex(x.Shape(), along)), line(updates), 0), x.Shape()))
}

func scatterND(c *Call) {
	x := c.Node(0)
	positions, depth := tuples(c, x.Shape())
	indexed, rest := x.Shape()[:depth], x.Shape()[depth:]
	updates, count := c.shaped(2, slices.Concat(positions.Shape(), rest)...), positions.Shape().Size()
	rows := scatterAlong(c, graph.Reshape(x, graph.Shape{indexed.Size(), rest.Size()}),
		graph.Reshape(positions, graph.Shape{count, 1}), graph.Reshape(updates, graph.Shape{count, rest.Size()}), 0)
	c.ReturnNodes(graph.Reshape(rows, x.Shape()))
}

// scatterAlong is graph.Scatter with the reduction that the node names.
func scatterAlong(c *Call, x, index, updates *graph.Node, axis int) *graph.Node {
	switch name := c.oneOf("reduction", "none", "add", "mean", "mul", "min", "max"); {
	case name == "none":
		return graph.Scatter(x, index, updates, axis, graph.Replace)
	case name == "add" && x.DType() != tensor.Bool:
		return graph.Scatter(x, index, updates, axis, graph.Accumulate)
	case name == "mean":
		return scatterMean(c, x, index, updates, axis)
	case name == "mul" && x.DType() != tensor.Bool:
		return scatterBy(c, graph.OpMul, x, index, updates, axis)
	case name == "min" || name == "mul":
		return scatterBy(c, graph.OpMin, x, index, updates, axis)
	}
	return scatterBy(c, graph.OpMax, x, index, updates, axis)
}

// scatterMean counts the element that was there as one of those to average. Integers round down.
func scatterMean(c *Call, x, index, updates *graph.Node, axis int) *graph.Node {
	c.Require(updates.DType() == x.DType(), "the updates are %v, not %v", updates.DType(), x.DType())
	total := c.sound(graph.Scatter(summable(x), index, summable(updates), axis, graph.Accumulate))
	counts := graph.Scatter(graph.Full(tensor.Int64, 1, x.Shape()), index, graph.FullLike(index, 1), axis, graph.Accumulate)
	if counts = graph.Cast(counts, total.DType()); x.DType().IsInteger() {
		total = compose.Sub(total, compose.Mod(total, counts))
	}
	return graph.Cast(compose.Div(total, counts), x.DType())
}

// scatterBy is a scatter that combines with any associative op, where the primitive only replaces or adds. It
// sorts the updates by their target, and scans each run of one target by doubling. The last of a run then holds
// all of it, and is the one that wins.
func scatterBy(c *Call, combine graph.Op, x, index, updates *graph.Node, axis int) *graph.Node {
	n := x.Shape()[axis]
	index = flatIndex(graph.Shape{n}, []*graph.Node{index})
	count := c.sound(index).Shape()[axis]
	order := compose.ArgSort(index, axis, count, false)
	index, updates = graph.Gather(index, order, axis), graph.Gather(updates, order, axis)
	for reach := 1; reach < count; reach *= 2 {
		sameRun := compose.Eq(index, delayed(index, axis, reach, -1))
		updates = graph.Select(sameRun, graph.Apply(combine, delayed(updates, axis, reach, 0), updates), updates)
	}
	return graph.Scatter(x, index, graph.Apply(combine, graph.Gather(x, index, axis), updates), axis, graph.Replace)
}

// tensorScatter writes a run of positions into a cache, from a start of its own for each of the batch.
func tensorScatter(c *Call) {
	cache, update := c.Node(0), c.Node(1)
	shape, axis := cache.Shape(), c.axisOf(cache, -2)
	c.Require(axis > 0, "the sequence cannot lie along the batch axis")
	fits := len(update.Shape()) == len(shape) && update.Shape()[axis] <= shape[axis]
	c.Require(fits && slices.Equal(update.Shape().With(axis, shape[axis]), shape), "an update of %v does not fit %v", update.Shape(), shape)
	places := graph.Cast(coordinates(update.Shape()[axis], axis, len(shape)), tensor.Int64)
	if c.Has(2) {
		places = compose.Add(places, compose.Along(c.shaped(2, shape[0]), 0, len(shape)))
	}
	if c.oneOf("mode", "linear", "circular") == "circular" {
		places = compose.Mod(places, graph.FullLike(places, float64(shape[axis])))
	}
	// As an unsigned number a negative place is out of range, and does not count from the end.
	c.ReturnNodes(graph.Scatter(cache, graph.Cast(places, tensor.Uint64), update, axis, graph.ReplaceUnique))
}
