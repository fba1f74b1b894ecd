package spirv

import "github.com/weft/weft/internal/ir"

var atomics = [...]forms[opcode]{
	ir.AtomicAdd:            {signed: opAtomicIAdd, unsigned: opAtomicIAdd},
	ir.AtomicMin:            {signed: opAtomicSMin, unsigned: opAtomicUMin},
	ir.AtomicMax:            {signed: opAtomicSMax, unsigned: opAtomicUMax},
	ir.AtomicAnd:            {signed: opAtomicAnd, unsigned: opAtomicAnd},
	ir.AtomicOr:             {signed: opAtomicOr, unsigned: opAtomicOr},
	ir.AtomicXor:            {signed: opAtomicXor, unsigned: opAtomicXor},
	ir.AtomicSwap:           {signed: opAtomicExchange, unsigned: opAtomicExchange},
	ir.AtomicCompareAndSwap: {signed: opAtomicCompareExchange, unsigned: opAtomicCompareExchange},
}

// expansionOf makes a loop of an atomic on floats, which Vulkan has only as an extension.
func expansionOf(v *ir.Value) ir.Expansion {
	if v.Access.Memory.Elem.IsFloat() {
		return ir.Place.AtomicByLoop
	}
	return nil
}

func (e *emitter) atomic(v *ir.Value) []id {
	m, scope := v.Access.Memory, scopeDevice
	if m.Shared {
		scope = scopeWorkgroup
	} else if e.matrices != nil {
		scope = scopeQueueFamily
	}
	if m.Elem.Size() == 8 {
		e.need(e.target.Atomics64, "64-bit atomics", capabilityInt64Atomics)
	}
	p := piece{v, 0, m.Elem.Size()}
	at, guard := e.locate(p), e.guard(p)
	e.need(at.unit == p.bytes, "atomics on shared memory that is also written in other sizes")
	var old id
	ends := e.when(guard, func() {
		within, relaxed, operands := e.word(scope), e.word(0), []id{e.one(v.Stored())}
		if v.Atomic() == ir.AtomicCompareAndSwap {
			operands = []id{relaxed, e.one(v.Stored()), e.one(v.Expected())}
		}
		old = e.op(atomics[v.Atomic()].of(m.Elem), m.Elem, append([]id{at.pointers[0], within, relaxed}, operands...)...)
	})
	if guard != 0 && v.Type.Lanes > 0 {
		old = e.op(opPhi, m.Elem, old, ends[0], e.constant(m.Elem, 0), ends[1])
	}
	return []id{old}
}
