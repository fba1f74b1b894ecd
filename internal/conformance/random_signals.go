package conformance

import (
	"slices"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/dtype"
)

// FirstSignalSeed is the seed from which random graphs also have the primitives that compute their own inputs.
const FirstSignalSeed = 1 << 32

func (g *generator) resample(x *graph.Node) *graph.Node {
	shape := slices.Clone(x.Shape())
	for len(shape) < 4 {
		shape = slices.Insert(shape, g.IntN(len(shape)+1), 1)
	}
	var filters [2]graph.Filter
	for axis := range filters {
		if g.IntN(4) == 0 {
			continue
		}
		taps := graph.Taps{
			Outputs: shape[1+axis], Count: 1 + g.IntN(9), Step: 1, Offset: g.IntN(12) - 9, Unit: 1, Border: graph.Border(g.IntN(3)),
		}
		if g.IntN(2) == 0 {
			taps.Outputs, taps.Step, taps.Unit = g.length(), 1+g.IntN(5), 1+g.IntN(3)
		}
		filters[axis] = graph.Filter{Taps: taps, Weights: g.small(dtype.Float32, 1+g.IntN(2)*g.IntN(5), taps.Count)}
	}
	return g.plusZero(graph.Resample(graph.Reshape(g.tame(asFloat(x)), shape), filters[0], filters[1]))
}

// fourier transforms rows of 2 or 4, whose roots of unity are exact.
func (g *generator) fourier(x *graph.Node) *graph.Node {
	n := 2 << g.IntN(2)
	if x.Shape().Size()%n != 0 {
		return nil
	}
	part := func(x *graph.Node) *graph.Node {
		return graph.Reshape(g.tame(asFloat(x)), graph.Shape{x.Shape().Size() / n, n})
	}
	re := part(x)
	if g.IntN(3) == 0 {
		return g.plusZero(graph.FFT(re, re))
	}
	return g.plusZero(graph.FFT(re, part(g.permute(x))))
}
