package cfamily

import (
	"fmt"
	"strings"

	"github.com/weft/weft/internal/dtype"
)

// stored returns the type that stands for t in memory.
func stored(t dtype.DType) dtype.DType {
	if t.Size() < 4 {
		return unsigned(t.Size())
	}
	return held(t)
}

// unpack returns the bits of element i of a word.
func (p *printer) unpack(t dtype.DType, word expr, i int) expr {
	if i > 0 {
		word = fmt.Sprintf("(%s >> %d)", word, 8*t.Size()*i)
	}
	return p.cast(stored(t), word)
}

// pack returns the word that holds the bits of some elements.
func (p *printer) pack(t dtype.DType, elements []expr) expr {
	return strings.Join(lanewise(len(elements), func(i int) expr {
		if i == 0 {
			return elements[0]
		}
		return fmt.Sprintf("%s << %d", p.cast(dtype.Uint32, elements[i]), 8*t.Size()*i)
	}), " | ")
}

// widen turns a stored t into what a variable holds, once it is assigned to one.
func (p *printer) widen(t dtype.DType, x expr) expr {
	switch t {
	case dtype.Int8, dtype.Int16:
		return p.cast(t, x)
	case dtype.Float16:
		return p.call("from_half", dtype.Float32, p.typeName(dtype.Uint16)+" h", p.fromHalf, x)
	case dtype.BFloat16:
		return p.reinterpret(dtype.Float32, p.cast(dtype.Uint32, x)+" << 16")
	}
	return x
}

// narrow is the reverse of widen.
func (p *printer) narrow(t dtype.DType, x expr) expr {
	switch {
	case t == dtype.Float16:
		return p.call("to_half", dtype.Uint16, "float x", p.toHalf, x)
	case t == dtype.BFloat16:
		// Just under half a unit, plus the last bit that is kept, rounds ties to even. It could
		// carry a NaN into an infinity or a zero.
		body := fmt.Sprintf("return x != x ? 0x7fff : (%s + 0x7fff + (%[1]s >> 16 & 1)) >> 16;", p.reinterpret(dtype.Uint32, "x"))
		return p.call("to_bfloat", dtype.Uint16, "float x", body, x)
	case t.Size() < 4:
		return p.cast(stored(t), x)
	}
	return x
}

// call applies a helper function to x, and sees that it is defined.
func (p *printer) call(name string, result dtype.DType, param, body string, x expr) expr {
	p.include(fmt.Sprintf("%s%s %s(%s) { %s }\n", p.inline, p.typeName(result), name, param, body))
	return name + "(" + x + ")"
}
