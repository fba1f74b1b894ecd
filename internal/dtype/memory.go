package dtype

import (
	"encoding/binary"
	"math"
	"slices"
	"unsafe"

	"github.com/x448/float16"
)

// Load returns the bits of element i of data, an array of a real t in the host's byte order.
func Load(t DType, data []byte, i int) uint64 {
	var raw uint64
	switch t.Size() {
	case 1:
		raw = uint64(data[i])
	case 2:
		raw = uint64(binary.NativeEndian.Uint16(data[2*i:]))
	case 4:
		raw = uint64(binary.NativeEndian.Uint32(data[4*i:]))
	default:
		raw = binary.NativeEndian.Uint64(data[8*i:])
	}
	switch {
	case t == Float16:
		return uint64(math.Float32bits(float16.Frombits(uint16(raw)).Float32()))
	case t == BFloat16:
		return raw << 16
	case t == Bool:
		return min(raw, 1)
	case t.IsSigned():
		return Wrap(t, raw)
	}
	return raw
}

// Store sets element i of data, an array of a real t. Narrow integers wrap and 16-bit floats round.
func Store(t DType, data []byte, i int, bits uint64) {
	switch t {
	case Float16:
		bits = uint64(float16.Fromfloat32(math.Float32frombits(uint32(bits))))
	case BFloat16:
		bits = uint64(BFloat16Bits(math.Float32frombits(uint32(bits))))
	}
	switch t.Size() {
	case 1:
		data[i] = byte(bits)
	case 2:
		binary.NativeEndian.PutUint16(data[2*i:], uint16(bits))
	case 4:
		binary.NativeEndian.PutUint32(data[4*i:], uint32(bits))
	default:
		binary.NativeEndian.PutUint64(data[8*i:], bits)
	}
}

// Bytes returns the memory of s, without copying.
func Bytes[T any](s []T) []byte {
	var zero T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(zero)))
}

// Slice returns data as elements of T, without copying. data must be aligned for T.
func Slice[T any](data []byte) []T {
	if len(data) == 0 {
		return []T{}
	}
	var zero T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/int(unsafe.Sizeof(zero)))
}

// LittleEndian reports whether the host stores the lowest byte of a number first.
var LittleEndian = binary.NativeEndian.Uint16([]byte{1, 0}) == 1

// SwapLittleEndian turns an array of t from the host's byte order to little-endian, or back.
func SwapLittleEndian(t DType, data []byte) {
	if !LittleEndian {
		for part := range slices.Chunk(data, t.Part().Size()) {
			slices.Reverse(part)
		}
	}
}
