package spmd

import (
	"runtime"
	"unsafe"
)

// Thread is one goroutine of a block. Only that goroutine may call its methods.
type Thread struct {
	block  *block
	number int // in the block, along x first
	stop   stop
	resume chan answer // closed if the block has failed
}

// Handle converts to a kernels.Thread, which has none of its methods.
type Handle struct{ thread *Thread }

// Handle returns the thread as a kernel takes it.
func (t *Thread) Handle() Handle { return Handle{t} }

// Thread is the reverse of [Thread.Handle].
func (h Handle) Thread() *Thread { return h.thread }

// stop is why a thread is not running.
type stop struct {
	reason reason
	name   string     // of the function of package kernels
	stack  [3]uintptr // enough to reach the user's line
	value  uint64
	n      int                      // a shuffle's lane, or an allocation's bytes
	join   func(a, b uint64) uint64 // of a reduction
	err    error
}

type reason uint8

const (
	returned reason = iota
	panicked
	allocating
	atBarrier
	// A whole subgroup stops for these.
	shuffling
	reducing
	agreeing
)

// answer is what a stopped thread gets. It travels by value, where the race detector does not look.
type answer struct {
	value  uint64
	memory unsafe.Pointer
}

// Index returns the thread's position in its block.
func (t *Thread) Index() [3]int { return position(t.number, t.block.threads) }

// Block returns the block's position in the grid.
func (t *Thread) Block() [3]int { return t.block.index }

// BlockSize counts threads.
func (t *Thread) BlockSize() [3]int { return t.block.threads }

// GridSize counts blocks.
func (t *Thread) GridSize() [3]int { return t.block.groups }

// Lane returns the thread's position in its subgroup.
func (t *Thread) Lane() int { return t.number % t.block.subgroup }

// SubgroupSize counts threads.
func (t *Thread) SubgroupSize() int { return t.block.subgroup }

// Barrier waits for all the block's threads.
func (t *Thread) Barrier() { t.wait(stop{reason: atBarrier, name: "Barrier"}) }

// Shared returns the block's next array, aligned for any element. The threads' nth calls get the same one.
func (t *Thread) Shared(bytes int) unsafe.Pointer {
	return t.wait(stop{reason: allocating, name: "Shared", n: bytes}).memory
}

// Shuffle returns the value that a lane of the subgroup gives.
func (t *Thread) Shuffle(value uint64, lane int) uint64 {
	return t.wait(stop{reason: shuffling, name: "Shuffle", value: value, n: lane}).value
}

// Reduce joins the values of the subgroup, in a tree.
func (t *Thread) Reduce(name string, value uint64, join func(a, b uint64) uint64) uint64 {
	return t.wait(stop{reason: reducing, name: name, value: value, join: join}).value
}

// Agree fails the block unless the whole subgroup makes this call, with the same arguments.
func (t *Thread) Agree(name string, value uint64, n int) {
	t.wait(stop{reason: agreeing, name: name, value: value, n: n})
}

// run is the thread's goroutine.
func (t *Thread) run() {
	defer func() {
		var last stop
		if cause := recover(); cause != nil {
			last = stop{reason: panicked, err: t.panicError(cause)}
		}
		t.halt(last)
	}()
	t.block.kernel(t)
}

// wait stops the thread until its block answers. If the block fails instead, it ends the goroutine.
func (t *Thread) wait(s stop) (a answer) {
	runtime.Callers(3, s.stack[:]) // from the caller of the exported method
	if t.resume == nil {
		t.resume = make(chan answer, 1)
	}
	t.halt(s)
	var ok bool
	s.reason.order(func() { a, ok = <-t.resume })
	if !ok {
		runtime.Goexit()
	}
	return a
}

// halt tells the block why the thread stops. The block has read the last reason by now, but the race
// detector may not have been told so.
//
//go:norace
func (t *Thread) halt(s stop) {
	t.stop = s
	t.block.running.Done()
}

// order calls f, which resumes a thread. The race detector sees that only at a barrier.
func (r reason) order(f func()) {
	if r == atBarrier {
		f()
	} else {
		unseen(f)
	}
}
