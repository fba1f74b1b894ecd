package conformance_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/backends"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/ops"
	"github.com/weft/weft/tensor"
)

type floats = tensor.Tensor[float32]

func TestTensorsAndBuffers(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d target) {
		if _, err := d.Native(); errors.Is(err, backends.ErrUnsupported) {
			t.Skip(err)
		}
		t.Run("wraps a buffer", func(t *testing.T) { wrapsABuffer(t, d.Device) })
		t.Run("hands out its buffer", func(t *testing.T) { handsOutItsBuffer(t, d.Device) })
		t.Run("into buffer", func(t *testing.T) { intoBuffer(t, d.Device) })
		t.Run("into the wrong buffer", func(t *testing.T) { intoTheWrongBuffer(t, d.Device) })
		t.Run("events carry index faults", func(t *testing.T) { eventsCarryIndexFaults(t, d.Device) })
		t.Run("run into", func(t *testing.T) { runInto(t, d.Device) })
		t.Run("submit keeps its place among commands", func(t *testing.T) { submitKeepsItsPlaceAmongCommands(t, d.Device) })
		t.Run("submit reports mistakes and cancellation", func(t *testing.T) { submitReportsMistakesAndCancellation(t, d.Device) })
	})
}

func bufferOf[T any](t *testing.T, d *backends.Device, values ...T) *backends.Buffer[T] {
	t.Helper()
	b, err := backends.NewBuffer[T](d, len(values))
	require.NoError(t, err)
	require.NoError(t, b.Write(0, values))
	return b
}

func contents[T any](t *testing.T, b *backends.Buffer[T]) []T {
	t.Helper()
	values := make([]T, b.Len())
	require.NoError(t, b.Read(0, values))
	return values
}

func data[T tensor.Element](t *testing.T, x tensor.Tensor[T]) []T {
	t.Helper()
	values, err := x.Data()
	require.NoError(t, err)
	return values
}

// queued fails the test if a command was refused, and does not wait for it.
func queued(t *testing.T) func(*backends.Event, error) *backends.Event {
	return func(e *backends.Event, err error) *backends.Event {
		t.Helper()
		require.NoError(t, err)
		return e
	}
}

func wrapsABuffer(t *testing.T, d *backends.Device) {
	b := bufferOf[float32](t, d, 1, 2, 3, 4)
	x := tensor.FromBuffer(b, -1, 2)
	assert.Equal(t, tensor.Shape{2, 2}, x.Shape())
	assert.Same(t, d, x.Device())
	before := x.MulScalar(2)
	assert.Equal(t, []float32{2, 4, 6, 8}, data(t, before))

	captured := tensor.Compile(func(y floats) floats { return y.Add(x.MulScalar(2)) })
	assert.Equal(t, []float32{4, 8, 12, 16}, data(t, captured(before)))
	q, err := d.NewQueue()
	require.NoError(t, err)
	queued(t)(b.WriteAsync(q, 0, []float32{5}))
	require.NoError(t, b.Close())
	assert.Equal(t, []float32{5, 2, 3, 4}, data(t, x), "it is no copy, and waits for the write")
	assert.Equal(t, []float32{12, 8, 12, 16}, data(t, captured(before)), "it is no constant")
	assert.Equal(t, []float32{2, 4, 6, 8}, data(t, before))

	assert.ErrorIs(t, tensor.FromBuffer(b).Err(), backends.ErrClosed)
	assert.ErrorIs(t, tensor.FromBuffer[int8](nil).Err(), backends.ErrClosed)
	assert.ErrorIs(t, tensor.FromBuffer(bufferOf(t, d, 1, 2, 3), 2, 2).Err(), tensor.ErrShape)
	assert.Empty(t, data(t, tensor.FromBuffer(bufferOf[float32](t, d), 0, 3).MulScalar(2)))
}

