package video

import (
	"slices"

	"github.com/weft/weft/graph"
)

// The axes of an image. Here every axis is counted from the end, so that it holds for a batch too.
const (
	rows     = -3
	columns  = -2
	channels = -1
)

func length(x *graph.Node, axis int) int { return x.Shape()[len(x.Shape())+axis] }

// part returns n elements along an axis.
func part(x *graph.Node, axis, start, n int) *graph.Node {
	return graph.Narrow(x, len(x.Shape())+axis, graph.Range{Start: start, Len: n, Step: 1})
}

// rectangle returns the part of an image whose top left corner is at (left, top).
func rectangle(x *graph.Node, left, top, width, height int) *graph.Node {
	return part(part(x, rows, top, height), columns, left, width)
}

// reshapeLast replaces the last n axes of x.
func reshapeLast(x *graph.Node, n int, lengths ...int) *graph.Node {
	if x.Err() != nil {
		return x
	}
	return graph.Reshape(x, slices.Concat(x.Shape()[:len(x.Shape())-n], lengths))
}
