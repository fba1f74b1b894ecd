package irtest

import (
	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/ir"
)

// atomicOps returns the operations that a type has, apart from compare-and-swap. Swap is the last.
func atomicOps(elem dtype.DType) []ir.AtomicOp {
	if elem.IsFloat() {
		return []ir.AtomicOp{ir.AtomicAdd, ir.AtomicMin, ir.AtomicMax, ir.AtomicSwap}
	}
	return []ir.AtomicOp{ir.AtomicAdd, ir.AtomicMin, ir.AtomicMax, ir.AtomicAnd, ir.AtomicOr, ir.AtomicXor, ir.AtomicSwap}
}

func (s *suite) atomics() {
	types := scalarTypes(numbers)
	for name, own := range s.ownElements {
		s.each("atomic/"+name, types, func(d *draft, t ir.Type) {
			x, y := d.pair(t)
			mask := d.input(ir.Bool)
			try := func(change func(p ir.Place) *ir.Value) {
				p := own(d, t)
				p.Store(x)
				d.output(change(p), change(p.Masked(mask)))
				change(p) // an unused result may take another instruction
				d.output(p.Load())
			}
			for _, op := range atomicOps(t.Elem) {
				try(func(p ir.Place) *ir.Value { return p.Atomic(op, y) })
			}
			try(func(p ir.Place) *ir.Value { return p.CompareAndSwap(mask.Select(y, x), y) })
		})
	}
	s.each("atomic/contended", types, func(d *draft, t ir.Type) {
		for _, op := range commuting(t) {
			d.contend(d.zeros(t.Elem, 8), op)
		}
		// Each ticket is drawn once, whoever draws it.
		ticket := d.zeros(t.Elem, 1).At(0).Atomic(ir.AtomicAdd, 1).Convert(dtype.Int32)
		d.zeros(dtype.Int32, d.workers).At(ticket).Atomic(ir.AtomicAdd, 1)
	})
	if s.Threads == 1 {
		return
	}
	s.each("threads/atomic", types, func(d *draft, t ir.Type) {
		for _, op := range commuting(t) {
			totals := d.Shared(t.Elem, 8)
			totals.At(d.Thread()).Masked(d.Thread().Lt(8)).Store(0)
			d.Barrier()
			d.contend(totals, op)
			d.Barrier()
			d.output(totals.At(d.Thread().And(7)).Load())
		}
	})
}

// commuting returns the operations whose order does not matter.
func commuting(t ir.Type) []ir.AtomicOp {
	ops := atomicOps(t.Elem)
	return ops[:len(ops)-1]
}

// contend has most workers apply op to one of 8 elements. Floats are small integers, whose sums are exact.
func (d *draft) contend(totals *ir.Memory, op ir.AtomicOp) {
	x := d.input(ir.TypeOf(totals.Elem))
	if totals.Elem.IsFloat() {
		x = d.below(ir.I32, 200).Sub(100).Convert(totals.Elem)
	}
	totals.At(d.below(ir.I32, 8)).Masked(d.below(ir.I32, 4).Ne(0)).Atomic(op, x)
}

func (d *draft) zeros(elem dtype.DType, n int) *ir.Memory {
	m := d.buffer(elem, 0)
	d.extend(m, n, func(int) uint64 { return 0 })
	return m
}

// ownElements yields, for each kind of memory, a way to give each worker an element to itself.
func (s *suite) ownElements(yield func(string, func(*draft, ir.Type) ir.Place) bool) {
	_ = yield("buffer", func(d *draft, t ir.Type) ir.Place { return d.column(d.outputs, t, func(int) uint64 { return 0 }) }) &&
		yield("shared", func(d *draft, t ir.Type) ir.Place { return d.Shared(t.Elem, s.Threads).At(d.Thread()) }) &&
		yield("private", func(d *draft, t ir.Type) ir.Place { return d.Private(t.Elem, 2).At(d.below(ir.I32, 2)) })
}
