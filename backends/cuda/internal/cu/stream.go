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
	cuLaunchKernelEx    = declareOptional("cuLaunchKernelEx") // as old as sm_90
)

const (
	streamNonBlocking  = 1 // CU_STREAM_NON_BLOCKING
	eventDisableTiming = 2 // CU_EVENT_DISABLE_TIMING
	launchOverlaps     = 6 // CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION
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

// Params holds the arguments of a launch. The driver gets a pointer to each, and lays them out itself:
// where a structure goes depends on the device.
type Params struct {
	words    []uint64
	starts   []int // of each argument, in words
	pointers []*uint64
}

// Reset empties p.
func (p *Params) Reset() { p.words, p.starts = p.words[:0], p.starts[:0] }

// Add appends one argument.
func (p *Params) Add(words ...uint64) {
	p.starts = append(p.starts, len(p.words))
	p.words = append(p.words, words...)
}

// list returns the driver's kernelParams, which are good while p is alive and unchanged.
func (p *Params) list() uintptr {
	p.pointers = p.pointers[:0]
	for _, start := range p.starts {
		p.pointers = append(p.pointers, &p.words[start])
	}
	return uintptr(unsafe.Pointer(unsafe.SliceData(p.pointers)))
}

// launchShape is how a CUlaunchConfig and a kernel node both give a launch's sizes.
type launchShape struct {
	grid, block [3]uint32
	sharedBytes uint32
}

func (k *Kernel) shape(blocks int) launchShape {
	return launchShape{[3]uint32{uint32(blocks), 1, 1}, [3]uint32{uint32(k.threads), 1, 1}, uint32(k.sharedBytes)}
}

// launchConfig is a CUlaunchConfig.
type launchConfig struct {
	shape      launchShape
	stream     Stream
	attributes *launchAttribute
	count      uint32
}

// launchAttribute is a CUlaunchAttribute.
type launchAttribute struct {
	id    uint32
	value [8]uint64
}

var overlapping = launchAttribute{launchOverlaps, [8]uint64{1}}

// Launcher queues kernels without allocating. It is not safe for concurrent use.
type Launcher struct {
	Params // of the next launch
	config launchConfig
	args   [11]uintptr
}

// NewLauncher returns a launcher. It is never inlined, so that the launcher is on the heap, where the
// addresses that it hands to the driver cannot move.
//
//go:noinline
func NewLauncher() *Launcher { return &Launcher{} }

// Launch queues k on s, with a one-dimensional grid of blocks.
func (l *Launcher) Launch(s Stream, k *Kernel, blocks int) error {
	if k.Waits {
		l.config = launchConfig{k.shape(blocks), s, &overlapping, 1}
		return cuLaunchKernelEx.apply(append(l.args[:0], uintptr(unsafe.Pointer(&l.config)), k.function, l.list(), 0))
	}
	l.args = [...]uintptr{
		k.function, uintptr(blocks), 1, 1, uintptr(k.threads), 1, 1, uintptr(k.sharedBytes), uintptr(s), l.list(), 0,
	}
	return cuLaunchKernel.apply(l.args[:])
}
