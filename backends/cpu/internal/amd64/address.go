package amd64

import "github.com/weft/weft/internal/ir"

// maxDisp leaves room in a displacement for the lanes of a vector.
const maxDisp = 1 << 30

// address returns the place of lane 0 of an access, offsets aside.
//
// The terms of the index that the innermost loop does not change are added to the pointer outside
// it, so that several rows share one counter. Like the builder's displacements, this assumes that
// the sum does not wrap.
func (s *selector) address(v *ir.Value) address {
	memory, index := v.Access.Memory, v.Index()
	size := int64(memory.Elem.Size())
	a, disp := address{scale: uint8(size)}, v.Access.Disp*size
	if memory.Shared {
		disp += int64(memory.Offset)
	} else {
		a.base = s.hoist(at(address{base: s.args, disp: 8 * int32(memory.Param)}, instruction(mov, 8)))
	}
	for index.Op == ir.OpAdd && !s.invariant(index) {
		fixed, moving := index.Args[0], index.Args[1]
		if s.invariant(moving) {
			fixed, moving = moving, fixed
		}
		if !s.invariant(fixed) {
			break
		}
		a.base, index = s.advance(a.base, s.wide(fixed), a.scale), moving
	}
	switch {
	case index.Op == ir.OpConst:
		disp += int64(index.Imm) * size
	case s.invariant(index):
		a.base = s.advance(a.base, s.wide(index), a.scale)
	default:
		a.index, a.scale = s.scaled(index, a.scale)
	}
	if disp < -maxDisp || disp > maxDisp {
		a.base, disp = s.advance(a.base, s.constant(ir.I64, uint64(disp)), 1), 0
	}
	a.disp = int32(disp)
	return a
}

func (s *selector) invariant(v *ir.Value) bool { return s.virtuals[s.of(v)].depth < s.loopDepth }

// advance returns base + index*scale.
func (s *selector) advance(base, index reg, scale uint8) reg {
	return s.hoist(at(address{base: base, index: index, scale: scale}, instruction(lea, 8)))
}

// flatten returns a without an index.
func (s *selector) flatten(a address) address {
	if a.index != none {
		a.base, a.index = s.advance(a.base, a.index, a.scale), none
	}
	return a
}

// scaled returns index*size as a register and a scale.
func (s *selector) scaled(index *ir.Value, size uint8) (reg, uint8) {
	if index.Op != ir.OpMul || index.Args[0].Op != ir.OpFor || index.Args[1].Op != ir.OpConst {
		return s.wide(index), size
	}
	counter, factor := s.of(index.Args[0]), int64(index.Args[1].Imm)
	switch scale := factor * int64(size); {
	case scale == 2 || scale == 4 || scale == 8:
		return counter, uint8(scale)
	case factor == int64(int32(factor)):
		return s.hoist(withImmediate(int(factor), instruction(imul.immediate, 8, counter))), size
	}
	return s.wide(index), size
}

// wide returns a signed scalar in 64 bits.
func (s *selector) wide(v *ir.Value) reg { return s.convert(ir.I64, v.Type, s.of(v)) }
