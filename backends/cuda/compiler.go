package cuda

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/weft/weft/backends/cuda/internal/cu"
	"github.com/weft/weft/backends/cuda/internal/ptx"
	"github.com/weft/weft/backends/internal/programs"
	"github.com/weft/weft/internal/debug"
	"github.com/weft/weft/internal/diskcache"
	"github.com/weft/weft/internal/driver"
	"github.com/weft/weft/internal/ir"
)

// compiler turns kernels into programs, which are *cu.Kernel, each in a module of its own.
type compiler struct {
	queue
	properties cu.Properties
	cache      *diskcache.Cache
	identity   string // all that a cubin depends on, apart from its PTX
	programs   *programs.Set[cu.Kernel, cu.Module]
}

func newCompiler(q queue, p cu.Properties) *compiler {
	c := &compiler{
		queue: q, properties: p, cache: diskcache.Open(),
		identity: fmt.Sprintf("cuda %d; %s; sm_%d; %s", p.Driver, p.Name, archOf(p), cu.CompileOptions),
	}
	c.programs = programs.New(c.build, c.unload)
	return c
}

func (c *compiler) build(k *ir.Kernel) (program *cu.Kernel, module cu.Module, err error) {
	if p := c.properties; k.Threads > p.ThreadsPerBlock || k.SharedBytes > p.SharedBytes {
		return nil, 0, fmt.Errorf("%w: %d threads with %d bytes of shared memory, where the limits are %d and %d",
			driver.ErrUnsupported, k.Threads, k.SharedBytes, p.ThreadsPerBlock, p.SharedBytes)
	}
	code, err := ptx.Emit(archOf(c.properties), k)
	if err != nil {
		return nil, 0, fmt.Errorf("%w: %w", driver.ErrUnsupported, err)
	}
	if debug.On(debug.Code) {
		debug.Printf("PTX of %s:\n%s", k.Name, code.Source)
	}
	err = c.do(func() error {
		if module, err = c.load(code); err != nil {
			return err
		}
		if program, err = module.Kernel(code.Entries[0], k.Threads, k.SharedBytes); err != nil {
			return errors.Join(err, module.Unload())
		}
		program.Waits = code.Waits && !debug.On(debug.NoOverlap)
		return nil
	})
	return program, module, err
}

// load loads the cubin of some PTX, from the disk cache if that has one which the driver takes.
// Code for one architecture alone needs cu.LoadPTX, which leaves caching to the driver. If that
// fails, the linker is asked too, since it says why.
func (c *compiler) load(code *ptx.Module) (cu.Module, error) {
	if code.Exact {
		if module, err := cu.LoadPTX(code.Source); err == nil {
			return module, nil
		}
	}
	key := diskcache.KeyOf(c.identity, code.Source)
	if cubin, ok := c.cache.Get(key); ok {
		if module, err := cu.Load(cubin); err == nil {
			return module, nil
		}
	}
	cubin, err := cu.Compile(code.Source)
	if err != nil {
		return 0, err
	}
	c.cache.Put(key, cubin)
	return cu.Load(cubin)
}

func (c *compiler) unload(modules []cu.Module) error {
	return c.whenIdle(func() (err error) {
		for _, module := range modules {
			err = cmp.Or(err, module.Unload())
		}
		return err
	})
}
