package backends

import (
	"os"
	"reflect"

	"github.com/weft/weft/internal/command"
)

// Export returns a descriptor by which another API or process on the same card imports an Exportable
// buffer, and the bytes of the allocation that the buffer starts. The file is the caller's to close.
func (b *Buffer[T]) Export() (file *os.File, allocation int, err error) {
	return command.ExportBuffer(b.inner())
}

// ImportBuffer returns the first n elements of an exported allocation of so many bytes. The device must
// have ImportMemory, and the exporter's UUID. The file is still the caller's, who may close it at once.
func ImportBuffer[T any](d *Device, file *os.File, allocation, n int) (*Buffer[T], error) {
	return typed[T](command.ImportBuffer(d.inner(), reflect.TypeFor[T](), file, allocation, n))
}

// Acquire takes an imported or Exportable buffer from the other side, for the queue's later commands.
// The other side's Release must have ended by then: wait for its event, or Await a semaphore.
func (q *Queue) Acquire(b AnyBuffer, after ...*Event) (*Event, error) {
	return event(command.Handover(q.inner(), command.Untyped(b), false, events(after)))
}

// Release hands an imported or Exportable buffer to the other side, with what the queue has written.
func (q *Queue) Release(b AnyBuffer, after ...*Event) (*Event, error) {
	return event(command.Handover(q.inner(), command.Untyped(b), true, events(after)))
}

// Semaphore orders the work of two APIs or processes on one card, without the host. It is binary:
// each Signal is followed by one Await.
type Semaphore command.Semaphore

func semaphore(s *command.Semaphore, err error) (*Semaphore, error) { return (*Semaphore)(s), err }

// NewSemaphore returns a semaphore that is not signalled. The device must have ExportSemaphore.
func (d *Device) NewSemaphore() (*Semaphore, error) {
	return semaphore(command.NewSemaphore(d.inner()))
}

// ImportSemaphore returns an exported semaphore. The device must have ImportSemaphore, and the
// exporter's UUID. The file is still the caller's, who may close it at once.
func (d *Device) ImportSemaphore(file *os.File) (*Semaphore, error) {
	return semaphore(command.ImportSemaphore(d.inner(), file))
}

func (s *Semaphore) inner() *command.Semaphore { return (*command.Semaphore)(s) }

// Export returns a descriptor of a semaphore from NewSemaphore. The file is the caller's to close.
func (s *Semaphore) Export() (*os.File, error) { return command.ExportSemaphore(s.inner()) }

// Native returns the vendor's handles of the semaphore.
func (s *Semaphore) Native() (Handles, error) { return handles(s.inner().Native()) }

// Retain returns a reference for a second owner.
func (s *Semaphore) Retain() (*Semaphore, error) { return semaphore(s.inner().Retain()) }

// Close gives up the reference. Commands that use the semaphore still finish.
func (s *Semaphore) Close() error { return s.inner().Close() }

// Signal queues a signal of a semaphore. The other side may Await it as soon as this returns, so it
// blocks while the queue waits for an event of another device.
func (q *Queue) Signal(s *Semaphore, after ...*Event) (*Event, error) {
	return event(command.Signal(q.inner(), s.inner(), false, events(after)))
}

// Await has the queue wait for a signal, and consume it. The Signal must have been queued already.
func (q *Queue) Await(s *Semaphore, after ...*Event) (*Event, error) {
	return event(command.Signal(q.inner(), s.inner(), true, events(after)))
}
