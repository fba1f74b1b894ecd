package opencl

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/weft/weft/backends/opencl/internal/cl"
	"github.com/weft/weft/internal/driver"
)

// signatures holds the parameters of each entry point. They are nil where the driver does not tell.
type signatures map[string][]cl.Param

// cachedModule is an entry in the disk cache. A program made from a binary may not know its parameters.
type cachedModule struct {
	Signatures signatures
	Binary     []byte
}

// module is a program built from a user's OpenCL C.
type module struct {
	device     *device
	program    cl.Program
	signatures signatures

	mu      sync.Mutex
	kernels map[string]*kernel
}

func (d *device) Build(language driver.Capability, code []byte, options []string) (driver.Module, error) {
	source, flags := string(code), strings.Join(slices.Concat([]string{"-cl-kernel-arg-info"}, options), " ")
	switch {
	case language != driver.OpenCLC:
		return nil, fmt.Errorf("%w: kernels in %v", driver.ErrUnsupported, language)
	case strings.ContainsRune(source+flags, 0):
		return nil, fmt.Errorf("%w: OpenCL C and its options are text, and these have a zero byte", driver.ErrArgument)
	}
	m := &module{device: d, kernels: map[string]*kernel{}}
	// A key cannot cover the files that a program includes.
	key, cacheable := d.keyOf("module", source, flags), !bytes.Contains(code, []byte("include")) && !strings.Contains(flags, "include")
	if entry, ok := d.cache.Get(key); ok && m.load(entry, flags) == nil {
		return m, nil
	}
	if err := m.build(source, flags); err != nil {
		return nil, err
	}
	if cacheable {
		binary := m.program.Binary()
		if entry, err := json.Marshal(cachedModule{m.signatures, binary}); err == nil && len(binary) > 0 {
			d.cache.Put(key, entry)
		}
	}
	return m, nil
}

func (m *module) load(entry []byte, flags string) (err error) {
	var cached cachedModule
	if err := json.Unmarshal(entry, &cached); err != nil {
		return err
	}
	m.signatures = cached.Signatures
	m.program, err = m.device.context.Load(m.device.properties.Device, cached.Binary, flags)
	return err
}

func (m *module) build(source, flags string) (err error) {
	// An empty string would be taken for a missing one.
	if m.program, err = m.device.context.Build(m.device.properties.Device, source+"\n", flags); err != nil {
		return err
	}
	if m.signatures, err = signaturesOf(m.program); err != nil {
		return errors.Join(err, m.program.Release())
	}
	return nil
}

func signaturesOf(p cl.Program) (signatures, error) {
	names, err := p.KernelNames()
	if err != nil {
		return nil, err
	}
	all := signatures{}
	for _, name := range names {
		handle, err := p.Kernel(name)
		if err != nil {
			return nil, err
		}
		all[name] = handle.Params()
		if err := handle.Release(); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (m *module) Kernel(name string) (driver.Kernel, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if k := m.kernels[name]; k != nil {
		return k, nil
	}
	params, ok := m.signatures[name]
	if !ok {
		return nil, fmt.Errorf("%w: the program has no kernel %q, only %q", driver.ErrArgument, name, slices.Sorted(maps.Keys(m.signatures)))
	}
	handle, err := m.program.Kernel(name)
	if err != nil {
		return nil, err
	}
	properties, err := handle.Describe(m.device.properties.Device)
	if err != nil {
		return nil, errors.Join(err, handle.Release())
	}
	m.kernels[name] = &kernel{module: m, handle: handle, properties: properties, params: params}
	return m.kernels[name], nil
}

func (m *module) Free() (err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, k := range m.kernels {
		err = cmp.Or(err, k.handle.Release())
	}
	return cmp.Or(err, m.program.Release())
}
