package ptx

import (
	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/ir"
)

// expansionOf says how to build an atomic that the device lacks, or would get wrong.
func (t *target) expansionOf(v *ir.Value) ir.Expansion {
	switch m := v.Access.Memory; {
	case m.Elem == dtype.Float64 && !t.use(doubleAtomics):
		return ir.Place.AtomicByLoop
	case m.Elem == dtype.Float32 && m.IsBuffer():
		return addKeepingSubnormals
	}
	return nil
}

// addKeepingSubnormals adds to a float32 in global memory, where the instruction flushes subnormals. That
// changes nothing if |x| is at least 2⁻¹⁰¹: a subnormal is then lost in rounding anyway, and no sum is one.
func addKeepingSubnormals(p ir.Place, op ir.AtomicOp, x *ir.Value) *ir.Value {
	const sign, least = 1 << 31, (127 - 101) << 23
	b, bits := x.Builder(), x.Bitcast(dtype.Uint32)
	magnitude := bits.And(sign - 1)
	large := magnitude.Ge(least)
	rare := b.Var(x.Like(0))
	b.If(large.Not(), func() {
		// Zeros are too common for a loop. Adding one changes nothing but a -0, which becomes x.
		b.IfElse(magnitude.Eq(0),
			func() { rare.Set(p.As(dtype.Uint32).CompareAndSwap(sign, bits).Bitcast(dtype.Float32)) },
			func() { rare.Set(p.AtomicByLoop(op, x)) })
	})
	return large.Select(p.Masked(large).Atomic(op, x), rare.Get())
}

func (e *emitter) atomic(v *ir.Value) []reg {
	m, p, op := v.Access.Memory, e.pieces(v, 1)[0], v.Atomic()
	c, operands := classOf(m.Elem), []string{p.address, e.scalar(v.Stored())}
	name, kind, reduces := op.String(), c.String(), true
	switch op {
	case ir.AtomicAdd:
		if kind = "u" + kind[1:]; m.Elem.IsFloat() {
			kind = typeName(m.Elem)
		}
	case ir.AtomicMin, ir.AtomicMax:
		kind = typeName(m.Elem)
	case ir.AtomicSwap:
		name, reduces = "exch", false
	case ir.AtomicCompareAndSwap:
		operands, reduces = []string{p.address, e.scalar(v.Expected()), e.scalar(v.Stored())}, false
	}
	suffix := space(m) + "." + name + "." + kind
	if reduces && v.Type.Lanes == 0 {
		e.do(when(p.mask, "red"+suffix), operands...)
		return nil
	}
	old := e.destination(c, p.mask)
	e.do(when(p.mask, "atom"+suffix), append([]string{old}, operands...)...)
	return []reg{old}
}
