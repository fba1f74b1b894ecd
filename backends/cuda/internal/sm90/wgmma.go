package sm90

import (
	"fmt"

	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/ir"
)

// The shape of one matrix instruction, whose columns are its accumulator's.
const (
	MMARows  = 64
	MMADepth = 16
)

// Accumulator is a warpgroup's 64×n matrix of float32 sums. Warp w holds rows 16w to 16w+15, and lane i of
// the variable of its thread l is at
//
//	row    16w + l/4 + 8(i/2%2)
//	column 8(i/4) + 2(l%4) + i%2
//
// It must not be read or set between a Multiply and the WaitMMA that covers it.
type Accumulator struct {
	*ir.Var
	elem dtype.DType
}

// NewAccumulator returns zeros, for products of Float16 or BFloat16. n is a multiple of 8, up to 256.
func NewAccumulator(b *ir.Builder, elem dtype.DType, n int) Accumulator {
	return Accumulator{b.Var(b.Const(ir.F32.Vec(n/2), 0)), elem}
}

// Left is the left factor of a matrix instruction: a Matrix or a Fragment.
type Left interface {
	// operand returns the value to pass, and the instruction's flag for it if it has one.
	operand() (value *ir.Value, flag string)
}

// Matrix is a factor in shared memory, 16 deep.
type Matrix struct {
	descriptor *ir.Value
	transposed int
}

func (m Matrix) operand() (*ir.Value, string) { return m.descriptor, fmt.Sprintf(", %d", m.transposed) }

// KMajor returns the factor whose depth runs along t's rows, from column depth on. Each row of t is a row
// of a left factor, or a column of a right one.
func (t Tile) KMajor(depth int) Matrix {
	return Matrix{t.descriptor(depth/t.Width*t.panelBytes() + depth%t.Width*elementBytes), 0}
}

// MNMajor returns the factor whose depth runs down t's columns, from row depth on.
func (t Tile) MNMajor(depth int) Matrix { return Matrix{t.descriptor(depth * t.rowBytes()), 1} }

// descriptor packs, in chunks, the address that is offset bytes into t and the distances from one panel
// to the next and from eight rows to the next, and then the swizzle.
func (t Tile) descriptor(offset int) *ir.Value {
	const addressMask = 1<<18 - 1 // the higher bits name a workgroup of the cluster
	swizzle := map[int]int{64: 1, 32: 2, 16: 3}[t.Width]
	low := t.address.And(addressMask).Shr(4).Add(offset/chunkBytes + t.panelBytes()/chunkBytes<<16)
	high := uint32(swizzleRows*t.rowBytes()/chunkBytes) | uint32(swizzle)<<30
	return get(low.Builder(), ir.U64, fmt.Sprintf("mov.b64 $r, {$0, %#x};", high), low)
}

// Fragment is 16 rows by 16 columns of 16-bit elements in the registers of a warp, laid out as eight
// lanes of an Accumulator are. The fragments of a warpgroup make a left factor.
type Fragment struct{ words *ir.Value }

func (f Fragment) operand() (*ir.Value, string) { return f.words, "" }

// NewFragment rounds eight lanes of float32, from first on, to elem. Those from lane 8j of an
// accumulator are its columns from 16j. As a factor, it must be made before the FenceMMA.
func NewFragment(elem dtype.DType, values *ir.Value, first int) Fragment {
	b, words := values.Builder(), make([]*ir.Value, 4)
	for i := range words {
		text := fmt.Sprintf("cvt.rn.%sx2.f32 $r, $1, $0;", typeName(elem))
		words[i] = get(b, ir.U32, text, values.Lane(first+2*i), values.Lane(first+2*i+1))
	}
	return Fragment{b.Pack(words...)}
}

// Multiply starts to add left × right to a. If the bool keep is false, the product replaces a instead.
func (a Accumulator) Multiply(left Left, right Matrix, keep ir.Operand) {
	b := right.descriptor.Builder()
	value, flag := left.operand()
	text := fmt.Sprintf("wgmma.mma_async.sync.aligned.m64n%dk16.f32.%[2]s.%[2]s $v0, $0, $1, $2, 1, 1%s, %d;",
		2*a.Type.Lanes, typeName(a.elem), flag, right.transposed)
	b.Intrinsic(ir.Intrinsic{Text: text, Level: level, Vars: []*ir.Var{a.Var}}, ir.Type{}, value, right.descriptor, b.Const(ir.Bool, keep))
}

// FenceMMA comes before a batch of Multiply calls, and after whatever set their registers.
func FenceMMA(b *ir.Builder) { do(b, "wgmma.fence.sync.aligned;") }

// CommitMMA ends a batch of Multiply calls.
func CommitMMA(b *ir.Builder) { do(b, "wgmma.commit_group.sync.aligned;") }

// WaitMMA waits until no more than the latest pending batches are unfinished.
func WaitMMA(b *ir.Builder, pending int) {
	do(b, fmt.Sprintf("wgmma.wait_group.sync.aligned %d;", pending))
}
