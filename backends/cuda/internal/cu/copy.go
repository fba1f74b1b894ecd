package cu

import (
	"unsafe"

	"github.com/weft/weft/internal/driver"
)

var (
	cuMemcpyHtoDAsync = declare("cuMemcpyHtoDAsync_v2")
	cuMemcpyDtoHAsync = declare("cuMemcpyDtoHAsync_v2")
	cuMemcpyAsync     = declare("cuMemcpyAsync")
	cuMemcpy3DAsync   = declare("cuMemcpy3DAsync_v2")
)

const memoryUnified = 4 // CU_MEMORYTYPE_UNIFIED

// Upload queues a copy of src to the device.
func (s Stream) Upload(dst uint64, src Pinned) error {
	return cuMemcpyHtoDAsync.call(uintptr(dst), src.address(), uintptr(len(src)), uintptr(s))
}

// Download queues a copy that fills dst from the device.
func (s Stream) Download(dst Pinned, src uint64) error {
	return cuMemcpyDtoHAsync.call(dst.address(), uintptr(src), uintptr(len(dst)), uintptr(s))
}

// Copy queues a copy between memory of any kinds that the driver has allocated.
func (s Stream) Copy(dst, src uint64, bytes int) error {
	return cuMemcpyAsync.call(uintptr(dst), uintptr(src), uintptr(bytes), uintptr(s))
}

// boxCopy is a CUDA_MEMCPY3D.
type boxCopy struct {
	from, to            boxSide
	bytes, rows, slices uint64
}

type boxSide struct {
	_             [4]uint64 // the origin, and the level of detail
	memoryType    uint32
	_             uint64 // a host pointer
	address       uint64
	_             [2]uint64 // an array, and a reserved word
	pitch, height uint64
}

func sideOf(b driver.Box) boxSide {
	return boxSide{memoryType: memoryUnified, address: b.Address, pitch: uint64(b.RowPitch), height: uint64(b.SlicePitch / b.RowPitch)}
}

// CopyBox is Copy for a box, whose pitches are within the device's limit.
func (s Stream) CopyBox(c driver.Copy) error {
	description := boxCopy{sideOf(c.From), sideOf(c.To), uint64(c.Bytes), uint64(c.Rows), uint64(c.Slices)}
	return cuMemcpy3DAsync.call(uintptr(unsafe.Pointer(&description)), uintptr(s))
}
