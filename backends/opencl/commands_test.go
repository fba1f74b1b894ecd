package opencl

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/backends/internal/devicetest"
	"github.com/weft/weft/backends/opencl/internal/cl"
	"github.com/weft/weft/internal/driver"
	"github.com/weft/weft/internal/dtype"
)

const testSource = `
kernel void divide(global int *out, int a, int b) { out[get_global_id(0)] = a / b; }
kernel void locate(global ulong *out) { *out = (ulong)out; }
kernel void typed(constant int *in, local int *scratch, float3 v, uchar c) { *scratch = *in + v.x + c; }
`

// kernelOf builds source for the length of the test.
func kernelOf(t *testing.T, d *device, source, name string, options ...string) driver.Kernel {
	t.Helper()
	m, err := d.Build(driver.OpenCLC, []byte(source), options)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, m.Free()) })
	k, err := m.Kernel(name)
	require.NoError(t, err)
	return k
}

func perform(d *device, c driver.Command) error {
	e, err := d.Queue().Submit(c, nil)
	if err != nil {
		return err
	}
	defer e.Free()
	return e.Wait()
}

// once returns a dispatch of one thread.
func once(k driver.Kernel, args ...driver.Argument) driver.Dispatch {
	return driver.Dispatch{Kernel: k, Grid: [3]int{1, 1, 1}, Block: [3]int{1, 1, 1}, Args: args}
}

func integer(x int32) driver.Argument { return driver.Argument{Bytes: dtype.Bytes([]int32{x})} }

func firstInteger(t *testing.T, d *device, m driver.Memory) int32 {
	t.Helper()
	got := make([]int32, 1)
	require.NoError(t, d.Download(dtype.Bytes(got), m))
	return got[0]
}

func TestDispatchReachesBlocksOfOneSlab(t *testing.T) {
	d := openDevice(t)
	divide := kernelOf(t, d, testSource, "divide")
	blocks := []driver.Memory{devicetest.Alloc(t, d, 4), devicetest.Alloc(t, d, 4), devicetest.Alloc(t, d, 4)}
	require.Equal(t, d.Native(blocks[0])["cl_mem"], d.Native(blocks[2])["cl_mem"])
	for i, m := range blocks {
		require.NoError(t, perform(d, once(divide, driver.Argument{Memory: m}, integer(60), integer(int32(i+1)))))
	}
	for i, want := range []int32{60, 30, 20} {
		assert.Equal(t, want, firstInteger(t, d, blocks[i]))
	}
}

func TestCopyChangesPitchesWithinABuffer(t *testing.T) {
	d := openDevice(t)
	m, before := devicetest.Alloc(t, d, 1000), devicetest.Noise(1000)
	require.NoError(t, d.Upload(m, before))
	require.NoError(t, perform(d, driver.Copy{
		To:   driver.Box{Memory: m.Slice(503, 400), RowPitch: 10, SlicePitch: 50},
		From: driver.Box{Memory: m.Slice(7, 400), RowPitch: 8, SlicePitch: 32}, Bytes: 5, Rows: 3, Slices: 2,
	}))
	want, got := slices.Clone(before), make([]byte, 1000)
	for slice := range 2 {
		for row := range 3 {
			copy(want[503+50*slice+10*row:][:5], before[7+32*slice+8*row:])
		}
	}
	require.NoError(t, d.Download(got, m))
	assert.Equal(t, want, got)
}

func TestSharedBufferHasOneAddress(t *testing.T) {
	d := openDevice(t)
	if !d.properties.SVM {
		t.Skip("the device has no shared virtual memory")
	}
	b, err := d.NewBuffer(8, driver.Shared)
	require.NoError(t, err)
	require.NoError(t, perform(d, once(kernelOf(t, d, testSource, "locate"), driver.Argument{Memory: b.Memory()})))
	mapped, err := b.Map()
	require.NoError(t, err)
	assert.Equal(t, uint64(uintptr(unsafe.Pointer(&mapped[0]))), dtype.Slice[uint64](mapped)[0])
	assert.NoError(t, b.Free())
}

func TestArgumentsAreCheckedFromSourceAndFromTheCache(t *testing.T) {
	d := openDevice(t)
	for range 2 {
		k := kernelOf(t, d, testSource, "typed")
		good := []driver.Argument{{Memory: devicetest.Alloc(t, d, 4)}, {Local: 4}, {Bytes: make([]byte, 16)}, {Bytes: []byte{1}}}
		require.NoError(t, perform(d, once(k, good...)))
		with := func(i int, arg driver.Argument) []driver.Argument {
			return slices.Replace(slices.Clone(good), i, i+1, arg)
		}
		for want, args := range map[string][]driver.Argument{
			"3 arguments, where the kernel takes 4":               good[:3],
			"argument 0 is a value, where int* in needs a buffer": with(0, driver.Argument{Bytes: make([]byte, 8)}),
			"scratch needs local memory":                          with(1, good[0]),
			"more local memory":                                   with(1, driver.Argument{Local: d.properties.LocalBytes + 1}),
			"argument 2 has 12 bytes, where float3 v has 16":      with(2, driver.Argument{Bytes: make([]byte, 12)}),
			"c has 1": with(3, integer(1)),
		} {
			err := perform(d, once(k, args...))
			assert.ErrorIs(t, err, driver.ErrArgument)
			assert.ErrorContains(t, err, want)
		}
		entries, _ := filepath.Glob(filepath.Join(os.Getenv("WEFT_CACHE"), "*", "*"))
		assert.Len(t, entries, 1)
	}
}

func TestSourceThatIncludesFilesIsNotCached(t *testing.T) {
	d, folder := openDevice(t), t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(folder, "n.h"), []byte("#define N 7\n"), 0o600))
	k := kernelOf(t, d, "#include \"n.h\"\nkernel void f(global int *out) { *out = N; }", "f", "-I", folder)
	m := devicetest.Alloc(t, d, 4)
	require.NoError(t, perform(d, once(k, driver.Argument{Memory: m})))
	assert.Equal(t, int32(7), firstInteger(t, d, m))
	assert.NoDirExists(t, filepath.Join(os.Getenv("WEFT_CACHE"), "kernels"))
}

func TestAProgramWithNoKernels(t *testing.T) {
	m, err := openDevice(t).Build(driver.OpenCLC, []byte("int one(void) { return 1; }"), nil)
	require.NoError(t, err)
	_, err = m.Kernel("one")
	assert.ErrorIs(t, err, driver.ErrArgument)
	assert.NoError(t, m.Free())
}

func TestTimedMarkersAreOnTheClock(t *testing.T) {
	d := openDevice(t, func(p *cl.Properties) { p.VendorID = nvidia })
	q, err := d.NewQueue(true)
	require.NoError(t, err)
	var last time.Duration
	for range 2 {
		e, err := q.Submit(driver.Marker{}, nil)
		require.NoError(t, err)
		require.NoError(t, e.Wait())
		_, end, err := e.Times()
		require.NoError(t, err)
		assert.Greater(t, end, last)
		last = end
		e.Free()
	}
	assert.NoError(t, q.Close())
}

func TestErrorsHaveTheNamesOfTheHeader(t *testing.T) {
	_, err := openDevice(t).Build(driver.OpenCLC, []byte("kernel void f() { frobnicate; }"), nil)
	assert.ErrorIs(t, err, driver.ErrBuild)
	assert.ErrorContains(t, err, "clBuildProgram: CL_BUILD_PROGRAM_FAILURE (-11)")
	assert.ErrorContains(t, err, "frobnicate")
}
