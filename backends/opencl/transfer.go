package opencl

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"

	"github.com/weft/weft/backends/internal/staging"
	"github.com/weft/weft/backends/opencl/internal/cl"
	"github.com/weft/weft/internal/driver"
)

// directBytes is the size from which a device that shares the host's memory is not staged. Below it,
// the second copy costs less than waiting for the device.
const directBytes = 256 << 10

func (d *device) Upload(dst driver.Memory, src []byte) error {
	switch {
	case len(src) > dst.Size:
		return tooLong(src, dst)
	case d.properties.HostMemory && len(src) >= directBytes:
		return d.direct(d.bus.Upload, dst, src)
	}
	return cmp.Or(d.bus.stages.Upload(dst.Address, src), d.work.Flush())
}

func (d *device) Download(dst []byte, src driver.Memory) error {
	switch {
	case len(dst) > src.Size:
		return tooLong(dst, src)
	case d.properties.HostMemory && len(dst) > 0:
		return d.direct(func(address uint64, host []byte) error { return d.bus.Download(host, address) }, src, dst)
	}
	return d.bus.stages.Download(dst, src.Address)
}

func tooLong(host []byte, m driver.Memory) error {
	return fmt.Errorf("a transfer of %d bytes does not fit in %d", len(host), m.Size)
}

// direct lets the driver copy to or from Go memory, and waits.
func (d *device) direct(move func(address uint64, host []byte) error, m driver.Memory, host []byte) error {
	var pins runtime.Pinner
	defer pins.Unpin()
	pins.Pin(&host[0])
	return cmp.Or(move(m.Address, host), d.Sync())
}

// bus is a staging.Bus. Its stages are the halves of a pinned buffer that stays mapped, and that a
// driver knows again when it is given an address inside.
type bus struct {
	device *device
	pinned cl.Mem
	mapped []byte
	marks  [2]cl.Event
	stages *staging.Stages
}

func (b *bus) open(d *device) (err error) {
	size := staging.StageBytes
	if d.properties.HostMemory {
		size = directBytes
	}
	b.device = d
	if b.pinned, err = d.context.NewPinned(2 * size); err != nil {
		return err
	}
	if b.mapped, err = d.chores.Map(b.pinned, 2*size); err != nil {
		return err
	}
	b.stages = staging.New(b, [2][]byte{b.mapped[:size], b.mapped[size:]})
	return nil
}

// close frees as much as open made. The device must be idle.
func (b *bus) close() error {
	err := errors.Join(b.forget(0), b.forget(1))
	if b.mapped != nil {
		err = errors.Join(err, b.device.chores.Unmap(b.pinned, b.mapped), b.device.chores.Finish())
	}
	if b.pinned != 0 {
		err = errors.Join(err, b.pinned.Release())
	}
	return err
}

func (b *bus) Upload(dst uint64, src []byte) error {
	return b.device.work.Copy(b.device.addresses.box(dst), cl.Box{Host: src}, cl.Row(len(src)), cl.Order{})
}

func (b *bus) Download(dst []byte, src uint64) error {
	return b.device.work.Copy(cl.Box{Host: dst}, b.device.addresses.box(src), cl.Row(len(dst)), cl.Order{})
}

func (b *bus) Mark(stage int) error {
	return cmp.Or(b.forget(stage), b.device.work.Mark(cl.Order{Done: &b.marks[stage]}), b.device.work.Flush())
}

func (b *bus) Wait(stage int) error {
	if b.marks[stage] == 0 {
		return nil
	}
	return b.marks[stage].Wait()
}

func (b *bus) forget(stage int) error {
	mark := b.marks[stage]
	if b.marks[stage] = 0; mark == 0 {
		return nil
	}
	return mark.Release()
}
