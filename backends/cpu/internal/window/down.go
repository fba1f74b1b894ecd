package window

import "github.com/weft/weft/internal/ir"

// ring holds the latest input rows that have been produced. A slot is the index at which a row starts.
type ring struct {
	*kernel
	memory     *ir.Memory
	size       *ir.Value
	next, free *ir.Var // the row that comes next, and its slot
}

func (r ring) after(slot *ir.Value) *ir.Value { return wrapped(slot.Add(r.inRow), r.size) }

// hold produces those of the rows from first to end that are new, and returns the slot of the first.
func (r ring) hold(first, end *ir.Value) *ir.Value {
	r.k.For(r.next.Get().Max(first), end, 1, func(y *ir.Value) {
		slot := r.free.Get()
		source, exists := r.rows.standing(y)
		r.k.IfElse(exists, func() { r.produce(source, r.memory, slot) }, func() { r.clear(r.memory, slot.Add(margin), r.length) })
		r.free.Set(r.after(slot))
	})
	r.next.Set(end)
	return wrapped(r.free.Get().Add(r.size).Sub(end.Sub(first).Mul(r.inRow)), r.size)
}

// terms returns, each time it is called, the index of the elements of the next tap.
type terms func() *ir.Value

// terms returns the terms that are element i of the rows from a slot on.
func (r ring) terms(slot, i *ir.Value) terms {
	at := r.k.Var(slot)
	return func() *ir.Value {
		from := at.Get()
		at.Set(r.after(from))
		return from.Add(i.Add(margin))
	}
}

// filterDown returns a function that makes the rows that go together, from y on, in the inputs from an
// index on. It must be given the band's rows in order.
func (b *kernel) filterDown() func(y, row *ir.Value) {
	k, rows := b.k, b.rows
	if b.down.Count == 0 {
		return func(y, row *ir.Value) { b.produce(y, b.inputs, row) }
	}
	at, size := rows.cursor(b.top), b.down.span(b.together)*b.pitch
	r := ring{b, b.cleared(size), k.Size(size), k.Var(at.first.Get()), k.Var(k.Int(0))}
	if b.together == 2 {
		return func(_, row *ir.Value) { r.weighPair(at, row.Add(margin)) }
	}
	return func(_, row *ir.Value) {
		first, weights := at.advance()
		slot := r.hold(first, first.Add(rows.count))
		k.For(0, b.length, chains*b.lanes, func(i *ir.Value) {
			b.put(b.inputs, row.Add(i).Add(margin), b.weigh(rows, weights, r.memory, r.terms(slot, i)))
		})
	}
}

// weighPair makes the next two rows, and loads once what their windows share.
func (r ring) weighPair(at cursor, row *ir.Value) {
	k, count := r.k, r.rows.count
	var first, weights [2]*ir.Value
	for i := range first {
		first[i], weights[i] = at.advance()
	}
	slot, lag := r.hold(first[0], first[1].Add(count)), first[1].Sub(first[0])
	weights[1] = weights[1].Sub(lag.Mul(r.rows.tapStride))
	k.For(0, r.length, pairedChains*r.lanes, func(i *ir.Value) {
		next, sums := r.terms(slot, i), [2][]*ir.Var{zeros(k, pairedChains, r.lanes), zeros(k, pairedChains, r.lanes)}
		add := func(lo, hi *ir.Value, outputs ...int) {
			k.For(lo, hi, 1, func(tap *ir.Value) {
				var weight [2]*ir.Value
				for _, o := range outputs {
					weight[o] = r.rows.weight(weights[o], tap).Load()
				}
				from := next()
				for c := range pairedChains {
					x := r.memory.At(from.Add(c * r.lanes)).Lanes(r.lanes).Load()
					for _, o := range outputs {
						sums[o][c].Set(x.MulAdd(weight[o], sums[o][c].Get()))
					}
				}
			})
		}
		add(k.Int(0), lag, 0)
		add(lag, count, 0, 1)
		add(count, count.Add(lag), 1)
		for o := range sums {
			r.put(r.inputs, row.Add(r.inRow.Mul(o)).Add(i), values(sums[o]))
		}
	})
}

// weigh returns a chain of vectors of sums, of terms in memory and the weights at an index.
func (b *kernel) weigh(a *axis, weights *ir.Value, memory *ir.Memory, next terms) []*ir.Value {
	return a.sums(chains, b.lanes, 1, func(tap *ir.Value, sums []*ir.Value) {
		from, weight := next(), a.weight(weights, tap).Load()
		for c := range sums {
			sums[c] = memory.At(from.Add(c*b.lanes)).Lanes(b.lanes).Load().MulAdd(weight, sums[c])
		}
	})
}

// put stores vectors end to end.
func (b *kernel) put(memory *ir.Memory, index *ir.Value, vectors []*ir.Value) {
	for i, v := range vectors {
		memory.At(index.Add(i * v.Type.Lanes)).Store(v)
	}
}
