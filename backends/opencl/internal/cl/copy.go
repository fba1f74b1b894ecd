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
	err := inPieces(q.copy, to, from, r, o)
	if err != nil && r[1]*r[2] > 1 {
		_ = q.Finish() // a piece may be using Go memory, and err says more
	}
	return err
}

// inPieces copies a region, and cuts off its last slice or row as long as the driver refuses it.
// NVIDIA's wants room in a buffer for the gap after the last row. The larger piece goes second, so
// that it is the one whose event is timed.
func inPieces(move func(to, from Box, r Region, o Order) error, to, from Box, r Region, o Order) error {
	axis := 2
	if r[2] == 1 {
		axis, to.SlicePitch, from.SlicePitch = 1, to.RowPitch*r[1], from.RowPitch*r[1]
	}
	if err := move(to, from, r, o); !failed(err, invalidValue) || to.Dense(r) && from.Dense(r) {
		return err
	}
	rest, last := r, r
	rest[axis], last[axis] = r[axis]-1, 1
	if err := inPieces(move, to.skip(axis, rest[axis]), from.skip(axis, rest[axis]), last, Order{After: o.After}); err != nil {
		return err
	}
	return inPieces(move, to, from, rest, Order{Done: o.Done})
}

// skip returns b without its first n rows (axis 1) or slices (axis 2).
func (b Box) skip(axis, n int) Box {
	bytes := n * [...]int{1, b.RowPitch, b.SlicePitch}[axis]
	if b.Host != nil {
		b.Host = b.Host[bytes:]
	} else {
		b.Offset += bytes
	}
	return b
}

func (q Queue) copy(to, from Box, r Region, o Order) error {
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
