package spirv

import (
	"slices"

	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/ir"
)

// vectorBytes is the most that one instruction moves.
const vectorBytes = 16

// piece is some lanes of an access that are consecutive in memory, aligned together, and masked together.
type piece struct {
	*ir.Value
	first, bytes int
}

// pieceBytes returns the size of the pieces of an access.
func pieceBytes(v *ir.Value) int {
	if v.Matrices != nil {
		return vectorBytes
	}
	size, lanes := v.Access.Memory.Elem.Size(), v.Type.Lanes
	if v.Op != ir.OpLoad {
		lanes = v.Stored().Type.Lanes
	}
	if !v.Access.Aligned || v.Offsets() != nil || v.Mask() != nil && !uniform(v.Mask()) {
		return size
	}
	return min(size*(lanes&-lanes), vectorBytes)
}

// uniform reports whether all lanes of a mask are plainly the same.
func uniform(mask *ir.Value) bool {
	if mask.Op == ir.OpAnd {
		return uniform(mask.Args[0]) && uniform(mask.Args[1])
	}
	return mask.Type.Lanes == 1 || mask.Op == ir.OpSplat || mask.Op == ir.OpConst
}

// survey notes what an instruction does to memory, before any is emitted.
func (e *emitter) survey(v *ir.Value) {
	switch {
	case v.Op == ir.OpBarrier && v.Imm == 1:
		e.coherent = true
	case v.Access == nil || v.Op == ir.OpPrefetch || v.Op == ir.OpAddress:
	case !v.Access.Memory.IsBuffer():
		e.region(v.Access.Memory).admit(v)
	}
}

// cell is what one instruction reads or writes: a vector of count integers of unit bytes.
type cell struct{ unit, count int }

func (c cell) bytes() int { return c.unit * c.count }

func (e *emitter) cellType(c cell) id { return e.vector(unsigned[c.unit], c.count) }

// place is where a piece is: in one or more cells of one kind.
type place struct {
	cell
	pointers []id
	operands []uint32 // of a load or a store
	skip     id       // if the piece is only part of a cell, the bits before it
}

func (e *emitter) locate(p piece) place {
	var at place
	if p.Access.Memory.IsBuffer() {
		at = e.inBuffer(p)
	} else {
		at = e.inRegion(p)
	}
	switch name := p.Access.Memory.Elem.String(); at.unit {
	case 1:
		e.need(e.target.Storage8, name+" (8-bit storage)", capabilityInt8, capabilityStorageBuffer8BitAccess)
	case 2:
		e.need(e.target.Storage16, name+" (16-bit storage)", capabilityInt16, capabilityStorageBuffer16BitAccess)
	}
	return at
}

// element returns the index of a piece's first element, as an integer of the given type plus a constant.
func (e *emitter) element(p piece, as dtype.DType) (index id, disp int64) {
	index = e.convert(e.one(p.Index()), p.Index().Type.Elem, as)
	if offsets := p.Offsets(); offsets != nil {
		return e.op(opIAdd, as, index, e.convert(e.lanes(offsets)[p.first], offsets.Type.Elem, as)), p.Access.Disp
	}
	return index, p.Access.Disp + int64(p.first)
}

func (e *emitter) inBuffer(p piece) place {
	m := p.Access.Memory
	c := cell{min(p.bytes, 4), max(p.bytes/4, 1)}
	if p.bytes == 8 && m.Elem.Size() == 8 {
		c = cell{8, 1}
	}
	index, disp := e.element(p, dtype.Int64)
	offset := e.op(opIMul, dtype.Uint64, index, e.constant(dtype.Uint64, uint64(m.Elem.Size())))
	address := e.advance(e.op(opIAdd, dtype.Uint64, e.params[m.Param][0], offset), disp*int64(m.Elem.Size()))
	access := uint32(accessAligned)
	if e.coherent && e.matrices != nil {
		access |= accessNonPrivatePointer
	}
	return place{
		cell:     c,
		pointers: []id{e.at(address, e.cellType(c), e.written[m.Param])},
		operands: []uint32{access, uint32(p.bytes)},
	}
}

