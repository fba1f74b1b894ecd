package irtest

import (
	"fmt"
	"math"
	"slices"

	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/ir"
)

var comparisons = []ir.Op{ir.OpEq, ir.OpNe, ir.OpLt, ir.OpLe}

// opsOf returns the ops whose arguments and result are all of one element type.
func opsOf(elem dtype.DType) (unary, binary []ir.Op) {
	logic := []ir.Op{ir.OpAnd, ir.OpOr, ir.OpXor}
	binary = []ir.Op{ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpDiv, ir.OpMin, ir.OpMax}
	switch {
	case elem == dtype.Bool:
		return []ir.Op{ir.OpNot}, logic
	case elem.IsFloat():
		return []ir.Op{ir.OpNeg, ir.OpAbs, ir.OpSqrt, ir.OpFloor, ir.OpCeil, ir.OpTrunc, ir.OpRound}, binary
	}
	binary = slices.Concat(binary, logic, []ir.Op{ir.OpRem, ir.OpShl, ir.OpShr})
	if elem.IsSigned() {
		return []ir.Op{ir.OpNeg, ir.OpNot, ir.OpAbs}, binary
	}
	return []ir.Op{ir.OpNeg, ir.OpNot}, append(binary, ir.OpMulHi)
}

// combine returns x op y, less whatever is unspecified.
func combine(op ir.Op, x, y *ir.Value) *ir.Value {
	bits := 8 * x.Type.Elem.Size()
	switch {
	case (op == ir.OpShl || op == ir.OpShr) && y.Op == ir.OpConst:
		return x.Binary(op, y.Imm%uint64(bits))
	case op == ir.OpShl || op == ir.OpShr:
		return x.Binary(op, y.And(bits-1))
	case (op == ir.OpMin || op == ir.OpMax) && x.Type.Elem.IsFloat():
		return x.Binary(op, y).Add(0) // makes either zero positive
	}
	return x.Binary(op, y)
}

// convert returns x as another type, with 0 for a float that the type cannot hold.
func convert(x *ir.Value, to dtype.DType) *ir.Value {
	if x.Type.Elem.IsFloat() && to.IsInteger() {
		limit := math.Ldexp(1, 8*to.Size())
		inside := x.Gt(-1).And(x.Lt(limit))
		if to.IsSigned() {
			inside = x.Ge(-limit / 2).And(x.Lt(limit / 2))
		}
		x = inside.Select(x, 0)
	}
	return x.Convert(to)
}

// bitcast does not reveal the payload of a NaN.
func bitcast(x *ir.Value, to dtype.DType) *ir.Value {
	if x.Type.Elem.IsFloat() {
		x = x.Eq(x).Select(x, 0)
	}
	return x.Bitcast(to)
}

func (d *draft) constant(t ir.Type) *ir.Value { return d.Bits(t, d.register(t.Elem)) }

