package amd64

import (
	"slices"

	"github.com/weft/weft/internal/ir"
)

const (
	maxDisp    = 1 << 30 // leaves room in a displacement for the lanes of a vector
	maxCursors = 4       // for each loop: every one takes a register and an addition
)

// loop is an open loop.
type loop struct {
	counter  *ir.Value // nil in a while loop
	lo, step reg
	depth    int32 // of its body
	cursors  []cursor
}

// cursor is a pointer that a loop advances, so that it is always base + counter*stride.
type cursor struct {
	base, stride  reg
	pointer, step reg
}

// address returns the place of lane 0 of an access, offsets aside.
//
// The terms of the index that the innermost loop does not change are added to the pointer outside
// it, so that several rows share one counter. Like the builder's displacements, this assumes that
// the sum does not wrap.
func (s *selector) address(v *ir.Value) address {
	memory := v.Access.Memory
	size := int64(memory.Elem.Size())
	base, disp := none, v.Access.Disp*size
	switch {
	case memory.Shared:
		disp += int64(memory.Offset)
	case memory.Private:
		disp += int64(s.private + memory.Offset)
	default:
		base = s.hoist(at(address{base: s.args, disp: 8 * int32(memory.Param)}, instruction(mov, 8)))
	}
	index, unit := v.Index(), size // the rest of the address is index*unit
	for index != nil {
		moving, fixed := s.split(index)
		switch {
		case index.Op == ir.OpConst:
			disp, index = disp+int64(index.Imm)*unit, nil
		case s.invariant(index):
			base, index = s.advance(base, s.wide(index), unit), nil
		case index.Op == ir.OpConvert && index.Args[0].Type == ir.I32:
			index = index.Args[0]
		case index.Op == ir.OpAdd && fixed != nil && fixed.Op == ir.OpConst:
			disp, index = disp+int64(fixed.Imm)*unit, moving
		case index.Op == ir.OpAdd && fixed != nil:
			base, index = s.advance(base, s.wide(fixed), unit), moving
		case index.Op == ir.OpMul && fixed != nil && fixed.Op == ir.OpConst:
			unit, index = unit*int64(fixed.Imm), moving
		default:
			return s.displace(s.follow(base, index, unit), disp)
		}
	}
	return s.displace(address{base: base}, disp)
}

func (s *selector) invariant(v *ir.Value) bool {
	return s.virtuals[s.of(v)].depth < s.innermost.depth
}

// split returns the arguments of a sum or a product, if the innermost loop leaves one unchanged.
func (s *selector) split(v *ir.Value) (moving, fixed *ir.Value) {
	switch {
	case v.Op != ir.OpAdd && v.Op != ir.OpMul:
	case s.invariant(v.Args[1]):
		return v.Args[0], v.Args[1]
	case s.invariant(v.Args[0]):
		return v.Args[1], v.Args[0]
	}
	return nil, nil
}

// follow returns base + index*unit for an index that changes. Multiplying would compete with
// vector arithmetic for an execution port, so a multiple of the counter gets a cursor.
func (s *selector) follow(base reg, index *ir.Value, unit int64) address {
	stride := none
	if moving, fixed := s.split(index); index.Op == ir.OpMul && fixed != nil && moving == s.innermost.counter {
		stride = s.product(s.wide(fixed), s.constant(ir.I64, uint64(unit)))
	} else if index == s.innermost.counter && !isScale(unit) {
		stride = s.constant(ir.I64, uint64(unit))
	}
	if pointer := s.cursor(base, stride); pointer != none {
		return address{base: pointer}
	}
	return s.scaled(base, s.wide(index), unit)
}

// cursor returns the innermost loop's pointer from base by stride, or none.
func (s *selector) cursor(base, stride reg) reg {
	l := s.innermost
	if i := slices.IndexFunc(l.cursors, func(c cursor) bool { return c.base == base && c.stride == stride }); i >= 0 {
		return l.cursors[i].pointer
	}
	if stride == none || len(l.cursors) == maxCursors {
		return none
	}
	c := cursor{base, stride, s.newReg(generalClass), s.product(l.step, stride)}
	start := s.advance(base, s.product(l.lo, stride), 1)
	s.virtuals[c.pointer].depth = l.depth
	s.appendAt(l.depth-1, move(c.pointer, start))
	l.cursors = append(l.cursors, c)
	return c.pointer
}

func isScale(unit int64) bool { return unit == 1 || unit == 2 || unit == 4 || unit == 8 }

func (s *selector) scaled(base, index reg, unit int64) address {
	if !isScale(unit) {
		index, unit = s.product(index, s.constant(ir.I64, uint64(unit))), 1
	}
	return address{base: base, index: index, scale: uint8(unit)}
}

// product multiplies in 64 bits, as far out as it can.
func (s *selector) product(x, y reg) reg {
	a, xKnown := s.known(ir.I64, x)
	b, yKnown := s.known(ir.I64, y)
	imm, small := s.immediate(ir.I64, y)
	switch {
	case xKnown && (yKnown || a == 0):
		return s.constant(ir.I64, uint64(a*b))
	case xKnown:
		return s.product(y, x)
	case small && imm == 1:
		return x
	case small:
		return s.hoist(withImmediate(int(imm), instruction(imul.immediate, 8, x)))
	}
	return s.hoist(instruction(imul.register, 8, x, y))
}

// advance returns base + index*unit, computed as far out as it can be.
func (s *selector) advance(base, index reg, unit int64) reg {
	if c, ok := s.known(ir.I64, index); ok && c == 0 && base != none {
		return base
	}
	return s.hoist(at(s.scaled(base, index, unit), instruction(lea, 8)))
}

func (s *selector) displace(a address, disp int64) address {
	if disp < -maxDisp || disp > maxDisp {
		a.base, disp = s.advance(a.base, s.constant(ir.I64, uint64(disp)), 1), 0
	}
	a.disp = int32(disp)
	return a
}

// indexed returns the address that is index elements of the given size past a.
func (s *selector) indexed(a address, index reg, size int) address {
	if a.index != none {
		a.base = s.advance(a.base, a.index, int64(a.scale))
	}
	a.index, a.scale = index, uint8(size)
	return a
}

// wide returns a signed scalar in 64 bits.
func (s *selector) wide(v *ir.Value) reg { return s.convert(ir.I64, v.Type, s.of(v)) }
