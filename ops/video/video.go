// Package video holds the ops on images and on the frames of a video.
package video

import (
	"slices"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/compose"
	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/handle"
	"github.com/weft/weft/ops/internal/option"
	"github.com/weft/weft/scheduler"
	"github.com/weft/weft/tensor"
)

// Pixel is the element type of an image. White is 255 as a uint8, and 1 as a float32.
type Pixel interface{ uint8 | float32 }

// longestSide bounds the sizes and the radii that a program asks for, and so the tables of weights.
const longestSide = 1 << 20

func node[T tensor.Element](t tensor.Tensor[T]) *graph.Node { return handle.Node(handle.Of[T](t)) }

func wrap[T tensor.Element](n *graph.Node) tensor.Tensor[T] {
	return tensor.Tensor[T](handle.New[T](scheduler.Settle(n)))
}

func dtypeOf[T tensor.Element]() graph.DType { return tensor.Zeros[T]().DType() }

func badShape(x *graph.Node, format string, args ...any) *graph.Node {
	return graph.Failf(graph.ErrShape, []*graph.Node{x}, format, args...)
}

func badArgument(x *graph.Node, format string, args ...any) *graph.Node {
	return graph.Failf(graph.ErrArgument, []*graph.Node{x}, format, args...)
}

// The axes of an image, counted from the end so that they hold for a batch too.
const (
	rows     = -3
	columns  = -2
	channels = -1
)

// length returns that of an axis of x, which is counted from the end.
func length(x *graph.Node, axis int) int { return x.Shape()[len(x.Shape())+axis] }

// part returns n elements from start along an axis, which is counted from the end.
func part(x *graph.Node, axis, start, n int) *graph.Node {
	return graph.Narrow(x, len(x.Shape())+axis, graph.Range{Start: start, Len: n, Step: 1})
}

// reshapeLast replaces the last n axes of x.
func reshapeLast(x *graph.Node, n int, lengths ...int) *graph.Node {
	if x.Err() != nil {
		return x
	}
	return graph.Reshape(x, slices.Concat(x.Shape()[:len(x.Shape())-n], lengths))
}

// checkImage returns an error node unless x is an image or a batch, and o has only the given options.
func checkImage(x *graph.Node, o options, takes ...option.Name) *graph.Node {
	x = o.Check(x, takes...)
	switch rank := len(x.Shape()); {
	case x.Err() != nil:
		return x
	case rank != 3 && rank != 4 || !slices.Contains([]int{1, 3, 4}, length(x, channels)):
		return badShape(x, "an image is [height, width, channels] or a batch of those, with 1, 3 or 4 channels")
	case length(x, rows) == 0 || length(x, columns) == 0:
		return badShape(x, "the image has no pixels")
	}
	return nil
}

// checkSize returns an error node unless an image can have the size.
func checkSize(x *graph.Node, width, height int) *graph.Node {
	if min(width, height) < 1 || max(width, height) > longestSide {
		return badArgument(x, "the size is %d×%d, and each side must be from 1 to %d", width, height, longestSide)
	}
	return graph.Failed(x)
}

// white returns the value of a full channel. Formulas work in an image's own scale, which saves two
// multiplications for each byte.
func white(t graph.DType) float64 {
	if t == dtype.Uint8 {
		return 255
	}
	return 1
}

func float(x *graph.Node) *graph.Node { return graph.Cast(x, dtype.Float32) }

// rounded returns float32 values as t. The cast to an integer truncates and saturates.
func rounded(x *graph.Node, t graph.DType) *graph.Node {
	if t == dtype.Float32 {
		return x
	}
	return graph.Cast(compose.Add(x, 0.5), t)
}

func clamp(x *graph.Node, lo, hi float64) *graph.Node {
	return compose.Binary(graph.OpMin, compose.Binary(graph.OpMax, x, lo), hi)
}
