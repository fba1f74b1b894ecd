package vulkan

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/weft/weft/internal/driver"
)

// batchCalls is the most launches in a batch, so that the device starts on a long list before its end is recorded.
const batchCalls = 64

// launcher is the scratch space of launches. The lock of the device's queue guards the device's own.
type launcher struct {
	hazards hazards
	words   []byte
}

func (d *device) Run(ctx context.Context, calls []driver.Call, memory []driver.Memory, scalars []uint64) error {
	for part := range slices.Chunk(calls, batchCalls) {
		if err := ctx.Err(); err != nil {
			return err
		}
		_, err := d.main.submit(func(b *batch) error {
			d.launcher.hazards.reset()
			for i := range part {
				if err := d.launch(&d.launcher, b, &part[i], memory, scalars); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *device) launch(l *launcher, b *batch, call *driver.Call, memory []driver.Memory, scalars []uint64) error {
	if call.Groups == 0 {
		return nil
	}
	p, err := d.programOf(call)
	if err != nil {
		return err
	}
	l.words = appendArgs(l.words[:0], call, memory, scalars)
	if p.indirect {
		address, host, err := d.newParams(len(l.words))
		if err != nil {
			return err
		}
		copy(host, l.words)
		b.params, l.words = append(b.params, address), binary.LittleEndian.AppendUint64(l.words[:0], address)
	}
	if l.hazards.next(call, memory) {
		b.Barrier()
	}
	b.uses = append(b.uses, p)
	b.Bind(p.pipeline)
	b.Push(d.layout, l.words)
	b.Dispatch(call.Groups, 1, 1)
	return nil
}

// programOf returns the program of a call that the device can launch.
func (d *device) programOf(call *driver.Call) (*program, error) {
	p, ok := call.Program.(*program)
	switch {
	case !ok:
		return nil, fmt.Errorf("%w: a launch that was not compiled for it", driver.ErrUnsupported)
	case call.Groups > d.target.Limits.MaxWorkgroups:
		return nil, fmt.Errorf("%w: a launch of %d workgroups", driver.ErrUnsupported, call.Groups)
	}
	return p, nil
}

// appendArgs appends a word for each argument of a call.
func appendArgs(words []byte, call *driver.Call, memory []driver.Memory, scalars []uint64) []byte {
	for i := range call.Args {
		arg := &call.Args[i]
		word := arg.Bits
		if arg.Buffer != nil {
			word = memory[arg.Buffer.ID].Address
		} else if arg.Slot >= 0 {
			word = scalars[arg.Slot]
		}
		words = binary.LittleEndian.AppendUint64(words, word)
	}
	return words
}
