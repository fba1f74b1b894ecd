package driver

import "time"

// Commander is a Device that programs can use below tensors, through buffers and queues.
//
// Its caller does what all back ends would do alike. It checks bounds, limits and capabilities, and
// that all that a command names is of this device. It keeps those things, and the events that a
// command waits for, until the command is done. It frees each thing once, and all before Close.
type Commander interface {
	// Queue returns the queue that the Device's own methods use. Its events have no times.
	Queue() Queue
	// NewQueue returns a queue that runs beside the others. If it is timed, its events have times.
	NewQueue(timed bool) (Queue, error)
	// NewBuffer returns memory with undefined contents that no queued work is using. bytes is positive.
	NewBuffer(bytes int, place Placement) (Buffer, error)
	// Native returns the vendor's handles of the device, and of m unless that is empty.
	Native(m Memory) Handles
}

// Handles holds a vendor's handles, by the names of their types in its header, such as "CUcontext".
// Where memory starts within an object, "offset" has its first byte.
type Handles map[string]uintptr

// Placement says where a buffer is, and who can see it.
type Placement uint8

// The placements.
const (
	OnDevice   Placement = iota
	Pinned               // host memory that the device reaches, and copies at the bus's full speed
	Shared               // one address on both sides: unified memory, or OpenCL's SVM
	Exportable           // on the device, and an Exporter
)

// Buffer is an allocation of its own.
type Buffer interface {
	// Memory returns its bytes, which any command or call may use while they are not mapped.
	Memory() Memory
	// Map shows the host a Pinned or Shared buffer, with no copy, until Unmap. The caller has waited for
	// the work that uses it. Neither waits for any queue's other work.
	Map() ([]byte, error)
	Unmap() error
	// Free waits for the work so far in the device's own queue, and frees the buffer.
	Free() error
}

// Queue runs commands one after another, each seeing what the earlier ones wrote. Its methods may
// be called from any goroutine.
type Queue interface {
	// Submit hands the device a command, which also waits for events of the device's other queues and
	// sees what they wrote. It does not wait for the work, which starts without any further call.
	Submit(c Command, after []Event) (Event, error)
	Native() Handles
	// Close frees an idle queue from NewQueue.
	Close() error
}

// Event is the end of a command.
type Event interface {
	// Wait blocks, without spinning for long, until the command is done. The host then sees what it wrote.
	Wait() error
	// Times returns when a finished command of a timed queue started and ended, on a clock that the
	// device's queues share.
	Times() (start, end time.Duration, err error)
	Native() Handles
	// Free gives up an event that has been waited for. Its queue may be closed by then.
	Free()
}

// Command is a Marker, Copy, Invocation, Dispatch, ImageCopy, Handover or Signal.
type Command interface{ command() }

// Marker does nothing, and so ends with the work before it.
type Marker struct{}

// Copy copies a box of bytes between ranges that do not overlap. No length is zero.
type Copy struct {
	To, From            Box
	Bytes, Rows, Slices int // Bytes is of one row
}

// Box is one side of a Copy. It starts at the first byte of its memory. A row's pitch is at least its
// bytes, and a slice's is a multiple of that, and at least its rows'.
//
// Only a device that is a GoCopier is given Go memory, on one side. For any other, the caller stages it
// in a Pinned buffer.
type Box struct {
	Memory
	RowPitch, SlicePitch int
}

// GoCopier is a Commander whose copies reach Go memory, which the caller pins. As NVIDIA's
// OpenCL does, Submit may read that memory at once, or wait for the copy.
type GoCopier interface{ CopiesGoMemory() }

// Invocation runs one call, as [Device.Run] would. The caller keeps it unchanged until it is done.
type Invocation struct {
	Call    Call
	Memory  []Memory
	Scalars []uint64
}

func (Marker) command()     {}
func (Invocation) command() {}
func (Copy) command()       {}
