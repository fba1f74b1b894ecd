package cuda

import (
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/backends/cuda/internal/replay"
	"github.com/weft/weft/backends/internal/devicetest"
	"github.com/weft/weft/internal/driver"
	"github.com/weft/weft/internal/dtype"
)

func zeroed(t testing.TB, d *device) driver.Memory {
	t.Helper()
	m := devicetest.Alloc(t, d, 4096)
	require.NoError(t, d.Upload(m, make([]byte, m.Size)))
	return m
}

func assertHolds(t *testing.T, d *device, m driver.Memory, want int32) {
	t.Helper()
	got := make([]int32, m.Size/4)
	require.NoError(t, d.Download(dtype.Bytes(got), m))
	assert.Equal(t, []int32{want}, slices.Compact(got))
}

// No run waits for the one before, so graphs are changed while they are queued.
func TestRecordingFollowsItsArguments(t *testing.T) {
	d := openGPU(t)
	calls := slices.Concat(devicetest.Increment(t, d, 1, 0), devicetest.Increment(t, d, 0, 0), devicetest.Increment(t, d, 1, 48<<10), devicetest.Increment(t, d, 1, d.target.SharedBytes))
	r := d.Record(calls).(*recording)
	const runs = 200
	buffers := make([]driver.Memory, 2*replay.Most)
	var users sync.WaitGroup
	for i := range buffers {
		buffers[i] = zeroed(t, d)
		users.Go(func() {
			for run := range runs {
				assert.NoError(t, r.Run(t.Context(), buffers[i:i+1], []uint64{uint64(i + run/2)}))
			}
		})
	}
	users.Wait()
	for i, m := range buffers {
		assertHolds(t, d, m, int32(3*(runs*i+runs/2*(runs/2-1))))
	}
	assert.NotNil(t, r.set, "the driver refused a graph")
	assert.Len(t, *r.graphs, replay.Most)
}

func TestRecordingReportsABadCall(t *testing.T) {
	d := openGPU(t)
	calls := slices.Repeat(devicetest.Increment(t, d, 1, 0), 2)
	calls[1].Program = nil
	r, memory := d.Record(calls), []driver.Memory{zeroed(t, d)}
	for range 2 {
		require.ErrorIs(t, r.Run(t.Context(), memory, []uint64{1}), driver.ErrUnsupported)
	}
}

func TestDroppedRecordingIsDestroyed(t *testing.T) {
	d := openGPU(t)
	memory := []driver.Memory{zeroed(t, d)}
	kept := d.Record(slices.Repeat(devicetest.Increment(t, d, 1, 0), 2))
	for _, r := range []driver.Recording{kept, d.Record(slices.Repeat(devicetest.Increment(t, d, 1, 0), 3))} {
		require.NoError(t, r.Run(t.Context(), memory, []uint64{1}))
	}
	require.Eventually(t, func() bool {
		runtime.GC()
		d.launching.Lock()
		defer d.launching.Unlock()
		return len(d.recorded) == 1
	}, 10*time.Second, time.Millisecond)
	runtime.GC()
	devicetest.Increment(t, d, 1, 4096) // compiling unloads the modules that are not in use
	require.NoError(t, kept.Run(t.Context(), memory, []uint64{10}))
	assertHolds(t, d, memory[0], 25)
}
