package userkernel

import (
	"encoding/binary"
	"slices"

	"github.com/weft/weft/internal/command"
	"github.com/weft/weft/internal/debug"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/driver"
	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/fusion"
	"github.com/weft/weft/internal/program"
)

// Launch queues the call. buffers has one for each parameter that is a slice, and values the bits of each
// that is not.
func (c *Call) Launch(q *command.Queue, buffers []*command.Buffer, values []uint64, after []*command.Event) (*command.Event, error) {
	operands := make([]command.Operand, len(c.Params))
	for i, p := range c.Params {
		if p.Kind == program.Slice {
			operands[i] = command.Operand{Name: p.Name, Buffer: buffers[i], Written: c.Written[i]}
		}
	}
	if c.program == nil {
		return c.dispatch(q, operands, values, after)
	}
	e, err := command.Invoke(q, operands, after, func(d *device.Device, first []int) (work command.Work, err error) {
		if c.Idle() {
			return work, nil
		}
		lens := make([]int, len(buffers))
		for i, b := range buffers {
			lens[i] = b.Object().Len()
		}
		if work.Calls, work.Scratch, err = c.calls(d, first, lens); c.checked {
			work.Fault = IndexError{c.Kernel}.Detail
		}
		work.Scalars = values
		return work, err
	})
	return e, c.Blame(err)
}

// compiled is a call's code on one device. Its buffers are numbered as [command.Work] has them.
type compiled struct {
	request  *fusion.Custom
	launches []fusion.Launch
	programs []driver.Program
	scratch  []*fusion.Buffer
}

// calls returns what runs c on slices of some lengths. first has the first parameter with the same buffer
// as each. Code is kept among the device's plans; sizes that it does not suit have the next, under a longer key.
func (c *Call) calls(d *device.Device, first, lens []int) ([]driver.Call, []*fusion.Buffer, error) {
	for key := planKey(append(c.code(), first...)); ; key = append(key, 0) {
		cached, err := d.Plan(key, 1, func() (any, error) { return c.compile(d, first, lens) })
		if err != nil {
			return nil, nil, err
		}
		code := cached.(*compiled)
		if launches, ok := code.request.Resize(code.launches, fusion.Sizes{Grid: c.groups, Lens: lens}); ok {
			calls := make([]driver.Call, len(launches))
			for i, launch := range launches {
				calls[i] = driver.Call{Launch: launch, Program: code.programs[i]}
			}
			return calls, code.scratch, nil
		}
	}
}

// planKey returns a key that no graph's plan has, since those do not start with a word.
func planKey(numbers []int) []byte {
	key := binary.AppendUvarint(append(make([]byte, 0, 64), "custom"...), uint64(debug.Current()))
	for _, n := range numbers {
		key = binary.AppendVarint(key, int64(n))
	}
	return key
}

func (c *Call) compile(d *device.Device, first, lens []int) (*compiled, error) {
	var l fusion.Lowering
	args := make([]fusion.Arg, len(c.Params))
	for i, p := range c.Params {
		l.Scratch(p.Type, lens[i])
		if args[i].Slot = i; p.Kind == program.Slice {
			args[i] = fusion.Arg{Buffer: l.Buffers[first[i]]}
		}
	}
	var fault fusion.Fault
	if flag := l.Scratch(dtype.Uint32, 1); c.checked {
		fault.Buffer = flag
	}
	code := &compiled{request: c.Request(args, slices.Clone(lens), fault)}
	if err := c.Lower(d, code.request, &l); err != nil {
		return nil, err
	}
	calls, err := d.Compile(l.Launches)
	for _, call := range calls {
		code.programs = append(code.programs, call.Program)
	}
	code.launches, code.scratch = l.Launches, l.Buffers[len(args)+1:]
	return code, err
}
