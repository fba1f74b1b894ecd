package interp

import (
	"math"
	"math/bits"
)

// The loops of the arithmetic instructions. Each is written out because Go would not inline an
// operator passed as a function.

type (
	integer interface {
		int8 | int16 | int32 | int64 | word
	}
	float  interface{ float32 | float64 }
	number interface{ integer | float }
)

func add[T number](d, x, y []T) {
	for i := range d {
		d[i] = x[i] + y[i]
	}
}

func sub[T number](d, x, y []T) {
	for i := range d {
		d[i] = x[i] - y[i]
	}
}

func mul[T number](d, x, y []T) {
	for i := range d {
		d[i] = x[i] * y[i]
	}
}

func least[T number](d, x, y []T) {
	for i := range d {
		d[i] = min(x[i], y[i])
	}
}

func greatest[T number](d, x, y []T) {
	for i := range d {
		d[i] = max(x[i], y[i])
	}
}

func neg[T number](d, x []T) {
	for i := range d {
		d[i] = -x[i]
	}
}

func equal[T number](d []uint8, x, y []T) {
	for i := range d {
		d[i] = truth(x[i] == y[i])
	}
}

func unequal[T number](d []uint8, x, y []T) {
	for i := range d {
		d[i] = truth(x[i] != y[i])
	}
}

func less[T number](d []uint8, x, y []T) {
	for i := range d {
		d[i] = truth(x[i] < y[i])
	}
}

func lessOrEqual[T number](d []uint8, x, y []T) {
	for i := range d {
		d[i] = truth(x[i] <= y[i])
	}
}

func truth(b bool) uint8 {
	if b {
		return 1
	}
	return 0
}

func and[T integer](d, x, y []T) {
	for i := range d {
		d[i] = x[i] & y[i]
	}
}

func or[T integer](d, x, y []T) {
	for i := range d {
		d[i] = x[i] | y[i]
	}
}

func xor[T integer](d, x, y []T) {
	for i := range d {
		d[i] = x[i] ^ y[i]
	}
}

func shiftLeft[T integer](d, x, y []T) {
	for i := range d {
		d[i] = x[i] << (uint(y[i]) & 63)
	}
}

func shiftRight[T integer](d, x, y []T) {
	for i := range d {
		d[i] = x[i] >> (uint(y[i]) & 63)
	}
}

func complement[T integer](d, x []T) {
	for i := range d {
		d[i] = ^x[i]
	}
}

func absInteger[T integer](d, x []T) {
	for i := range d {
		d[i] = max(x[i], -x[i])
	}
}

func quotient[T integer](d, x, y []T) {
	for i := range d {
		d[i] = 0
		if y[i] != 0 {
			d[i] = x[i] / y[i]
		}
	}
}

func remainder[T integer](d, x, y []T) {
	for i := range d {
		d[i] = 0
		if y[i] != 0 {
			d[i] = x[i] % y[i]
		}
	}
}

func divide[T float](d, x, y []T) {
	for i := range d {
		d[i] = x[i] / y[i]
	}
}

func absFloat[T float](d, x []T) {
	for i := range d {
		d[i] = T(math.Abs(float64(x[i])))
	}
}

func sqrt[T float](d, x []T) {
	for i := range d {
		d[i] = T(math.Sqrt(float64(x[i])))
	}
}

func floor[T float](d, x []T) {
	for i := range d {
		d[i] = T(math.Floor(float64(x[i])))
	}
}

func ceil[T float](d, x []T) {
	for i := range d {
		d[i] = T(math.Ceil(float64(x[i])))
	}
}

func trunc[T float](d, x []T) {
	for i := range d {
		d[i] = T(math.Trunc(float64(x[i])))
	}
}

func round[T float](d, x []T) {
	for i := range d {
		d[i] = T(math.RoundToEven(float64(x[i])))
	}
}

func not(d, x []uint8) {
	for i := range d {
		d[i] = x[i] ^ 1
	}
}

func mulHi32(d, x, y []uint32) {
	for i := range d {
		d[i], _ = bits.Mul32(x[i], y[i])
	}
}

func mulHi64(d, x, y []uint64) {
	for i := range d {
		d[i], _ = bits.Mul64(x[i], y[i])
	}
}

func fma64(d, x, y, z []float64) {
	for i := range d {
		d[i] = math.FMA(x[i], y[i], z[i])
	}
}

// fma32 works in float64, where the product is exact. Rounding the sum twice goes wrong only if
// the first rounding lands halfway between two float32s; such a sum is moved off the tie, towards
// its true value.
func fma32(d, x, y, z []float32) {
	for i := range d {
		product, addend := float64(x[i])*float64(y[i]), float64(z[i])
		sum := product + addend
		if math.Float64bits(sum)&(1<<28-1) == 0 {
			part := sum - product
			if lost := (product - (sum - part)) + (addend - part); lost < 0 || lost > 0 {
				sum = math.Nextafter(sum, math.Copysign(math.Inf(1), lost))
			}
		}
		d[i] = float32(sum)
	}
}
