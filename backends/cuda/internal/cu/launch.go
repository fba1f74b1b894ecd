package cu

import (
	"slices"
	"unsafe"

	"github.com/weft/weft/internal/dtype"
)

var (
	cuLaunchKernel   = declare("cuLaunchKernel")
	cuLaunchKernelEx = declareOptional("cuLaunchKernelEx") // as old as sm_90
)

const (
	launchOverlaps = 6 // CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION

	oldParamBytes = 4096 // the most that a kernel took, on the drivers that cannot list its parameters
)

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

// AddBytes appends one argument, which is not empty.
func (p *Params) AddBytes(data []byte) {
	start, n := len(p.words), (len(data)+7)/8
	p.starts = append(p.starts, start)
	p.words = slices.Grow(p.words, n)[:start+n]
	copy(dtype.Bytes(p.words[start:]), data)
}

// Pad ends a list that could not be checked. Whatever the kernel takes, the driver then reads only p's memory.
func (p *Params) Pad() {
	for len(p.starts) < oldParamBytes {
		p.starts = append(p.starts, len(p.words))
	}
	p.words = append(p.words, make([]uint64, oldParamBytes/8)...)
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
		return cuLaunchKernelEx.apply(append(l.args[:0], uintptr(unsafe.Pointer(&l.config)), uintptr(k.function), l.list(), 0))
	}
	return l.Dispatch(s, k.function, [3]int{blocks, 1, 1}, [3]int{k.threads, 1, 1}, k.sharedBytes)
}

// Dispatch queues f on s, to start once all the work before it has ended.
func (l *Launcher) Dispatch(s Stream, f Function, grid, block [3]int, sharedBytes int) error {
	l.args = [...]uintptr{
		uintptr(f), uintptr(grid[0]), uintptr(grid[1]), uintptr(grid[2]), uintptr(block[0]), uintptr(block[1]), uintptr(block[2]),
		uintptr(sharedBytes), uintptr(s), l.list(), 0,
	}
	return cuLaunchKernel.apply(l.args[:])
}
