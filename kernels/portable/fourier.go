package portable

import (
	"slices"

	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/emit"
	"github.com/weft/weft/internal/emit/fourier"
	"github.com/weft/weft/internal/fusion"
	"github.com/weft/weft/internal/ints"
	"github.com/weft/weft/internal/ir"
)

// lowerFFT is Stockham's transform, which needs no reordering. A stage joins radix transforms of
// length span into one. Between the stages of a sweep the points lie in shared memory, and between
// sweeps in scratch. The first sweep reads from the producer, and the last writes to the epilogue.
func (d device) lowerFFT(g *fusion.Group) {
	a := g.Anchor
	sweeps := d.planSweeps(a.Shape[2], 2*a.DType.Size())
	var from *fusion.Buffer
	for i, s := range sweeps {
		var to *fusion.Buffer
		if i < len(sweeps)-1 {
			to = d.lowering.Scratch(a.DType, g.Rows())
		}
		d.sweep(g, s, from, to)
		from = to
	}
}

// butterfly is a thread's work in one turn of a stage.
type butterfly struct {
	line   *ir.Value // in the workgroup
	number *ir.Value // in the line
	ok     *ir.Value // false where it only repeats another's; nil is true
	points []fourier.Complex
}

// sweep adds the launch of s, from and to scratch unless those are nil.
func (d device) sweep(g *fusion.Group, s sweep, from, to *fusion.Buffer) {
	a := g.Anchor
	rows, n := a.Shape[1], a.Shape[2]
	k := d.kernel("fft", s.threads, max(g.Extent(), a.Producer.Extent()))
	read, write := readPoints(k, a, from), writePoints(k, g, to)
	perRow, span, count := newDivisor(k, n/s.length), newDivisor(k, s.span), k.Size(rows*n/s.length)
	var shared *ir.Memory
	if len(s.radices) > 1 {
		shared = k.Shared(a.DType, 2*s.lines*s.pitch())
	}
	// slot returns where point base+offset of a line lies. Either offset is a multiple of the first
	// radix, or base is and offset is less.
	slot := func(line, base *ir.Value, offset int) ir.Place {
		if first := s.radices[0]; s.padded(first) > first {
			gaps, _ := divMod(base, first)
			base = base.Add(gaps)
		}
		return pairAt(shared, line.Mul(s.pitch()).Add(base).Add(s.padded(offset)))
	}

	k.launch(ints.CeilDiv(rows*n/s.length, s.lines), func(group *ir.Value) {
		number := func(b butterfly) *ir.Value { return group.Mul(s.lines).Add(k.index(b.line)) }
		// The lines past the end repeat the last, so that only stores need a guard.
		locate := func(b butterfly) (row, first *ir.Value) { return perRow.DivMod(number(b).Min(count.Sub(1))) }
		done := 1 // the product of the sweep's radices so far
		for stage, radix := range s.radices {
			first, last, apart := stage == 0, stage == len(s.radices)-1, s.length/radix
			twiddle := d.twiddles(k, a.DType, radix, s.span*done)
			// Neighbouring threads take what lies together in device memory: neighbouring lines, unless
			// a line is a whole row, or is being written as one run.
			butterflies := dealButterflies(k, s.lines, apart, s.length < n && (s.span > 1 || first || !last))
			for _, b := range butterflies {
				row, column := locate(b)
				for q := range radix {
					if first {
						b.points[q] = read(row, column.Add(k.index(b.number).Mul(perRow.N)).Add(perRow.N.Mul(q*apart)))
					} else {
						b.points[q] = loadPair(slot(b.line, b.number, q*apart))
					}
				}
			}
			for _, b := range butterflies {
				_, column := locate(b)
				_, phase := span.DivMod(column)
				_, step := divMod(b.number, done)
				twiddle(b.points[:radix], k.index(step).Mul(span.N).Add(phase))
				copy(b.points, fourier.DFT(b.points[:radix]))
			}
			if !first && !last {
				k.Barrier() // others may still be reading
			}
			for _, b := range butterflies {
				if last {
					row, column := locate(b)
					block, phase := span.DivMod(column)
					start := block.Mul(s.length).Add(k.index(b.number)).Mul(span.N).Add(phase)
					k.If(ir.Both(b.ok, number(b).Lt(count)), func() {
						for q, y := range b.points[:radix] {
							write(row, start.Add(span.N.Mul(q*done)), y)
						}
					})
					continue
				}
				block, step := divMod(b.number, done)
				for q, y := range b.points[:radix] {
					storePair(slot(b.line, block.Mul(done*radix).Add(step), q*done).Masked(b.ok), y)
				}
			}
			if !last {
				k.Barrier()
			}
			done *= radix
		}
	})
}

// divisor is an [emit.Divisor] that costs nothing if it is 1.
type divisor struct{ emit.Divisor }

