package shader

import "cmp"

// size is the extent of a type, and that of its widest scalar. A run-time array has no extent.
type size struct{ bytes, scalar int }

var pointerSize = size{8, 8}

// maxBytes is beyond every limit, and keeps products from overflowing.
const maxBytes = 1 << 40

func (s size) times(n int) size {
	if n > 0 && s.bytes > maxBytes/n {
		return size{maxBytes, s.scalar}
	}
	return size{s.bytes * n, s.scalar}
}

// measure returns the size of a type whose parts have been measured. Where the module gives no
// layout, as in shared memory, it takes the parts to have no gaps.
func (x *index) measure(t instruction) size {
	id, part := t.operand(0), x.sizes[t.operand(1)]
	switch t.op {
	case opTypeBool:
		return size{4, 4}
	case opTypeInt, opTypeFloat:
		return size{int(t.operand(1) / 8), int(t.operand(1) / 8)}
	case opTypePointer:
		return pointerSize
	case opTypeVector, opTypeMatrix:
		return part.times(int(t.operand(2)))
	case opTypeArray:
		stride, _ := x.decoration(id, decorationArrayStride)
		length, _ := x.constant(t.operand(2))
		return size{cmp.Or(int(stride), part.bytes), part.scalar}.times(length)
	case opTypeStruct:
		s := size{0, 1}
		for i, m := range x.members(t) {
			s = size{min(max(s.bytes, m.Offset+m.Bytes), maxBytes), max(s.scalar, x.sizes[t.operand(1+i)].scalar)}
		}
		// A structure in C or Go is padded like this.
		return size{(s.bytes + s.scalar - 1) / s.scalar * s.scalar, s.scalar}
	}
	return size{}
}

func (x *index) members(structure instruction) (members []Member) {
	end := 0
	for i, t := range structure.from(1) {
		decoration := func(kind uint32) (int, bool) {
			value, ok := x.decorations[decorated{structure.operand(0), i, kind}]
			return int(value), ok
		}
		m := Member{end, x.sizes[t].bytes}
		if offset, ok := decoration(decorationOffset); ok {
			m.Offset = offset
		}
		if stride, ok := decoration(decorationMatrixStride); ok && x.defined[t].op == opTypeMatrix {
			lines := x.defined[t]
			if _, ok := decoration(decorationRowMajor); ok {
				lines = x.defined[lines.operand(1)]
			}
			m.Bytes = size{bytes: stride}.times(int(lines.operand(2))).bytes
		}
		members, end = append(members, m), m.Offset+m.Bytes
	}
	return members
}
