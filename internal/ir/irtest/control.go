package irtest

import (
	"slices"

	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/ir"
)

func (s *suite) control() {
	s.each("control/rotate", s.types(scalars...), func(d *draft, t ir.Type) {
		a, b, c := d.Var(d.input(t)), d.Var(d.input(t)), d.Var(d.input(t))
		before := a.Get()
		d.For(0, d.below(ir.I32, 5), 1, func(*ir.Value) {
			x, y, z := a.Get(), b.Get(), c.Get()
			a.Set(y)
			b.Set(z)
			c.Set(x)
		})
		d.output(before, a.Get(), b.Get(), c.Get())
	})
	s.each("control/branch", s.types(scalars...), func(d *draft, t ir.Type) {
		v := d.Var(d.input(t))
		d.IfElse(d.input(ir.Bool), func() {
			d.If(d.input(ir.F32).Lt(1), func() { v.Set(d.input(t)) })
			d.output(v.Get())
		}, func() {
			old := v.Get()
			v.Set(d.constant(t))
			d.output(old)
		})
		d.output(v.Get())
	})
	s.each("control/accumulate", s.types(numbers...), func(d *draft, t ir.Type) {
		table, sum := d.buffer(t.Elem, 8*t.Lanes), d.Var(d.Const(t, 0))
		d.For(0, d.below(ir.I32, 9), 1, func(i *ir.Value) {
			old := sum.Get()
			sum.Set(table.At(i.Mul(t.Lanes)).Lanes(t.Lanes).Load().FMA(3, old))
			d.output(old)
		})
		d.output(sum.Get())
	})
	s.each("control/nested", []ir.Type{ir.I32, ir.I64}, func(d *draft, t ir.Type) {
		hash := d.Var(d.Const(t, 1))
		d.For(d.below(t, 8).Sub(5), d.below(t, 8), d.below(t, 3).Add(1), func(i *ir.Value) {
			d.For(i, hash.Get().And(7), 2, func(j *ir.Value) {
				d.If(j.Ne(1), func() { hash.Set(hash.Get().Mul(31).Add(i).Xor(j)) })
			})
		})
		d.For(3, 3, 1, func(*ir.Value) { hash.Set(0) })
		d.output(hash.Get())
	})
	s.whileLoops()
	for _, op := range comparisons {
		s.each("control/if/"+op.String(), scalarTypes(numbers), func(d *draft, t ir.Type) {
			x, y := d.pair(t)
			d.IfElse(x.Binary(op, y), func() { d.output(x) }, func() { d.output(y) })
		})
	}
}

func (s *suite) whileLoops() {
	s.each("control/while", s.types(scalars...), func(d *draft, t ir.Type) {
		a, b, left := d.Var(d.input(t)), d.Var(d.input(t)), d.Var(d.below(ir.I32, 5))
		before := a.Get()
		var x *ir.Value
		d.While(func() *ir.Value {
			x = a.Get()
			a.Set(b.Get()) // once more than the body runs
			return left.Get().Gt(0)
		}, func() {
			b.Set(x)
			left.Set(left.Get().Sub(1))
		})
		d.While(func() *ir.Value { return d.Const(ir.Bool, false) }, func() { a.Set(before) })
		d.output(before, a.Get(), b.Get())
	})
	// More variables than a processor has registers, in loops of both kinds.
	s.each("control/while/nested", []ir.Type{ir.I32, ir.I64}, func(d *draft, t ir.Type) {
		table, vars := d.buffer(t.Elem, 16), make([]*ir.Var, 20)
		for i := range vars {
			vars[i] = d.Var(d.input(t))
		}
		d.For(0, d.below(t, 4), 1, func(i *ir.Value) {
			n := d.Var(i.Add(d.below(t, 6)))
			d.While(func() *ir.Value {
				low := d.Var(vars[0].Get().And(7))
				d.While(func() *ir.Value { return low.Get().Gt(2) }, func() { low.Set(low.Get().Sub(3)) })
				return low.Get().Lt(n.Get())
			}, func() {
				n.Set(n.Get().Sub(1))
				d.For(0, i.Like(2), 1, func(j *ir.Value) { vars[0].Set(vars[0].Get().Add(table.At(j.Add(i)).Load())) })
				for k, v := range vars {
					v.Set(v.Get().Mul(3).Xor(vars[(k+7)%len(vars)].Get()).Add(table.At(n.Get().Add(i)).Load()))
				}
			})
		})
		for _, v := range vars {
			d.output(v.Get())
		}
	})
}

// cooperation covers what the threads of a workgroup do together.
func (s *suite) cooperation() {
	if s.Threads == 1 {
		return
	}
	s.add("threads/scan", 1, func(d *draft) {
		me, sums := d.Thread(), d.Shared(dtype.Int32, s.Threads)
		sums.At(me).Store(d.input(ir.I32))
		d.For(0, 4, 1, func(round *ir.Value) {
			from := me.Sub(round.Like(1).Shl(round))
			d.Barrier()
			other := sums.At(from).Masked(from.Ge(0)).Load()
			d.Barrier()
			sums.At(me).Store(sums.At(me).Load().Add(other))
		})
		d.output(sums.At(me).Load())
	})
	s.add("threads/buffer", 1, func(d *draft) {
		values, turns := d.buffer(dtype.Int32, d.workers), d.Var(d.Group().Rem(4))
		d.While(func() *ir.Value { return turns.Get().Gt(0) }, func() {
			other := values.At(d.worker.Xor(s.Threads - 1)).Load()
			d.FullBarrier()
			values.At(d.worker).Store(other.Mul(3).Add(d.worker))
			d.FullBarrier()
			turns.Set(turns.Get().Sub(1))
		})
	})
	if s.Subgroup > 1 {
		s.each("threads/exchange", scalarTypes(numbers), func(d *draft, t ir.Type) {
			x := d.input(t)
			for _, distance := range slices.Compact([]int{1, s.Subgroup / 2, s.Subgroup - 1}) {
				d.output(x.Exchange(distance))
			}
			d.output(x.ShuffleFrom(d.input(ir.I64), s.Subgroup), x.ShuffleFrom(1, s.Subgroup), x.ShuffleFrom(d.input(ir.I32), 2))
			d.If(d.Thread().Lt(s.Subgroup), func() { d.output(x.Exchange(1)) })
		})
	}
}
