// Package spmd runs a user's kernel as plain Go, with a goroutine for each thread.
//
// The race detector must see the order that a GPU promises and no more: a barrier orders the threads of
// its block, and nothing else orders anything. So all other synchronisation here is hidden from it.
package spmd

import (
	"fmt"
	"math"
	"runtime"
	"sync"
	"sync/atomic"
)

// maxThreads bounds a block, all of whose goroutines are alive at once.
const maxThreads = 1 << 16

// launch is what the blocks of a run have in common.
type launch struct {
	groups, threads [3]int
	subgroup        int
	kernel          func(*Thread)
}

// Run calls f for each thread of a grid of blocks, whose subgroups have the given size. It returns the
// first failure of the first block that has one, once every goroutine is done with f.
func Run(groups, threads [3]int, subgroup int, f func(*Thread)) error {
	blocks, size := volume(groups), volume(threads)
	switch {
	case blocks < 0:
		return fmt.Errorf("a grid cannot have %v blocks", groups)
	case size < 1 || size > maxThreads:
		return fmt.Errorf("a block must have 1 to %d threads, not %v", maxThreads, threads)
	case subgroup < 1 || subgroup&(subgroup-1) != 0:
		return fmt.Errorf("a subgroup's size must be a power of two, not %d", subgroup)
	}
	type failure struct {
		block int
		err   error
	}
	var (
		l       = &launch{groups, threads, subgroup, f}
		first   atomic.Pointer[failure]
		running sync.WaitGroup
		places  = make(chan struct{}, runtime.GOMAXPROCS(0))
	)
	for i := 0; i < blocks && first.Load() == nil; i++ {
		unseen(func() { places <- struct{}{} })
		running.Go(func() {
			defer unseen(func() { <-places })
			for err := newBlock(l, position(i, groups), size).run(); err != nil; {
				if old := first.Load(); old != nil && old.block < i || first.CompareAndSwap(old, &failure{i, err}) {
					break
				}
			}
		})
	}
	running.Wait()
	if failed := first.Load(); failed != nil {
		return failed.err
	}
	return nil
}

// volume returns the product of sizes, or -1 if one is negative or it overflows.
func volume(sizes [3]int) int {
	n := 1
	for _, size := range sizes {
		if size < 0 || size > 0 && n > math.MaxInt/size {
			return -1
		}
		n *= size
	}
	return n
}

// position returns the coordinates of point i of a box, counted along x first.
func position(i int, box [3]int) [3]int {
	return [3]int{i % box[0], i / box[0] % box[1], i / box[0] / box[1]}
}