func handsOutItsBuffer(t *testing.T, d *backends.Device) {
	x := tensor.From([]float32{1, 2, 3, 4}, 2, 2).To(d).MulScalar(2)
	b, err := x.Buffer()
	require.NoError(t, err)
	assert.ErrorIs(t, b.Write(0, []float32{0}), backends.ErrArgument)
	_, err = x.IntoBuffer(b)
	assert.ErrorIs(t, err, backends.ErrArgument)

	x.Release()
	assert.Equal(t, []float32{4, 8, 12, 16}, data(t, tensor.FromBuffer(b, 2, 2).MulScalar(2)))
	assert.Equal(t, []float32{2, 4, 6, 8}, contents(t, b))
	require.NoError(t, b.Close())
	_, err = x.Buffer()
	assert.ErrorIs(t, err, tensor.ErrReleased)

	empty, err := tensor.Zeros[int8](0).To(d).Buffer()
	require.NoError(t, err)
	assert.Zero(t, empty.Len())
}

func intoBuffer(t *testing.T, d *backends.Device) {
	b := bufferOf[float32](t, d, 0, 0, 0, 0)
	x := tensor.From([]float32{1, 2, 3, 4}, 2, 2).To(d)
	double := tensor.Compile(func(x floats) floats { return x.MulScalar(2) })
	for _, c := range []struct {
		name string
		x    floats
		want []float32
	}{
		{"a transfer", x, []float32{1, 2, 3, 4}},
		{"pending", x.MulScalar(3), []float32{3, 6, 9, 12}},
		{"evaluated", x, []float32{1, 2, 3, 4}},
		{"of no device", tensor.Full[float32](7, 4), []float32{7, 7, 7, 7}},
		{"compiled", double(x), []float32{2, 4, 6, 8}},
		{"its own input", tensor.FromBuffer(b, 2, 2).Transpose(), []float32{2, 6, 4, 8}},
		{"itself", tensor.FromBuffer(b, 2, 2), []float32{2, 6, 4, 8}},
	} {
		done := queued(t)(c.x.IntoBuffer(b))
		assert.Equal(t, c.want, contents(t, b), c.name)
		assert.NoError(t, done.Wait(t.Context()), c.name)
	}

	before := (*device.Device)(d).Stats().Allocs
	queued(t)(x.MulScalar(3).IntoBuffer(b))
	assert.Equal(t, before, (*device.Device)(d).Stats().Allocs, "the result has no memory of its own")
	assert.NoError(t, queued(t)(tensor.Zeros[int](0).IntoBuffer(bufferOf[int64](t, d))).Wait(t.Context()))

	// Transposing in place would go wrong only across workgroups.
	const n = 100
	square := tensor.Arange[float32](0, n*n, 1).Reshape(n, n)
	large := bufferOf(t, d, data(t, square)...)
	queued(t)(tensor.FromBuffer(large, n, n).Transpose().IntoBuffer(large))
	assert.Equal(t, data(t, square.Transpose()), contents(t, large))
}

func intoTheWrongBuffer(t *testing.T, d *backends.Device) {
	x, b, closed := tensor.From([]float32{1, 2}), bufferOf[float32](t, d, 8, 9), bufferOf[float32](t, d, 0, 0)
	require.NoError(t, closed.Close())
	for kind, c := range map[error]struct {
		x   tensor.Any
		dst backends.AnyBuffer
	}{
		tensor.ErrShape:    {x.To(d).Broadcast(2, 2), b},
		tensor.ErrDType:    {tensor.Cast[int32](x.To(d)), b},
		tensor.ErrDevice:   {x, b},
		tensor.ErrArgument: {x.To(d), nil},
		tensor.ErrIndex:    {x.To(d).Slice(tensor.At(5)), b},
		backends.ErrClosed: {x.To(d), closed},
	} {
		_, err := c.x.IntoBuffer(c.dst)
		assert.ErrorIs(t, err, kind)
	}
	assert.Equal(t, []float32{8, 9}, contents(t, b))
}

