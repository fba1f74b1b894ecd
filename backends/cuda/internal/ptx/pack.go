package ptx

import (
	"strconv"

	"github.com/weft/weft/internal/dtype"
)

// Memory is read and written in words: registers of 32 or 64 bits that hold one element, or up to
// four narrow ones with the first in the lowest bits.

// wordClass returns the class of the words that hold elements of t.
func wordClass(t dtype.DType) class {
	if t.Size() == 8 {
		return b64
	}
	return b32
}

// perWord returns the number of elements of t in a full word.
func perWord(t dtype.DType) int { return max(1, 4/t.Size()) }

// unpack returns element i of a word, widened to its compute type.
func (e *emitter) unpack(t dtype.DType, word reg, i int) reg {
	bits := 8 * t.Size()
	switch {
	case bits >= 32:
		return word
	case t == dtype.Bool:
		return e.def(pred, "setp.ne.u32", e.def(b32, "and.b32", word, literal(b32, 0xff<<(8*i))), "0")
	case t == dtype.Float16:
		halves := []reg{e.fresh(b16), e.fresh(b16)}
		e.do("mov.b32", vector(halves...), word)
		return e.def(b32, "cvt.f32.f16", halves[i])
	case t == dtype.BFloat16 && i == 0:
		return e.def(b32, "shl.b32", word, "16")
	case t == dtype.BFloat16:
		return e.def(b32, "and.b32", word, "0xffff0000")
	}
	return e.def(b32, "bfe."+typeName(dtype.Compute(t)), word, strconv.Itoa(i*bits), strconv.Itoa(bits))
}

// pack narrows one, two or four lanes to t and returns their word. Any bits beyond them are undefined.
func (e *emitter) pack(t dtype.DType, lanes []reg) reg {
	n := len(lanes)
	switch {
	case n == 1:
		return e.narrow(t, lanes[0])
	case t == dtype.Float16 && e.use(halfConverts):
		return e.def(b32, "cvt.rn.f16x2.f32", lanes[1], lanes[0])
	case t == dtype.BFloat16 && e.use(halfConverts):
		return e.def(b32, "cvt.rn.bf16x2.f32", lanes[1], lanes[0])
	}
	// Each digit of the selector names a byte of the two halves: 0 to 3 the low, 4 to 7 the high.
	selector := "0x5410"
	if n*t.Size() == 2 {
		selector = "0x0040"
	}
	return e.def(b32, "prmt.b32", e.pack(t, lanes[:n/2]), e.pack(t, lanes[n/2:]), selector)
}

func (e *emitter) narrow(t dtype.DType, x reg) reg {
	switch {
	case t == dtype.Bool:
		return e.choose(b32, x, "1", "0")
	case t == dtype.Float16:
		return e.def(b32, "cvt.u32.u16", e.def(b16, "cvt.rn.f16.f32", x))
	case t == dtype.BFloat16 && e.use(halfConverts):
		return e.def(b32, "cvt.u32.u16", e.def(b16, "cvt.rn.bf16.f32", x))
	case t == dtype.BFloat16:
		// Just under half a unit, plus the last bit that is kept, rounds ties to even. It could
		// carry a NaN into an infinity or a zero.
		sum := e.def(b32, "add.u32", e.def(b32, "add.u32", x, "0x7fff"), e.def(b32, "bfe.u32", x, "16", "1"))
		return e.choose(b32, e.def(pred, "setp.nan.f32", x, x), "0x7fff", e.def(b32, "shr.u32", sum, "16"))
	}
	return x
}