func (s *suite) arithmetic() {
	for _, elem := range scalars {
		unary, binary := opsOf(elem)
		if elem != dtype.Bool {
			binary = slices.Concat(binary, comparisons)
		}
		for _, op := range unary {
			s.each("op/"+op.String(), s.types(elem), func(d *draft, t ir.Type) {
				x, _ := d.pair(t)
				d.output(x.Unary(op), x)
			})
		}
		for _, op := range binary {
			s.each("op/"+op.String(), s.types(elem), func(d *draft, t ir.Type) {
				x, y := d.pair(t)
				d.output(combine(op, x, y), combine(op, x, x), combine(op, d.constant(t), y))
				d.output(combine(op, x, d.constant(t)), combine(op, x, d.Bits(t, pick(d, edges[elem][:3]))))
			})
		}
	}
	s.each("op/fma", s.types(floats...), func(d *draft, t ir.Type) {
		x, y := d.pair(t)
		z := d.input(t)
		d.output(x.FMA(y, z), x.FMA(y, x.Mul(y).Neg()), x.Neg().FMA(y, z), x.FMA(x, x), x.FMA(1.5, z), x.FMA(y, 0.1))
	})
	s.each("op/uncontracted", s.types(floats...), func(d *draft, t ir.Type) {
		d.output(d.input(t).Mul(d.input(t)).Add(d.input(t)))
	})
	s.each("op/clamp", s.types(numbers...), func(d *draft, t ir.Type) {
		x, y := d.pair(t)
		d.output(x.AtLeast(y), x.AtMost(y), x.AtLeast(0).AtMost(6))
	})
	s.each("op/select", s.types(scalars...), func(d *draft, t ir.Type) {
		x, y := d.pair(t)
		cond := d.input(t.Of(dtype.Bool))
		d.output(cond.Select(x, y), cond.Select(x, 0), cond.Not().Select(1, y), d.input(ir.Bool).Select(x, y))
		for _, other := range numbers {
			if s.fits(other, t.Lanes) {
				d.output(d.input(t.Of(other)).Lt(3).Select(x, y))
			}
		}
	})
	s.each("op/const", s.types(scalars...), func(d *draft, t ir.Type) {
		d.output(d.Const(t, 0), d.Const(t, 1), d.constant(t), d.constant(t), d.param(t.Elem).Splat(t.Lanes))
	})
}

func (s *suite) conversions() {
	for _, to := range numbers {
		for _, t := range s.types(numbers...) {
			if t.Elem == to || !s.fits(to, t.Lanes) {
				continue
			}
			s.add(fmt.Sprintf("convert/%v/%v", t, to), t.Lanes, func(d *draft) {
				x, _ := d.pair(t)
				d.output(convert(x, to))
				if t.Elem.Size() == to.Size() {
					d.output(bitcast(x, to))
				}
			})
		}
	}
	s.each("narrow", s.types(dtype.Float32), func(d *draft, t ir.Type) {
		x, y := d.pair(t)
		d.output(x.Narrow(dtype.Float16), y.Narrow(dtype.BFloat16))
	})
}

// lanewise covers the instructions that move data between lanes.
func (s *suite) lanewise() {
	s.each("lanes/iota", s.types(integers...), func(d *draft, t ir.Type) { d.output(d.Iota(t)) })
	s.each("lanes/splat", s.types(scalars...), func(d *draft, t ir.Type) { d.output(d.input(t.Vec(1)).Splat(t.Lanes)) })
	s.each("lanes/extract", s.types(scalars...), func(d *draft, t ir.Type) {
		x := d.input(t)
		for i := range t.Lanes {
			d.output(x.Lane(i))
		}
	})
	s.each("lanes/pack", s.types(scalars...), func(d *draft, t ir.Type) {
		lanes := make([]*ir.Value, t.Lanes)
		for i := range lanes {
			lanes[i] = d.input(t.Vec(1))
		}
		d.output(d.Pack(lanes...))
	})
	s.each("lanes/any", s.types(integers...), func(d *draft, t ir.Type) {
		rare := d.below(t, 2*t.Lanes).Eq(0)
		d.output(rare.Any(), rare.Not().Any(), d.below(t, 5).Lt(5).Not().Any())
	})
	vectors := slices.DeleteFunc(s.types(numbers...), func(t ir.Type) bool { return t.Lanes == 1 })
	s.each("lanes/shuffle", vectors, func(d *draft, t ir.Type) {
		x, y, n := d.input(t), d.input(t), t.Lanes
		for _, source := range []func(i int) int{
			func(i int) int { return i ^ 1 },
			func(i int) int { return i ^ n/2 },
			func(i int) int { return 2*n - 1 - i },
			func(i int) int { return 2 * i },
			func(i int) int { return i + 1 },
			func(i int) int { return i/2 + i%2*n },
			func(i int) int { return i + i%2*n },
			func(int) int { return n - 1 },
			func(int) int { return d.rng.IntN(2 * n) },
		} {
			pattern := make([]int, n)
			for i := range pattern {
				pattern[i] = source(i)
			}
			d.output(x.Shuffle(y, pattern), x.Shuffle(x, pattern))
		}
	})
}
