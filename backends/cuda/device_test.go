package cuda

import (
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/backends/cuda/internal/ptx"
	"github.com/weft/weft/backends/internal/devicetest"
	"github.com/weft/weft/backends/internal/staging"
	"github.com/weft/weft/internal/driver"
	"github.com/weft/weft/internal/dtype"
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
	devicetest.TransfersOutliveTheirSource(t, openGPU(t), staging.StageBytes)
}

func TestExhaustionIsReportedAndSurvived(t *testing.T) {
	d := openGPU(t)
	held := devicetest.Alloc(t, d, 1)
	// The pool lets this size through, and the driver cannot have all of it free.
	_, err := d.Alloc(int(d.info.Memory))
	require.ErrorIs(t, err, driver.ErrOutOfMemory)
	assert.ErrorContains(t, err, "cuMemAlloc_v2: CUDA_ERROR_OUT_OF_MEMORY (2)")
	d.Free(held)
	assert.Equal(t, held, devicetest.Alloc(t, d, 1))
	devicetest.CheckIncrement(t, d, devicetest.Increment(t, d, 1, 0), 1)
}

func TestSharedMemoryUpToTheLimit(t *testing.T) {
	d := openGPU(t)
	devicetest.SharedMemoryUpToTheLimit(t, d, d.target.Limits.SharedBytes, d.target.Limits.SharedBytes)
}

func TestGoroutinesShareADevice(t *testing.T) {
	devicetest.GoroutinesShareADevice(t, openGPU(t))
}

func TestRunAllocatesNothingAndCanBeCancelled(t *testing.T) {
	devicetest.RunAllocatesNothingAndCanBeCancelled(t, openGPU(t))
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
	devicetest.DiskCacheIsUsedAndRepaired(t, openGPU(t))
}

func TestDroppedModulesAreUnloaded(t *testing.T) {
	d := openGPU(t)
	m := devicetest.Alloc(t, d, 4096)
	require.NoError(t, d.Upload(m, make([]byte, 4096)))
	require.NoError(t, d.Run(t.Context(), devicetest.Increment(t, d, 1, 0), []driver.Memory{m}, []uint64{7}))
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
	other := openGPU(t)
	devicetest.CloseLeavesOtherHandlesWorking(t, openUnclosed(t), other)
}
