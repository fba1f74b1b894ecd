package userkernel

import (
	"fmt"

	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/driver"
	"github.com/weft/weft/internal/fusion"
	"github.com/weft/weft/internal/program"
)

// Request returns what a template takes. args has each slice's buffer and each scalar's slot, and becomes
// the request's. lens has each slice's length.
func (c *Call) Request(args []fusion.Arg, lens []int, fault fusion.Fault) *fusion.Custom {
	for i, p := range c.Params {
		if args[i].Writes = c.Written[i]; p.Kind == program.Constant {
			args[i] = fusion.Arg{Slot: -1, Bits: c.constants[i]}
		}
	}
	return &fusion.Custom{Program: c.program, Threads: c.threads, Args: args, Fault: fault, Sizes: fusion.Sizes{Grid: c.groups, Lens: lens}}
}

// Lower adds the launches of a request. That of a vendor's kernel has a [*Foreign].
func (c *Call) Lower(d *device.Device, request *fusion.Custom, l *fusion.Lowering) error {
	if c.program == nil {
		entry, err := c.entry(d)
		if err == nil {
			l.Launches = append(l.Launches, fusion.Launch{Args: request.Args, Foreign: &Foreign{c, entry, d}})
		}
		return err
	}
	if most, n := d.Info().Limits.Threads, c.threads[0]*c.threads[1]*c.threads[2]; most > 0 && n > most {
		return fmt.Errorf("%w: a block of %d threads is beyond the limit of %v, which is %d", driver.ErrArgument, n, d, most)
	}
	return d.Lower(&fusion.Group{Custom: request}, l)
}
