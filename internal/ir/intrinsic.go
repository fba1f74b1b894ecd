package ir

// Intrinsic is an instruction, or a few, in a target's own language. Neither the interpreter nor any
// other target runs a kernel that has one.
type Intrinsic struct {
	// Text has $0, $1, … for the arguments, $r for the result, and $v0, $v1, … for Vars. A vector
	// stands for the list of its lanes, in braces.
	Text string
	// Level says what the device and its driver must support, in the target's own numbering.
	Level int
	// Vars are read and written in place, as a matrix instruction's accumulators are.
	Vars []*Var
	// Private promises that it touches no buffer.
	Private bool
}

// Intrinsic emits in, and returns its result, whose type may be the zero Type for none. It is never
// shared, moved or dropped.
func (b *Builder) Intrinsic(in Intrinsic, result Type, args ...*Value) *Value {
	v := b.emit(OpIntrinsic, result, 0, args...)
	v.Intrinsic = &in
	return v
}

// Structure adds an argument of the given size that is passed by value, and returns its address.
func (b *Builder) Structure(bytes int) *Value {
	address := b.Param(U64)
	b.kernel.Params[address.Imm].Bytes = bytes
	return address
}

// Address returns where p is, for an intrinsic, which may write there only if writes is set.
func (p Place) Address(writes bool) *Value {
	t := U64
	if p.access.Memory.Shared {
		t = U32
	}
	v := p.emit(OpAddress, t)
	if writes {
		v.Imm = 1
	}
	return v
}

// Writes reports whether x is an access that may change memory.
func (x *Value) Writes() bool {
	return x.Access != nil && x.Op != OpLoad && x.Op != OpMatrixLoad && x.Op != OpPrefetch && (x.Op != OpAddress || x.Imm == 1)
}
