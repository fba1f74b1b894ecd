package cuda

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weft/weft/backends/cuda/internal/cu"
	"github.com/weft/weft/backends/cuda/internal/ptx"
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

	mu      sync.Mutex
	loaded  map[cu.Module]struct{} // of the programs in use
	dropped []cu.Module            // of collected programs, which queued work may still run
}

func newCompiler(q queue, p cu.Properties) *compiler {
	return &compiler{
		queue: q, properties: p, cache: diskcache.Open(), loaded: map[cu.Module]struct{}{},
		identity: fmt.Sprintf("cuda %d; %s; sm_%d; %s", p.Driver, p.Name, archOf(p), cu.CompileOptions),
	}
}

// compile builds kernels in parallel. It is also when dropped modules are unloaded: that waits for
// the device, which costs little beside a compilation, and modules cannot pile up between two.
func (c *compiler) compile(kernels []*ir.Kernel) ([]driver.Program, error) {
	if err := c.unloadDropped(); err != nil {
		return nil, err
	}
	programs, errs := make([]driver.Program, len(kernels)), make([]error, len(kernels))
	var taken atomic.Int64
	var workers sync.WaitGroup
	for range min(len(kernels), runtime.GOMAXPROCS(0)) {
		workers.Go(func() {
			for i := taken.Add(1) - 1; i < int64(len(kernels)); i = taken.Add(1) - 1 {
				if programs[i], errs[i] = c.build(kernels[i]); errs[i] != nil {
					errs[i] = fmt.Errorf("compiling kernel %s: %w", kernels[i].Name, errs[i])
				}
			}
		})
	}
	workers.Wait()
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	return programs, nil
}

func (c *compiler) build(k *ir.Kernel) (program *cu.Kernel, err error) {
	if p := c.properties; k.Threads > p.ThreadsPerBlock || k.SharedBytes > p.SharedBytes {
		return nil, fmt.Errorf("%w: %d threads with %d bytes of shared memory, where the limits are %d and %d",
			driver.ErrUnsupported, k.Threads, k.SharedBytes, p.ThreadsPerBlock, p.SharedBytes)
	}
	code, err := ptx.Emit(archOf(c.properties), k)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", driver.ErrUnsupported, err)
	}
	if debug.On(debug.Code) {
		debug.Printf("PTX of %s:\n%s", k.Name, code.Source)
	}
	err = c.do(func() error {
		module, err := c.load(code)
		if err != nil {
			return err
		}
		if program, err = module.Kernel(code.Entries[0], k.Threads, k.SharedBytes); err != nil {
			return errors.Join(err, module.Unload())
		}
		program.Waits = code.Waits && !debug.On(debug.NoOverlap)
		c.mu.Lock()
		defer c.mu.Unlock()
		c.loaded[module] = struct{}{}
		runtime.AddCleanup(program, c.drop, module)
		return nil
	})
	return program, err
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

// drop is called by the collector, possibly after close, so it never calls the driver.
func (c *compiler) drop(module cu.Module) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, ok := c.loaded[module]; ok {
		delete(c.loaded, module)
		c.dropped = append(c.dropped, module)
	}
}

func (c *compiler) unloadDropped() error {
	c.mu.Lock()
	dropped := c.dropped
	c.dropped = nil
	c.mu.Unlock()
	if len(dropped) == 0 {
		return nil
	}
	return c.whenIdle(func() (err error) {
		for _, module := range dropped {
			err = cmp.Or(err, module.Unload())
		}
		return err
	})
}

// close unloads every module.
func (c *compiler) close() error {
	c.mu.Lock()
	c.dropped = slices.AppendSeq(c.dropped, maps.Keys(c.loaded))
	clear(c.loaded)
	c.mu.Unlock()
	return c.unloadDropped()
}
