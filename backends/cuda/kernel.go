package cuda

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/weft/weft/backends/cuda/internal/cu"
	"github.com/weft/weft/internal/driver"
)

// kernel is an entry point of a module, with what a launch of it must keep to.
type kernel struct {
	name        string
	module      cu.Module
	function    cu.Function
	block       [3]int // zero unless it declares one
	threads     int    // the most in a block
	sharedBytes int    // the most that is dynamic
	params      []int  // the bytes of each
	opaque      bool   // the driver is too old to list them
}

func (m *module) Kernel(name string) (driver.Kernel, error) {
	if strings.Contains(name, "\x00") {
		return nil, fmt.Errorf("%w: there is no kernel %q", driver.ErrArgument, name)
	}
	k := &kernel{name: name, module: m.handle, block: m.blocks[name]}
	if err := m.device.do(func() error { return k.find(m.device.info.Limits.SharedBytes) }); err != nil {
		return nil, err
	}
	return k, nil
}

// find asks the driver about k, and allows it all the shared memory of a block: a limit that
// followed each launch would race with other queues.
func (k *kernel) find(sharedBytes int) (err error) {
	if k.function, err = k.module.Function(k.name); errors.Is(err, driver.ErrArgument) {
		return fmt.Errorf(`there is no kernel %q (in C++, one must be extern "C"): %w`, k.name, err)
	} else if err != nil {
		return err
	}
	if k.threads, err = k.function.MaxThreads(); err != nil {
		return err
	}
	static, err := k.function.StaticShared()
	if err != nil {
		return err
	}
	k.sharedBytes = sharedBytes - static
	if k.params, err = k.function.ParamSizes(); errors.Is(err, driver.ErrUnsupported) {
		k.opaque, err = true, nil
	}
	return cmp.Or(err, k.function.AllowShared(k.sharedBytes))
}

func (k *kernel) Native() driver.Handles {
	return driver.Handles{"CUmodule": uintptr(k.module), "CUfunction": uintptr(k.function)}
}

func (k *kernel) dispatch(l *cu.Launcher, s cu.Stream, c driver.Dispatch) error {
	c.Block = cmp.Or(c.Block, k.block)
	if err := cmp.Or(k.checkShape(c), k.bind(&l.Params, c.Args)); err != nil {
		return fmt.Errorf("%w: kernel %s %w", driver.ErrArgument, k.name, err)
	}
	if err := l.Dispatch(s, k.function, c.Grid, c.Block, c.SharedBytes); err != nil {
		return fmt.Errorf("kernel %s: %w", k.name, err)
	}
	return nil
}

func (k *kernel) checkShape(c driver.Dispatch) error {
	switch threads := c.Block[0] * c.Block[1] * c.Block[2]; {
	case threads == 0:
		return errors.New("declares no size of block, so the launch must give one")
	case k.block != [3]int{} && c.Block != k.block:
		return fmt.Errorf("requires blocks of %v, not %v", k.block, c.Block)
	case threads > k.threads:
		return fmt.Errorf("takes at most %d threads in a block, not %d", k.threads, threads)
	case c.SharedBytes < 0 || c.SharedBytes > k.sharedBytes:
		return fmt.Errorf("takes at most %d bytes of dynamic shared memory, not %d", k.sharedBytes, c.SharedBytes)
	}
	return nil
}

// bind sets params to args.
func (k *kernel) bind(params *cu.Params, args []driver.Argument) error {
	if !k.opaque && len(args) != len(k.params) {
		return fmt.Errorf("takes %d arguments, not %d", len(k.params), len(args))
	}
	params.Reset()
	for i, arg := range args {
		size := len(arg.Bytes)
		switch {
		case size > 0:
			params.AddBytes(arg.Bytes)
		case arg.Memory.Address != 0:
			params.Add(arg.Memory.Address)
			size = 8
		default:
			return fmt.Errorf("takes buffers and values, and argument %d is neither", i)
		}
		if !k.opaque && size != k.params[i] {
			return fmt.Errorf("takes %d bytes as argument %d, not %d", k.params[i], i, size)
		}
	}
	if k.opaque {
		params.Pad()
	}
	return nil
}
