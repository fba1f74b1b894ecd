package interp

import (
	"slices"

	"github.com/weft/weft/internal/ir"
)

// word is an element of which only the size matters.
type word interface {
	uint8 | uint16 | uint32 | uint64
}

// movement prepares an instruction that only moves or makes bits, and gives nil for any other.
func (c *compiler) movement(v *ir.Value) step {
	t := v.Type
	if v.Op == ir.OpSet {
		t = v.Var.Type
	}
	switch t.Elem.Size() {
	case 1:
		return movement[uint8](c, v, t.Lanes)
	case 4:
		return movement[uint32](c, v, t.Lanes)
	}
	return movement[uint64](c, v, t.Lanes)
}

func movement[T word](c *compiler, v *ir.Value, lanes int) step {
	dst := c.result(v)
	switch v.Op {
	case ir.OpConst:
		return func(m *machine) { fill(view[T](m, dst), T(v.Imm)) }
	case ir.OpParam:
		return func(m *machine) { fill(view[T](m, dst), T(m.args[v.Imm].Bits)) }
	case ir.OpGroup:
		return func(m *machine) { fill(view[T](m, dst), T(m.group)) }
	case ir.OpThread:
		return count[T](dst, dst.count)
	case ir.OpIota:
		return count[T](dst, lanes)
	case ir.OpGet:
		src := c.vars[v.Var.ID]
		return func(m *machine) { copy(view[T](m, dst), view[T](m, src)) }
	case ir.OpSet:
		return set[T](c.vars[v.Var.ID], c.arg(v, 0), lanes)
	case ir.OpSelect:
		return ternary(c, v, choose[T])
	case ir.OpExchange:
		return exchange[T](v, dst, c.arg(v, 0))
	case ir.OpShuffleFrom:
		return shuffleFrom[T](v, dst, c.arg(v, 0), c.arg(v, 1))
	case ir.OpSplat:
		return unary(dst, c.arg(v, 0), func(d, x []T) {
			for t := range x {
				fill(d[t*lanes:][:lanes], x[t])
			}
		})
	case ir.OpExtract:
		from := v.Args[0].Type.Lanes
		return unary(dst, c.arg(v, 0), func(d, x []T) {
			for t := range d {
				d[t] = x[t*from+int(v.Imm)]
			}
		})
	case ir.OpAny:
		from := v.Args[0].Type.Lanes
		return unary(dst, c.arg(v, 0), func(d, x []T) {
			for t := range d {
				d[t] = slices.Max(x[t*from:][:from])
			}
		})
	case ir.OpPack:
		steps := make(block, lanes)
		for lane := range steps {
			steps[lane] = unary(dst, c.arg(v, lane), func(d, x []T) {
				for t := range x {
					d[t*lanes+lane] = x[t]
				}
			})
		}
		return steps.run
	case ir.OpShuffle:
		return binary(c, v, func(d, x, y []T) { shuffle(d, x, y, v.Pattern) })
	}
	return nil
}

func fill[T any](s []T, x T) {
	for i := range s {
		s[i] = x
	}
}

// count fills dst with 0, 1, …, period-1, over and over.
func count[T word](dst register, period int) step {
	return func(m *machine) {
		d := view[T](m, dst)
		for i := range d {
			d[i] = T(i % period)
		}
	}
}

func set[T word](dst, src register, lanes int) step {
	return func(m *machine) {
		d, s := view[T](m, dst), view[T](m, src)
		if !m.diverged() {
			copy(d, s)
			return
		}
		for _, t := range m.active {
			at := int(t) * lanes
			copy(d[at:at+lanes], s[at:])
		}
	}
}

// choose has no branch, since the conditions are data and often unpredictable.
func choose[T word](d []T, cond []uint8, yes, no []T) {
	for i := range d {
		d[i] = no[i] ^ (yes[i]^no[i])&-T(cond[i])
	}
}

func shuffle[T word](d, x, y []T, pattern []int) {
	lanes := len(pattern)
	for at := 0; at < len(d); at += lanes {
		for i, from := range pattern {
			if from < lanes {
				d[at+i] = x[at+from]
			} else {
				d[at+i] = y[at+from-lanes]
			}
		}
	}
}
