package cl

import (
	"runtime"
	"time"
	"unsafe"

	"github.com/weft/weft/backends/internal/native"
)

var (
	clCreateCommandQueue        = functions.Declare("clCreateCommandQueue")
	clReleaseCommandQueue       = functions.Declare("clReleaseCommandQueue")
	clFlush                     = functions.Declare("clFlush")
	clFinish                    = functions.Declare("clFinish")
	clEnqueueMarkerWithWaitList = functions.Declare("clEnqueueMarkerWithWaitList")
	clWaitForEvents             = functions.Declare("clWaitForEvents")
	clGetEventInfo              = functions.Declare("clGetEventInfo")
	clGetEventProfilingInfo     = functions.Declare("clGetEventProfilingInfo")
	clReleaseEvent              = functions.Declare("clReleaseEvent")
)

const (
	queueProfilingEnable        = 1 << 1
	eventCommandExecutionStatus = 0x11D3
	profilingCommandStart       = 0x1282
	profilingCommandEnd         = 0x1283
)

// Queue is a command queue that runs in order. Its work may not start before Flush.
type Queue uintptr

// Event is the end of a command.
type Event uintptr

// Order ties a command to others. The zero value orders it by its queue alone.
type Order struct {
	After []Event
	Done  *Event // if set, it gets the command's event
}

// NewQueue returns a queue. If it is timed, its events have times.
func (c Context) NewQueue(d Device, timed bool) (Queue, error) {
	return create[Queue](clCreateCommandQueue, uintptr(c), uintptr(d), flag(timed)*queueProfilingEnable)
}

// enqueue is call for a function that takes a queue first and events last.
//
//go:uintptrescapes
func (q Queue) enqueue(f *native.Function, o Order, args ...uintptr) error {
	var pins runtime.Pinner
	defer pins.Unpin()
	all := append(append(make([]uintptr, 0, len(args)+4), uintptr(q)), args...)
	return call(f, append(all, uintptr(len(o.After)), pin(&pins, first(o.After)), pin(&pins, o.Done))...)
}

// Mark queues a command that does nothing.
func (q Queue) Mark(o Order) error { return q.enqueue(clEnqueueMarkerWithWaitList, o) }

// Flush starts the work so far.
func (q Queue) Flush() error { return call(clFlush, uintptr(q)) }

// Finish waits for the work so far.
func (q Queue) Finish() error { return call(clFinish, uintptr(q)) }

// Release gives up the queue.
func (q Queue) Release() error { return call(clReleaseCommandQueue, uintptr(q)) }

// Pending reports whether the command has neither ended nor failed.
func (e Event) Pending() bool { return e.status() > 0 }

func (e Event) status() Code {
	return value[Code](ask(clGetEventInfo, uintptr(e)), eventCommandExecutionStatus)
}

// Wait waits for the command, and returns its own error if it failed.
func (e Event) Wait() error {
	err := call(clWaitForEvents, 1, uintptr(unsafe.Pointer(&e)))
	if err != nil {
		if code := e.status(); code < 0 {
			return check(clWaitForEvents, code)
		}
	}
	return err
}

// Times returns when a finished command of a timed queue started and ended, by the device's clock.
func (e Event) Times() (start, end time.Duration, err error) {
	q := ask(clGetEventProfilingInfo, uintptr(e))
	start, end = value[time.Duration](q, profilingCommandStart), value[time.Duration](q, profilingCommandEnd)
	return start, end, q.err
}

// Release gives up the event.
func (e Event) Release() error { return call(clReleaseEvent, uintptr(e)) }
