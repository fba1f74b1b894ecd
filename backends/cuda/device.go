package cuda

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"sync"

	"github.com/weft/weft/backends/cuda/internal/cu"
	"github.com/weft/weft/backends/cuda/internal/target"
	"github.com/weft/weft/backends/internal/pool"
	"github.com/weft/weft/backends/internal/staging"
	"github.com/weft/weft/internal/driver"
	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/kernels/portable"
)

// maxGroups is the most blocks along the first axis of a grid.
const maxGroups = math.MaxInt32

// device is an open GPU. All the work on tensors goes through one stream, whose order is what lets
// memory be reused, and staging buffers be refilled, without waiting.
type device struct {
	queue
	info     driver.Info
	target   target.Target
	memory   *pool.Pool
	bus      bus
	stages   *staging.Stages
	compiler *compiler
	commands *commandQueue // on the same stream
	copier   hostCopier
	clock    clock
	maxPitch int

	launching sync.Mutex
	launcher  *cu.Launcher
	recorded  map[*graphs]struct{}
}

func newDevice(handle cu.Device, info driver.Info, p cu.Properties, options driver.Options) (driver.Device, error) {
	d := &device{
		info: info,
		target: target.Target{Arch: archOf(p), TF32: options.TF32, Limits: portable.Limits{
			MaxThreads: p.ThreadsPerBlock, SharedBytes: p.SharedBytes, ComputeUnits: p.Multiprocessors,
			SubgroupSize: p.WarpSize, MaxWorkgroups: maxGroups,
		}},
		maxPitch: p.Pitch, launcher: cu.NewLauncher(), recorded: map[*graphs]struct{}{},
	}
	var err error
	if d.queue, err = newQueue(handle); err != nil {
		return nil, err
	}
	d.memory = pool.New(allocator{d.queue}, p.Memory)
	d.compiler = newCompiler(d.queue, p)
	d.copier = newHostCopier(d)
	d.commands = d.newCommandQueue(d.stream, false)
	if err := d.do(func() error { return errors.Join(d.bus.open(d.stream), d.clock.start(d.stream)) }); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	d.stages = staging.New(&d.bus, d.bus.stages)
	return d, nil
}

func (d *device) Info() driver.Info { return d.info }

func (d *device) Alloc(bytes int) (driver.Memory, error) {
	address, err := d.memory.Alloc(bytes)
	if err != nil {
		return driver.Memory{}, fmt.Errorf("allocating %d bytes: %w", bytes, err)
	}
	return driver.Memory{Address: address, Size: bytes}, nil
}

func (d *device) Free(m driver.Memory) { d.memory.Free(m.Address) }

func (d *device) Upload(dst driver.Memory, src []byte) error {
	return d.transfer(len(src), dst, func() error { return d.stages.Upload(dst.Address, src) })
}

func (d *device) Download(dst []byte, src driver.Memory) error {
	return d.transfer(len(dst), src, func() error { return d.stages.Download(dst, src.Address) })
}

func (d *device) transfer(bytes int, m driver.Memory, move func() error) error {
	if bytes > m.Size {
		return fmt.Errorf("a transfer of %d bytes does not fit in %d", bytes, m.Size)
	}
	return d.do(move)
}

func (d *device) Compile(kernels []*ir.Kernel) ([]driver.Program, error) {
	return d.compiler.programs.Compile(kernels)
}

func (d *device) Run(ctx context.Context, calls []driver.Call, memory []driver.Memory, scalars []uint64) error {
	d.launching.Lock()
	defer d.launching.Unlock()
	return d.do(func() error { return d.launchAll(ctx, calls, memory, scalars) })
}

func (d *device) launchAll(ctx context.Context, calls []driver.Call, memory []driver.Memory, scalars []uint64) error {
	for i := range calls {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := launch(d.launcher, d.stream, &calls[i], memory, scalars); err != nil {
			return err
		}
	}
	return nil
}

func launch(l *cu.Launcher, s cu.Stream, call *driver.Call, memory []driver.Memory, scalars []uint64) error {
	if call.Groups == 0 {
		return nil
	}
	program, err := bind(l, call, memory, scalars)
	if err != nil {
		return err
	}
	err = l.Launch(s, program, call.Groups)
	runtime.KeepAlive(program) // its module may go once it is dropped and the stream has drained
	if err != nil {
		return fmt.Errorf("kernel %s: %w", call.Kernel.Name, err)
	}
	return nil
}

// bind returns the kernel of a call, and puts its arguments in the launcher.
func bind(l *cu.Launcher, call *driver.Call, memory []driver.Memory, scalars []uint64) (*cu.Kernel, error) {
	program, ok := call.Program.(*cu.Kernel)
	switch {
	case !ok:
		return nil, fmt.Errorf("%w: a launch that was not compiled for it", driver.ErrUnsupported)
	case call.Groups > maxGroups:
		return nil, fmt.Errorf("%w: a launch of %d workgroups", driver.ErrUnsupported, call.Groups)
	}
	return program, fillParams(&l.Params, call, memory, scalars)
}

// fillParams sets params to the arguments of a call.
func fillParams(params *cu.Params, call *driver.Call, memory []driver.Memory, scalars []uint64) error {
	params.Reset()
	for _, arg := range call.Args {
		switch {
		case arg.Descriptor != nil:
			words, err := arg.Descriptor.Encode(memory[arg.Buffer.ID].Address)
			if err != nil {
				return fmt.Errorf("kernel %s: %w", call.Kernel.Name, err)
			}
			params.Add(words...)
		case arg.Buffer != nil:
			params.Add(memory[arg.Buffer.ID].Address)
		case arg.Slot >= 0:
			params.Add(scalars[arg.Slot])
		default:
			params.Add(arg.Bits)
		}
	}
	return nil
}

func (d *device) Sync() error { return d.do(d.stream.Sync) }

func (d *device) Close() error {
	return errors.Join(d.Sync(), d.destroyGraphs(), d.compiler.programs.Close(), d.memory.Close(),
		d.do(d.bus.close), d.do(d.clock.stop), d.queue.close())
}
