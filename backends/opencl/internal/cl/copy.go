package cl

import "unsafe"

var (
	clEnqueueReadBuffer      = functions.Declare("clEnqueueReadBuffer")
	clEnqueueWriteBuffer     = functions.Declare("clEnqueueWriteBuffer")
	clEnqueueCopyBuffer      = functions.Declare("clEnqueueCopyBuffer")
	clEnqueueReadBufferRect  = functions.Declare("clEnqueueReadBufferRect")
	clEnqueueWriteBufferRect = functions.Declare("clEnqueueWriteBufferRect")
	clEnqueueCopyBufferRect  = functions.Declare("clEnqueueCopyBufferRect")
)

// Box is one side of a copy. It starts at Host if that is set, and else at Offset in Mem. Go memory
// must stay in place until the copy is done. A copy of one row needs no pitches.
type Box struct {
	Host                 []byte
	Mem                  Mem
	Offset               int
	RowPitch, SlicePitch int
}

// Region is the bytes of a row, the rows of a slice, and the slices. None is zero.
type Region [3]int

// Row returns the region of consecutive bytes.
func Row(bytes int) Region { return Region{bytes, 1, 1} }

// Dense reports whether a region of b has no gaps.
func (b Box) Dense(r Region) bool {
	return (r[1] == 1 || b.RowPitch == r[0]) && (r[2] == 1 || b.SlicePitch == r[0]*r[1])
}

// origin returns the offset as a byte, a row and a slice.
func (b Box) origin() *[3]int {
	return &[3]int{b.Offset % b.RowPitch, b.Offset % b.SlicePitch / b.RowPitch, b.Offset / b.SlicePitch}
}

// Copy queues a copy between two buffers, or a buffer and the host. Within one buffer, boxes with
// gaps must have the same pitches.
func (q Queue) Copy(to, from Box, r Region, o Order) error {
	dense, bytes := to.Dense(r) && from.Dense(r), uintptr(r[0]*r[1]*r[2])
	switch {
	case to.Host == nil && from.Host == nil && dense:
		return q.enqueue(clEnqueueCopyBuffer, o, uintptr(from.Mem), uintptr(to.Mem), uintptr(from.Offset), uintptr(to.Offset), bytes)
	case to.Host == nil && from.Host == nil:
		return q.enqueue(clEnqueueCopyBufferRect, o, uintptr(from.Mem), uintptr(to.Mem),
			uintptr(unsafe.Pointer(from.origin())), uintptr(unsafe.Pointer(to.origin())), uintptr(unsafe.Pointer(&r)),
			uintptr(from.RowPitch), uintptr(from.SlicePitch), uintptr(to.RowPitch), uintptr(to.SlicePitch))
	}
	whole, rect, device, host := clEnqueueWriteBuffer, clEnqueueWriteBufferRect, to, from
	if to.Host != nil {
		whole, rect, device, host = clEnqueueReadBuffer, clEnqueueReadBufferRect, from, to
	}
	if dense {
		return q.enqueue(whole, o, uintptr(device.Mem), 0, uintptr(device.Offset), bytes, uintptr(unsafe.Pointer(&host.Host[0])))
	}
	return q.enqueue(rect, o, uintptr(device.Mem), 0,
		uintptr(unsafe.Pointer(device.origin())), uintptr(unsafe.Pointer(host.origin())), uintptr(unsafe.Pointer(&r)),
		uintptr(device.RowPitch), uintptr(device.SlicePitch), uintptr(host.RowPitch), uintptr(host.SlicePitch),
		uintptr(unsafe.Pointer(&host.Host[0])))
}
