package cu

import "unsafe"

var (
	cuMemAlloc        = declare("cuMemAlloc_v2")
	cuMemFree         = declare("cuMemFree_v2")
	cuMemHostAlloc    = declare("cuMemHostAlloc")
	cuMemFreeHost     = declare("cuMemFreeHost")
	cuMemcpyHtoDAsync = declare("cuMemcpyHtoDAsync_v2")
	cuMemcpyDtoHAsync = declare("cuMemcpyDtoHAsync_v2")
)

// Alloc returns the address of new device memory, a multiple of 256.
func Alloc(bytes int) (uint64, error) {
	var address uint64
	err := cuMemAlloc.call(uintptr(unsafe.Pointer(&address)), uintptr(bytes))
	return address, err
}

// Free takes back memory from Alloc.
func Free(address uint64) error { return cuMemFree.call(uintptr(address)) }

// Pinned is page-locked host memory, outside the Go heap, which the device can copy by itself.
type Pinned []byte

// AllocPinned returns new pinned memory.
func AllocPinned(bytes int) (Pinned, error) {
	var start *byte
	if err := cuMemHostAlloc.call(uintptr(unsafe.Pointer(&start)), uintptr(bytes), 0); err != nil {
		return nil, err
	}
	return unsafe.Slice(start, bytes), nil
}

// Free takes back memory from AllocPinned.
func (p Pinned) Free() error { return cuMemFreeHost.call(p.address()) }

func (p Pinned) address() uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(p))) }

// Upload queues a copy of src to the device.
func (s Stream) Upload(dst uint64, src Pinned) error {
	return cuMemcpyHtoDAsync.call(uintptr(dst), src.address(), uintptr(len(src)), uintptr(s))
}

// Download queues a copy that fills dst from the device.
func (s Stream) Download(dst Pinned, src uint64) error {
	return cuMemcpyDtoHAsync.call(dst.address(), uintptr(src), uintptr(len(dst)), uintptr(s))
}
