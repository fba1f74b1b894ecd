package cuda

import (
	"errors"
	"fmt"

	"github.com/weft/weft/backends/cuda/internal/cu"
	"github.com/weft/weft/internal/driver"
)

// buffer is an allocation outside the pool, whose blocks may still be in use when it hands them out.
type buffer struct {
	queue  // the device's
	memory driver.Memory
	host   []byte       // if the host sees it
	free   func() error // needs the context
}

func (d *device) NewBuffer(bytes int, place driver.Placement) (driver.Buffer, error) {
	allocate := func() (driver.Buffer, error) { return d.allocate(bytes, place) }
	b, err := within(d.queue, allocate)
	if errors.Is(err, driver.ErrOutOfMemory) {
		if err = d.memory.Trim(); err == nil {
			b, err = within(d.queue, allocate)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("allocating %d bytes: %w", bytes, err)
	}
	return b, nil
}

func (d *device) allocate(bytes int, place driver.Placement) (_ driver.Buffer, err error) {
	b := &buffer{queue: d.queue, memory: driver.Memory{Size: bytes}}
	b.free = func() error { return cu.Free(b.memory.Address) }
	switch place {
	case driver.OnDevice:
		b.memory.Address, err = cu.Alloc(bytes)
	case driver.Shared:
		b.host, b.memory.Address, err = cu.AllocManaged(bytes)
	case driver.Pinned:
		err = b.pin()
	case driver.Exportable:
		return newExportable(b)
	}
	return b, err
}

func (b *buffer) pin() error {
	pinned, err := cu.AllocPinned(b.memory.Size)
	if err != nil {
		return err
	}
	b.host, b.free = pinned, pinned.Free
	if b.memory.Address, err = pinned.OnDevice(); err != nil {
		return errors.Join(err, pinned.Free())
	}
	return nil
}

func (b *buffer) Memory() driver.Memory { return b.memory }

func (b *buffer) Map() ([]byte, error) {
	if b.host == nil {
		return nil, fmt.Errorf("%w: the host cannot see this buffer", driver.ErrArgument)
	}
	return b.host, nil
}

func (b *buffer) Unmap() error { return nil }

func (b *buffer) Free() error { return b.whenIdle(b.free) }
