package ptx

import (
	"math/bits"
	"strconv"

	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/ir"
)

// divide is an integer quotient or remainder. The instruction never traps, but its result is
// unspecified for a divisor of 0 and when it overflows, so those results are replaced.
func (e *emitter) divide(v *ir.Value, x, y reg) reg {
	elem, divisor := v.Type.Elem, v.Args[1]
	c, t := classOf(elem), typeName(elem)
	if divisor.Op == ir.OpConst && int64(divisor.Imm) > 1 {
		quotient := e.divideByConstant(elem, x, divisor.Imm)
		if v.Op == ir.OpDiv {
			return quotient
		}
		return e.def(c, "sub."+t, x, e.def(c, "mul.lo."+t, quotient, y))
	}
	result := e.def(c, v.Op.String()+"."+t, x, y)
	if elem.IsSigned() {
		byMinusOne := "0"
		if v.Op == ir.OpDiv {
			byMinusOne = e.def(c, "neg."+t, x)
		}
		result = e.choose(c, e.def(pred, "setp.eq."+t, y, "-1"), byMinusOne, result)
	}
	return e.choose(c, e.def(pred, "setp.eq."+t, y, "0"), "0", result)
}

// divideByConstant multiplies by the reciprocal of d, which is above 1 and below 2⁶³, by the method
// of Granlund and Montgomery. The assembler would spend some twenty instructions on any divisor.
func (e *emitter) divideByConstant(elem dtype.DType, x reg, d uint64) reg {
	c, t, width := classOf(elem), typeName(elem), 8*elem.Size()
	shift := bits.Len64(d-1) - 1 // 2^shift < d <= 2^(shift+1)
	timesFraction := func(numerator uint64) reg {
		fraction, _ := bits.Div64(numerator, 0, d)
		return e.def(c, "mul.hi."+t, x, literal(c, fraction>>(64-width)+1))
	}
	shr := func(x reg, n int) reg { return e.def(c, "shr."+t, x, strconv.Itoa(n)) }

	if elem.IsSigned() {
		// The fraction's top bit is set, so it reads as one less than it is: x is added back. The
		// shift rounds down, and taking the sign off rounds towards zero instead.
		product := e.def(c, "add."+t, timesFraction(1<<shift), x)
		return e.def(c, "sub."+t, shr(product, shift), shr(x, width-1))
	}
	// The reciprocal is one plus the fraction. Halving as x is added keeps the sum from overflowing.
	high := timesFraction(2<<shift - d)
	return shr(e.def(c, "add."+t, high, shr(e.def(c, "sub."+t, x, high), 1)), shift)
}
