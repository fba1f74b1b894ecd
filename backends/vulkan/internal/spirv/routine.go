package spirv

import (
	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/ir"
)

// routine builds, in IR, something for which SPIR-V has no instruction. Its arguments have one type.
type routine func(args ...*ir.Value) *ir.Value

type routineKey struct {
	routine *routine
	args    ir.Type
}

// kernel returns r as a kernel, whose parameters are the arguments and whose last variable is the result.
func (r routine) kernel(t ir.Type, arguments int) *ir.Kernel {
	b := ir.NewBuilder("routine", 1)
	args := make([]*ir.Value, arguments)
	for i := range args {
		args[i] = b.Param(t)
	}
	b.Var(r(args...))
	return b.Finish()
}

// inline emits r for arguments of the given element type.
func (e *emitter) inline(r *routine, elem dtype.DType, args ...[]id) []id {
	key := routineKey{r, ir.Type{Elem: elem, Lanes: len(args[0])}}
	k := e.routines[key]
	if k == nil {
		k = r.kernel(key.args, len(args))
		e.routines[key] = k
	}
	caller := e.frame
	e.frame = newFrame(k, args)
	e.inRoutine = true
	last := len(k.Body.Values) - 1 // it sets the result
	e.statements(&ir.Block{Values: k.Body.Values[:last]})
	result := e.lanes(k.Body.Values[last].Args[0])
	e.frame = caller
	return result
}

// format is the layout of a float.
type format struct {
	float, word, signed dtype.DType // the last two are the integers of its size
	width, fraction     int         // in bits
	bias                int         // of the exponent
}

func formatOf(x *ir.Value) format {
	if x.Type.Elem == dtype.Float64 {
		return format{dtype.Float64, dtype.Uint64, dtype.Int64, 64, 52, 1023}
	}
	return format{dtype.Float32, dtype.Uint32, dtype.Int32, 32, 23, 127}
}

// unit is the bit that a normal number's fraction leaves out.
func (f format) unit() uint64 { return 1 << f.fraction }

func (f format) signBit() uint64 { return 1 << (f.width - 1) }

func (f format) infinity() uint64 { return f.signBit() - f.unit() }

// magnitude returns the bits of |x|.
func (f format) magnitude(x *ir.Value) *ir.Value { return x.Bitcast(f.word).And(f.signBit() - 1) }

// ordinary reports whether x is finite and not zero.
func (f format) ordinary(x *ir.Value) *ir.Value { return f.magnitude(x).Sub(1).Lt(f.infinity() - 1) }

// unpack returns the significand of an ordinary x, from unit up to twice that, and its biased exponent,
// which is signed. It does no arithmetic on x, so it is right where subnormals are flushed.
func (f format) unpack(x *ir.Value) (significand, exponent *ir.Value) {
	bits := f.magnitude(x)
	subnormal := bits.Lt(f.unit())
	bits = subnormal.Select(bits.Convert(f.float).Bitcast(f.word), bits)
	exponent = bits.Shr(f.fraction).Bitcast(f.signed)
	return bits.And(f.unit() - 1).Or(f.unit()), subnormal.Select(exponent.Sub(f.bias+f.fraction-1), exponent)
}

// pack returns the bits of the float nearest to a significand with the given biased exponent. The
// significand has three more bits than unpack's, of which the last says whether anything lies beyond.
func (f format) pack(significand, exponent *ir.Value) *ir.Value {
	lost := exponent.Neg().Add(1).Max(0).Min(f.width - 1)
	significand = sticky(significand, lost.Bitcast(f.word))
	rounded := significand.Add(significand.Shr(3).And(1)).Add(3).Shr(3)
	return exponent.Max(1).Min(2*f.bias + 1).Sub(1).Bitcast(f.word).Shl(f.fraction).Add(rounded).Min(f.infinity())
}

// sticky shifts x right, and sets the last bit if that loses any.
func sticky(x, shift *ir.Value) *ir.Value {
	kept := x.Shr(shift)
	return kept.Or(flag(kept.Shl(shift).Ne(x), x))
}

// flag returns 1 or 0, in like's type.
func flag(cond, like *ir.Value) *ir.Value { return cond.Select(like.Like(1), 0) }
