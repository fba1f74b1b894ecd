package userkernel

import (
	"github.com/weft/weft/internal/command"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/driver"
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

// calls returns what runs c on slices of some lengths, and the scratch that it needs.
func (c *Call) calls(d *device.Device, first, lens []int) ([]driver.Call, []*fusion.Buffer, error) {
	code, launches, err := c.lowered(d, first, lens, 0)
	if err != nil {
		return nil, nil, err
	}
	compiled := code.compiled.Load()
	if compiled == nil {
		calls, err := d.Compile(launches)
		if err != nil {
			return nil, nil, err
		}
		compiled = &calls
		code.compiled.Store(compiled)
	}
	calls := make([]driver.Call, len(launches))
	for i, launch := range launches {
		calls[i] = driver.Call{Launch: launch, Program: (*compiled)[i].Program}
	}
	return calls, code.scratch, nil
}
