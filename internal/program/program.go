// Package program is a user's kernel in portable form: what weft gen makes of a Go function, and what
// generated files store.
//
// It is a tree of statements for one thread, with calls inlined. Nothing in it depends on a device, the
// size of a block or the constants of a launch; those are settled when it is lowered to package ir. So a
// stored kernel gains from later maths routines and later hardware.
package program

import "github.com/weft/weft/internal/dtype"

// Program is one kernel. Its names and places are for messages, and never become code.
type Program struct {
	Name   string
	Params []Param
	Arrays []Array
	Locals []dtype.DType // a thread's scalars, which start as zeros
	Tiles  []TileRole
	Body   []Stmt
	Places []string // "file.go:line"
}

// Param is an argument of a launch.
type Param struct {
	Name string
	Kind ParamKind
	Type dtype.DType // of a slice's elements
}

// ParamKind says how an argument is passed.
type ParamKind uint8

// The kinds of parameter.
const (
	Scalar   ParamKind = iota
	Constant           // a scalar that is built into the code, which is compiled for each value
	Slice
)

// Array is memory of the kernel's own, which starts with unspecified contents. A memory's number counts
// the Params, and then the Arrays.
type Array struct {
	Type   dtype.DType
	Len    *Expr // an int64 made of literals, Constant parameters and BlockSize
	Shared bool  // by the threads of a block; otherwise each has its own
}

// TileSide is the number of rows and of columns in a tile.
const TileSide = 16

// TileRole is the part in a product of a square matrix that a subgroup holds.
type TileRole uint8

// Factors are float16, and a sum float32.
const (
	Left TileRole = iota
	Right
	Sum
)

// Expr is a scalar with no effect, except that an index may be reported as out of range. All its
// arguments are evaluated. It is a tree: no Expr has two parents.
type Expr struct {
	Op    Op
	Type  dtype.DType // any but a complex one
	Args  []*Expr
	Imm   uint64
	Place int // in Program.Places, for Load and Within
}

// Op is what an expression computes. The numbers are stored, so new ones go at the end.
//
// Arithmetic is that of tensors: integers wrap at their own width, division by zero gives 0, and floats
// are not contracted. 16-bit floats can only be moved and converted.
type Op uint8

// The operations.
const (
	Literal  Op = iota // Imm: its bits, as package dtype defines them
	Argument           // the scalar or constant Params[Imm]
	Local              // Locals[Imm]
	Len                // int64: of memory Imm
	Load               // element Args[0], an int64, of memory Imm; out of range it is reported, and gives 0
	Within             // int64: Args[0] if 0 ≤ Args[0] < Args[1]; otherwise it is reported, and gives -1

	ThreadIndex // int64, along axis Imm, as are the next three
	BlockIndex
	BlockSize
	GridSize // in blocks
	// SubgroupSize is a power of two. A subgroup is a run of that many threads, counted along x first.
	SubgroupSize

	Convert // as tensor.Cast does, between any types but bool
	Bitcast
	Select // Args[0] ? Args[1] : Args[2]

	Neg
	Not
	Abs
	Add
	Sub
	Mul
	Div
	Rem
	Min // as Go's, for NaN and for zeros
	Max
	And
	Or
	Xor
	Shl // Args[1] is a uint64, and a count of the width or more shifts everything out
	Shr
	Eq
	Ne
	Lt
	Le
	FMA

	Maths // the function Functions[Imm]
)

// Functions names the maths functions, as package graph does. The positions are stored.
var Functions = [...]string{
	"sqrt", "floor", "ceil", "trunc", "round", "exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "sin", "cos", "tan",
	"asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "erf", "erfc", "pow", "atan2",
}

// Stmt is one step of a thread.
type Stmt struct {
	Kind       Kind
	Local      int // that it sets; -1 if a result is not wanted
	Memory     int
	Imm        uint64
	Tiles      []int
	Args       []*Expr
	Body, Else []Stmt
	Place      int
}

// Kind is what a statement does. The numbers are stored, so new ones go at the end.
type Kind uint8

// The kinds of statement. An access that is out of range is reported, and does nothing.
const (
	Set   Kind = iota // Local = Args[0]
	Store             // Memory[Args[0]] = Args[1]
	Clear             // sets all of Memory, an array that is not shared, to zero
	If                // Body if Args[0], otherwise Else
	Block             // Body, once
	Loop              // while Args[0]: Body, then Else, which has no Leave out of it
	// Leave ends the Block or Loop that has Imm others inside it, around this statement. A continue
	// leaves a Block that is a loop's whole Body, and a return one that is a function's.
	Leave

	// Barrier waits for the block's threads, and orders their accesses to all memory.
	Barrier
	// Atomic changes Memory[Args[0]] by Combine(Imm) with Args[1], or for CompareAndSwap from Args[1] to
	// Args[2], and gives Local the old value. Elements have 32 or 64 bits.
	Atomic

	// Every thread of a subgroup must reach the rest together.

	Shuffle // Local = Args[0] of the subgroup's thread Args[1], an int64 taken modulo SubgroupSize
	Reduce  // Local = Args[0] of all the subgroup, joined by Combine(Imm)

	TileFill    // the sum Tiles[0] = Args[0]
	TileLoad    // Tiles[0] = the rows in Memory from element Args[0] on, Args[1] apart
	TileStore   // the reverse, for a sum
	TileProduct // Tiles[2] += Tiles[0]·Tiles[1]
)

// Combine is how Atomic and Reduce join two values. The numbers are stored.
type Combine uint8

// The last two are for Atomic alone.
const (
	Adding Combine = iota
	Least
	Greatest
	Anding
	Oring
	Xoring
	Swap
	CompareAndSwap
)
