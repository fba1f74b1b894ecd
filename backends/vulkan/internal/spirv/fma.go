package spirv

import (
	"math"

	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/ir"
)

// fmaInFloat64 is float32's FMA. The product is exact, and the sum is rounded to odd, after which
// rounding it again does no harm.
var fmaInFloat64 routine = func(args ...*ir.Value) *ir.Value {
	product, z := args[0].Convert(dtype.Float64).Mul(args[1].Convert(dtype.Float64)), args[2].Convert(dtype.Float64)
	sum := product.Add(z)
	part := sum.Sub(product)
	lost := product.Sub(sum.Sub(part)).Add(z.Sub(part))
	bits := sum.Bitcast(dtype.Uint64)
	odd := bits.Sub(bits.Xor(lost.Bitcast(dtype.Uint64)).Shr(63)).Or(1)
	return lost.Abs().Gt(0).Select(odd.Bitcast(dtype.Float64), sum).Convert(dtype.Float32)
}

// fmaInIntegers is an FMA of either width.
var fmaInIntegers routine = func(args ...*ir.Value) *ir.Value {
	x, y, z, f := args[0], args[1], args[2], formatOf(args[0])
	mx, ex := f.unpack(x)
	my, ey := f.unpack(y)
	mz, ez := f.unpack(z)

	// In both terms, the fourth bit from the top is worth 1.
	room := f.width - f.fraction - 2
	mx, my = mx.Shl(room), my.Shl(room)
	product, ep := double{mx.MulHi(my), mx.Mul(my)}, ex.Add(ey).Sub(f.bias)
	addend, exponent := double{mz.Shl(room - 2), mz.Like(0)}, ep.Max(ez)
	product, addend = product.sticky(exponent.Sub(ep)), addend.sticky(exponent.Sub(ez))

	sign := x.Bitcast(f.word).Xor(y.Bitcast(f.word)).And(f.signBit())
	sum := product.plus(addend.negatedIf(z.Bitcast(f.word).And(f.signBit()).Ne(sign)))
	flipped := sum.hi.And(f.signBit())
	sum, zeros := sum.negatedIf(flipped.Ne(0)).normalised(f)
	significand := sticky(sum.hi.Or(flag(sum.lo.Ne(0), mz)), mz.Like(room-2))
	bits := f.pack(significand, exponent.Add(3).Sub(zeros)).Or(sign.Xor(flipped))
	result := sum.hi.Eq(0).Select(0, bits).Bitcast(f.float)

	result = f.ordinary(z).Select(result, z.Abs().Lt(math.Inf(1)).Select(x.Mul(y), z))
	return f.ordinary(x).And(f.ordinary(y)).Select(result, x.Mul(y).Add(z))
}

// double is an unsigned integer of two words.
type double struct{ hi, lo *ir.Value }

func (d double) width() int { return 8 * d.hi.Type.Elem.Size() }

func (d double) plus(other double) double {
	lo := d.lo.Add(other.lo)
	return double{d.hi.Add(other.hi).Add(flag(lo.Lt(d.lo), lo)), lo}
}

func (d double) negatedIf(cond *ir.Value) double {
	return double{cond.Select(d.hi.Not().Add(flag(d.lo.Eq(0), d.lo)), d.hi), cond.Select(d.lo.Neg(), d.lo)}
}

// sticky shifts d right by any count that is not negative, and sets the last bit if that loses any.
func (d double) sticky(count *ir.Value) double {
	count = count.Min(2*d.width() - 1).Bitcast(d.hi.Type.Elem)
	far := count.Ge(d.width())
	hi, lo := far.Select(0, d.hi), far.Select(d.hi.Or(flag(d.lo.Ne(0), d.lo)), d.lo)
	count = count.And(d.width() - 1)
	return double{hi.Shr(count), sticky(lo, count).Or(hi.Shl(1).Shl(count.Xor(d.width() - 1)))}
}

// normalised shifts d left until its top bit is set, and returns by how much.
func (d double) normalised(f format) (double, *ir.Value) {
	empty := d.hi.Eq(0)
	hi, lo := empty.Select(d.lo, d.hi), empty.Select(0, d.lo)
	// A float's exponent finds the top bit, once the bit below is cleared so that rounding cannot carry.
	top := hi.And(hi.Shr(1).Not()).Or(1).Convert(f.float).Bitcast(f.word).Shr(f.fraction).Sub(f.bias)
	count := top.Xor(f.width - 1)
	return double{hi.Shl(count).Or(lo.Shr(1).Shr(top)), lo.Shl(count)}, empty.Select(count.Add(f.width), count).Bitcast(f.signed)
}
