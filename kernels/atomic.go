package kernels

import "github.com/weft/weft/internal/spmd"

// word is an integer that has atomic operations.
type word interface {
	int | int32 | int64 | uint | uint32 | uint64
}

// AtomicAdd adds v to *p, and returns the old value.
//
// For every atomic operation, p is &s[i] for a slice parameter or shared memory, whose elements have 32 or 64
// bits. None orders other accesses: only a barrier does. Threads come in any order, so a sum of floats may
// round differently in each run.
func AtomicAdd[T word | Float](p *T, v T) T { return spmd.Update(p, func(x T) T { return x + v }) }

// AtomicMin sets *p to min(*p, v), and returns the old value.
func AtomicMin[T word | Float](p *T, v T) T { return spmd.Update(p, func(x T) T { return min(x, v) }) }

// AtomicMax sets *p to max(*p, v), and returns the old value.
func AtomicMax[T word | Float](p *T, v T) T { return spmd.Update(p, func(x T) T { return max(x, v) }) }

// AtomicAnd sets *p to *p & v, and returns the old value.
func AtomicAnd[T word](p *T, v T) T { return spmd.Update(p, func(x T) T { return x & v }) }

// AtomicOr sets *p to *p | v, and returns the old value.
func AtomicOr[T word](p *T, v T) T { return spmd.Update(p, func(x T) T { return x | v }) }

// AtomicXor sets *p to *p ^ v, and returns the old value.
func AtomicXor[T word](p *T, v T) T { return spmd.Update(p, func(x T) T { return x ^ v }) }

// AtomicSwap sets *p to v, and returns the old value.
func AtomicSwap[T word | Float](p *T, v T) T { return spmd.Update(p, func(T) T { return v }) }

// AtomicCompareAndSwap sets *p to v if it is old. It returns what it found, which is old if it swapped.
func AtomicCompareAndSwap[T word](p *T, old, v T) T {
	return spmd.Update(p, func(x T) T {
		if x == old {
			return v
		}
		return x
	})
}
