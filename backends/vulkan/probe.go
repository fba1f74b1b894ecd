package vulkan

import (
	"context"
	"errors"

	"github.com/weft/weft/internal/driver"
	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/fusion"
	"github.com/weft/weft/internal/ir"
)

// splitsFMA reports whether the device rounds the product in an FMA. Vulkan lets it, and has no way to ask.
func (d *device) splitsFMA() (split bool, err error) {
	b := ir.NewBuilder("probe", 1)
	in := b.Buffer(dtype.Float32)
	in.At(0).Store(in.At(0).Load().MulAdd(in.At(1).Load(), in.At(2).Load()))
	k, operands := b.Finish(), []float32{1 + 0x1p-20, 1 - 0x1p-20, -1}
	programs, err := d.Compile([]*ir.Kernel{k})
	if err != nil {
		return false, err
	}
	buffer, err := d.NewBuffer(4*len(operands), driver.Pinned)
	if err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, buffer.Free()) }()
	host, err := buffer.Map() // it is coherent, and so may stay mapped
	if err != nil {
		return false, err
	}
	copy(host, dtype.Bytes(operands))
	launch := fusion.Launch{Kernel: k, Groups: 1, Args: []fusion.Arg{{Buffer: &fusion.Buffer{}}}}
	calls := []driver.Call{{Launch: launch, Program: programs[0]}}
	err = errors.Join(d.Run(context.Background(), calls, []driver.Memory{buffer.Memory()}, nil), d.Sync())
	return dtype.Slice[float32](host)[0] == 0, err
}
