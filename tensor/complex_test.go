package tensor_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/backends"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/simgpu"
	"github.com/weft/weft/tensor"
)

type phasors = tensor.Tensor[complex64]

func assertPhasors(t *testing.T, got phasors, want ...complex64) {
	t.Helper()
	data, err := got.Data()
	require.NoError(t, err)
	assert.Equal(t, want, data)
}

// onEachKind runs a test on a device that shares the host's memory, and on one that does not.
func onEachKind(t *testing.T, test func(*testing.T, *backends.Device)) {
	cpu, err := backends.Open("cpu")
	require.NoError(t, err)
	defer cpu.Close()
	t.Run("cpu", func(t *testing.T) { test(t, cpu) })
	t.Run("simgpu", func(t *testing.T) { test(t, (*backends.Device)(device.New(simgpu.New()))) })
}

func TestComplexIntoItsOwnInput(t *testing.T) {
	onEachKind(t, func(t *testing.T, d *backends.Device) {
		data := []complex64{1 + 2i, 3, -1i}
		z := tensor.Wrap(data).To(d)
		require.NoError(t, z.Mul(z).Into(data))
		assert.Equal(t, []complex64{-3 + 4i, 9, -1}, data)
		require.NoError(t, tensor.Scalar[complex64](2i).To(d).Broadcast(3).Into(data))
		assert.Equal(t, []complex64{2i, 2i, 2i}, data)
		assert.ErrorIs(t, z.Into(make([]complex64, 6)), tensor.ErrShape)
	})
}

func TestComplexCompiledWithState(t *testing.T) {
	onEachKind(t, func(t *testing.T, d *backends.Device) {
		turns := tensor.From([]complex64{1i, -1i}).AddScalar(1)
		history := tensor.NewVar(tensor.Zeros[complex64](3, 2).To(d))
		step := tensor.Compile(func(z phasors, row tensor.Tensor[int]) (same, turned phasors) {
			turned = z.Mul(turns)
			history.Store(history.Load().Replace(turned, tensor.Offset(row, 1)))
			return z, turned
		})
		same, turned := step(tensor.From([]complex64{1, 2i}).To(d), tensor.Scalar(0))
		before := history.Load()
		step(turned, tensor.Scalar(2))
		step(tensor.Ones[complex64](2).To(d), tensor.Scalar(1))
		assertPhasors(t, same, 1, 2i)
		assertPhasors(t, before, 1+1i, 2+2i, 0, 0, 0, 0)
		assertPhasors(t, history.Load(), 1+1i, 2+2i, 1+1i, 1-1i, 2i, 4)

		scale := tensor.Compile(func(z phasors, by complex64) phasors { return z.Mul(tensor.Scalar(by)) })
		assertPhasors(t, scale(same, 1+1i), 1+1i, -2+2i)
		assertPhasors(t, scale(same, 1-1i), 1-1i, 2+2i)
	})
}

func TestComplexBuffers(t *testing.T) {
	d, err := backends.Open("cpu")
	require.NoError(t, err)
	defer d.Close()
	source, err := tensor.From([]complex64{1 + 2i, 3}).To(d).Neg().Buffer()
	require.NoError(t, err)
	defer source.Close()
	target, err := backends.NewBuffer[complex64](d, 2)
	require.NoError(t, err)
	defer target.Close()
	_, err = tensor.FromBuffer(source).SubFrom(1).IntoBuffer(target)
	require.NoError(t, err)
	assertPhasors(t, tensor.FromBuffer(target), 2+2i, 4)

	_, err = tensor.Zeros[float64](2).IntoBuffer(target)
	assert.ErrorIs(t, err, tensor.ErrDType)
}
