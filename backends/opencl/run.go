package opencl

import (
	"context"
	"fmt"
	"runtime"
	"sync"

	"github.com/weft/weft/backends/opencl/internal/cl"
	"github.com/weft/weft/internal/driver"
	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/fusion"
)

// program is one of Weft's kernels, with the arguments that the driver holds for it.
type program struct {
	kernel   cl.Kernel
	indirect bool // its scalars are too many for arguments, and come in a buffer
	args     []argument
}

// argument is 64 bits, and the buffer whose handle they are, if any. The zero value is not yet set.
type argument struct {
	set    bool
	buffer *allocation
	word   uint64
}

// launcher is a cl.Launcher with a lock, which also guards the arguments of the kernels that it launches.
type launcher struct {
	sync.Mutex
	cl.Launcher
}

func (d *device) Run(ctx context.Context, calls []driver.Call, memory []driver.Memory, scalars []uint64) error {
	d.launcher.Lock()
	defer d.launcher.Unlock()
	for i := range calls {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := d.launch(d.work, cl.Order{}, &calls[i], memory, scalars); err != nil {
			return err
		}
	}
	return d.launcher.Flush(d.work)
}

func (d *device) launch(q cl.Queue, order cl.Order, call *driver.Call, memory []driver.Memory, scalars []uint64) error {
	p, ok := call.Program.(*program)
	switch {
	case call.Groups == 0:
		return nil
	case !ok:
		return fmt.Errorf("%w: a launch that was not compiled for it", driver.ErrUnsupported)
	case call.Groups > d.limits.MaxWorkgroups:
		return fmt.Errorf("%w: a launch of %d workgroups", driver.ErrUnsupported, call.Groups)
	}
	b := binder{device: d, program: p}
	if p.indirect {
		words, err := d.uploadScalars(call, scalars)
		if err != nil {
			return err
		}
		defer d.Free(words)
		if q != d.work { // the upload and the pool go by the order of that queue alone
			if err := d.Sync(); err != nil {
				return err
			}
			defer func() { _ = q.Finish() }() // the launch's event reports a failure
		}
		b.buffer(words)
	}
	for _, arg := range call.Args {
		if arg.Buffer != nil {
			b.buffer(memory[arg.Buffer.ID])
		} else if !p.indirect {
			b.set(nil, bitsOf(arg, scalars))
		}
	}
	err := b.err
	if err == nil {
		err = d.launcher.Launch(q, p.kernel, []int{call.Groups}, []int{call.Kernel.Threads}, order)
	}
	runtime.KeepAlive(p) // its kernel is released once it is dropped
	if err != nil {
		return fmt.Errorf("kernel %s: %w", call.Kernel.Name, err)
	}
	return nil
}

// uploadScalars returns the first buffer of an indirect program.
func (d *device) uploadScalars(call *driver.Call, scalars []uint64) (driver.Memory, error) {
	words := make([]uint64, len(call.Args))
	for i, arg := range call.Args {
		if arg.Buffer == nil {
			words[i] = bitsOf(arg, scalars)
		}
	}
	m, err := d.Alloc(8 * len(words))
	if err != nil {
		return m, err
	}
	if err = d.Upload(m, dtype.Bytes(words)); err != nil {
		d.Free(m)
	}
	return m, err
}

func bitsOf(arg fusion.Arg, scalars []uint64) uint64 {
	if arg.Slot >= 0 {
		return scalars[arg.Slot]
	}
	return arg.Bits
}

// binder sets a program's arguments in order, skipping those that the driver has already. It stops
// at the first error.
type binder struct {
	device  *device
	program *program
	next    int
	err     error
}

// buffer sets two arguments, a handle and an offset.
func (b *binder) buffer(m driver.Memory) {
	in, offset := b.device.addresses.find(m.Address)
	b.set(in, uint64(in.mem))
	b.set(nil, uint64(offset))
}

func (b *binder) set(buffer *allocation, word uint64) {
	if now, last := (argument{true, buffer, word}), &b.program.args[b.next]; b.err == nil && now != *last {
		if b.err = b.device.launcher.Set(b.program.kernel, b.next, word); b.err == nil {
			*last = now
		}
	}
	b.next++
}
