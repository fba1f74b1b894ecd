package emit

import (
	"math/bits"

	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/fusion"
	"github.com/weft/weft/internal/ir"
)

// Divisor divides indices, which are never negative, by a number that is an argument of the kernel.
type Divisor struct {
	N            *ir.Value
	magic, shift *ir.Value
}

// NewDivisor prepares to divide by n. With 32-bit indices that takes a multiplication and a shift.
func NewDivisor(k *fusion.Kernel, n int) Divisor {
	return DivisorOf(k.IndexType, func(t ir.Type, of func(int) int) *ir.Value { return k.Argument(t, uint64(of(n))) })
}

// DivisorOf is NewDivisor for a number that is not known yet. argument passes a function of it to the kernel.
func DivisorOf(index ir.Type, argument func(t ir.Type, of func(n int) int) *ir.Value) Divisor {
	d := Divisor{N: argument(index, func(n int) int { return n })}
	if index == ir.I32 {
		shift := func(n int) int { return bits.Len(uint(n - 1)) }
		d.magic = argument(ir.U32, func(n int) int { return int((1<<shift(n)-uint64(n))<<32/uint64(n) + 1) })
		d.shift = argument(ir.U32, shift)
	}
	return d
}

// DivMod returns x / N and x % N.
func (d Divisor) DivMod(x *ir.Value) (quotient, remainder *ir.Value) {
	if d.magic == nil {
		quotient = x.Div(d.N)
	} else {
		u := x.Bitcast(dtype.Uint32)
		quotient = u.MulHi(d.magic).Add(u).Shr(d.shift).Bitcast(dtype.Int32)
	}
	return quotient, x.Sub(quotient.Mul(d.N))
}

// Grid turns a flat index into coordinates, in row-major order.
type Grid struct {
	rank     int
	divisors []Divisor // for each axis but the first
}

// NewGrid prepares the coordinates of a shape.
func NewGrid(k *fusion.Kernel, shape []int) Grid {
	g := Grid{rank: len(shape)}
	for axis := 1; axis < len(shape); axis++ {
		g.divisors = append(g.divisors, NewDivisor(k, shape[axis]))
	}
	return g
}

// Coords returns the coordinates of flat. Past the end, the first one is out of range.
func (g Grid) Coords(flat *ir.Value) []*ir.Value {
	coords := make([]*ir.Value, g.rank)
	for axis := g.rank - 1; axis > 0; axis-- {
		flat, coords[axis] = g.divisors[axis-1].DivMod(flat)
	}
	if g.rank > 0 {
		coords[0] = flat
	}
	return coords
}

// Dot returns start plus the sum of each coordinate times its stride.
func Dot(start *ir.Value, coords, strides []*ir.Value) *ir.Value {
	for axis, coord := range coords {
		start = start.Add(coord.Mul(strides[axis]))
	}
	return start
}
