package cu

import (
	"runtime"
	"time"
	"unsafe"
)

var (
	cuStreamCreate      = declare("cuStreamCreate")
	cuStreamSynchronize = declare("cuStreamSynchronize")
	cuStreamQuery       = declare("cuStreamQuery")
	cuStreamWaitEvent   = declare("cuStreamWaitEvent")
	cuStreamDestroy     = declare("cuStreamDestroy_v2")
	cuEventCreate       = declare("cuEventCreate")
	cuEventRecord       = declare("cuEventRecord")
	cuEventSynchronize  = declare("cuEventSynchronize")
	cuEventDestroy      = declare("cuEventDestroy_v2")
	cuEventElapsedTime  = declare("cuEventElapsedTime")
)

const streamNonBlocking = 1 // CU_STREAM_NON_BLOCKING

// Stream is a queue of work, done in order.
type Stream uintptr

// NewStream returns a stream that does not wait for the process's default stream.
func NewStream() (Stream, error) {
	var s Stream
	err := cuStreamCreate.call(uintptr(unsafe.Pointer(&s)), streamNonBlocking)
	return s, err
}

// Sync waits for the work queued so far.
func (s Stream) Sync() error { return cuStreamSynchronize.call(uintptr(s)) }

// Flush starts the work queued so far. Only Windows holds it back, to gather a batch.
func (s Stream) Flush() {
	if runtime.GOOS == "windows" {
		cuStreamQuery.Call(uintptr(s))
	}
}

// Await makes the later work of s wait for e.
func (s Stream) Await(e Event) error { return cuStreamWaitEvent.call(uintptr(s), uintptr(e), 0) }

// Destroy frees s.
func (s Stream) Destroy() error { return cuStreamDestroy.call(uintptr(s)) }

// Event is a point in a stream.
type Event uintptr

// EventFlags is a set of CUevent_flags.
type EventFlags uintptr

// The flags.
const (
	Blocking EventFlags = 1 // a wait sleeps, and does not spin
	Untimed  EventFlags = 2
)

// NewEvent returns an event that counts as reached until it is recorded.
func NewEvent(flags EventFlags) (Event, error) {
	var e Event
	err := cuEventCreate.call(uintptr(unsafe.Pointer(&e)), uintptr(flags))
	return e, err
}

// Record moves e to the present end of s.
func (s Stream) Record(e Event) error { return cuEventRecord.call(uintptr(e), uintptr(s)) }

// Wait returns once the work before e is done.
func (e Event) Wait() error { return cuEventSynchronize.call(uintptr(e)) }

// Since returns the time from another event to e, with 24 bits of precision. Both are timed, and have been reached.
func (e Event) Since(other Event) (time.Duration, error) {
	var milliseconds float32
	err := cuEventElapsedTime.call(uintptr(unsafe.Pointer(&milliseconds)), uintptr(other), uintptr(e))
	return time.Duration(float64(milliseconds) * float64(time.Millisecond)), err
}

// Destroy frees e, unless it is 0.
func (e Event) Destroy() error {
	if e == 0 {
		return nil
	}
	return cuEventDestroy.call(uintptr(e))
}
