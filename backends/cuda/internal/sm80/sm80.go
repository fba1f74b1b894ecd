// Package sm80 wraps the instructions that came with NVIDIA's Ampere and that the IR lacks:
// asynchronous copies to shared memory, and the matrix instructions of one warp.
//
// 16-bit floats have no IR type, so they travel in pairs, as uint32 words with the first in the low half.
package sm80

import (
	"fmt"

	"github.com/weft/weft/backends/cuda/internal/ptx"
	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/ir"
)

// Warp is the number of threads that run a matrix instruction together.
const Warp = 32

func emit(b *ir.Builder, text string, result ir.Type, args ...*ir.Value) *ir.Value {
	return b.Intrinsic(ir.Intrinsic{Text: text, Level: ptx.Level(70, ptx.Ampere, false)}, result, args...)
}

// Copy starts copying 4, 8 or 16 bytes from a buffer to shared memory; both places are aligned to
// that size. Where ok is false, nothing is read and zeros are written. A nil ok is true.
func Copy(to, from ir.Place, bytes int, ok *ir.Value) {
	if bytes < 16 { // only whole vectors may go past the first-level cache
		CopyCached(to, from, bytes, ok)
		return
	}
	startCopy("cg", to, from, bytes, ok)
}

// CopyCached is Copy by way of the first-level cache, for data that will soon be copied again.
func CopyCached(to, from ir.Place, bytes int, ok *ir.Value) { startCopy("ca", to, from, bytes, ok) }

func startCopy(cache string, to, from ir.Place, bytes int, ok *ir.Value) {
	target, source := to.Address(true), from.Address(false)
	b, text := target.Builder(), fmt.Sprintf("cp.async.%s.shared.global [$0], [$1], %d", cache, bytes)
	if ok == nil {
		emit(b, text+";", ir.Type{}, target, source)
		return
	}
	emit(b, text+", $2;", ir.Type{}, target, source, ok.Select(b.Const(ir.U32, bytes), 0))
}

// Commit closes a batch of this thread's copies, which may be empty.
func Commit(b *ir.Builder) { emit(b, "cp.async.commit_group;", ir.Type{}) }

// Wait waits for all of this thread's batches but the latest few. Other threads see what they
// copied after a barrier.
func Wait(b *ir.Builder, latest int) {
	emit(b, fmt.Sprintf("cp.async.wait_group %d;", latest), ir.Type{})
}

// LoadMatrices reads 1, 2 or 4 matrices of 8×8 16-bit elements from shared memory, and returns one
// word of each. The lanes 8i to 8i+7 of the warp name the rows of matrix i, each 16 aligned bytes.
// A lane receives the columns 2(lane%4) and the next of row lane/4: of the transpose, if that is set.
func LoadMatrices(row ir.Place, count int, transpose bool) *ir.Value {
	text, result := fmt.Sprintf("ldmatrix.sync.aligned.m8n8.x%d", count), "$r"
	if transpose {
		text += ".trans"
	}
	if count == 1 {
		result = "{$r}"
	}
	address := row.Address(false)
	return emit(address.Builder(), text+".shared.b16 "+result+", [$0];", ir.U32.Vec(count), address)
}

// Pair rounds two float32s to Float16 or BFloat16, and returns their word.
func Pair(elem dtype.DType, first, second *ir.Value) *ir.Value {
	return emit(first.Builder(), "cvt.rn."+typeNames[elem]+"x2.f32 $r, $1, $0;", ir.U32, first, second)
}

// RoundTF32 rounds a float32, or its bits, to the nearest TensorFloat-32 and returns the bits. The
// matrix instruction by itself would truncate.
func RoundTF32(x *ir.Value) *ir.Value {
	return emit(x.Builder(), "cvt.rna.tf32.f32 $r, $0;", ir.U32, x)
}

// Exp2 returns 2 to the power of a float32, within 2 units in the last place. Subnormal results are 0.
func Exp2(x *ir.Value) *ir.Value { return emit(x.Builder(), "ex2.approx.ftz.f32 $r, $0;", ir.F32, x) }
