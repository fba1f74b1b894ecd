package cu

import "unsafe"

var (
	cuMemAlloc                = declare("cuMemAlloc_v2")
	cuMemFree                 = declare("cuMemFree_v2")
	cuMemHostAlloc            = declare("cuMemHostAlloc")
	cuMemAllocManaged         = declare("cuMemAllocManaged")
	cuMemHostGetDevicePointer = declare("cuMemHostGetDevicePointer_v2")
	cuPointerGetAttribute     = declare("cuPointerGetAttribute")
	cuMemFreeHost             = declare("cuMemFreeHost")
)

const (
	hostAllocMapped   = 2 // CU_MEMHOSTALLOC_DEVICEMAP
	pointerMemoryType = 2 // CU_POINTER_ATTRIBUTE_MEMORY_TYPE
	memoryHost        = 1 // CU_MEMORYTYPE_HOST
	attachGlobal      = 1 // CU_MEM_ATTACH_GLOBAL
)

// Alloc returns the address of new device memory, a multiple of 256.
func Alloc(bytes int) (uint64, error) {
	var address uint64
	err := cuMemAlloc.call(uintptr(unsafe.Pointer(&address)), uintptr(bytes))
	return address, err
}

// AllocManaged returns new memory that moves to whichever side touches it, and its address on both.
func AllocManaged(bytes int) ([]byte, uint64, error) {
	var start *byte
	if err := cuMemAllocManaged.call(uintptr(unsafe.Pointer(&start)), uintptr(bytes), attachGlobal); err != nil {
		return nil, 0, err
	}
	return unsafe.Slice(start, bytes), uint64(uintptr(unsafe.Pointer(start))), nil
}

// Free takes back memory from Alloc or AllocManaged.
func Free(address uint64) error { return cuMemFree.call(uintptr(address)) }

// Pinned is page-locked host memory, outside the Go heap, which the device can copy by itself.
type Pinned []byte

// AllocPinned returns new pinned memory.
func AllocPinned(bytes int) (Pinned, error) {
	var start *byte
	if err := cuMemHostAlloc.call(uintptr(unsafe.Pointer(&start)), uintptr(bytes), hostAllocMapped); err != nil {
		return nil, err
	}
	return unsafe.Slice(start, bytes), nil
}

// Free takes back memory from AllocPinned.
func (p Pinned) Free() error { return cuMemFreeHost.call(p.address()) }

func (p Pinned) address() uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(p))) }

// OnDevice returns the address at which the device sees p.
func (p Pinned) OnDevice() (uint64, error) {
	var address uint64
	err := cuMemHostGetDevicePointer.call(uintptr(unsafe.Pointer(&address)), p.address(), 0)
	return address, err
}

// IsPinned reports whether an address on the device is in pinned memory.
func IsPinned(address uint64) bool {
	var memoryType uint32
	err := cuPointerGetAttribute.call(uintptr(unsafe.Pointer(&memoryType)), pointerMemoryType, uintptr(address))
	return err == nil && memoryType == memoryHost
}
