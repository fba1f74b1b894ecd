package amd64

import (
	"encoding/binary"
	"slices"

	"github.com/weft/weft/backends/cpu/internal/regalloc"
	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/ir"
)

// builder appends instructions to a function.
type builder struct {
	*function
	starts    []int32  // where each open block starts in Insts, the body of the kernel first
	lifted    []lifted // what is yet to be put into Insts
	constants map[constantKey]reg
	tables    map[[64]byte]reg
	hoisted   map[hoistKey]reg
	wideMasks bool // on AVX2, a mask of four lanes has 8-byte lanes
}

// lifted is an instruction that was taken out of a block, and belongs just before its start.
type lifted struct {
	inst
	before int32
}

type constantKey struct {
	class regalloc.Class
	size  uint8
	bits  uint64
}

type hoistKey struct {
	op        *opcode
	uses      uses
	scale     uint8
	constants [2]int32
}

func (b *builder) newReg(class regalloc.Class) reg {
	b.Classes = append(b.Classes, class)
	b.virtuals = append(b.virtuals, virtual{depth: b.depth()})
	return reg(len(b.Classes) - 1)
}

// depth returns the number of loops and branches that are open.
func (b *builder) depth() int32 { return int32(len(b.starts) - 1) }

func (b *builder) append(in inst) { b.Insts = append(b.Insts, in) }

// appendAt appends in to the open block of the given depth.
func (b *builder) appendAt(depth int32, in inst) {
	if depth == b.depth() {
		b.append(in)
	} else {
		b.lifted = append(b.lifted, lifted{in, b.starts[depth+1]})
	}
}

// insertLifted completes Insts. It works from the end, so that each instruction moves once.
func (b *builder) insertLifted() {
	slices.SortStableFunc(b.lifted, func(x, y lifted) int { return int(x.before - y.before) })
	end := len(b.Insts)
	b.Insts = append(b.Insts, make([]inst, len(b.lifted))...)
	for i, l := range slices.Backward(b.lifted) {
		at := int(l.before)
		copy(b.Insts[at+i+1:], b.Insts[at:end])
		b.Insts[at+i], end = l.inst, at
	}
}

// define appends in, and returns its result.
func (b *builder) define(class regalloc.Class, in inst) reg {
	in.Def = b.newReg(class)
	b.append(in)
	return in.Def
}

func (b *builder) general(op *opcode, width int, sources ...reg) reg {
	return b.define(generalClass, instruction(op, width, sources...))
}

func (b *builder) vector(op *opcode, width int, sources ...reg) reg {
	return b.define(vectorClass, instruction(op, width, sources...))
}

func (b *builder) vectorImm(op *opcode, width, imm int, sources ...reg) reg {
	return b.define(vectorClass, withImmediate(imm, instruction(op, width, sources...)))
}

// packed applies the form of p that suits t.
func (b *builder) packed(p pair, t ir.Type, sources ...reg) reg {
	return b.vector(p.of(sizeOf(t)), b.widthOf(t), sources...)
}

func (b *builder) effect(in inst) {
	in.Kind = regalloc.Effect
	b.append(in)
}

func (b *builder) assign(to, from reg) { b.append(move(to, from)) }

func (b *builder) copyOf(from reg) reg {
	to := b.newReg(b.Classes[from])
	b.assign(to, from)
	return to
}

// hoist defines a step of an address once, in the outermost block where its operands are known.
func (b *builder) hoist(in inst) reg {
	key := hoistKey{in.Op.opcode, in.Uses, in.Op.scale, [2]int32{in.Op.disp, in.Op.imm}}
	if r, ok := b.hoisted[key]; ok {
		return r
	}
	var depth int32
	for _, v := range in.Uses {
		depth = max(depth, b.virtuals[v].depth)
	}
	in.Def = b.newReg(generalClass)
	b.virtuals[in.Def].depth = depth
	b.appendAt(depth, in)
	b.hoisted[key] = in.Def
	return in.Def
}

// nested builds a block, which must append an instruction before it opens another.
func (b *builder) nested(build func()) {
	b.starts = append(b.starts, int32(len(b.Insts)))
	build()
	b.starts = b.starts[:len(b.starts)-1]
}

// branch runs then if c holds, and else otherwise, which may be nil.
func (b *builder) branch(c condition, then, otherwise func()) {
	b.nested(func() {
		b.append(c.on(inst{Kind: regalloc.If}))
		then()
		if otherwise != nil {
			b.append(inst{Kind: regalloc.Else})
			otherwise()
		}
		b.append(inst{Kind: regalloc.EndIf})
	})
}

// sizeOf returns the bytes of one lane of t in a register.
func sizeOf(t ir.Type) int { return max(t.Elem.Size(), 4) }

// bitsType returns the unsigned type of t's shape.
func bitsType(t ir.Type) ir.Type {
	return t.Of([2]dtype.DType{dtype.Uint32, dtype.Uint64}[sizeOf(t)/8])
}

func signedType(t ir.Type) ir.Type {
	return t.Of([2]dtype.DType{dtype.Int32, dtype.Int64}[sizeOf(t)/8])
}

func signBit(t ir.Type) uint64 { return 1 << (8*sizeOf(t) - 1) }

func (b *builder) classOf(t ir.Type) regalloc.Class {
	switch {
	case t.Lanes == 1 && !t.Elem.IsFloat():
		return generalClass
	case t.Elem == dtype.Bool && b.isa == AVX512:
		return maskClass
	}
	return vectorClass
}

// widthOf returns the bytes of the vector register that holds a t.
func (b *builder) widthOf(t ir.Type) int {
	if t.Lanes == 1 {
		return b.width
	}
	return t.Lanes * sizeOf(t)
}

// spread returns the vector type that a scalar float really has.
func (b *builder) spread(t ir.Type) ir.Type { return t.Vec(b.widthOf(t) / sizeOf(t)) }

// has reports whether the instruction set includes op.
func (b *builder) has(op *opcode) bool { return b.isa == AVX512 || !op.is(evexOnly) }

// constant returns a t with the given bits in each lane.
func (b *builder) constant(t ir.Type, bits uint64) reg {
	key := constantKey{b.classOf(t), uint8(sizeOf(t)), bits}
	if t.Elem == dtype.Bool && t.Lanes > 1 {
		key.bits = -bits
	}
	if key.size == 4 {
		key.bits = uint64(uint32(key.bits))
	}
	r, ok := b.constants[key]
	if !ok {
		r = b.newReg(key.class)
		b.virtuals[r], b.constants[key] = virtual{size: key.size, bits: key.bits}, r
	}
	return r
}

func (b *builder) floatConstant(t ir.Type, x float64) reg {
	bits, _ := dtype.FromFloat(t.Elem, x)
	return b.constant(t, bits)
}

// known returns the lanes' value if r is a constant t, extended by t's sign.
func (b *builder) known(t ir.Type, r reg) (int64, bool) {
	v := &b.virtuals[r]
	if t.Elem == dtype.Int32 {
		return int64(int32(v.bits)), v.size == 4
	}
	return int64(v.bits), int(v.size) == sizeOf(t)
}

// table returns the constant vector whose i-th 32-bit word is word(i).
func (b *builder) table(word func(i int) int) reg {
	var content [64]byte
	for i := range b.width / 4 {
		binary.LittleEndian.PutUint32(content[4*i:], uint32(word(i)))
	}
	r, ok := b.tables[content]
	if !ok {
		r = b.newReg(vectorClass)
		b.virtuals[r], b.tables[content] = virtual{table: new(content)}, r
	}
	return r
}
