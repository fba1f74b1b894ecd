package dtype

import (
	"math"

	"github.com/x448/float16"
)

// A single value travels as "bits": its form in a register of its Compute type, in a uint64.
// Signed integers are sign-extended to 64 bits, a bool is 0 or 1, and 16-bit floats are the
// bits of the float32 that equals them. The bits of a complex type are those of one part.

// FromFloat returns the bits of v as a t. Floats round to nearest. It reports false if t is an
// integer or bool type that cannot hold v exactly.
func FromFloat(t DType, v float64) (bits uint64, ok bool) {
	switch t = t.Part(); {
	case t == Float64:
		return math.Float64bits(v), true
	case t == Float32:
		return uint64(math.Float32bits(float32(v))), true
	case t == Float16:
		return uint64(math.Float32bits(float16.Fromfloat32(roundToOdd(v)).Float32())), true
	case t == BFloat16:
		return uint64(BFloat16Bits(roundToOdd(v))) << 16, true
	case v != math.Trunc(v):
		return 0, false
	case t == Bool:
		return uint64(int64(v)) & 1, v == 0 || v == 1
	case t.IsSigned():
		limit := math.Ldexp(1, 8*t.Size()-1)
		return uint64(int64(v)), -limit <= v && v < limit
	default:
		return uint64(v), t.IsInteger() && 0 <= v && v < math.Ldexp(1, 8*t.Size())
	}
}

// roundToOdd returns v if a float32 holds it, and else the neighbour with an odd last bit. Rounding
// that to a narrower float gives what rounding v directly would.
func roundToOdd(v float64) float32 {
	near := float32(v)
	if float64(near) == v || math.Float32bits(near)&1 == 1 || v != v {
		return near
	}
	return math.Nextafter32(near, float32(math.Copysign(math.Inf(1), v-float64(near))))
}

// ToFloat returns the value of a t with the given bits, rounded if it is a large integer.
func ToFloat(t DType, bits uint64) float64 {
	switch t = t.Part(); {
	case t == Float64:
		return math.Float64frombits(bits)
	case t.IsFloat():
		return float64(math.Float32frombits(uint32(bits)))
	case t.IsSigned():
		return float64(int64(bits))
	default:
		return float64(bits)
	}
}

// Wrap reduces an integer modulo the width of the integer type t, and returns its bits.
func Wrap(t DType, v uint64) uint64 {
	unused := 64 - 8*t.Size()
	if t.IsSigned() {
		return uint64(int64(v<<unused) >> unused)
	}
	return v << unused >> unused
}

// Limits returns the bits of the least and the greatest t; for floats, the infinities.
func Limits(t DType) (lo, hi uint64) {
	switch t = t.Part(); {
	case t.IsFloat():
		lo, _ = FromFloat(t, math.Inf(-1))
		hi, _ = FromFloat(t, math.Inf(1))
		return lo, hi
	case t == Bool:
		return 0, 1
	case t.IsSigned():
		hi = 1<<(8*t.Size()-1) - 1
		return ^hi, hi
	default:
		return 0, Wrap(t, math.MaxUint64)
	}
}

// BFloat16Bits rounds v to the nearest bfloat16, ties to even. NaN stays NaN.
func BFloat16Bits(v float32) uint16 {
	b := math.Float32bits(v)
	if v != v {
		return uint16(b>>16) | 0x40
	}
	return uint16((b + 0x7fff + b>>16&1) >> 16)
}
