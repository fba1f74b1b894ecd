package cu

import "unsafe"

var (
	cuStreamCreate      = declare("cuStreamCreate")
	cuStreamSynchronize = declare("cuStreamSynchronize")
	cuStreamDestroy     = declare("cuStreamDestroy_v2")
	cuEventCreate       = declare("cuEventCreate")
	cuEventRecord       = declare("cuEventRecord")
	cuEventSynchronize  = declare("cuEventSynchronize")
	cuEventDestroy      = declare("cuEventDestroy_v2")
	cuLaunchKernel      = declare("cuLaunchKernel")
)

const (
	streamNonBlocking  = 1 // CU_STREAM_NON_BLOCKING
	eventDisableTiming = 2 // CU_EVENT_DISABLE_TIMING

	launchParamEnd           = 0 // CU_LAUNCH_PARAM_END
	launchParamBufferPointer = 1 // CU_LAUNCH_PARAM_BUFFER_POINTER
	launchParamBufferSize    = 2 // CU_LAUNCH_PARAM_BUFFER_SIZE
)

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

// Destroy frees s.
func (s Stream) Destroy() error { return cuStreamDestroy.call(uintptr(s)) }

// Event is a point in a stream.
type Event uintptr

// NewEvent returns an event that counts as reached until it is recorded.
func NewEvent() (Event, error) {
	var e Event
	err := cuEventCreate.call(uintptr(unsafe.Pointer(&e)), eventDisableTiming)
	return e, err
}

// Record moves e to the present end of s.
func (s Stream) Record(e Event) error { return cuEventRecord.call(uintptr(e), uintptr(s)) }

// Wait returns once the work before e is done.
func (e Event) Wait() error { return cuEventSynchronize.call(uintptr(e)) }

// Destroy frees e.
func (e Event) Destroy() error { return cuEventDestroy.call(uintptr(e)) }

// Launcher queues kernels without allocating. It is not safe for concurrent use.
type Launcher struct {
	params []uint64
	bytes  uintptr
	extra  [5]uintptr
	args   [11]uintptr
}

// NewLauncher returns a launcher for kernels of up to maxParams arguments. It is never inlined, so
// that the launcher is on the heap, where the addresses that it hands to the driver cannot move.
//
//go:noinline
func NewLauncher(maxParams int) *Launcher {
	l := &Launcher{params: make([]uint64, maxParams)}
	l.extra = [...]uintptr{
		launchParamBufferPointer, uintptr(unsafe.Pointer(unsafe.SliceData(l.params))),
		launchParamBufferSize, uintptr(unsafe.Pointer(&l.bytes)),
		launchParamEnd,
	}
	return l
}

// Params returns the n arguments of the next launch, for the caller to fill.
func (l *Launcher) Params(n int) []uint64 {
	l.bytes = uintptr(8 * n)
	return l.params[:n]
}

// Launch queues k on s, with a one-dimensional grid of blocks.
func (l *Launcher) Launch(s Stream, k *Kernel, blocks int) error {
	var extra uintptr
	if l.bytes > 0 {
		extra = uintptr(unsafe.Pointer(&l.extra))
	}
	l.args = [...]uintptr{
		k.function, uintptr(blocks), 1, 1, uintptr(k.threads), 1, 1, uintptr(k.sharedBytes), uintptr(s), 0, extra,
	}
	return cuLaunchKernel.apply(l.args[:])
}
