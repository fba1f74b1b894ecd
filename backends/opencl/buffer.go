package opencl

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/weft/weft/backends/opencl/internal/cl"
	"github.com/weft/weft/internal/driver"
)

// buffer is a cl_mem wherever it is placed, so that copies and kernels treat all alike.
type buffer struct {
	device *device
	memory driver.Memory
	mem    cl.Mem
	svm    cl.SVM // its storage, if it is Shared
	mapped []byte
}

func (d *device) NewBuffer(bytes int, place driver.Placement) (driver.Buffer, error) {
	if err := d.admit(bytes); err != nil {
		return nil, err
	}
	var mem cl.Mem
	var svm cl.SVM
	var err error
	switch {
	case place == driver.OnDevice:
		if mem, err = d.allocate(bytes); errors.Is(err, driver.ErrOutOfMemory) && d.pool.Trim() == nil {
			mem, err = d.allocate(bytes)
		}
	case place == driver.Pinned:
		mem, err = d.context.NewPinned(bytes)
	case place == driver.Shared && d.properties.SVM:
		mem, svm, err = d.context.NewShared(bytes)
	case place == driver.Shared:
		err = fmt.Errorf("%w: shared virtual memory", driver.ErrUnsupported)
	default:
		err = fmt.Errorf("%w: OpenCL imports memory, and exports none", driver.ErrUnsupported)
	}
	if err != nil {
		return nil, fmt.Errorf("allocating %d bytes: %w", bytes, err)
	}
	b := d.adopt(mem, bytes)
	b.svm = svm
	return b, nil
}

func (d *device) adopt(mem cl.Mem, bytes int) *buffer {
	return &buffer{device: d, mem: mem, memory: driver.Memory{Address: d.addresses.add(mem, bytes), Size: bytes}}
}

func (b *buffer) Memory() driver.Memory { return b.memory }

func (b *buffer) Map() (_ []byte, err error) {
	if b.mapped == nil {
		b.mapped, err = b.device.chores.Map(b.mem, b.memory.Size)
	}
	return b.mapped, err
}

func (b *buffer) Unmap() error {
	mapped := b.mapped
	if b.mapped = nil; mapped == nil {
		return nil
	}
	return cmp.Or(b.device.chores.Unmap(b.mem, mapped), b.device.chores.Finish())
}

func (b *buffer) Free() error {
	err := errors.Join(b.device.Sync(), b.Unmap(), b.device.addresses.release(b.memory.Address))
	if b.svm != 0 {
		b.device.context.FreeShared(b.svm)
	}
	return err
}

func (d *device) Native(m driver.Memory) driver.Handles {
	handles := driver.Handles{
		"cl_platform_id": uintptr(d.properties.Platform), "cl_device_id": uintptr(d.properties.Device),
		"cl_context": uintptr(d.context),
	}
	if m.Size > 0 {
		in, offset := d.addresses.find(m.Address)
		handles["cl_mem"], handles["offset"] = uintptr(in.mem), uintptr(offset)
	}
	return handles
}
