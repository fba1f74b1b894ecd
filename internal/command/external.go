package command

import (
	"cmp"
	"fmt"
	"os"
	"reflect"

	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/driver"
)

// Semaphore is a reference to a binary semaphore.
type Semaphore = Ref[*semaphore]

type semaphore struct {
	driver   driver.Semaphore
	imported bool
}

func (*semaphore) kind() string             { return "semaphore" }
func (s *semaphore) native() driver.Handles { return s.driver.Native() }

// sharing calls f with the driver of a device that has a capability.
func sharing(d *device.Device, c driver.Capability, f func(*site, driver.Sharer) error) error {
	s, err := enter(d)
	if err != nil {
		return err
	}
	defer s.leave()
	sharer, err := extension[driver.Sharer](s, c)
	if err != nil {
		return err
	}
	return f(s, sharer)
}

// withDescriptor calls f while a file cannot be closed.
func withDescriptor(file *os.File, f func(fd uintptr) error) (err error) {
	conn, failed := file.SyscallConn()
	if failed == nil {
		failed = conn.Control(func(fd uintptr) { err = f(fd) })
	}
	if failed != nil {
		return fmt.Errorf("%w: the file is not open: %w", driver.ErrArgument, failed)
	}
	return err
}

func export(from any, name string) (*os.File, int, error) {
	exporter, ok := from.(driver.Exporter)
	if !ok {
		return nil, 0, fmt.Errorf("exporting a %s is %w", name, driver.ErrUnsupported)
	}
	fd, allocation, err := exporter.Export()
	if err != nil {
		return nil, 0, err
	}
	return os.NewFile(fd, name), allocation, nil
}

// ExportBuffer returns a new descriptor of a buffer's allocation, and the size of that.
func ExportBuffer(ref *Buffer) (file *os.File, allocation int, err error) {
	err = ref.with(func(v *view, _ *resource) error {
		if v.place != driver.Exportable || v.driver == nil || v.readOnly {
			return badArgument("only a buffer that is Exportable, and not empty, can be exported")
		}
		file, allocation, err = export(v.driver, v.kind())
		return err
	})
	return file, allocation, err
}

// ImportBuffer returns the first n elements of an exported allocation.
func ImportBuffer(d *device.Device, elem reflect.Type, file *os.File, allocation, n int) (ref *Buffer, err error) {
	err = sharing(d, driver.ImportMemory, func(s *site, sharer driver.Sharer) error {
		bytes, err := sizeOf(elem, n)
		if err = cmp.Or(err, s.device.CheckSize(bytes)); err != nil {
			return err
		}
		if bytes == 0 || bytes > allocation {
			return badArgument("%d bytes cannot be imported from an allocation of %d", bytes, allocation)
		}
		return withDescriptor(file, func(fd uintptr) error {
			b := &buffer{site: s, imported: true}
			if b.driver, err = sharer.ImportBuffer(fd, allocation, bytes); err == nil {
				s.device.Count(bytes)
				ref = b.adopt(elem, bytes)
			}
			return err
		})
	})
	return ref, err
}

// Handover queues the taking of a shared buffer from the other API, or its giving back.
func Handover(q *Queue, b *Buffer, release bool, after []*Event) (*Event, error) {
	return submit(q, after, func(j *job) error {
		v, err := j.use(b, false)
		switch {
		case err != nil:
			return err
		case v.place != driver.Exportable && !v.imported:
			return badArgument("the buffer is neither Exportable nor imported")
		case v.driver != nil:
			j.steps = append(j.steps, driver.Handover{Buffer: v.driver, Release: release})
		}
		return nil
	})
}

// NewSemaphore returns a semaphore that can be exported, and is not signalled.
func NewSemaphore(d *device.Device) (ref *Semaphore, err error) {
	err = sharing(d, driver.ExportSemaphore, func(s *site, sharer driver.Sharer) error {
		made, err := sharer.NewSemaphore()
		if err == nil {
			ref = newRef(s.track(made.Free), &semaphore{driver: made})
		}
		return err
	})
	return ref, err
}

// ImportSemaphore returns an exported semaphore.
func ImportSemaphore(d *device.Device, file *os.File) (ref *Semaphore, err error) {
	err = sharing(d, driver.ImportSemaphore, func(s *site, sharer driver.Sharer) error {
		return withDescriptor(file, func(fd uintptr) error {
			made, err := sharer.ImportSemaphore(fd)
			if err == nil {
				ref = newRef(s.track(made.Free), &semaphore{driver: made, imported: true})
			}
			return err
		})
	})
	return ref, err
}

// ExportSemaphore returns a new descriptor of a semaphore.
func ExportSemaphore(ref *Semaphore) (file *os.File, err error) {
	err = ref.with(func(s *semaphore, _ *resource) error {
		if s.imported {
			return badArgument("an imported semaphore cannot be exported")
		}
		file, _, err = export(s.driver, s.kind())
		return err
	})
	return file, err
}

// Signal queues a signal of a semaphore, or a wait for one. It returns when the driver has the command,
// since a wait must not be submitted before its signal.
func Signal(q *Queue, ref *Semaphore, wait bool, after []*Event) (*Event, error) {
	e, err := submit(q, after, func(j *job) error {
		s, err := take(j, ref)
		if err == nil {
			j.steps = append(j.steps, driver.Signal{Semaphore: s.driver, Wait: wait})
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if <-e.started; e.native == nil {
		return nil, finish(e, nil)
	}
	return e, nil
}
