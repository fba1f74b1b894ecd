// Package devicetest holds the tests that every GPU back end's driver.Device must pass.
package devicetest

import (
	"bytes"
	"context"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/internal/driver"
	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/fusion"
	"github.com/weft/weft/internal/ir"
)

// Alloc returns memory that lasts until d is closed.
func Alloc(t testing.TB, d driver.Device, bytes int) driver.Memory {
	t.Helper()
	m, err := d.Alloc(bytes)
	require.NoError(t, err)
	return m
}

// Noise returns n bytes, the same each time.
func Noise(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{byte(n)}).Read(data)
	return data
}

// Increment returns a call that adds scalar slot 0 to the first 1024 int32s of buffer 0, for each
// group. They pass through the end of the given amount of shared memory.
func Increment(t testing.TB, d driver.Device, groups, sharedBytes int) []driver.Call {
	t.Helper()
	var l fusion.Lowering
	k := l.Kernel("increment", 256, ir.I32)
	offset := k.Thread().Mul(4)
	place := k.Memory(l.Scratch(dtype.Int32, 1024*groups)).At(k.Group().Mul(1024).Add(offset)).Lanes(4).Aligned(true)
	x := place.Load()
	if sharedBytes > 0 {
		slot := k.Shared(dtype.Int32, sharedBytes/4).At(offset.Add(sharedBytes/4 - 1024)).Lanes(4).Aligned(true)
		slot.Store(x)
		k.Barrier()
		x = slot.Load()
	}
	place.Store(x.Add(k.Scalar(0, dtype.Int32)))
	launch := k.Launch(groups)
	programs, err := d.Compile([]*ir.Kernel{launch.Kernel})
	require.NoError(t, err)
	return []driver.Call{{Launch: *launch, Program: programs[0]}}
}

// CheckIncrement runs calls from Increment on fresh memory.
func CheckIncrement(t *testing.T, d driver.Device, calls []driver.Call, step int32) {
	t.Helper()
	m, err := d.Alloc(4096)
	assert.NoError(t, err)
	defer d.Free(m)
	CheckIncrementIn(t, d, m, calls, step)
}

// CheckIncrementIn runs calls from Increment on the first 4096 bytes of m.
func CheckIncrementIn(t *testing.T, d driver.Device, m driver.Memory, calls []driver.Call, step int32) {
	t.Helper()
	want, got := dtype.Slice[int32](Noise(4096)), make([]int32, 1024)
	assert.NoError(t, d.Upload(m, dtype.Bytes(want)))
	for i := range want {
		want[i] += step
	}
	runtime.Gosched()
	assert.NoError(t, d.Run(t.Context(), calls, []driver.Memory{m}, []uint64{uint64(step)}))
	assert.NoError(t, d.Download(dtype.Bytes(got), m))
	assert.Equal(t, want, got)
}

// TransfersOutliveTheirSource checks sizes around that of the device's stages.
func TransfersOutliveTheirSource(t *testing.T, d driver.Device, stageBytes int) {
	t.Helper()
	sizes := []int{1, 255, stageBytes - 1, 7, stageBytes, stageBytes + 1, 300, 5*stageBytes + 12345, 3}
	var memory []driver.Memory
	for _, n := range sizes {
		m, src := Alloc(t, d, n), Noise(n)
		require.NoError(t, d.Upload(m, src))
		clear(src)
		memory = append(memory, m)
	}
	for i, n := range sizes {
		got := make([]byte, n)
		require.NoError(t, d.Download(got, memory[i]))
		assert.True(t, bytes.Equal(Noise(n), got), "%d bytes", n)
	}
	assert.NoError(t, d.Upload(memory[0], nil))
	assert.NoError(t, d.Download(nil, memory[0]))
	assert.Error(t, d.Upload(memory[0], make([]byte, 2)))
	assert.Error(t, d.Download(make([]byte, 2), memory[0]))
}

// SharedMemoryUpToTheLimit checks that a kernel can have all that templates are offered, and that
// more than the device has is an error.
func SharedMemoryUpToTheLimit(t *testing.T, d driver.Device, offered, most int) {
	t.Helper()
	CheckIncrement(t, d, Increment(t, d, 1, offered), -3)

	b := ir.NewBuilder("greedy", 32)
	b.Shared(dtype.Uint8, most+1)
	_, err := d.Compile([]*ir.Kernel{b.Finish()})
	assert.ErrorIs(t, err, driver.ErrUnsupported)
}

// GoroutinesShareADevice runs one program from many goroutines, each with its own arguments.
func GoroutinesShareADevice(t *testing.T, d driver.Device) {
	t.Helper()
	calls := Increment(t, d, 1, 0)
	var group sync.WaitGroup
	for step := range int32(64) {
		group.Go(func() {
			for range 10 {
				CheckIncrement(t, d, calls, step)
			}
			runtime.GC()
		})
	}
	group.Wait()
}

// RunAllocatesNothingAndCanBeCancelled checks the cost of a launch, and its context.
func RunAllocatesNothingAndCanBeCancelled(t *testing.T, d driver.Device) {
	t.Helper()
	calls, memory, scalars := Increment(t, d, 1, 0), []driver.Memory{Alloc(t, d, 4096)}, []uint64{1}
	ctx, cancel := context.WithCancel(t.Context())
	assert.Zero(t, testing.AllocsPerRun(100, func() { assert.NoError(t, d.Run(ctx, calls, memory, scalars)) }))
	cancel()
	assert.ErrorIs(t, d.Run(ctx, calls, memory, scalars), context.Canceled)
}

// DiskCacheIsUsedAndRepaired needs a device that was opened with WEFT_CACHE set to an empty folder.
func DiskCacheIsUsedAndRepaired(t *testing.T, d driver.Device) {
	t.Helper()
	Increment(t, d, 1, 0)
	paths, err := filepath.Glob(filepath.Join(os.Getenv("WEFT_CACHE"), "*", "*"))
	require.NoError(t, err)
	require.Len(t, paths, 1)
	stat := func() os.FileInfo {
		info, err := os.Stat(paths[0])
		require.NoError(t, err)
		return info
	}
	first := stat()
	CheckIncrement(t, d, Increment(t, d, 1, 0), 2)
	assert.True(t, os.SameFile(first, stat()))

	require.NoError(t, os.Truncate(paths[0], first.Size()/2))
	CheckIncrement(t, d, Increment(t, d, 1, 0), 2)
	assert.GreaterOrEqual(t, stat().Size(), first.Size()) // PoCL adds what it has compiled since
}

// CloseLeavesOtherHandlesWorking closes d while it is busy. other is the same device, opened again.
func CloseLeavesOtherHandlesWorking(t *testing.T, d, other driver.Device) {
	t.Helper()
	calls := Increment(t, d, 1<<14, 0)
	require.NoError(t, d.Run(t.Context(), calls, []driver.Memory{Alloc(t, d, 4096<<14)}, []uint64{1}))
	require.NoError(t, d.Close())
	runtime.KeepAlive(calls)
	runtime.GC()
	CheckIncrement(t, other, Increment(t, other, 1, 0), 5)
}
