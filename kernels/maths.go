package kernels

import (
	"math"
	"unsafe"
)

// A device computes these with the routines that tensors use, and the plain Go run with package math. So
// the last bits may differ, except where IEEE 754 fixes the result.

// Abs returns x without its sign.
func Abs[T Float](x T) T { return T(math.Abs(float64(x))) }

// FMA returns x·y + z, rounded once. A device never fuses a product and a sum that are written apart.
func FMA[T Float](x, y, z T) T {
	if unsafe.Sizeof(x) == 8 {
		return T(math.FMA(float64(x), float64(y), float64(z)))
	}
	// The product is exact in float64, but the sum would be rounded twice. An inexact one is therefore
	// taken to the neighbour whose last bit is odd, which is never a tie between float32s.
	product, addend := float64(x)*float64(y), float64(z)
	sum := product + addend
	part := sum - product
	if lost := (product - (sum - part)) + (addend - part); (lost < 0 || lost > 0) && math.Float64bits(sum)&1 == 0 {
		sum = math.Nextafter(sum, math.Copysign(math.Inf(1), lost))
	}
	return T(sum)
}

// Sqrt returns the square root of x.
func Sqrt[T Float](x T) T { return T(math.Sqrt(float64(x))) }

// Floor returns the greatest whole number that is not above x.
func Floor[T Float](x T) T { return T(math.Floor(float64(x))) }

// Ceil returns the least whole number that is not below x.
func Ceil[T Float](x T) T { return T(math.Ceil(float64(x))) }

// Trunc returns x without its fraction.
func Trunc[T Float](x T) T { return T(math.Trunc(float64(x))) }

// Round returns the whole number nearest to x, with ties to even, as math.RoundToEven does.
func Round[T Float](x T) T { return T(math.RoundToEven(float64(x))) }

// Exp returns e to the power x.
func Exp[T Float](x T) T { return T(math.Exp(float64(x))) }

// Exp2 returns 2 to the power x.
func Exp2[T Float](x T) T { return T(math.Exp2(float64(x))) }

// Expm1 returns Exp(x) − 1, accurately near 0.
func Expm1[T Float](x T) T { return T(math.Expm1(float64(x))) }

// Log returns the natural logarithm of x.
func Log[T Float](x T) T { return T(math.Log(float64(x))) }

// Log2 returns the binary logarithm of x.
func Log2[T Float](x T) T { return T(math.Log2(float64(x))) }

// Log10 returns the decimal logarithm of x.
func Log10[T Float](x T) T { return T(math.Log10(float64(x))) }

// Log1p returns Log(1 + x), accurately near 0.
func Log1p[T Float](x T) T { return T(math.Log1p(float64(x))) }

// Sin returns the sine of x radians.
func Sin[T Float](x T) T { return T(math.Sin(float64(x))) }

// Cos returns the cosine of x radians.
func Cos[T Float](x T) T { return T(math.Cos(float64(x))) }

// Tan returns the tangent of x radians.
func Tan[T Float](x T) T { return T(math.Tan(float64(x))) }

// Asin returns the inverse sine of x.
func Asin[T Float](x T) T { return T(math.Asin(float64(x))) }

// Acos returns the inverse cosine of x.
func Acos[T Float](x T) T { return T(math.Acos(float64(x))) }

// Atan returns the inverse tangent of x.
func Atan[T Float](x T) T { return T(math.Atan(float64(x))) }

// Sinh returns the hyperbolic sine of x.
func Sinh[T Float](x T) T { return T(math.Sinh(float64(x))) }

// Cosh returns the hyperbolic cosine of x.
func Cosh[T Float](x T) T { return T(math.Cosh(float64(x))) }

// Tanh returns the hyperbolic tangent of x.
func Tanh[T Float](x T) T { return T(math.Tanh(float64(x))) }

// Asinh returns the inverse hyperbolic sine of x.
func Asinh[T Float](x T) T { return T(math.Asinh(float64(x))) }

// Acosh returns the inverse hyperbolic cosine of x.
func Acosh[T Float](x T) T { return T(math.Acosh(float64(x))) }

// Atanh returns the inverse hyperbolic tangent of x.
func Atanh[T Float](x T) T { return T(math.Atanh(float64(x))) }

// Erf returns the error function of x.
func Erf[T Float](x T) T { return T(math.Erf(float64(x))) }

// Erfc returns 1 − Erf(x), accurately for large x.
func Erfc[T Float](x T) T { return T(math.Erfc(float64(x))) }

// Pow returns x to the power y.
func Pow[T Float](x, y T) T { return T(math.Pow(float64(x), float64(y))) }

// Atan2 returns the angle of the point (x, y), from −π to π.
func Atan2[T Float](y, x T) T { return T(math.Atan2(float64(y), float64(x))) }
