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

type floats = tensor.Tensor[float32]

func vector(values ...float32) floats { return tensor.From(values) }

func holds(t *testing.T, x floats, want ...float32) {
	t.Helper()
	assert.Equal(t, want, elements(t, x))
}

func simulatedGPU() *backends.Device { return (*backends.Device)(device.New(simgpu.New())) }

func onCPUAndGPU(t *testing.T, test func(t *testing.T, d *backends.Device)) {
	cpu, err := backends.Open("cpu")
	require.NoError(t, err)
	for _, d := range []*backends.Device{cpu, simulatedGPU()} {
		t.Run(d.String(), func(t *testing.T) { test(t, d) })
	}
}

func statsOf(d *backends.Device) device.Stats { return (*device.Device)(d).Stats() }

func TestViewLendsAndDataCopies(t *testing.T) {
	data := []float32{1, 2}
	view, err := tensor.Wrap(data).View()
	require.NoError(t, err)
	assert.Same(t, &data[0], &view[0])

	onCPUAndGPU(t, func(t *testing.T, d *backends.Device) {
		y := vector(1, 2).To(d).Neg()
		clear(elements(t, y))
		bytes, err := y.Bytes()
		require.NoError(t, err)
		clear(bytes)
		view, err := y.View()
		require.NoError(t, err)
		assert.Equal(t, []float32{-1, -2}, view)
	})
}

func TestWhatIsEvaluatedFromAWrappedSliceNoLongerNeedsIt(t *testing.T) {
	other, err := backends.Open("cpu", backends.Threads(1))
	require.NoError(t, err)
	defer other.Close()
	data := []float32{1, 2}
	x := tensor.Wrap(data)
	for i, y := range []floats{x.Reshape(2, 1), x.Reshape(2, 1).Reshape(1, 2), x.To(other), x.Unsqueeze(0).Transpose(), x.AddScalar(0)} {
		copy(data, []float32{1, 2})
		require.NoError(t, tensor.Eval(t.Context(), y))
		clear(data)
		assert.Equal(t, []float32{1, 2}, elements(t, y), i)
	}
}

func TestIntoAllocatesAndKeepsNothing(t *testing.T) {
	data, dst := []float32{0, 2}, make([]float32, 2)
	x := tensor.Wrap(data)
	for _, y := range []floats{x.Neg().MulScalar(2), tensor.Compile(func(x floats) floats { return x.MulScalar(-2) })(x)} {
		before := statsOf(x.Device()).Allocs
		for i := range 3 {
			data[0] = float32(i + 1)
			require.NoError(t, y.Into(dst))
			assert.Equal(t, []float32{-2 * data[0], -4}, dst)
		}
		assert.Equal(t, before, statsOf(x.Device()).Allocs)
	}
}

func TestIntoMayOverwriteAnInput(t *testing.T) {
	onCPUAndGPU(t, func(t *testing.T, d *backends.Device) {
		data := elements(t, tensor.Arange[float32](0, 1000, 1))
		require.NoError(t, tensor.Wrap(data).To(d).Slice(tensor.All.Step(-1)).Into(data))
		assert.Equal(t, elements(t, tensor.Arange[float32](999, -1, -1)), data)
		require.NoError(t, tensor.Wrap(data[:999]).To(d).Neg().Into(data[1:]))
		assert.Equal(t, elements(t, tensor.Arange[float32](-999, 0, 1)), data[1:])
	})
}

func TestReadingWithTheWrongSize(t *testing.T) {
	assert.ErrorIs(t, vector(1, 2).Into(make([]float32, 3)), tensor.ErrShape)
	assert.ErrorIs(t, vector(1, 2).Into(nil), tensor.ErrShape)
	assert.NoError(t, tensor.Zeros[float32](0).Into(nil))
	assert.ErrorIs(t, floats{}.Into(nil), tensor.ErrArgument, "the first mistake is the one reported")
	_, err := vector(1, 2).Item()
	assert.ErrorIs(t, err, tensor.ErrShape)
	assert.ErrorIs(t, tensor.Eval(t.Context(), vector(1), nil), tensor.ErrArgument)
}