func eventsCarryIndexFaults(t *testing.T, d *backends.Device) {
	x, b := tensor.From([]float32{1, 2}).To(d), bufferOf[float32](t, d, 0, 0)
	for index, want := range map[int32]error{0: nil, 2: tensor.ErrIndex} {
		taken := ops.Take(x, tensor.From([]int32{1, index}), 0)
		assert.ErrorIs(t, queued(t)(taken.IntoBuffer(b)).Wait(t.Context()), want)
		assert.ErrorIs(t, queued(t)(tensor.Submit(t.Context(), taken)).Wait(t.Context()), want)
		_, err := taken.Buffer()
		assert.ErrorIs(t, err, want)
	}
}

func runInto(t *testing.T, d *backends.Device) {
	inputs := []tensor.Any{tensor.FromBuffer(bufferOf[float32](t, d, 1, 2, 3, 4, 5, 6), 2, 3)}
	params, sums := map[string]any{"axes": 1}, bufferOf[float32](t, d, 0, 0)
	done := queued(t)(ops.RunInto("reduce_sum", inputs, params, sums))
	q, err := d.NewQueue()
	require.NoError(t, err)
	got := make([]float32, 2)
	require.NoError(t, queued(t)(sums.ReadAsync(q, 0, got, done)).Wait(t.Context()))
	assert.Equal(t, []float32{6, 15}, got)

	_, err = ops.RunInto("reduce_sum", inputs, nil, sums)
	assert.ErrorIs(t, err, tensor.ErrShape)
	assert.ErrorContains(t, err, "1 elements do not fit a buffer of 2")
	_, err = ops.RunInto("reduce_mode", inputs, nil, sums)
	assert.ErrorIs(t, err, tensor.ErrArgument)
}

// Each batch is written while the one before may still be read, and nothing waits until the end.
func submitKeepsItsPlaceAmongCommands(t *testing.T, d *backends.Device) {
	const n = 1 << 16
	b := bufferOf(t, d, make([]float32, n)...)
	q, err := d.NewQueue()
	require.NoError(t, err)
	var results []floats
	var events []*backends.Event
	for i := range 8 {
		if i%2 == 0 {
			queued(t)(b.WriteAsync(q, 0, slices.Repeat([]float32{float32(i)}, n)))
		} else {
			queued(t)(tensor.Full[float32](float64(i), n).IntoBuffer(b))
		}
		results = append(results, tensor.FromBuffer(b).MulScalar(2))
		events = append(events, queued(t)(tensor.Submit(t.Context(), results[i])))
	}
	for i, y := range results {
		require.NoError(t, events[i].Wait(t.Context()))
		assert.Zero(t, tensor.Explain(y).Kernels())
		assert.True(t, slices.Equal(slices.Repeat([]float32{float32(2 * i)}, n), data(t, y)), "batch %d", i)
	}
}

func submitReportsMistakesAndCancellation(t *testing.T, d *backends.Device) {
	x := tensor.From([]float32{1, 2}).To(d)
	_, err := tensor.Submit(t.Context(), x, x.Reshape(3))
	assert.ErrorIs(t, err, tensor.ErrShape)
	assert.NoError(t, queued(t)(tensor.Submit(t.Context())).Wait(t.Context()))

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	e, err := tensor.Submit(cancelled, x.MulScalar(2))
	if err == nil {
		err = e.Wait(t.Context())
	}
	assert.ErrorIs(t, err, context.Canceled)
}

// held is a context whose first use by an evaluation blocks until it is let go.
type held struct {
	context.Context
	gate chan struct{}
}

func (h held) Err() error {
	<-h.gate
	return nil
}

func TestSubmitDoesNotWaitForTheCPU(t *testing.T) {
	ctx, y := held{t.Context(), make(chan struct{})}, tensor.From([]float32{1, 2}).MulScalar(2)
	done := queued(t)(tensor.Submit(ctx, y))
	assert.False(t, done.Done())
	close(ctx.gate)
	require.NoError(t, done.Wait(t.Context()))
	assert.Equal(t, []float32{2, 4}, data(t, y))
}
