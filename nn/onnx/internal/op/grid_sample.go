package op

import (
	"slices"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/compose"
	"github.com/weft/weft/tensor"
)

func init() { add(table{"GridSample": gridSample, "AffineGrid": affineGrid}) }

// gridTap is an element that each point of a grid reads.
type gridTap struct{ place, weight, inside *graph.Node }

// wholeTap reads one place in full.
func wholeTap(place *graph.Node, weights tensor.DType) gridTap {
	return gridTap{place, graph.Full(weights, 1, nil), graph.Full(tensor.Bool, 1, nil)}
}

// crossTaps pairs each of the taps with each of those along a further axis, of length n.
func crossTaps(taps, along []gridTap, n int) (joint []gridTap) {
	for _, a := range taps {
		for _, b := range along {
			place := compose.Add(compose.Mul(a.place, n), b.place)
			joint = append(joint, gridTap{place, compose.Mul(a.weight, b.weight), graph.Apply(graph.OpAnd, a.inside, b.inside)})
		}
	}
	return joint
}

// mostGridTaps bounds the gathers of one GridSample, which grow exponentially with its axes.
const mostGridTaps = 256

func gridSample(c *Call) {
	given, grid := c.Node(0), compose.Widen(c.floatInput(1, 3))
	shape, axes := given.Shape(), len(grid.Shape())-2
	c.Require(len(shape) == axes+2 && grid.Shape()[0] == shape[0] && grid.Shape()[axes+1] == axes && shape[2:].Size() > 0,
		"a grid of shape %v does not fit an input of shape %v", grid.Shape(), shape)
	points := grid.Shape()[1 : axes+1]
	grid = c.sound(graph.Reshape(grid, graph.Shape{shape[0], 1, points.Size(), axes}))
	x, index := graph.Reshape(given, graph.Shape{shape[0], shape[1], shape[2:].Size()}), compose.IndexType(2*shape[2:].Size()+8)

	taps := []gridTap{wholeTap(graph.Full(index, 0, nil), grid.DType())}
	for i, n := range shape[2:] {
		along := gridTaps(c, compose.Squeeze(stretchOf(grid, 3, axes-1-i, 1), 3), n, index) // the last axis comes first
		if len(taps)*len(along) > mostGridTaps {
			c.Unsupported("GridSample in this mode with %d spatial axes", axes)
		}
		taps = crossTaps(taps, along, n)
	}
	read := func(t gridTap) *graph.Node { return c.sound(orElse(t.inside, graph.Gather(x, t.place, 2), 0)) }
	y := read(taps[0])
	if len(taps) > 1 {
		y = graph.FullLike(wideFloat(y), 0)
		for _, t := range taps {
			y = compose.Add(y, compose.Mul(wideFloat(read(t)), graph.Cast(t.weight, y.DType())))
		}
	}
	c.ReturnNodes(graph.Reshape(graph.Cast(y, given.DType()), slices.Concat(shape[:2], points)))
}

// gridTaps returns the elements that coordinates from -1 to 1 read along an axis of length n.
func gridTaps(c *Call, at *graph.Node, n int, index tensor.DType) (taps []gridTap) {
	padding, corners := c.oneOf("padding_mode", "zeros", "border", "reflection"), c.Flag("align_corners", false)
	if at = compose.Add(at, 1); corners {
		at = compose.Mul(compose.Mul(at, 0.5), n-1)
	} else {
		at = compose.Mul(compose.Sub(compose.Mul(at, n), 1), 0.5)
	}
	if padding != "reflection" { // further out nothing changes
		at = clamped(at, -3, float64(n+2))
	}
	tap := func(whole *graph.Node, offset int, weight *graph.Node) {
		wanted := compose.Add(graph.Cast(whole, index), offset)
		t := gridTap{padSources["edge"](wanted, n), weight, graph.Full(tensor.Bool, 1, nil)}
		switch {
		case padding == "zeros":
			t.inside = compose.Eq(wanted, t.place)
		case padding == "reflection" && corners:
			t.place = padSources["reflect"](wanted, n)
		case padding == "reflection":
			phase := padSources["wrap"](wanted, 2*n)
			t.place = graph.Apply(graph.OpMin, phase, compose.Add(compose.Neg(phase), 2*n-1))
		}
		taps = append(taps, t)
	}
	floor := graph.Apply(graph.OpFloor, at)
	distance := func(offset int) *graph.Node { return compose.Abs(compose.Sub(compose.Sub(at, floor), offset)) }
	switch c.oneOf("mode", "linear", "bilinear", "nearest", "cubic", "bicubic") {
	case "nearest":
		tap(graph.Apply(graph.OpRound, at), 0, graph.FullLike(at, 1))
	case "linear", "bilinear":
		tap(floor, 0, distance(1))
		tap(floor, 1, distance(0))
	default:
		for i, piece := range []int{1, 0, 0, 1} {
			weight := graph.FullLike(at, 0)
			for _, coefficient := range cubicPieces(-0.75)[piece] {
				weight = compose.Add(compose.Mul(weight, distance(i-1)), coefficient)
			}
			tap(floor, i-1, weight)
		}
	}
	return taps
}

// affineGrid maps the places of an image, which run from -1 to 1, by matrices [N, axes, axes+1].
func affineGrid(c *Call) {
	size := Values[int](c, 1)
	c.Require(len(size) > 2, "size is %v, and needs a spatial axis", size)
	axes := len(size) - 2
	c.checkSteps("size", size[2:], axes, 0)
	c.activate(func(matrices *graph.Node) *graph.Node {
		c.shaped(0, size[0], axes, axes+1)
		column := func(i int) *graph.Node {
			return graph.Reshape(stretchOf(matrices, 2, i, 1), slices.Concat(size[:1], slices.Repeat([]int{1}, axes), []int{axes}))
		}
		grid := column(axes)
		for i, n := range size[2:] {
			first, step := 1/float64(n)-1, 2/float64(n)
			if c.Flag("align_corners", false) {
				first, step = -1, 2/float64(max(n-1, 1))
			}
			places := compose.Add(compose.Mul(graph.Cast(coordinates(n, 1+i, len(size)), matrices.DType()), step), first)
			grid = compose.Add(grid, compose.Mul(places, column(axes-1-i)))
		}
		return grid
	})
}