func (e *emitter) advance(address id, bytes int64) id {
	if bytes == 0 {
		return address
	}
	return e.op(opIAdd, dtype.Uint64, address, e.constant(dtype.Uint64, uint64(bytes)))
}

type blockKey struct {
	member   id
	writable bool
}

// at returns a pointer to the t at a device address. It goes by way of a structure, since only a member
// can be called read-only.
func (e *emitter) at(address, t id, writable bool) id {
	key := blockKey{t, writable}
	if e.blocks[key] == 0 {
		e.blocks[key] = e.block(0, t)
		if !writable {
			e.decorations.add(opMemberDecorate, e.blocks[key], 0, decorationNonWritable)
		} else if e.coherent && e.matrices == nil { // Vulkan's memory model says it on each access instead
			e.decorations.add(opMemberDecorate, e.blocks[key], 0, decorationCoherent)
		}
	}
	block := e.result(opConvertUToPtr, e.pointer(classPhysicalStorageBuffer, e.blocks[key]), address)
	return e.result(opAccessChain, e.pointer(classPhysicalStorageBuffer, t), block, e.word(0))
}

// guard returns the condition of a piece, or 0.
func (e *emitter) guard(p piece) id {
	if p.Mask() == nil {
		return 0
	}
	mask := e.lanes(p.Mask())
	return mask[p.first%len(mask)]
}

// when emits body under a condition, which may be 0 for none. It returns the blocks that control comes from.
func (e *emitter) when(cond id, body func()) (ends [2]id) {
	if cond == 0 {
		body()
		return ends
	}
	return e.branch(cond, body, func() {})
}

func (e *emitter) load(v *ir.Value) []id {
	elem, bytes := v.Access.Memory.Elem, pieceBytes(v)
	var bits []id
	for len(bits) < v.Type.Lanes {
		bits = append(bits, e.read(piece{v, len(bits), bytes})...)
	}
	return e.widen(bits, elem)
}

// read returns the bits of a piece's elements. Only the loads are under its mask, so that a driver can
// predicate them, and need not wait for one before it starts the next.
func (e *emitter) read(p piece) []id {
	at, guard, size := e.locate(p), e.guard(p), p.Access.Memory.Elem.Size()
	t := e.cellType(at.cell)
	zero := e.declareConstant(opConstantNull, t)
	if guard != 0 && e.target.FoldsZeros && p.Type.Elem.IsFloat() {
		zero = e.join(unsigned[at.unit], slices.Repeat([]id{e.convert(e.hiddenZero, dtype.Uint32, unsigned[at.unit])}, at.count))
	}
	var cells, units []id
	ends := e.when(guard, func() {
		cells = each(len(at.pointers), func(i int) id {
			return e.result(opLoad, t, append([]uint32{at.pointers[i]}, at.operands...)...)
		})
	})
	if guard != 0 {
		cells = each(len(cells), func(i int) id { return e.result(opPhi, t, cells[i], ends[0], zero, ends[1]) })
	}
	for _, c := range cells {
		units = append(units, e.split(unsigned[at.unit], c, at.count)...)
	}
	if at.skip != 0 {
		units[0] = e.op(opShiftRightLogical, unsigned[at.unit], units[0], at.skip)
	}
	units = each(len(units), func(i int) id { return e.convert(units[i], unsigned[at.unit], unsigned[max(at.unit, 4)]) })
	return e.regroup(units, at.unit, size)[:p.bytes/size]
}

func (e *emitter) store(v *ir.Value) {
	elem, bytes := v.Access.Memory.Elem, pieceBytes(v)
	bits, lanes := e.narrow(e.lanes(v.Stored()), elem), bytes/elem.Size()
	for first := 0; first < len(bits); first += lanes {
		p := piece{v, first, bytes}
		at := e.locate(p)
		units := e.regroup(bits[first:][:lanes], elem.Size(), at.unit)
		units = each(len(units), func(i int) id { return e.convert(units[i], unsigned[max(at.unit, 4)], unsigned[at.unit]) })
		e.when(e.guard(p), func() {
			for i, pointer := range at.pointers {
				c := e.join(unsigned[at.unit], units[i*at.count:][:at.count])
				e.code.add(opStore, append([]uint32{pointer, c}, at.operands...)...)
			}
		})
	}
}
