package vulkan

import (
	"errors"
	"fmt"

	"github.com/weft/weft/backends/vulkan/internal/vk"
	"github.com/weft/weft/internal/driver"
)

// buffer is an allocation of its own. One that the host can see is always mapped, and coherent.
type buffer struct {
	*vk.Allocation
	device *device
}

func (d *device) NewBuffer(bytes int, place driver.Placement) (driver.Buffer, error) {
	a, err := d.heap.alloc(bytes, place)
	if errors.Is(err, driver.ErrOutOfMemory) {
		if err = d.memory.Trim(); err == nil {
			a, err = d.heap.alloc(bytes, place)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("allocating %d bytes: %w", bytes, err)
	}
	return &buffer{a, d}, nil
}

func (b *buffer) Memory() driver.Memory { return driver.Memory{Address: b.Address, Size: b.Bytes} }

func (b *buffer) Map() ([]byte, error) {
	if b.Host == nil {
		return nil, fmt.Errorf("%w: the host cannot see the buffer", driver.ErrArgument)
	}
	return b.Host, nil
}

func (b *buffer) Unmap() error { return nil }

func (b *buffer) Free() error {
	err := b.device.Sync()
	b.device.heap.free(b.Allocation)
	return err
}
