package cl

import (
	"slices"
	"unsafe"

	"github.com/weft/weft/backends/internal/native"
)

var (
	clGetExtensionFunctionAddressForPlatform = functions.Declare("clGetExtensionFunctionAddressForPlatform")
	clCreateBufferWithProperties             = functions.Optional("clCreateBufferWithProperties")
)

// These have had the same values since the extensions were provisional. The name for a semaphore's list
// of devices has not, and a context with one device needs no list.
const (
	deviceMemoryImportHandleTypes    = 0x204F
	deviceSemaphoreImportHandleTypes = 0x204D
	deviceSemaphoreExportHandleTypes = 0x204E

	memoryHandleOpaqueFD       = 0x2060
	semaphoreHandleOpaqueFD    = 0x2055
	semaphoreType              = 0x203D
	semaphoreTypeBinary        = 1
	semaphoreExportHandleTypes = 0x203F
)

// Sharing says what a device can exchange by opaque file descriptors.
type Sharing struct{ ImportMemory, ImportSemaphore, ExportSemaphore bool }

// Sharing asks the device, since an extension does not promise both directions.
func (p *Properties) Sharing() Sharing {
	offers := func(extension string, name uintptr, handle uint32) bool {
		return p.Has(extension) && slices.Contains(list[uint32](ask(clGetDeviceInfo, uintptr(p.Device)), name), handle)
	}
	const memory, semaphore = "cl_khr_external_memory_opaque_fd", "cl_khr_external_semaphore_opaque_fd"
	return Sharing{
		ImportMemory:    offers(memory, deviceMemoryImportHandleTypes, memoryHandleOpaqueFD) && clCreateBufferWithProperties.Address != 0,
		ImportSemaphore: offers(semaphore, deviceSemaphoreImportHandleTypes, semaphoreHandleOpaqueFD),
		ExportSemaphore: offers(semaphore, deviceSemaphoreExportHandleTypes, semaphoreHandleOpaqueFD),
	}
}

// External holds one platform's functions for sharing. Calling one that it lacks is an error.
type External struct {
	acquire, release                       *native.Function
	create, export, signal, wait, releaser *native.Function
}

// External finds the platform's functions for sharing.
func (p Platform) External() External {
	find := func(name string) *native.Function {
		address := clGetExtensionFunctionAddressForPlatform.Call(uintptr(p), uintptr(unsafe.Pointer(native.CString(name))))
		return &native.Function{Name: name, Address: address}
	}
	return External{
		acquire: find("clEnqueueAcquireExternalMemObjectsKHR"), release: find("clEnqueueReleaseExternalMemObjectsKHR"),
		create: find("clCreateSemaphoreWithPropertiesKHR"), export: find("clGetSemaphoreHandleForTypeKHR"),
		signal: find("clEnqueueSignalSemaphoresKHR"), wait: find("clEnqueueWaitSemaphoresKHR"),
		releaser: find("clReleaseSemaphoreKHR"),
	}
}

// ImportBuffer returns an exported allocation as a buffer. If it succeeds, the driver owns fd.
func (c Context) ImportBuffer(fd uintptr, bytes int) (Mem, error) {
	properties := [...]uint64{memoryHandleOpaqueFD, uint64(fd), 0}
	return create[Mem](clCreateBufferWithProperties, uintptr(c), uintptr(unsafe.Pointer(&properties)), memReadWrite, uintptr(bytes), 0)
}

// Handover queues the acquiring or the releasing of an imported buffer.
func (x External) Handover(q Queue, m Mem, release bool, o Order) error {
	f := x.acquire
	if release {
		f = x.release
	}
	return q.enqueue(f, o, 1, uintptr(unsafe.Pointer(&m)))
}

// Semaphore is a binary semaphore.
type Semaphore uintptr

// NewSemaphore returns a semaphore that can be exported.
func (x External) NewSemaphore(c Context) (Semaphore, error) {
	properties := [...]uint64{semaphoreType, semaphoreTypeBinary, semaphoreExportHandleTypes, semaphoreHandleOpaqueFD, 0, 0}
	return create[Semaphore](x.create, uintptr(c), uintptr(unsafe.Pointer(&properties)))
}

// ImportSemaphore returns an exported semaphore. If it succeeds, the driver owns fd.
func (x External) ImportSemaphore(c Context, fd uintptr) (Semaphore, error) {
	properties := [...]uint64{semaphoreType, semaphoreTypeBinary, semaphoreHandleOpaqueFD, uint64(fd), 0}
	return create[Semaphore](x.create, uintptr(c), uintptr(unsafe.Pointer(&properties)))
}

// ExportSemaphore returns a new descriptor for a semaphore from NewSemaphore.
func (x External) ExportSemaphore(s Semaphore, d Device) (uintptr, error) {
	var fd int32
	err := call(x.export, uintptr(s), uintptr(d), semaphoreHandleOpaqueFD, unsafe.Sizeof(fd), uintptr(unsafe.Pointer(&fd)), 0)
	return uintptr(fd), err
}

// Signal queues a signal of a semaphore, or a wait for one.
func (x External) Signal(q Queue, s Semaphore, wait bool, o Order) error {
	f := x.signal
	if wait {
		f = x.wait
	}
	return q.enqueue(f, o, 1, uintptr(unsafe.Pointer(&s)), 0)
}

// ReleaseSemaphore gives up a semaphore.
func (x External) ReleaseSemaphore(s Semaphore) error { return call(x.releaser, uintptr(s)) }
