// Package ir is the kernel language that every back end compiles: typed, structured SSA with
// vector lanes, plus mutable variables for whatever a loop or a branch carries out.
//
// A launch runs a kernel once for each of a number of workgroups, in any order and in parallel.
// A workgroup has Kernel.Threads threads, which share its Shared memory. On a CPU a workgroup is
// one thread, a task of at most about 100 µs, and its shared memory is scratch space.
//
// Kernels are Go functions that call a [Builder]. A mistake in one is a bug in Weft, not bad
// input, so the builder panics.
package ir

import (
	"fmt"
	"slices"

	"github.com/weft/weft/internal/dtype"
)

// Type is the type of a value: Lanes elements of Elem. One lane is a scalar. Elem is Bool or a
// 32- or 64-bit type; narrower types exist only in memory. Instructions with no result have the
// zero Type.
type Type struct {
	Elem  dtype.DType
	Lanes int
}

// The scalar types.
var (
	Bool = Type{dtype.Bool, 1}
	I32  = Type{dtype.Int32, 1}
	U32  = Type{dtype.Uint32, 1}
	I64  = Type{dtype.Int64, 1}
	U64  = Type{dtype.Uint64, 1}
	F32  = Type{dtype.Float32, 1}
	F64  = Type{dtype.Float64, 1}
)

// TypeOf returns the scalar type that holds an element of t.
func TypeOf(t dtype.DType) Type { return Type{dtype.Compute(t), 1} }

// Vec returns t with the given number of lanes.
func (t Type) Vec(lanes int) Type { return Type{t.Elem, lanes} }

// Of returns t with another element type.
func (t Type) Of(elem dtype.DType) Type { return Type{elem, t.Lanes} }

func (t Type) String() string {
	if t.Lanes <= 1 {
		return t.Elem.String()
	}
	return fmt.Sprintf("%vx%d", t.Elem, t.Lanes)
}

// Value is one instruction, and its result if it has one. The comment on each [Op] says which
// fields it uses. A value is visible in the rest of its block and in the blocks nested there.
type Value struct {
	ID   int // dense, below Kernel.NumValues
	Op   Op
	Type Type
	Args []*Value // only a memory access has nil entries
	Imm  uint64

	Access     *Access
	Var        *Var
	Matrices   []*Matrix
	Pattern    []int
	Intrinsic  *Intrinsic
	Body, Else *Block

	builder *Builder
	block   *Block
	args    [4]*Value // backs Args
}

// Block is a list of instructions, run in order.
type Block struct {
	Values []*Value

	depth  int
	closed bool
}

// Var is a mutable register, private to a thread. It is set before it is first read.
type Var struct {
	ID   int // index in Kernel.Vars
	Type Type

	builder *Builder
}

// Param is one argument of a kernel: a buffer if Memory is set, else a scalar. Each argument is
// passed as 64 bits: an address, or a scalar's bits as package dtype defines them.
type Param struct {
	Memory *Memory
	Type   Type
	// Bytes, if set, makes the argument a structure of that size instead, which only intrinsics can
	// read. Its value in the kernel is its address.
	Bytes int
}

// Kernel is a finished function.
type Kernel struct {
	Name         string // a C identifier chosen by the template, never by a user
	Threads      int    // per workgroup
	Params       []Param
	SharedBytes  int // per workgroup; its contents are undefined at the start
	PrivateBytes int // per thread; likewise
	Vars         []*Var
	Matrices     []*Matrix
	Body         *Block
	NumValues    int

	// Only kernels with intrinsics set Cluster. Resident is a hint, which a target may ignore.
	Cluster  int // if set, runs of this many workgroups start together and can reach each other's shared memory
	Resident int // if set, a thread gets all the registers that let this many workgroups share a multiprocessor
}

// Written reports, by parameter, whether k may write to a buffer. Emitters take the others to be constant, so
// a buffer that is written must be one argument, and overlap no other.
func (k *Kernel) Written() []bool {
	written := make([]bool, len(k.Params))
	k.Body.Walk(func(v *Value) {
		if v.Writes() && v.Access.Memory.IsBuffer() {
			written[v.Access.Memory.Param] = true
		}
	})
	return written
}

// Turn returns the parts of an OpWhile's body: what comes before the test, its condition, and the rest.
func (x *Value) Turn() (head *Block, cond *Value, rest *Block) {
	values := x.Body.Values
	test := slices.IndexFunc(values, func(v *Value) bool { return v.Op == OpTest })
	return &Block{Values: values[:test]}, values[test].Args[0], &Block{Values: values[test+1:]}
}

// Walk calls visit on every instruction of b in program order, a loop or branch before its body.
func (b *Block) Walk(visit func(*Value)) {
	if b == nil {
		return
	}
	for _, v := range b.Values {
		visit(v)
		v.Body.Walk(visit)
		v.Else.Walk(visit)
	}
}
