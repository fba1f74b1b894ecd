package loops

import (
	"math"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/fusion"
	"github.com/weft/weft/internal/ir"
)

// Grid turns a flat index into coordinates. It is used for every row of every tile or strip, where a
// 64-bit division would cost too much, so it multiplies by reciprocals wherever they are exact.
type Grid struct {
	lengths     []*ir.Value
	reciprocals []*ir.Value // nil where it must divide
}

// NewGrid prepares the coordinates of a shape.
func NewGrid(k *fusion.Kernel, shape []int) Grid {
	g := Grid{make([]*ir.Value, len(shape)), make([]*ir.Value, len(shape))}
	exact := uint64(graph.Shape(shape).Size()) <= math.MaxUint32
	for i := 1; i < len(shape); i++ {
		g.lengths[i] = k.Stride(shape[i])
		if exact && shape[i] > 1 {
			g.reciprocals[i] = k.Argument(ir.U64, math.MaxUint64/uint64(shape[i])+1)
		}
	}
	return g
}

// Coords returns the coordinates of an index within the shape.
func (g Grid) Coords(flat *ir.Value) []*ir.Value {
	coords := make([]*ir.Value, len(g.lengths))
	for i := len(coords) - 1; i > 0; i-- {
		quotient := flat.Div(g.lengths[i])
		if g.reciprocals[i] != nil {
			quotient = flat.Bitcast(dtype.Uint64).MulHi(g.reciprocals[i]).Bitcast(dtype.Int64)
		}
		flat, coords[i] = quotient, flat.Sub(quotient.Mul(g.lengths[i]))
	}
	if len(coords) > 0 {
		coords[0] = flat
	}
	return coords
}
