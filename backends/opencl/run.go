package opencl

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"sync"

	"github.com/weft/weft/backends/opencl/internal/cl"
	"github.com/weft/weft/internal/driver"
)

// program is one of Weft's kernels, with the arguments that the driver holds for it.
type program struct {
	kernel cl.Kernel
	args   []argument // for each parameter in the IR
}

// argument is a scalar's bits, or a buffer and an offset in it. Its zero value is neither.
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
		if err := d.launch(&calls[i], memory, scalars); err != nil {
			return err
		}
	}
	return d.launcher.Flush(d.work)
}

func (d *device) launch(call *driver.Call, memory []driver.Memory, scalars []uint64) error {
	p, ok := call.Program.(*program)
	switch {
	case call.Groups == 0:
		return nil
	case !ok:
		return fmt.Errorf("%w: a launch that was not compiled for it", driver.ErrUnsupported)
	case call.Groups > d.limits.MaxWorkgroups:
		return fmt.Errorf("%w: a launch of %d workgroups", driver.ErrUnsupported, call.Groups)
	}
	err := d.bind(p, call, memory, scalars)
	if err == nil {
		err = d.launcher.Launch(d.work, p.kernel, []int{call.Groups}, []int{call.Kernel.Threads}, cl.Order{})
	}
	runtime.KeepAlive(p) // its kernel is released once it is dropped
	if err != nil {
		return fmt.Errorf("kernel %s: %w", call.Kernel.Name, d.explain(call.Kernel, err))
	}
	return nil
}

// bind sets those arguments of a call that differ from the program's last. A buffer is two of the
// kernel's: its handle and an offset.
func (d *device) bind(p *program, call *driver.Call, memory []driver.Memory, scalars []uint64) (err error) {
	index := 0
	for i, arg := range call.Args {
		last, now := p.args[i], argument{set: true, word: arg.Bits}
		switch {
		case arg.Buffer != nil:
			buffer, offset := d.addresses.find(memory[arg.Buffer.ID].Address)
			if now.buffer, now.word = buffer, uint64(offset); buffer != last.buffer {
				err = d.launcher.Set(p.kernel, index, uint64(buffer.mem))
			}
			index++
		case arg.Slot >= 0:
			now.word = scalars[arg.Slot]
		}
		if !last.set || now.word != last.word {
			err = cmp.Or(err, d.launcher.Set(p.kernel, index, now.word))
		}
		if err != nil {
			p.args[i] = argument{}
			return err
		}
		p.args[i] = now
		index++
	}
	return nil
}
