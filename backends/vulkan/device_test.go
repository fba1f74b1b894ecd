package vulkan

import (
	"context"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/backends/internal/devicetest"
	"github.com/weft/weft/backends/internal/staging"
	"github.com/weft/weft/backends/vulkan/internal/vk"
	"github.com/weft/weft/internal/diskcache"
	"github.com/weft/weft/internal/driver"
	"github.com/weft/weft/internal/testenv"
)

// openUnclosed opens the first device, after changes to what it reports.
func openUnclosed(t testing.TB, changes ...func(*vk.Properties)) *device {
	t.Helper()
	found, err := discover()
	if err != nil {
		testenv.Missing(t, err.Error())
	}
	for _, change := range changes {
		change(found[0])
	}
	d, err := newDevice(infoOf(0, found[0]), found[0])
	require.NoError(t, err)
	return d.(*device)
}

// openDevice opens the first device for the length of the test, with an empty disk cache.
func openDevice(t testing.TB, changes ...func(*vk.Properties)) *device {
	t.Helper()
	t.Setenv("WEFT_CACHE", t.TempDir())
	d := openUnclosed(t, changes...)
	t.Cleanup(func() { assert.NoError(t, d.Close()) })
	return d
}

func TestListDescribesDevices(t *testing.T) {
	openDevice(t)
	infos, err := list()
	require.NoError(t, err)
	for i, info := range infos {
		t.Logf("%+v", info)
		assert.Equal(t, i, info.Index)
		assert.NotEmpty(t, info.Name)
		assert.NotZero(t, info.UUID)
		assert.Regexp(t, `.+, Vulkan 1\.\d$`, info.Platform)
		assert.GreaterOrEqual(t, info.Limits.BufferBytes, int64(1<<27))
		assert.GreaterOrEqual(t, slices.Min(info.Limits.Grid[:]), 65535)
	}
	for _, index := range []int{-1, len(infos)} {
		_, err = open(index, driver.Options{})
		assert.ErrorContains(t, err, "there is no Vulkan device")
	}
}

func TestUsableDevicesComeInOrderAndTheRestSayWhy(t *testing.T) {
	fit := vk.Properties{Version: vk.Version12, Features: vk.Addresses | vk.Int64 | vk.Timelines, Family: vk.QueueFamily{Queues: 1}}
	software, integrated, discrete, old, plain := fit, fit, fit, fit, fit
	software.Software, discrete.Discrete = true, true
	old.Name, old.Version = "Old", 1<<22|1<<12
	plain.Name, plain.Features = "Plain", vk.Timelines

	found, err := usable([]*vk.Properties{&software, &old, &integrated, &discrete})
	require.NoError(t, err)
	assert.Equal(t, []*vk.Properties{&discrete, &integrated, &software}, found)

	_, err = usable([]*vk.Properties{&old, &plain})
	assert.ErrorContains(t, err, "Old lacks Vulkan 1.2 (it has 1.1): install a newer driver")
	assert.ErrorContains(t, err, "Plain lacks buffer device addresses and 64-bit integers")
}

func TestTransfersOutliveTheirSource(t *testing.T) {
	devicetest.TransfersOutliveTheirSource(t, openDevice(t), staging.StageBytes)
}

func TestSharedMemoryUpToTheLimit(t *testing.T) {
	d := openDevice(t)
	devicetest.SharedMemoryUpToTheLimit(t, d, d.target.Limits.SharedBytes, d.info.Limits.SharedBytes)
}

func TestGoroutinesShareADevice(t *testing.T) { devicetest.GoroutinesShareADevice(t, openDevice(t)) }

func TestCloseLeavesOtherHandlesWorking(t *testing.T) {
	devicetest.CloseLeavesOtherHandlesWorking(t, openUnclosed(t), openDevice(t))
}

func TestDiskCacheIsUsedAndRepaired(t *testing.T) {
	d := openDevice(t)
	if d.gpu.Lavapipe {
		t.Skip("lavapipe's pipeline caches are empty")
	}
	// Opening has compiled a kernel already.
	t.Setenv("WEFT_CACHE", t.TempDir())
	d.cache = diskcache.Open()
	devicetest.DiskCacheIsUsedAndRepaired(t, d)
}

