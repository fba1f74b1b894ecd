package vulkan

import (
	"fmt"

	"github.com/weft/weft/backends/vulkan/internal/vk"
	"github.com/weft/weft/internal/driver"
)

func (d *device) ImportBuffer(fd uintptr, allocation, bytes int) (driver.Buffer, error) {
	a, err := d.heap.add(func() (*vk.Allocation, error) { return d.gpu.ImportMemory(fd, allocation, bytes) })
	if err != nil {
		return nil, err
	}
	return &buffer{a, d}, nil
}

func (b *buffer) Export() (fd uintptr, allocation int, err error) {
	if !b.Exportable {
		return 0, 0, fmt.Errorf("%w: the buffer was not made to be exported", driver.ErrArgument)
	}
	fd, err = b.device.gpu.ExportMemory(b.Allocation.Memory)
	return fd, b.Whole, err
}

// semaphore is a binary semaphore.
type semaphore struct {
	gpu      *vk.Device
	handle   vk.Semaphore
	imported bool
}

func (d *device) NewSemaphore() (driver.Semaphore, error) {
	handle, err := d.gpu.NewExportableSemaphore()
	if err != nil {
		return nil, err
	}
	return &semaphore{gpu: d.gpu, handle: handle}, nil
}

func (d *device) ImportSemaphore(fd uintptr) (driver.Semaphore, error) {
	handle, err := d.gpu.ImportSemaphore(fd)
	if err != nil {
		return nil, err
	}
	return &semaphore{gpu: d.gpu, handle: handle, imported: true}, nil
}

func (s *semaphore) Export() (fd uintptr, _ int, err error) {
	if s.imported {
		return 0, 0, fmt.Errorf("%w: an imported semaphore cannot be exported", driver.ErrArgument)
	}
	fd, err = s.gpu.ExportSemaphore(s.handle)
	return fd, 0, err
}

func (s *semaphore) Native() driver.Handles { return driver.Handles{"VkSemaphore": uintptr(s.handle)} }

func (s *semaphore) Free() error {
	s.gpu.DestroySemaphore(s.handle)
	return nil
}
