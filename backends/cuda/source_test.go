package cuda

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/backends/cuda/internal/cu"
	"github.com/weft/weft/internal/driver"
	"github.com/weft/weft/internal/dtype"
)

func buildKernel(t testing.TB, d *device, language driver.Capability, source, name string, options ...string) *kernel {
	t.Helper()
	if !d.info.Capabilities.Has(language) {
		t.Skip("the device lacks ", language)
	}
	m, err := d.Build(language, []byte(source), options)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, m.Free()) })
	k, err := m.Kernel(name)
	require.NoError(t, err)
	return k.(*kernel)
}

// dispatch returns a launch of one block, whose first argument is m.
func dispatch(k *kernel, threads int, m driver.Memory, values ...[]byte) driver.Dispatch {
	c := driver.Dispatch{Kernel: k, Grid: [3]int{1, 1, 1}, Args: []driver.Argument{{Memory: m}}}
	if threads > 0 {
		c.Block = [3]int{threads, 1, 1}
	}
	for _, value := range values {
		c.Args = append(c.Args, driver.Argument{Bytes: value})
	}
	return c
}

// sumPTX sets an int32 for each thread to a byte plus the last of three int32s. The sum passes through
// static shared memory, and through dynamic shared memory at an offset.
const sumPTX = `.version 6.0
.target sm_50
.address_size 64
.extern .shared .align 4 .b8 dynamic[];
.entry sum(.param .u64 out, .param .u8 small, .param .align 4 .b8 triple[12], .param .u32 offset) .maxntid 1024 {
	.shared .align 4 .b8 fixed[1024];
	.reg .u64 address;
	.reg .u32 x, y, place;
	ld.param.u8 x, [small];
	ld.param.u32 y, [triple+8];
	add.u32 x, x, y;
	st.volatile.shared.u32 [fixed+1020], x;
	ld.volatile.shared.u32 x, [fixed+1020];
	ld.param.u32 y, [offset];
	mov.u32 place, dynamic;
	add.u32 place, place, y;
	st.volatile.shared.u32 [place], x;
	ld.volatile.shared.u32 x, [place];
	ld.param.u64 address, [out];
	mov.u32 y, %tid.x;
	mad.wide.u32 address, y, 4, address;
	st.global.u32 [address], x;
	ret;
}`

func sumLaunch(k *kernel, out driver.Memory) driver.Dispatch {
	c := dispatch(k, 1024, out, []byte{7}, dtype.Bytes([]int32{1, 2, 30}), dtype.Bytes([]int32{int32(k.sharedBytes - 4)}))
	c.SharedBytes = k.sharedBytes
	return c
}

func TestArgumentsAndSharedMemoryReachAKernel(t *testing.T) {
	d := openGPU(t)
	k := buildKernel(t, d, driver.PTX, sumPTX+"\x00", "sum")
	assert.Equal(t, d.info.Limits.SharedBytes-1024, k.sharedBytes)
	if d.compiler.properties.Driver >= 12040 {
		assert.Equal(t, []int{8, 1, 12, 4}, k.params)
	}
	for _, k.opaque = range []bool{k.opaque, true} {
		out := zeroed(t, d)
		submit(t, d.Queue(), sumLaunch(k, out))
		assertHolds(t, d, out, 37)
	}
}

func TestBadLaunchesAreRefused(t *testing.T) {
	for want, spoil := range map[string]func(*kernel, *driver.Dispatch){
		"takes 4 arguments, not 3":           func(_ *kernel, c *driver.Dispatch) { c.Args = c.Args[:3] },
		"takes 1 bytes as argument 1, not 8": func(_ *kernel, c *driver.Dispatch) { c.Args[1] = c.Args[0] },
		"argument 2 is neither":              func(_ *kernel, c *driver.Dispatch) { c.Args[2] = driver.Argument{Local: 12} },
		"declares no size":                   func(_ *kernel, c *driver.Dispatch) { c.Block = [3]int{} },
		"requires blocks of [8 4 1]":         func(k *kernel, _ *driver.Dispatch) { k.block = [3]int{8, 4, 1} },
		"at most 512 threads":                func(k *kernel, _ *driver.Dispatch) { k.threads = 512 },
		"at most 64 bytes":                   func(_ *kernel, c *driver.Dispatch) { c.SharedBytes++ },
	} {
		k := &kernel{name: "sum", threads: 1024, sharedBytes: 64, params: []int{8, 1, 12, 4}}
		c := sumLaunch(k, driver.Memory{Address: 256, Size: 4096})
		spoil(k, &c)
		err := k.dispatch(cu.NewLauncher(), 0, c)
		assert.ErrorIs(t, err, driver.ErrArgument, want)
		assert.ErrorContains(t, err, want)
	}
}

func TestBadPTXIsRefused(t *testing.T) {
	d := openGPU(t)
	for source, want := range map[string]string{
		"":                             "",
		"__kernel void f() {}":         "",
		".version 99.0\n.target sm_50": "99.0",
		".version 8.0\n.target sm_90a\n.address_size 64\n.visible .entry f() { frobnicate; }": "",
	} {
		_, err := d.Build(driver.PTX, []byte(source), nil)
		var e *driver.Error
		if assert.ErrorAs(t, err, &e, source) {
			assert.ErrorIs(t, err, driver.ErrBuild, source)
			assert.NotEmpty(t, e.Log, source)
			assert.Contains(t, e.Log, want)
		}
	}
	_, err := d.Build(driver.PTX, []byte("\x7fELF\x00\x01"), nil)
	assert.ErrorIs(t, err, driver.ErrArgument)
	_, err = d.Build(driver.PTX, []byte(sumPTX), []string{"-O3"})
	assert.ErrorIs(t, err, driver.ErrArgument)
}

func TestCUDACIsCachedByAllThatShapesIt(t *testing.T) {
	d := openGPU(t)
	const source = `extern "C" __global__ void fill(int *out) { out[threadIdx.x] = VALUE; }`
	check := func(want int32, entries int, source string, options ...string) {
		t.Helper()
		out := zeroed(t, d)
		submit(t, d.Queue(), dispatch(buildKernel(t, d, driver.CUDAC, source, "fill", options...), 1024, out))
		assertHolds(t, d, out, want)
		paths, err := filepath.Glob(filepath.Join(os.Getenv("WEFT_CACHE"), "*", "*"))
		require.NoError(t, err)
		assert.Len(t, paths, entries)
	}
	check(1, 1, source, "-DVALUE=1")
	check(2, 2, source, "-DVALUE=2")
	check(1, 2, source, "-DVALUE=1")
	folder := t.TempDir()
	for i, value := range []string{"3", "4"} {
		require.NoError(t, os.WriteFile(filepath.Join(folder, "value.h"), []byte("#define VALUE "+value+"\n"), 0o600))
		check(int32(3+i), 2, "#include <value.h>\n"+source, "-I"+folder)
	}

	m, err := d.Build(driver.CUDAC, []byte(strings.TrimPrefix(source, `extern "C"`)), []string{"-DVALUE=1"})
	require.NoError(t, err)
	_, err = m.Kernel("fill")
	assert.ErrorIs(t, err, driver.ErrArgument)
	assert.ErrorContains(t, err, `extern "C"`)
	assert.NoError(t, m.Free())
}
