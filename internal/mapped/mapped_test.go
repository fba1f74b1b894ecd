package mapped

import (
	"encoding/binary"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/ops"
	"github.com/weft/weft/tensor"
)

// ones writes a file of n floats that follow some padding.
func ones(t *testing.T, padding, n int) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "ones")
	one := binary.LittleEndian.AppendUint32(nil, math.Float32bits(1))
	require.NoError(t, os.WriteFile(path, append(make([]byte, padding), slices.Repeat(one, n)...), 0o600))
	t.Cleanup(runtime.GC) // Windows does not remove a mapped file
	return path
}

func open(t *testing.T, path string, padding int, shape ...int) tensor.Tensor[float32] {
	t.Helper()
	f, err := Open(path)
	require.NoError(t, err)
	return tensor.As[float32](f.Tensor(dtype.Float32, shape, f.Bytes()[padding:]))
}

func TestAnySizeAndAlignment(t *testing.T) {
	for _, n := range []int{0, 3, leastMapped, 1<<20 + 1} {
		for _, padding := range []int{0, 1, 4} {
			got, err := open(t, ones(t, padding, n), padding, n).AddScalar(1).Data()
			require.NoError(t, err)
			assert.True(t, slices.Equal(slices.Repeat([]float32{2}, n), got), "%d after %d", n, padding)
		}
	}
}

func TestAMisalignedTensorServesEveryKindOfKernel(t *testing.T) {
	const side = 256
	for padding := range 4 {
		x := open(t, ones(t, padding, side*side), padding, side, side)
		column := ops.Take(x, tensor.From([]int{3}), 1)
		for _, y := range []tensor.Tensor[float32]{
			ops.MatMul(x, x), ops.MatMul(x, column), ops.Sum(x, ops.Axes(0)), ops.CumSum(x, 1).Slice(tensor.All, tensor.At(-1)),
			ops.Sort(x).MulScalar(side), x.Transpose().MulScalar(side),
		} {
			got, err := y.Data()
			require.NoError(t, err)
			assert.Equal(t, []float32{side}, slices.Compact(got))
		}
	}
}

func TestOtherBytesAreCopied(t *testing.T) {
	other := []byte{1, 2}
	x := Of(make([]byte, 8)).Tensor(dtype.Uint8, tensor.Shape{2}, other)
	other[0] = 9
	got, err := x.Bytes()
	require.NoError(t, err)
	assert.Equal(t, []byte{1, 2}, got)
}

func TestAWrongShapeIsAnError(t *testing.T) {
	f := Of(make([]byte, 8))
	for _, shape := range []tensor.Shape{{3}, {1}, {-1}, {-1, -2}, {math.MaxInt, 2}} {
		assert.ErrorIs(t, f.Tensor(dtype.Float32, shape, f.Bytes()).Err(), tensor.ErrShape, shape)
	}
	assert.ErrorIs(t, f.Tensor(dtype.Invalid, nil, nil).Err(), tensor.ErrDType)
}

// The pages are read-only, so a write would end the test.
func TestAVariableIsNotUpdatedInTheFile(t *testing.T) {
	v := tensor.NewVar(open(t, ones(t, 0, leastMapped), 0, leastMapped))
	step := tensor.Compile(func(x tensor.Tensor[float32]) tensor.Tensor[float32] {
		v.Store(v.Load().Add(x))
		return x
	})
	for range 3 {
		require.NoError(t, step(tensor.From([]float32{1})).Err())
	}
	got, err := v.Load().Data()
	require.NoError(t, err)
	assert.Equal(t, float32(4), got[0])
}
