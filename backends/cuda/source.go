package cuda

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/weft/weft/backends/cuda/internal/cu"
	"github.com/weft/weft/backends/cuda/internal/ptx"
	"github.com/weft/weft/internal/diskcache"
	"github.com/weft/weft/internal/driver"
)

// module is a program's own code, loaded.
type module struct {
	device *device
	handle cu.Module
	blocks map[string][3]int // of the kernels that declare theirs
}

func (d *device) Build(language driver.Capability, code []byte, options []string) (driver.Module, error) {
	source := strings.TrimRight(string(code), "\x00")
	if slices.ContainsFunc(append([]string{source}, options...), func(s string) bool { return strings.Contains(s, "\x00") }) {
		return nil, fmt.Errorf("%w: code and options are text, and these have a zero byte", driver.ErrArgument)
	}
	switch {
	case language == driver.CUDAC:
		return d.buildCUDAC(source, options)
	case language != driver.PTX:
		return nil, fmt.Errorf("%w: kernels in %s", driver.ErrUnsupported, language)
	case len(options) > 0:
		return nil, fmt.Errorf("%w: PTX takes no options, and was given %q", driver.ErrArgument, options)
	}
	return d.buildPTX(source)
}

func (d *device) buildPTX(source string) (driver.Module, error) {
	declared := ptx.Scan(source)
	return d.newModule(declared.Blocks, func() (cu.Module, error) {
		return d.compiler.load(&ptx.Module{Source: source, Exact: declared.Exact})
	})
}

func (d *device) buildCUDAC(source string, options []string) (driver.Module, error) {
	compiler := nvrtcFor(d.compiler.properties)
	if compiler == nil {
		return nil, fmt.Errorf("%w: CUDA C++ needs NVRTC, which is part of the CUDA toolkit", driver.ErrUnsupported)
	}
	key := diskcache.KeyOf(append([]string{d.compiler.identity, compiler.Identity(), source}, options...)...)
	if code, ok := d.compiler.cache.Get(key); ok {
		if m, err := d.loadCompiled(code); err == nil {
			return m, nil
		}
	}
	code, err := compiler.Compile(source, int(archOf(d.compiler.properties)), options)
	if err != nil {
		return nil, err
	}
	if !strings.Contains(source+strings.Join(options, " "), "include") { // the key would miss a change to a header
		d.compiler.cache.Put(key, code)
	}
	return d.loadCompiled(code)
}

// loadCompiled loads what NVRTC has made, which is a cubin or PTX.
func (d *device) loadCompiled(code []byte) (driver.Module, error) {
	if !bytes.HasPrefix(code, []byte("\x7fELF")) {
		return d.buildPTX(string(code))
	}
	return d.newModule(nil, func() (cu.Module, error) { return cu.Load(code) })
}

func (d *device) newModule(blocks map[string][3]int, load func() (cu.Module, error)) (driver.Module, error) {
	handle, err := within(d.queue, load)
	if err != nil {
		return nil, err
	}
	return &module{d, handle, blocks}, nil
}

func (m *module) Free() error { return m.device.do(m.handle.Unload) }
