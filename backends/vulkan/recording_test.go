package vulkan

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/backends/internal/devicetest"
	"github.com/weft/weft/internal/driver"
	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/fusion"
	"github.com/weft/weft/internal/ir"
)

func zeroed(t testing.TB, d *device) driver.Memory {
	t.Helper()
	m := devicetest.Alloc(t, d, 4096)
	require.NoError(t, d.Upload(m, make([]byte, 4096)))
	return m
}

func assertFilled(t *testing.T, d *device, m driver.Memory, want int) {
	t.Helper()
	got := make([]int32, 1024)
	require.NoError(t, d.Download(dtype.Bytes(got), m))
	assert.Equal(t, slices.Repeat([]int32{int32(want)}, 1024), got)
}

// checkSums runs a recording of n increments many times without waiting, each with its own arguments.
func checkSums(t *testing.T, d *device, r driver.Recording, n int) {
	t.Helper()
	memory := make([]driver.Memory, 3*maxReplays)
	for i := range memory {
		memory[i] = zeroed(t, d)
	}
	for i := range memory {
		require.NoError(t, r.Run(t.Context(), memory[i:i+1], []uint64{uint64(i + 1)}))
	}
	for i, m := range memory {
		assertFilled(t, d, m, n*(i+1))
	}
}

func TestRunsInFlightKeepTheirOwnArguments(t *testing.T) {
	d := openDevice(t)
	one := devicetest.Increment(t, d, 1, 0)
	one[0].Kernel = &ir.Kernel{Name: one[0].Kernel.Name, Threads: one[0].Kernel.Threads} // as a plan keeps it
	for _, n := range []int{1, minRecorded, 100} {
		checkSums(t, d, d.Record(slices.Repeat(one, n)), n)
	}
	assert.Equal(t, 1, d.indirect.Len(), "recordings share their programs")
}

// alternating returns increments of buffers 0 and 1 in turn.
func alternating(t *testing.T, d *device) []driver.Call {
	t.Helper()
	first := devicetest.Increment(t, d, 1, 0)[0]
	second := first
	second.Args = slices.Clone(first.Args)
	second.Args[0].Buffer = &fusion.Buffer{ID: 1}
	return slices.Repeat([]driver.Call{first, second}, minRecorded/2)
}

func TestBuffersThatComeToOverlapGetBarriers(t *testing.T) {
	d := openDevice(t)
	r, a, b := d.Record(alternating(t, d)).(*recording), zeroed(t, d), zeroed(t, d)
	for i, memory := range [][]driver.Memory{{a, b}, {a, a}} {
		require.NoError(t, r.Run(t.Context(), memory, []uint64{1}))
		require.NoError(t, d.Sync())
		require.Len(t, r.replays.list, 1)
		assert.Equal(t, []bool{false, i == 1, true, i == 1}, r.replays.list[0].barriers[:4])
	}
	assertFilled(t, d, a, 3*minRecorded/2)
	assertFilled(t, d, b, minRecorded/2)
}

func TestDroppedRecordingsAreFreed(t *testing.T) {
	d := openDevice(t)
	checkSums(t, d, d.Record(slices.Repeat(devicetest.Increment(t, d, 1, 0), minRecorded)), minRecorded)
	collected(t, func() bool {
		_, err := d.indirect.Compile(nil)
		d.recordings.mu.Lock()
		defer d.recordings.mu.Unlock()
		return err == nil && len(d.recordings.live) == 0 && d.indirect.Len() == 0
	})
}

func TestHazardsGoByAddresses(t *testing.T) {
	memory := []driver.Memory{{Address: 64, Size: 64}, {Address: 128, Size: 64}, {Address: 192, Size: 64}, {Address: 250, Size: 8}}
	var h hazards
	for i, step := range []struct {
		from, to int
		barrier  bool
	}{
		{0, 1, false},
		{0, 2, false}, // both only read 0
		{1, 1, true},  // reads what was written
		{2, 0, false}, // those are behind the barrier
		{1, 1, true},
		{2, 0, false},
		{3, 3, true}, // overwrites part of what was read
	} {
		call := driver.Call{Launch: fusion.Launch{Args: []fusion.Arg{
			{Buffer: &fusion.Buffer{ID: step.from}}, {Slot: -1}, {Buffer: &fusion.Buffer{ID: step.to}, Writes: true},
		}}}
		assert.Equal(t, step.barrier, h.next(&call, memory), "launch %d", i)
	}
}
