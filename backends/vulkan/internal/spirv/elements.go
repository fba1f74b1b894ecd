package spirv

import (
	"slices"

	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/ir"
)

// unsigned holds the integer of each size in bytes.
var unsigned = [...]dtype.DType{1: dtype.Uint8, 2: dtype.Uint16, 4: dtype.Uint32, 8: dtype.Uint64}

// widen turns elements' bits into values. Bits are held in integers of at least 32 bits, with zeros above.
func (e *emitter) widen(bits []id, elem dtype.DType) []id {
	if elem == dtype.Float16 && !e.convertsHalves() {
		return e.inline(&fromFloat16, dtype.Uint32, bits)
	}
	return each(len(bits), func(i int) id {
		x, unused := bits[i], 32-8*elem.Size()
		switch {
		case elem == dtype.Bool:
			return e.op(opINotEqual, elem, x, e.word(0))
		case elem == dtype.Float16:
			pair := e.result(opBitcast, e.vector(elem, 2), x)
			return e.convert(e.op(opCompositeExtract, elem, pair, 0), elem, dtype.Float32)
		case elem == dtype.BFloat16:
			return e.op(opBitcast, dtype.Float32, e.withWord(opShiftLeftLogical, x, unused))
		case elem.IsFloat():
			return e.op(opBitcast, elem, x)
		case elem.IsSigned() && unused > 0:
			return e.withWord(opShiftRightArithmetic, e.withWord(opShiftLeftLogical, x, unused), unused)
		}
		return x
	})
}

// narrow is the reverse of widen.
func (e *emitter) narrow(values []id, elem dtype.DType) []id {
	switch {
	case elem == dtype.BFloat16:
		return e.inline(&toBFloat16, dtype.Float32, values)
	case elem == dtype.Float16 && !e.convertsHalves():
		return e.inline(&toFloat16, dtype.Float32, values)
	}
	return each(len(values), func(i int) id {
		x := values[i]
		switch {
		case elem == dtype.Bool:
			return e.op(opSelect, dtype.Uint32, x, e.word(1), e.word(0))
		case elem == dtype.Float16:
			pair := []id{e.convert(x, dtype.Float32, elem), e.declareConstant(opConstantNull, e.scalar(elem))}
			// NVIDIA's compiler drops a narrowing that it sees widened again.
			return e.op(opBitwiseOr, dtype.Uint32, e.op(opBitcast, dtype.Uint32, e.join(elem, pair)), e.hiddenZero)
		case elem.IsFloat():
			return e.op(opBitcast, unsigned[elem.Size()], x)
		case elem.Size() < 4:
			return e.withWord(opBitwiseAnd, x, 1<<(8*elem.Size())-1)
		}
		return x
	})
}

// convertsHalves reports whether the target promises the IR's conversions of float16, and if so enables them.
func (e *emitter) convertsHalves() bool {
	if !e.target.Float16 || e.target.Controls16 != (Controls{Specials: true, Subnormals: true, Nearest: true}) {
		return false
	}
	e.require(capabilityFloat16)
	return true
}

// withWord returns x op n, in 32 bits.
func (e *emitter) withWord(op opcode, x id, n int) id { return e.op(op, dtype.Uint32, x, e.word(n)) }

// regroup cuts or joins consecutive runs of bits, of from bytes each, into runs of another size.
func (e *emitter) regroup(runs []id, from, to int) (regrouped []id) {
	switch {
	case from == to:
		return runs
	case from != 4 && to != 4 && max(from, to) == 8:
		return e.regroup(e.regroup(runs, from, 4), 4, to)
	case from == 8:
		for _, run := range runs {
			regrouped = append(regrouped, e.split(dtype.Uint32, e.result(opBitcast, e.vector(dtype.Uint32, 2), run), 2)...)
		}
	case to == 8:
		for pair := range slices.Chunk(runs, 2) {
			regrouped = append(regrouped, e.op(opBitcast, dtype.Uint64, e.join(dtype.Uint32, pair)))
		}
	case from > to:
		return each(len(runs)*from/to, func(i int) id {
			return e.withWord(opBitwiseAnd, e.withWord(opShiftRightLogical, runs[i*to/from], 8*(i*to%from)), 1<<(8*to)-1)
		})
	default:
		for parts := range slices.Chunk(runs, to/from) {
			run := parts[0]
			for i := 1; i < len(parts); i++ {
				run = e.op(opBitwiseOr, dtype.Uint32, run, e.withWord(opShiftLeftLogical, parts[i], 8*from*i))
			}
			regrouped = append(regrouped, run)
		}
	}
	return regrouped
}

const (
	// rebias is the difference between the exponents of float32 and float16, in place in a float32.
	rebias = (127 - 15) << 23
	// oneHalf is the bits of 0.5, whose last place is worth float16's least subnormal.
	oneHalf = 126 << 23
)

var fromFloat16 routine = func(args ...*ir.Value) *ir.Value {
	magnitude := args[0].And(0x7fff)
	subnormal := magnitude.Or(oneHalf).Bitcast(dtype.Float32).Sub(0.5).Bitcast(dtype.Uint32)
	normal := magnitude.Shl(13).Add(magnitude.Lt(0x7c00).Select(magnitude.Like(rebias), 2*rebias))
	return magnitude.Lt(0x400).Select(subnormal, normal).Or(args[0].And(0x8000).Shl(16)).Bitcast(dtype.Float32)
}

var toFloat16 routine = func(args ...*ir.Value) *ir.Value {
	x, f := args[0], formatOf(args[0])
	magnitude := f.magnitude(x)
	subnormal := x.Abs().Add(0.5).Bitcast(dtype.Uint32).Sub(oneHalf)
	normal := shiftToEven(magnitude.Sub(rebias), 13).Min(0x7c00)
	bits := magnitude.Lt(rebias+1<<23).Select(subnormal, magnitude.Gt(f.infinity()).Select(0x7e00, normal))
	return bits.Or(x.Bitcast(dtype.Uint32).Shr(16).And(0x8000))
}

var toBFloat16 routine = func(args ...*ir.Value) *ir.Value {
	x := args[0]
	return x.Ne(x).Select(0x7fc0, shiftToEven(x.Bitcast(dtype.Uint32), 16))
}

// shiftToEven shifts x right, rounding to nearest even.
func shiftToEven(x *ir.Value, n int) *ir.Value {
	return x.Add(x.Shr(n).And(1)).Add(1<<(n-1) - 1).Shr(n)
}
