// Package fourier is the arithmetic of the Fourier transform that every template shares: complex
// values, butterflies and roots of unity. A template chooses the passes and where their data lie.
//
// Throughout, ωₙ is exp(−2πi/n).
package fourier

import (
	"math"

	"github.com/weft/weft/internal/ir"
)

// Complex is a complex number in each lane of two values of one float type.
type Complex struct{ Re, Im *ir.Value }

// Add returns x + y.
func (x Complex) Add(y Complex) Complex { return Complex{add(x.Re, y.Re), add(x.Im, y.Im)} }

// Sub returns x − y.
func (x Complex) Sub(y Complex) Complex { return x.Add(Complex{neg(y.Re), neg(y.Im)}) }

// Mul returns x·y. A scalar that meets a vector is splatted.
func (x Complex) Mul(y Complex) Complex {
	return Complex{x.Re.MulAdd(y.Re, x.Im.Mul(y.Im).Neg()), x.Re.MulAdd(y.Im, x.Im.Mul(y.Re))}
}

// Rotate returns x·ωₙᵏ, for k ≥ 0. A quarter turn costs nothing if the result is added or subtracted.
func (x Complex) Rotate(k, n int) Complex {
	if 4*k%n == 0 {
		for range 4 * k / n % 4 {
			x = Complex{x.Im, neg(x.Re)}
		}
		return x
	}
	sin, cos := sincos(k, n)
	return Complex{x.Re.MulAdd(cos, x.Im.Mul(sin)), x.Im.MulAdd(cos, x.Re.Mul(-sin))}
}

func (x Complex) scale(c float64) Complex { return Complex{x.Re.Mul(c), x.Im.Mul(c)} }

// scaleAdd returns x·c + y.
func (x Complex) scaleAdd(c float64, y Complex) Complex {
	return Complex{x.Re.MulAdd(c, y.Re), x.Im.MulAdd(c, y.Im)}
}

// add takes a negated operand into the instruction.
func add(x, y *ir.Value) *ir.Value {
	switch {
	case y.Op == ir.OpNeg:
		return x.Sub(y.Args[0])
	case x.Op == ir.OpNeg:
		return y.Sub(x.Args[0])
	}
	return x.Add(y)
}

func neg(x *ir.Value) *ir.Value {
	if x.Op == ir.OpNeg {
		return x.Args[0]
	}
	return x.Neg()
}

// sincos returns the sine and cosine of k/n turns. It reduces the angle in integers, which loses nothing.
func sincos(k, n int) (sin, cos float64) {
	quarters := (8*k + n) / (2 * n)
	sin, cos = math.Sincos(math.Pi / 2 * float64(4*k-quarters*n) / float64(n))
	for range quarters % 4 {
		sin, cos = cos, -sin
	}
	return sin, cos
}
