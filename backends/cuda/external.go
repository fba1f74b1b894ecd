package cuda

import (
	"errors"
	"fmt"

	"github.com/weft/weft/backends/cuda/internal/cu"
	"github.com/weft/weft/backends/internal/native"
	"github.com/weft/weft/internal/driver"
)

// exportable is a buffer that other APIs and processes can import.
type exportable struct {
	*buffer
	allocation *cu.Exportable
}

// newExportable gives b its memory. It needs the context.
func newExportable(b *buffer) (driver.Buffer, error) {
	allocation, err := cu.AllocExportable(b.context.Device(), b.memory.Size)
	if err != nil {
		return nil, err
	}
	b.memory.Address, b.free = allocation.Address, allocation.Free
	return exportable{b, allocation}, nil
}

func (e exportable) Export() (fd uintptr, allocation int, err error) {
	fd, err = within(e.queue, e.allocation.Export)
	return fd, e.allocation.Bytes, err
}

func (d *device) ImportBuffer(fd uintptr, allocation, bytes int) (driver.Buffer, error) {
	return within(d.queue, func() (driver.Buffer, error) {
		var imported cu.Imported
		err := native.Give(fd, func(fd uintptr) (err error) {
			imported, err = cu.ImportMemory(fd, allocation)
			return err
		})
		if err != nil {
			return nil, err
		}
		address, err := imported.Map(allocation)
		if err != nil {
			return nil, errors.Join(err, imported.Destroy(0))
		}
		free := func() error { return imported.Destroy(address) }
		return &buffer{queue: d.queue, memory: driver.Memory{Address: address, Size: bytes}, free: free}, nil
	})
}

// semaphore is an imported semaphore.
type semaphore struct {
	queue
	handle cu.Semaphore
}

func (d *device) NewSemaphore() (driver.Semaphore, error) {
	return nil, fmt.Errorf("%w: CUDA imports semaphores, and makes none", driver.ErrUnsupported)
}

func (d *device) ImportSemaphore(fd uintptr) (driver.Semaphore, error) {
	s := semaphore{queue: d.queue}
	err := native.Give(fd, func(fd uintptr) (err error) {
		s.handle, err = within(d.queue, func() (cu.Semaphore, error) { return cu.ImportSemaphore(fd) })
		return err
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (s semaphore) Native() driver.Handles {
	return driver.Handles{"CUexternalSemaphore": uintptr(s.handle)}
}

func (s semaphore) Free() error { return s.do(s.handle.Destroy) }