func TestRunAllocatesNothingAndCanBeCancelled(t *testing.T) {
	d := openDevice(t)
	calls, memory, scalars := devicetest.Increment(t, d, 1, 0), []driver.Memory{devicetest.Alloc(t, d, 4096)}, []uint64{1}
	ctx, cancel := context.WithCancel(t.Context())
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		assert.NoError(t, d.Run(ctx, calls, memory, scalars))
		for reached := uint64(0); reached < d.main.last(); runtime.Gosched() {
			reached, _ = d.main.timeline.reached(&d.main.poller)
		}
	}))
	assert.Len(t, slices.Concat(d.main.running, d.main.idle), 1, "one command buffer serves")
	cancel()
	assert.ErrorIs(t, d.Run(ctx, calls, memory, scalars), context.Canceled)
}

func TestParametersBeyondThePushConstants(t *testing.T) {
	d := openDevice(t, func(p *vk.Properties) { p.PushBytes = 8 })
	calls := devicetest.Increment(t, d, 1, 0)
	require.True(t, calls[0].Program.(*program).indirect)
	for step := range int32(20) {
		devicetest.CheckIncrement(t, d, calls, step)
	}
	checkSums(t, d, unrecorded{d, slices.Repeat(calls, 3*batchCalls+1)}, 3*batchCalls+1)
}

func TestSmallBlocksShareAllocations(t *testing.T) {
	d := openDevice(t, func(p *vk.Properties) { p.Allocations = 3 }) // the stages take one
	var blocks []driver.Memory
	for range 2 * chunkBytes >> 20 {
		blocks = append(blocks, devicetest.Alloc(t, d, 1<<20))
	}
	devicetest.CheckIncrementIn(t, d, blocks[len(blocks)-1], devicetest.Increment(t, d, 1, 0), 7)
	_, err := d.Alloc(1 << 20)
	require.ErrorIs(t, err, driver.ErrOutOfMemory)
	assert.ErrorContains(t, err, "allows 3 allocations")

	for _, m := range blocks {
		d.Free(m)
	}
	b, err := d.NewBuffer(1, driver.OnDevice)
	require.NoError(t, err)
	assert.Len(t, d.heap.held, 2)
	assert.NoError(t, b.Free())
}

func TestSizesBeyondTheDeviceAreNamed(t *testing.T) {
	const most = 40<<20 + 512 // which the pool rounds up
	d := openDevice(t, func(p *vk.Properties) { p.AllocationBytes = most })
	_, err := d.Alloc(most + 1)
	require.ErrorIs(t, err, driver.ErrUnsupported)
	assert.ErrorContains(t, err, "41943553 bytes, where the limit is 41943552")
	at, err := d.heap.find(devicetest.Alloc(t, d, most))
	require.NoError(t, err)
	assert.Equal(t, most, at.Bytes)
	_, err = d.Alloc(int(d.info.Memory) + 1)
	assert.ErrorIs(t, err, driver.ErrOutOfMemory)
}

// collected reports whether the collector soon makes something true.
func collected(t *testing.T, condition func() bool) bool {
	t.Helper()
	return assert.Eventually(t, func() bool {
		runtime.GC()
		return condition()
	}, 30*time.Second, time.Millisecond)
}

func TestDroppedProgramsAreFreedOnceTheyHaveRun(t *testing.T) {
	d := openDevice(t)
	memory := []driver.Memory{devicetest.Alloc(t, d, 4096)}
	require.NoError(t, d.Run(t.Context(), devicetest.Increment(t, d, 1, 0), memory, []uint64{1}))
	freed := func() bool {
		_, err := d.Compile(nil)
		return err == nil && d.programs.Len() == 0
	}
	for range 3 {
		runtime.GC()
		require.False(t, freed(), "its batch has not been retired")
	}
	require.NoError(t, d.Sync())
	collected(t, freed)
}

func TestRegionsJoinRowsThatFollowEachOther(t *testing.T) {
	c := driver.Copy{Bytes: 4, Rows: 2, Slices: 2, To: driver.Box{RowPitch: 4, SlicePitch: 8}, From: driver.Box{RowPitch: 4, SlicePitch: 12}}
	assert.Equal(t, []vk.Region{{To: 100, From: 200, Bytes: 8}, {To: 108, From: 212, Bytes: 8}}, regionsOf(c, 100, 200))
}

func TestTicksKeepTheirPrecision(t *testing.T) {
	assert.Equal(t, time.Duration(1<<61+1), duration(1<<61+1, 1))
	assert.Equal(t, time.Duration(105), duration(2, 52.5))
}