func newDivisor(k kernel, n int) divisor {
	if n == 1 {
		return divisor{emit.Divisor{N: k.Int(1)}}
	}
	return divisor{emit.NewDivisor(k.Kernel, n)}
}

func (d divisor) DivMod(x *ir.Value) (quotient, remainder *ir.Value) {
	if d.N.Op == ir.OpConst {
		return x, x.Like(0)
	}
	return d.Divisor.DivMod(x)
}

// dealButterflies returns this thread's share of a stage with so many butterflies in each line.
func dealButterflies(k kernel, lines, each int, acrossLines bool) []butterfly {
	outer, inner := lines, each
	if acrossLines {
		outer, inner = each, lines
	}
	share := make([]butterfly, ints.CeilDiv(lines*each, k.threads))
	for turn := range share {
		line, number, ok := k.dealt(turn, outer, inner)
		if ok != nil {
			line = line.Min(outer - 1)
		}
		if acrossLines {
			line, number = number, line
		}
		share[turn] = butterfly{line, number, ok, make([]fourier.Complex, heldPoints)}
	}
	return share
}

// twiddles returns a function that multiplies input q of a butterfly by ω to the power q·phase, where ω
// is the root of order radix·span. The table has the q of one digit in base 4, and the rest are products
// of two, which saves more than half of the loads.
func (d device) twiddles(k kernel, t dtype.DType, radix, span int) func(points []fourier.Complex, phase *ir.Value) {
	if span == 1 {
		return func([]fourier.Complex, *ir.Value) {}
	}
	const base = 4
	rowOf := func(q int) int { return min(q, base-1) + q/base - 1 }
	buffer := fourier.Table{
		DType: t, N: radix * span, Entries: (rowOf(radix-1) + 1) * span, Width: 1, Groups: d.MaxWorkgroups,
		Exponent: func(k *fusion.Kernel, entry *ir.Value) *ir.Value {
			row, phase := emit.NewDivisor(k, span).DivMod(entry)
			return row.Lt(base).Select(row.Add(1), row.Sub(base-2).Mul(base)).Mul(phase)
		},
	}.Fill(d.lowering, d.threads())
	table, rowLen := k.Memory(buffer), k.Size(span)
	return func(points []fourier.Complex, phase *ir.Value) {
		powers := make([]fourier.Complex, radix)
		for q := 1; q < radix; q++ {
			if low := q % base; low == 0 || low == q {
				powers[q] = loadPair(pairAt(table, phase.Add(rowLen.Mul(rowOf(q)))))
			} else {
				powers[q] = powers[q-low].Mul(powers[low])
			}
			points[q] = points[q].Mul(powers[q])
		}
	}
}

// readPoints returns a function that reads a point from scratch, or from the producer if that is nil.
func readPoints(k kernel, a *fusion.Anchor, scratch *fusion.Buffer) func(row, column *ir.Value) fourier.Complex {
	if scratch != nil {
		memory, n := k.Memory(scratch), k.Size(a.Shape[2])
		return func(row, column *ir.Value) fourier.Complex { return loadPair(pairAt(memory, row.Mul(n).Add(column))) }
	}
	p := a.Producer
	split, _ := a.ProducerAxes(1)
	e, rows, columns := newEmitter(k, p), emit.NewGrid(k.Kernel, p.Shape[:split]), emit.NewGrid(k.Kernel, p.Shape[split:])
	return func(row, column *ir.Value) fourier.Complex {
		point := e.At(emit.Where{Coords: slices.Concat(rows.Coords(row), columns.Coords(column))})
		return fourier.Complex{Re: point.Value(p.Stores[0].Value), Im: point.Value(p.Stores[1].Value)}
	}
}

// writePoints returns a function that writes a point to scratch, or to the epilogue if that is nil.
func writePoints(k kernel, g *fusion.Group, scratch *fusion.Buffer) func(row, column *ir.Value, y fourier.Complex) {
	if scratch != nil {
		memory, n := k.Memory(scratch), k.Size(g.Anchor.Shape[2])
		return func(row, column *ir.Value, y fourier.Complex) { storePair(pairAt(memory, row.Mul(n).Add(column)), y) }
	}
	finish, rows := epilogue(k, g), k.Size(g.Anchor.Shape[1])
	return func(row, column *ir.Value, y fourier.Complex) {
		finish(row, column, nil, y.Re)
		finish(row.Add(rows), column, nil, y.Im)
	}
}

func pairAt(m *ir.Memory, i *ir.Value) ir.Place { return m.At(i.Mul(2)).Lanes(2).Aligned(true) }

func loadPair(p ir.Place) fourier.Complex {
	pair := p.Load()
	return fourier.Complex{Re: pair.Lane(0), Im: pair.Lane(1)}
}

func storePair(p ir.Place, x fourier.Complex) { p.Store(x.Re.Builder().Pack(x.Re, x.Im)) }
