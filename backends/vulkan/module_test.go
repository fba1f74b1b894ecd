package vulkan

import (
	_ "embed"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/backends/internal/devicetest"
	"github.com/weft/weft/backends/vulkan/internal/shader"
	"github.com/weft/weft/backends/vulkan/internal/vk"
	"github.com/weft/weft/internal/driver"
	"github.com/weft/weft/internal/dtype"
)

//go:generate glslangValidator --target-env vulkan1.0 -o testdata/scale10.spv testdata/scale.comp
//go:generate glslangValidator --target-env vulkan1.3 -o testdata/scale13.spv testdata/scale.comp
var (
	//go:embed testdata/scale10.spv
	scale10 []byte
	//go:embed testdata/scale13.spv
	scale13 []byte
)

func finish(t *testing.T, q driver.Queue, c driver.Command) {
	t.Helper()
	e, err := q.Submit(c, nil)
	require.NoError(t, err)
	defer e.Free()
	require.NoError(t, e.Wait())
}

// scaling returns a launch of the scale kernel over 5, 6 and 7, with a bias of 1.
func scaling(t *testing.T, d *device, code []byte) (c driver.Dispatch, out driver.Memory) {
	t.Helper()
	m, err := d.Build(driver.SPIRV, code, nil)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, m.Free()) })
	k, err := m.Kernel("main")
	require.NoError(t, err)
	in, out := devicetest.Alloc(t, d, 16), devicetest.Alloc(t, d, 12)
	require.NoError(t, d.Upload(in, dtype.Bytes([]uint32{1, 5, 6, 7})))
	return driver.Dispatch{Kernel: k, Grid: [3]int{2, 1, 1}, Args: []driver.Argument{
		{Memory: in}, {Bytes: dtype.Bytes([]uint32{3})}, {Memory: in}, {Memory: out}, {Bytes: dtype.Bytes([]uint32{10, 1000})},
	}}, out
}

func TestALaunchSpecialisesTheWorkgroup(t *testing.T) {
	d := openDevice(t)
	codes := [][]byte{scale10}
	if d.gpu.Version >= vk.Version13 {
		codes = append(codes, scale13)
	}
	for _, code := range codes {
		c, out := scaling(t, d, code)
		for block, width := range map[[3]int]uint32{{}: 4, {2, 1, 1}: 2, {64, 1, 1}: 64} {
			c.Block = block
			finish(t, d.main, c)
			got := make([]uint32, 3)
			require.NoError(t, d.Download(dtype.Bytes(got), out))
			assert.Equal(t, []uint32{1000*width + 51, 1000*width + 61, 1000*width + 71}, got)
		}
	}
}

func TestMismatchedArgumentsAreNamed(t *testing.T) {
	d := openDevice(t, func(p *vk.Properties) { p.BindingBytes = 64 })
	good, _ := scaling(t, d, scale10)
	for want, change := range map[string]func(*driver.Dispatch){
		"3 buffers and 2 values, not 3 and 1": func(c *driver.Dispatch) { c.Args = c.Args[:4] },
		"8 bytes as push constant 1, not 4":   func(c *driver.Dispatch) { c.Args[4].Bytes = make([]byte, 4) },
		"4 to 64 bytes at binding 0, not 2":   func(c *driver.Dispatch) { c.Args[0].Memory.Size = 2 },
		"at binding 2, not 65":                func(c *driver.Dispatch) { c.Args[3].Memory.Size = 65 },
		"argument 1 is neither":               func(c *driver.Dispatch) { c.Args[1] = driver.Argument{Local: 4} },
		"blocks of [4 1 1], not [4 2 1]":      func(c *driver.Dispatch) { c.Block = [3]int{4, 2, 1} },
		"no dynamic shared memory":            func(c *driver.Dispatch) { c.SharedBytes = 4 },
	} {
		c := good
		c.Args = slices.Clone(c.Args)
		change(&c)
		_, err := d.main.Submit(c, nil)
		require.ErrorIs(t, err, driver.ErrArgument)
		assert.ErrorContains(t, err, want)
	}
	finish(t, d.main, good)
}

// edited returns the scale module with a change to the operands of the first instruction that starts as given.
func edited(t *testing.T, start []uint32, operand int, value uint32) []byte {
	t.Helper()
	words := dtype.Slice[uint32](slices.Clone(scale10))
	for at := 5; at < len(words); at += int(words[at] >> 16) {
		if words[at]&0xffff == start[0] && slices.Equal(words[at+1:][:len(start)-1], start[1:]) {
			words[at+1+operand] = value
			return dtype.Bytes(words)
		}
	}
	require.Fail(t, "no such instruction", start)
	return nil
}

func TestFaultyModulesAreRefusedWithALog(t *testing.T) {
	const imports, entryPoint, capability, load, store, decorate = 11, 15, 17, 61, 62, 71
	d := openDevice(t)
	for want, code := range map[string][]byte{
		"not SPIR-V":             []byte("#version 450\nvoid main() {}\n"),
		"whole number of words":  scale10[:len(scale10)-1],
		"middle of a function":   scale10[:len(scale10)-4],
		"words are left":         scale10[:24],
		"the capability Shader":  scale10[:20],
		"which Vulkan lacks":     edited(t, []uint32{imports}, 1, 'x'),
		"for OpenCL":             edited(t, []uint32{capability}, 0, 6),
		"no compute entry point": edited(t, []uint32{entryPoint}, 0, 0),
		"a name or a function":   edited(t, []uint32{entryPoint}, 1, 1),
		"is not declared":        edited(t, []uint32{load}, 0, 1),
		"is taken":               edited(t, []uint32{load}, 1, 1),
		"is not defined":         edited(t, []uint32{store}, 0, 9999),
		"9999":                   edited(t, []uint32{decorate}, 0, 9999),
		"capability 2,":          slices.Insert(slices.Clone(scale10), 20, dtype.Bytes([]uint32{2<<16 | capability, 2})...),
	} {
		_, err := d.Build(driver.SPIRV, code, nil)
		var failure *driver.Error
		require.ErrorAs(t, err, &failure, want)
		require.ErrorIs(t, err, driver.ErrBuild)
		assert.Contains(t, failure.Log, want)
	}
}

func TestModulesBeyondTheDeviceAreRefused(t *testing.T) {
	m, err := shader.Parse(scale13)
	require.NoError(t, err)
	m.Capabilities = append(m.Capabilities, 10)
	for want, change := range map[string]func(*vk.Properties){
		"takes up to 1.5":            func(p *vk.Properties) { p.Version = vk.Version12 },
		"Float64":                    func(p *vk.Properties) { p.Features &^= vk.Float64 },
		"LocalSizeId":                func(p *vk.Properties) { p.Features &^= vk.ConstantBlocks },
		"3 bindings":                 func(p *vk.Properties) { p.Bindings-- },
		"16 bytes of push constants": func(p *vk.Properties) { p.PushBytes-- },
		"64 bytes of shared memory":  func(p *vk.Properties) { p.SharedBytes-- },
		"workgroups of [4 1 1]":      func(p *vk.Properties) { p.Threads-- },
	} {
		p := &vk.Properties{Version: vk.Version13, Features: vk.Float64 | vk.ConstantBlocks, Limits: vk.Limits{
			Bindings: 3, PushBytes: 16, SharedBytes: 64, Threads: 4, Block: [3]int{4, 1, 1},
		}}
		require.NoError(t, admit(m, p))
		change(p)
		assert.ErrorContains(t, admit(m, p), want)
	}
}
