package spirv

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weft/weft/internal/driver"
	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/internal/testenv"
)

func TestMatricesAreValid(t *testing.T) {
	b, shape := ir.NewBuilder("square", 32), ir.MatrixShape{Elem: dtype.Float16, M: 16, N: 8, K: 16, Threads: 32}
	in, out, shared := b.Buffer(dtype.Uint32), b.Buffer(dtype.Int32), b.Shared(dtype.Float16, 512)
	shared.As(dtype.Uint32).At(b.Thread().Mul(4)).Aligned(true).Store(in.At(0).Lanes(4).Load())
	b.Barrier()
	left, right, sum := b.Matrix(shape, ir.Left), b.Matrix(shape, ir.Right), b.Matrix(shape, ir.Sum)
	left.Load(shared.At(0), 16, false)
	right.Load(shared.At(0), 16, true)
	sum.Fill(1)
	sum.AddProduct(left, right)
	sum.Store(shared.As(dtype.Float32).At(128), 8, false)
	b.Barrier()
	b.FullBarrier()
	out.At(0).Atomic(ir.AtomicAdd, shared.As(dtype.Int32).At(b.Thread().Add(128)).Load())
	k := b.Finish()
	assert.NoError(t, ir.Verify(k))

	_, err := Emit(k, card)
	assert.ErrorIs(t, err, driver.ErrUnsupported)
	if os.Getenv("WEFT_TEST_MATRIX_ICD") == "" {
		testenv.Missing(t, "WEFT_TEST_MATRIX_ICD is not set, so spirv-val may be too old for cooperative matrices")
	}
	target := card
	target.Matrices = true
	validate(t, "matrices", k, target)
}
