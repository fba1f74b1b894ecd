package interp

import (
	"sync/atomic"
	"unsafe"

	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/ir"
)

// atomic prepares an atomic, or a load that may race with one. Workgroups may run at the same time.
func (c *compiler) atomic(v *ir.Value) step {
	if v.Access.Memory.Elem.Size() == 4 {
		return update[uint32, int32, float32](c, v, atomic.LoadUint32, atomic.CompareAndSwapUint32)
	}
	return update[uint64, int64, float64](c, v, atomic.LoadUint64, atomic.CompareAndSwapUint64)
}

// update works on words of type T. S and F are the signed integer and the float of that size.
func update[T uint32 | uint64, S int32 | int64, F float](c *compiler, v *ir.Value, load func(*T) T, swap func(p *T, old, next T) bool) step {
	elem := v.Access.Memory.Elem
	c.values[v.ID] = c.allocate(ir.TypeOf(elem)) // even if it is unused
	result := c.result(v)
	if v.Op == ir.OpLoad {
		return visit(c.access(v, result), func(m *machine, p *T, t int) { view[T](m, result)[t] = load(p) })
	}
	operand, last := c.result(v.Stored()), c.arg(v, len(v.Args)-1)
	return visit(c.access(v, result), func(m *machine, p *T, t int) {
		x, old := view[T](m, operand)[t], load(p)
		if v.Atomic() == ir.AtomicCompareAndSwap {
			for expected := view[T](m, last)[t]; old == expected && !swap(p, old, x); {
				old = load(p)
			}
		} else {
			for !swap(p, old, combine[T, S, F](v.Atomic(), elem, old, x)) {
				old = load(p)
			}
		}
		view[T](m, result)[t] = old
	})
}

func combine[T uint32 | uint64, S int32 | int64, F float](op ir.AtomicOp, elem dtype.DType, old, x T) T {
	switch op {
	case ir.AtomicAdd:
		if elem.IsFloat() {
			*(*F)(unsafe.Pointer(&old)) += *(*F)(unsafe.Pointer(&x))
			return old
		}
		return old + x
	case ir.AtomicMin:
		if elem.IsSigned() {
			return T(min(S(old), S(x)))
		}
		return min(old, x)
	case ir.AtomicMax:
		if elem.IsSigned() {
			return T(max(S(old), S(x)))
		}
		return max(old, x)
	case ir.AtomicAnd:
		return old & x
	case ir.AtomicOr:
		return old | x
	case ir.AtomicXor:
		return old ^ x
	default:
		return x
	}
}
