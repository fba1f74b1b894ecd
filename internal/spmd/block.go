package spmd

import (
	"slices"
	"sync"
	"unsafe"
)

// maxShared bounds a block's shared memory, far above what any device has.
const maxShared = 1 << 26

// block lets its threads run until all have stopped, and then resumes those that can go on. If none can,
// and some have not returned, they would wait for ever.
type block struct {
	*launch
	index   [3]int
	members []Thread
	running sync.WaitGroup

	arrays [][]byte
	bytes  int   // in the arrays
	taken  []int // how many of them each thread has
	woken  []waking
}

type waking struct {
	thread *Thread
	answer answer
}

func newBlock(l *launch, index [3]int, size int) *block {
	b := &block{launch: l, index: index, members: make([]Thread, size)}
	for i := range b.members {
		b.members[i].block, b.members[i].number = b, i
	}
	return b
}

func (b *block) run() error {
	b.running.Add(len(b.members))
	for i := range b.members {
		go b.members[i].run()
	}
	for {
		b.running.Wait()
		b.woken = b.woken[:0]
		if err := b.settle(); err != nil {
			b.abandon()
			return err
		}
		if len(b.woken) == 0 {
			return nil
		}
		b.running.Add(len(b.woken))
		for _, w := range b.woken {
			w.thread.stop.reason.order(func() { w.thread.resume <- w.answer })
		}
	}
}

// abandon ends the threads that wait.
func (b *block) abandon() {
	for i := range b.members {
		if t := &b.members[i]; t.stop.reason > panicked {
			b.running.Add(1)
			close(t.resume)
		}
	}
	b.running.Wait()
}

// settle lists the threads that can go on. Each step is taken only if no earlier one wakes a thread,
// which might yet come to where the others wait.
func (b *block) settle() error {
	for i := range b.members {
		if err := b.members[i].stop.err; err != nil {
			return err
		}
	}
	if err := b.allocate(); err != nil || len(b.woken) > 0 {
		return err
	}
	for subgroup := range slices.Chunk(b.members, b.subgroup) {
		if err := b.exchange(subgroup); err != nil {
			return err
		}
	}
	if len(b.woken) > 0 {
		return nil
	}
	waiter, err := together(b.members, atBarrier, "block")
	if waiter != nil && err == nil {
		for i := range b.members {
			b.woken = append(b.woken, waking{thread: &b.members[i]})
		}
	}
	return err
}

// together returns the first of the threads that has stopped for the given reason or a later one, if
// any has. It is an error unless all are at the same call.
func together(threads []Thread, least reason, what string) (*Thread, error) {
	var waiter *Thread
	for i := len(threads) - 1; i >= 0; i-- {
		if threads[i].stop.reason >= least {
			waiter = &threads[i]
		}
	}
	for i := 0; waiter != nil && i < len(threads); i++ {
		if other := &threads[i]; other.stop.reason != waiter.stop.reason || other.stop.stack != waiter.stop.stack {
			return nil, waiter.errorf("the whole %s must reach %s, but thread %s %s", what, waiter.stop.name, point(other.Index()), other.stop)
		}
	}
	return waiter, nil
}

func (b *block) allocate() error {
	for i := range b.members {
		t := &b.members[i]
		if t.stop.reason != allocating {
			continue
		}
		if b.taken == nil {
			b.taken = make([]int, len(b.members))
		}
		n := t.stop.n
		if b.taken[i] == len(b.arrays) {
			if n > maxShared-b.bytes {
				return t.errorf("the block asks for over %d bytes of shared memory", maxShared)
			}
			b.arrays, b.bytes = append(b.arrays, unspecified(n)), b.bytes+n
		}
		array := b.arrays[b.taken[i]]
		if len(array) != n {
			return t.errorf("Shared asks for %d bytes here, and for %d in another thread", n, len(array))
		}
		b.taken[i]++
		b.woken = append(b.woken, waking{t, answer{memory: unsafe.Pointer(unsafe.SliceData(array))}})
	}
	return nil
}

// unspecified returns memory with every bit set, which makes a float NaN. Zeros would let a kernel pass
// here that reads what it never wrote.
//
//go:norace
func unspecified(bytes int) []byte {
	words := make([]uint64, bytes/8+1)
	for i := range words {
		words[i] = ^uint64(0)
	}
	return unsafe.Slice((*byte)(unsafe.Pointer(&words[0])), bytes)
}

// exchange answers a subgroup that has stopped for an operation of its own.
func (b *block) exchange(lanes []Thread) error {
	first, err := together(lanes, shuffling, "subgroup")
	if first == nil {
		return err
	}
	if len(lanes) < b.subgroup {
		return first.errorf("%s needs whole subgroups of %d threads, and the block has %d", first.stop.name, b.subgroup, len(b.members))
	}
	var result answer
	if first.stop.reason == reducing {
		result.value = reduce(lanes, first.stop.join)
	}
	for i := range lanes {
		switch s := &lanes[i].stop; {
		case s.reason == shuffling:
			result.value = lanes[s.n&(b.subgroup-1)].stop.value
		case s.reason == agreeing && (s.value != first.stop.value || s.n != first.stop.n):
			return lanes[i].errorf("%s has other arguments here than in thread %s of the same subgroup", s.name, point(first.Index()))
		}
		b.woken = append(b.woken, waking{&lanes[i], result})
	}
	return nil
}

func reduce(lanes []Thread, join func(a, b uint64) uint64) uint64 {
	if half := len(lanes) / 2; half > 0 {
		return join(reduce(lanes[:half], join), reduce(lanes[half:], join))
	}
	return lanes[0].stop.value
}
