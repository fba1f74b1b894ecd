package cuda

import (
	"bytes"
	"context"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/backends/cuda/internal/ptx"
	"github.com/weft/weft/backends/internal/staging"
	"github.com/weft/weft/internal/driver"
	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/fusion"
	"github.com/weft/weft/internal/ir"
)

// openUnclosed opens the first GPU, or skips the test.
func openUnclosed(t testing.TB) *device {
	t.Helper()
	if _, err := list(); err != nil {
		t.Skip("no NVIDIA GPU: ", err)
	}
	d, err := open(0, driver.Options{})
	require.NoError(t, err)
	return d.(*device)
}

// openGPU opens the first GPU for the length of the test, with an empty disk cache.
func openGPU(t testing.TB) *device {
	t.Helper()
	t.Setenv("WEFT_CACHE", t.TempDir())
	d := openUnclosed(t)
	t.Cleanup(func() { assert.NoError(t, d.Close()) })
	return d
}

func alloc(t testing.TB, d *device, bytes int) driver.Memory {
	t.Helper()
	m, err := d.Alloc(bytes)
	require.NoError(t, err)
	return m
}

func noise(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{byte(n)}).Read(data)
	return data
}

// increment returns a call that adds scalar slot 0 to the first 1024 int32s of buffer 0, for each
// group. They pass through the end of the given amount of shared memory.
func increment(t testing.TB, d *device, groups, sharedBytes int) []driver.Call {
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

// checkIncrement runs calls from increment on fresh memory.
func checkIncrement(t *testing.T, d *device, calls []driver.Call, step int32) {
	t.Helper()
	m, err := d.Alloc(4096)
	assert.NoError(t, err)
	defer d.Free(m)
	want, got := dtype.Slice[int32](noise(4096)), make([]int32, 1024)
	assert.NoError(t, d.Upload(m, dtype.Bytes(want)))
	for i := range want {
		want[i] += step
	}
	runtime.Gosched()
	assert.NoError(t, d.Run(t.Context(), calls, []driver.Memory{m}, []uint64{uint64(step)}))
	assert.NoError(t, d.Download(dtype.Bytes(got), m))
	assert.Equal(t, want, got)
}

func TestListFindsDevicesOrSaysWhyNot(t *testing.T) {
	infos, err := list()
	if err != nil {
		assert.Regexp(t, "NVIDIA|CUDA", err.Error())
	} else {
		assert.NotEmpty(t, infos[0].Name)
		assert.Positive(t, infos[0].Memory)
	}
	for _, index := range []int{-1, len(infos)} {
		_, err = open(index, driver.Options{})
		assert.Error(t, err)
	}
}

func TestTransfersOutliveTheirSource(t *testing.T) {
	d := openGPU(t)
	const stageBytes = staging.StageBytes
	sizes := []int{1, 255, stageBytes - 1, 7, stageBytes, stageBytes + 1, 300, 5*stageBytes + 12345, 3}
	var memory []driver.Memory
	for _, n := range sizes {
		m, src := alloc(t, d, n), noise(n)
		require.NoError(t, d.Upload(m, src))
		clear(src)
		memory = append(memory, m)
	}
	for i, n := range sizes {
		got := make([]byte, n)
		require.NoError(t, d.Download(got, memory[i]))
		assert.True(t, bytes.Equal(noise(n), got), "%d bytes", n)
	}
	assert.NoError(t, d.Upload(memory[0], nil))
	assert.NoError(t, d.Download(nil, memory[0]))
	assert.Error(t, d.Upload(memory[0], make([]byte, 2)))
	assert.Error(t, d.Download(make([]byte, 2), memory[0]))
}

func TestExhaustionIsReportedAndSurvived(t *testing.T) {
	d := openGPU(t)
	held := alloc(t, d, 1)
	// The pool lets this size through, and the driver cannot have all of it free.
	_, err := d.Alloc(int(d.info.Memory))
	require.ErrorIs(t, err, driver.ErrOutOfMemory)
	assert.ErrorContains(t, err, "cuMemAlloc_v2: CUDA_ERROR_OUT_OF_MEMORY (2)")
	d.Free(held)
	assert.Equal(t, held, alloc(t, d, 1))
	checkIncrement(t, d, increment(t, d, 1, 0), 1)
}

func TestSharedMemoryUpToTheLimit(t *testing.T) {
	d := openGPU(t)
	checkIncrement(t, d, increment(t, d, 1, d.target.Limits.SharedBytes), -3)

	b := ir.NewBuilder("greedy", 32)
	b.Shared(dtype.Uint8, d.target.Limits.SharedBytes+1)
	_, err := d.Compile([]*ir.Kernel{b.Finish()})
	assert.ErrorIs(t, err, driver.ErrUnsupported)
}

func TestGoroutinesShareADevice(t *testing.T) {
	d := openGPU(t)
	calls := increment(t, d, 1, 0)
	var group sync.WaitGroup
	for step := range int32(64) {
		group.Go(func() {
			for range 10 {
				checkIncrement(t, d, calls, step)
			}
			runtime.GC()
		})
	}
	group.Wait()
}

func TestRunAllocatesNothingAndCanBeCancelled(t *testing.T) {
	d := openGPU(t)
	calls, memory, scalars := increment(t, d, 1, 0), []driver.Memory{alloc(t, d, 4096)}, []uint64{1}
	ctx, cancel := context.WithCancel(t.Context())
	assert.Zero(t, testing.AllocsPerRun(100, func() { assert.NoError(t, d.Run(ctx, calls, memory, scalars)) }))
	cancel()
	assert.ErrorIs(t, d.Run(ctx, calls, memory, scalars), context.Canceled)
}

func TestCompileErrorsCarryTheLog(t *testing.T) {
	d := openGPU(t)
	err := d.do(func() error {
		_, err := d.compiler.load(&ptx.Module{Source: ".version 4.0\n.target sm_50\n.address_size 64\n.visible .entry f() { frobnicate; }"})
		return err
	})
	assert.ErrorContains(t, err, "CUDA_ERROR_INVALID_PTX")
	assert.ErrorContains(t, err, "frobnicate")
	assert.ErrorIs(t, err, driver.ErrBuild)
}

func TestDiskCacheIsUsedAndRepaired(t *testing.T) {
	d := openGPU(t)
	increment(t, d, 1, 0)
	paths, err := filepath.Glob(filepath.Join(os.Getenv("WEFT_CACHE"), "*", "*"))
	require.NoError(t, err)
	require.Len(t, paths, 1)
	stat := func() os.FileInfo {
		info, err := os.Stat(paths[0])
		require.NoError(t, err)
		return info
	}
	first := stat()
	checkIncrement(t, d, increment(t, d, 1, 0), 2)
	assert.True(t, os.SameFile(first, stat()))

	require.NoError(t, os.Truncate(paths[0], first.Size()/2))
	checkIncrement(t, d, increment(t, d, 1, 0), 2)
	assert.Equal(t, first.Size(), stat().Size())
}

func TestDroppedModulesAreUnloaded(t *testing.T) {
	d := openGPU(t)
	m := alloc(t, d, 4096)
	require.NoError(t, d.Upload(m, make([]byte, 4096)))
	require.NoError(t, d.Run(t.Context(), increment(t, d, 1, 0), []driver.Memory{m}, []uint64{7}))
	require.Eventually(t, func() bool {
		runtime.GC()
		_, err := d.Compile(nil)
		return assert.NoError(t, err) && d.compiler.programs.Len() == 0
	}, 10*time.Second, time.Millisecond)
	got := make([]int32, 1)
	require.NoError(t, d.Download(dtype.Bytes(got), m))
	assert.Equal(t, int32(7), got[0])
}

func TestCloseLeavesOtherHandlesWorking(t *testing.T) {
	other, d := openGPU(t), openUnclosed(t)
	calls := increment(t, d, 1<<14, 0)
	require.NoError(t, d.Run(t.Context(), calls, []driver.Memory{alloc(t, d, 4096<<14)}, []uint64{1}))
	require.NoError(t, d.Close())
	runtime.KeepAlive(calls)
	runtime.GC()
	checkIncrement(t, other, increment(t, other, 1, 0), 5)
}
