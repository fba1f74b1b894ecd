package spmd

import (
	"sync"
	"sync/atomic"
	"unsafe"
)

// locks guard the atomic updates, by address.
var locks [61]sync.Mutex

// Update atomically replaces *p, of 32 or 64 bits, with f(*p), and returns the old value.
//
// A GPU's atomics order nothing else, while Go's do. So the race detector is shown only the store, which
// conflicts with plain accesses, and from which no thread acquires anything.
func Update[T any](p *T, f func(T) T) (old T) {
	at := unsafe.Pointer(p)
	lock, wide := &locks[uintptr(at)%uintptr(len(locks))], unsafe.Sizeof(old) == 8
	unseen(lock.Lock)
	defer unseen(lock.Unlock)
	unseen(func() {
		if wide {
			*(*uint64)(unsafe.Pointer(&old)) = atomic.LoadUint64((*uint64)(at))
		} else {
			*(*uint32)(unsafe.Pointer(&old)) = atomic.LoadUint32((*uint32)(at))
		}
	})
	if next := f(old); wide {
		atomic.StoreUint64((*uint64)(at), *(*uint64)(unsafe.Pointer(&next)))
	} else {
		atomic.StoreUint32((*uint32)(at), *(*uint32)(unsafe.Pointer(&next)))
	}
	return old
}
