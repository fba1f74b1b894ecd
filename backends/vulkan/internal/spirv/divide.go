package spirv

import (
	"math"

	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/ir"
)

// safeDivisor puts 1 in place of the divisors with which SPIR-V's division may be undefined.
func safeDivisor(y *ir.Value) *ir.Value {
	if y.Type.Elem.IsSigned() {
		return y.Eq(0).Or(y.Eq(-1)).Select(1, y)
	}
	return y.Max(1)
}

var integerQuotient routine = func(args ...*ir.Value) *ir.Value {
	x, y := args[0], args[1]
	safe := safeDivisor(y)
	return safe.Eq(y).Select(x.Div(safe), x.Mul(y))
}

// remainder does without SPIR-V's, which Vulkan leaves undefined for negative numbers.
var remainder routine = func(args ...*ir.Value) *ir.Value {
	x, y := args[0], safeDivisor(args[1])
	return x.Sub(x.Div(y).Mul(y))
}

// refinements returns how many of Newton's steps take a first guess to full precision. Vulkan promises no
// more of float64 than of float32.
func refinements(x *ir.Value) int { return x.Type.Elem.Size() / 4 }

// nearestQuotient rounds x/y to nearest, by Markstein's method, if nothing overflows or underflows.
func nearestQuotient(x, y *ir.Value) *ir.Value {
	f, inverse, minus := formatOf(x), y.Like(1).Div(y), y.Neg()
	for range refinements(x) {
		inverse = minus.FMA(inverse, 1).FMA(inverse, inverse)
	}
	// The steps can stop one short of the inverse of a significand that is all ones.
	bits := y.Bitcast(f.word)
	inverse = inverse.Bitcast(f.word).Or(flag(bits.Not().And(f.unit()-1).Eq(0), bits)).Bitcast(f.float)

	q := x.Mul(inverse)
	sign := q.Bitcast(f.word).And(f.signBit()) // which a zero would lose
	for range refinements(x) {
		q = minus.FMA(q, x).FMA(inverse, q)
	}
	return q.Bitcast(f.word).Or(sign).Bitcast(f.float)
}

// floatQuotient is the IR's division, made of one that may be off by 2.5 ULP.
var floatQuotient routine = func(args ...*ir.Value) *ir.Value {
	x, y := args[0], args[1]
	b, reach := x.Builder(), math.Ldexp(1, formatOf(x).bias/2-1)
	easy := y.Abs().Gt(1 / reach).And(y.Abs().Lt(reach)).And(x.Abs().Gt(1 / reach).Or(x.Eq(0))).And(x.Abs().Lt(reach))
	q := b.Var(nearestQuotient(x, y))
	b.If(easy.Not().Any(), func() { q.Set(easy.Select(q.Get(), anyQuotient(x, y))) })
	return q.Get()
}

// anyQuotient divides the significands, and finds the exponent apart.
func anyQuotient(x, y *ir.Value) *ir.Value {
	f := formatOf(x)
	scaled := func(v *ir.Value) (fromOneToTwo, exponent *ir.Value) {
		significand, exponent := f.unpack(v)
		return significand.Add(uint64(f.bias-1) << f.fraction).Bitcast(f.float), exponent
	}
	mx, ex := scaled(x)
	my, ey := scaled(y)
	q := nearestQuotient(mx, my)
	rest := my.Neg().FMA(q, mx)
	// The exact quotient is a little to one side of q, which decides a tie between subnormals.
	bits := q.Bitcast(f.word)
	significand := bits.And(f.unit() - 1).Or(f.unit()).Shl(3).Add(flag(rest.Gt(0), bits)).Sub(flag(rest.Lt(0), bits))
	magnitude := f.pack(significand, bits.Shr(f.fraction).Bitcast(f.signed).Add(ex).Sub(ey))

	ax, ay := f.magnitude(x), f.magnitude(y)
	special := ax.Lt(ay).Select(0, ax.Like(f.infinity()))
	special = ax.Eq(ay).Or(ax.Max(ay).Gt(f.infinity())).Select(f.signBit()-1, special)
	sign := x.Bitcast(f.word).Xor(y.Bitcast(f.word)).And(f.signBit())
	return f.ordinary(x).And(f.ordinary(y)).Select(magnitude, special).Or(sign).Bitcast(f.float)
}

// squareRoot is the IR's, made of a loose one. It works on a number from 1 up to 4.
var squareRoot routine = func(args ...*ir.Value) *ir.Value {
	x, f := args[0], formatOf(args[0])
	significand, exponent := f.unpack(x)
	exponent = exponent.Sub(f.bias)
	m := exponent.And(1).Add(f.bias - 1).Bitcast(f.word).Shl(f.fraction).Add(significand).Bitcast(f.float)
	root := m.Sqrt()
	half := m.Like(0.5).Div(root) // of the inverse
	for range refinements(x) {
		root = root.Neg().FMA(root, m).FMA(half, root)
	}
	// Tuckerman's test chooses between that and its neighbours.
	bits := root.Bitcast(f.signed)
	beyond := func(step int) *ir.Value { return flag(root.Neg().FMA(bits.Add(step).Bitcast(f.float), m).Gt(0), bits) }
	root = bits.Sub(1).Add(beyond(-1)).Add(beyond(1)).Add(exponent.Shr(1).Shl(f.fraction)).Bitcast(f.float)
	negative := x.Bitcast(f.word).Gt(f.signBit())
	return negative.Select(math.NaN(), f.ordinary(x).Select(root, x))
}

// highProduct is the upper half of a product of 64-bit integers.
var highProduct routine = func(args ...*ir.Value) *ir.Value {
	low := func(v *ir.Value) *ir.Value { return v.Convert(dtype.Uint32).Convert(dtype.Uint64) }
	x, y := args[0], args[1]
	first := x.Shr(32).Mul(low(y)).Add(low(x).Mul(low(y)).Shr(32))
	second := low(x).Mul(y.Shr(32)).Add(low(first))
	return x.Shr(32).Mul(y.Shr(32)).Add(first.Shr(32)).Add(second.Shr(32))
}
