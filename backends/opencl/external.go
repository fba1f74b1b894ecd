package opencl

import (
	"github.com/weft/weft/backends/internal/native"
	"github.com/weft/weft/backends/opencl/internal/cl"
	"github.com/weft/weft/internal/driver"
)

// ImportBuffer imports the whole allocation, since a driver knows it by its size too.
func (d *device) ImportBuffer(fd uintptr, allocation, bytes int) (driver.Buffer, error) {
	var mem cl.Mem
	err := native.Give(fd, func(fd uintptr) (err error) {
		mem, err = d.context.ImportBuffer(fd, allocation)
		return err
	})
	if err != nil {
		return nil, err
	}
	return d.adopt(mem, bytes), nil
}

type semaphore struct {
	device *device
	handle cl.Semaphore
}

// exportable is a semaphore that the device made itself.
type exportable struct{ semaphore }

func (d *device) NewSemaphore() (driver.Semaphore, error) {
	handle, err := d.external.NewSemaphore(d.context)
	if err != nil {
		return nil, err
	}
	return exportable{semaphore{d, handle}}, nil
}

func (d *device) ImportSemaphore(fd uintptr) (driver.Semaphore, error) {
	s := semaphore{device: d}
	err := native.Give(fd, func(fd uintptr) (err error) {
		s.handle, err = d.external.ImportSemaphore(d.context, fd)
		return err
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (s exportable) Export() (fd uintptr, allocation int, err error) {
	fd, err = s.device.external.ExportSemaphore(s.handle, s.device.properties.Device)
	return fd, 0, err
}

func (s semaphore) Native() driver.Handles {
	return driver.Handles{"cl_semaphore_khr": uintptr(s.handle)}
}

func (s semaphore) Free() error { return s.device.external.ReleaseSemaphore(s.handle) }

// handleOf returns the handle of either kind of semaphore.
func handleOf(s driver.Semaphore) cl.Semaphore {
	if e, ok := s.(exportable); ok {
		return e.handle
	}
	return s.(semaphore).handle
}
