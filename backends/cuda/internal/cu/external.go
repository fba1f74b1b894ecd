package cu

import (
	"errors"
	"unsafe"
)

var (
	cuImportExternalMemory          = declare("cuImportExternalMemory")
	cuExternalMemoryGetMappedBuffer = declare("cuExternalMemoryGetMappedBuffer")
	cuDestroyExternalMemory         = declare("cuDestroyExternalMemory")
	cuImportExternalSemaphore       = declare("cuImportExternalSemaphore")
	cuSignalExternalSemaphoresAsync = declare("cuSignalExternalSemaphoresAsync")
	cuWaitExternalSemaphoresAsync   = declare("cuWaitExternalSemaphoresAsync")
	cuDestroyExternalSemaphore      = declare("cuDestroyExternalSemaphore")
)

const opaqueFD = 1 // CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD, and the same for semaphores

// externalHandle is how the description of anything that is imported begins.
type externalHandle struct {
	kind uint32
	_    uint32
	fd   int32 // in a union of 16 bytes
	_    [3]uint32
}

// reserved is how each description ends: flags and reserved words, which are all zero.
type reserved [9]uint64

// externalMemory is a CUDA_EXTERNAL_MEMORY_HANDLE_DESC.
type externalMemory struct {
	handle externalHandle
	size   uint64
	_      reserved
}

// externalBuffer is a CUDA_EXTERNAL_MEMORY_BUFFER_DESC.
type externalBuffer struct {
	offset, size uint64
	_            reserved
}

// externalSemaphore is a CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC.
type externalSemaphore struct {
	handle externalHandle
	_      reserved
}

// semaphoreParams is a CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS or …_WAIT_PARAMS, all zero for a binary semaphore.
type semaphoreParams struct {
	_ [9]uint64
	_ reserved
}

// Imported is memory that another API or process has allocated.
type Imported uintptr

// ImportMemory imports an allocation of the given size. If it succeeds, fd is the driver's.
func ImportMemory(fd uintptr, bytes int) (Imported, error) {
	var m Imported
	description := externalMemory{handle: externalHandle{kind: opaqueFD, fd: int32(fd)}, size: uint64(bytes)}
	err := cuImportExternalMemory.call(uintptr(unsafe.Pointer(&m)), uintptr(unsafe.Pointer(&description)))
	return m, err
}

// Map returns an address for the first bytes of m.
func (m Imported) Map(bytes int) (uint64, error) {
	var address uint64
	description := externalBuffer{size: uint64(bytes)}
	err := cuExternalMemoryGetMappedBuffer.call(uintptr(unsafe.Pointer(&address)), uintptr(m), uintptr(unsafe.Pointer(&description)))
	return address, err
}

// Destroy gives up m, and its address unless that is 0.
func (m Imported) Destroy(address uint64) (err error) {
	if address != 0 {
		err = Free(address)
	}
	return errors.Join(err, cuDestroyExternalMemory.call(uintptr(m)))
}

// Semaphore is a binary semaphore that another API has made.
type Semaphore uintptr

// ImportSemaphore imports a semaphore. If it succeeds, fd is the driver's.
func ImportSemaphore(fd uintptr) (Semaphore, error) {
	var s Semaphore
	description := externalSemaphore{handle: externalHandle{kind: opaqueFD, fd: int32(fd)}}
	err := cuImportExternalSemaphore.call(uintptr(unsafe.Pointer(&s)), uintptr(unsafe.Pointer(&description)))
	return s, err
}

// Destroy gives up s, which no queued work may use.
func (s Semaphore) Destroy() error { return cuDestroyExternalSemaphore.call(uintptr(s)) }

// Signal queues a signal of a semaphore, or a wait for one.
func (s Stream) Signal(semaphore Semaphore, wait bool) error {
	f := cuSignalExternalSemaphoresAsync
	if wait {
		f = cuWaitExternalSemaphoresAsync
	}
	return f.call(uintptr(unsafe.Pointer(&semaphore)), uintptr(unsafe.Pointer(new(semaphoreParams))), 1, uintptr(s))
}
