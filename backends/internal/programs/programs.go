// Package programs compiles a device's kernels in parallel, and frees what the driver holds for
// each once the collector finds it dropped.
package programs

import (
	"cmp"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weft/weft/internal/driver"
	"github.com/weft/weft/internal/ir"
)

// Set makes programs of type *P, each with a handle of type H that outlives it. It is safe for
// concurrent use.
type Set[P any, H comparable] struct {
	build func(*ir.Kernel) (*P, H, error)
	free  func([]H) error

	mu      sync.Mutex
	live    map[H]struct{} // of the programs in use
	dropped []H            // of collected programs, which queued work may still run
}

// New returns an empty set. build is called on several goroutines at once, and its handle must not
// refer to its program. free must allow for queued work that still uses the handles.
func New[P any, H comparable](build func(*ir.Kernel) (*P, H, error), free func([]H) error) *Set[P, H] {
	return &Set[P, H]{build: build, free: free, live: map[H]struct{}{}}
}

// Compile builds kernels in parallel. It is also when dropped programs are freed: that may wait for
// the device, which costs little beside a compilation, and they cannot pile up between two.
func (s *Set[P, H]) Compile(kernels []*ir.Kernel) ([]driver.Program, error) {
	if err := s.freeDropped(); err != nil {
		return nil, err
	}
	programs, errs := make([]driver.Program, len(kernels)), make([]error, len(kernels))
	var taken atomic.Int64
	var workers sync.WaitGroup
	for range min(len(kernels), runtime.GOMAXPROCS(0)) {
		workers.Go(func() {
			for i := taken.Add(1) - 1; i < int64(len(kernels)); i = taken.Add(1) - 1 {
				programs[i], errs[i] = s.add(kernels[i])
			}
		})
	}
	workers.Wait()
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	return programs, nil
}

func (s *Set[P, H]) add(k *ir.Kernel) (*P, error) {
	program, handle, err := s.build(k)
	if err != nil {
		return nil, fmt.Errorf("compiling kernel %s: %w", k.Name, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.live[handle] = struct{}{}
	runtime.AddCleanup(program, s.drop, handle)
	return program, nil
}

// drop is called by the collector, possibly after Close, so it never calls the driver.
func (s *Set[P, H]) drop(handle H) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, ok := s.live[handle]; ok {
		delete(s.live, handle)
		s.dropped = append(s.dropped, handle)
	}
}

func (s *Set[P, H]) freeDropped() error {
	s.mu.Lock()
	dropped := s.dropped
	s.dropped = nil
	s.mu.Unlock()
	if len(dropped) == 0 {
		return nil
	}
	return s.free(dropped)
}

// Len returns the number of handles that have not been freed.
func (s *Set[P, H]) Len() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.live) + len(s.dropped)
}

// Close frees every handle.
func (s *Set[P, H]) Close() error {
	s.mu.Lock()
	s.dropped = slices.AppendSeq(s.dropped, maps.Keys(s.live))
	clear(s.live)
	s.mu.Unlock()
	return s.freeDropped()
}
