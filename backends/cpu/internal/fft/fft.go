package fft

import (
	"github.com/weft/weft/backends/cpu/internal/loops"
	"github.com/weft/weft/backends/cpu/internal/target"
	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/emit"
	"github.com/weft/weft/internal/emit/fourier"
	"github.com/weft/weft/internal/fusion"
	"github.com/weft/weft/internal/ints"
	"github.com/weft/weft/internal/ir"
)

// problem is a group, and how it is to be done.
type problem struct {
	plan
	lowering *fusion.Lowering
	target   target.Target
	group    *fusion.Group
	producer *fusion.Group // its last axis is the whole of a row
	elem     dtype.DType
	rows, n  int
	near     bool // a row fits the first-level cache
	band     int  // how many vectors of columns a sweep takes at a time
}

// Lower adds the launches of a group whose anchor is a transform.
func Lower(g *fusion.Group, l *fusion.Lowering, t target.Target) {
	a := g.Anchor
	p := &problem{lowering: l, target: t, group: g, producer: a.Producer, elem: a.DType, rows: a.Shape[1], n: a.Shape[2]}
	p.plan = choosePlan(p.n, p.elem.Size(), t)
	p.near, p.band = p.rowBytes() <= nearBytes, max(runBytes/p.elem.Size()/p.lanes, 2)
	if p.near {
		p.band = p.vectors(max(p.height, p.width))
	}
	if !p.fusesProducer() {
		loops.Lower(a.Producer, l, t)
		p.producer = reader(a.Operands)
	}
	var epilogue *fusion.Group
	if !p.fusesEpilogue() {
		p.group, epilogue = withoutEpilogue(g, l)
	}
	if p.isShort() {
		p.shortRows()
	} else {
		p.longRows()
	}
	if epilogue != nil {
		loops.Lower(epilogue, l, t)
	}
}

func (p *problem) rowBytes() int { return 2 * p.n * p.elem.Size() }

// isShort reports whether one task should take a whole row. That keeps it in cache between the sweeps,
// which is worth a long task if there are rows enough to share out.
func (p *problem) isShort() bool {
	const enough = 4
	return p.rowBytes() <= taskBytes/2 || p.rowBytes() <= 2*taskBytes && p.rows >= enough
}

// vectors returns how many cover n columns.
func (p *problem) vectors(n int) int { return ints.CeilDiv(n, p.lanes) }

// column returns the first column of a vector, of n in all. Where they do not come out even, the first
// two vectors overlap. Those are in one band, so no two tasks write one place.
func (p *problem) column(vector *ir.Value, n int) *ir.Value {
	if excess := p.vectors(n)*p.lanes - n; excess > 0 {
		return vector.Mul(p.lanes).Sub(excess).Max(0)
	}
	return vector.Mul(p.lanes)
}

func (p *problem) shortRows() {
	k := p.kernel("fft")
	each := max(taskBytes/p.rowBytes(), 1)
	middle, step := k.scratch(p.vectors(p.height)*p.width), k.Size(each)
	first := k.task().Mul(step)
	k.For(first, first.Add(step).Min(k.Size(p.rows)), 1, func(row *ir.Value) {
		if p.height > 1 {
			k.times(p.bands(p.width), func(band *ir.Value) { k.firstSweep(row, band, middle) })
		}
		k.times(p.bands(p.height), func(band *ir.Value) { k.secondSweep(row, band, middle) })
	})
	k.Launch(ints.CeilDiv(p.rows, each))
}

func (p *problem) longRows() {
	elements := p.vectors(p.height) * p.width
	middle := p.lowering.Scratch(p.elem, p.rows*elements*2*p.lanes)
	launch := func(name string, columns int, sweep func(k *kernel, row, band *ir.Value, middle strip)) {
		k := p.kernel(name)
		row, band := emit.NewDivisor(k.Kernel, p.bands(columns)).DivMod(k.task())
		sweep(k, row, band, strip{k.Memory(middle), k.Int(0), p.lanes}.from(row.Mul(elements)))
		k.Launch(p.rows * p.bands(columns))
	}
	launch("fft_first", p.width, (*kernel).firstSweep)
	launch("fft_second", p.height, (*kernel).secondSweep)
}

func (p *problem) bands(columns int) int { return ints.CeilDiv(p.vectors(columns), p.band) }

// kernel is one launch of a problem.
type kernel struct {
	*fusion.Kernel
	*problem
	tile strip // a band's columns, one vector of them after another
}

func (p *problem) kernel(name string) *kernel {
	k := &kernel{Kernel: p.lowering.Kernel(name, 1, ir.I64), problem: p}
	k.tile = k.scratch(p.band * (max(p.height, p.width) + 1))
	return k
}

func (k *kernel) task() *ir.Value { return k.Group().Convert(k.IndexType.Elem) }

// times emits a loop from 0 to n.
func (k *kernel) times(n int, body func(i *ir.Value)) {
	if n == 1 {
		body(k.Int(0))
	} else {
		k.For(k.Int(0), n, 1, body)
	}
}

// across visits the vectors of a band of a matrix, giving each its place in the tile. A spare element
// after each keeps them out of the same cache sets where the height is a power of two.
func (k *kernel) across(band *ir.Value, height, width int, body func(vector *ir.Value, own strip)) {
	first := band.Mul(k.band)
	visit := func(i *ir.Value) { body(first.Add(i), k.tile.from(i.Mul(height+1))) }
	if vectors := k.vectors(width); vectors <= k.band || vectors%k.band == 0 {
		k.times(min(vectors, k.band), visit)
	} else {
		k.For(0, k.Int(vectors).Sub(first).Min(k.band), 1, visit)
	}
}

// firstSweep takes a band of a row's columns to middle, which has a strip of the matrix's width for each
// vector of its height.
func (k *kernel) firstSweep(row, band *ir.Value, middle strip) {
	in, twiddle, spectrum := k.input(row), k.twiddles(), k.scratch(k.height)
	direct := k.direct(k.producer)
	if !direct {
		k.times(k.height, func(line *ir.Value) {
			k.across(band, k.height, k.width, func(vector *ir.Value, own strip) {
				at := line.Mul(k.width).Add(k.column(vector, k.width))
				if !k.near {
					in.prefetch(at.Add(linesAhead * k.width))
				}
				in.copy(at, own.from(line))
			})
		})
	}
	k.across(band, k.height, k.width, func(vector *ir.Value, own strip) {
		k.prefetchShare(vector, k.height, k.output(row).prefetch)
		column, read := k.column(vector, k.width), own.load
		if direct {
			own, read = k.tile, func(line *ir.Value) fourier.Complex { return in.load(column.Add(line.Mul(k.width)), k.lanes) }
		}
		k.transform(k.height, read, own, func(line *ir.Value, y fourier.Complex) {
			spectrum.store(line, y.Mul(twiddle(vector, line)))
		})
		k.times(k.vectors(k.height), func(square *ir.Value) {
			k.transpose(middle.from(square.Mul(k.width).Add(column)), spectrum.from(k.column(square, k.height)))
		})
	})
}

// secondSweep takes a band of middle's strips to the results.
func (k *kernel) secondSweep(row, band *ir.Value, middle strip) {
	out, direct := k.output(row), k.direct(k.group)
	work := k.scratch(k.width)
	k.across(band, k.width, k.height, func(vector *ir.Value, own strip) {
		k.prefetchShare(vector, k.width, k.input(row.Add(1)).prefetch)
		read, write := middle.from(vector.Mul(k.width)).load, own.store
		if k.height == 1 {
			in := k.input(row)
			read = func(j *ir.Value) fourier.Complex { return in.load(j, 1) }
		}
		if direct {
			column := k.column(vector, k.height)
			write = func(line *ir.Value, y fourier.Complex) { out.store(column.Add(line.Mul(k.height)), y) }
		}
		k.transform(k.width, read, work, write)
	})
	if !direct {
		k.times(k.width, func(line *ir.Value) {
			k.across(band, k.width, k.height, func(vector *ir.Value, own strip) {
				at := line.Mul(k.height).Add(k.column(vector, k.height))
				if !k.near {
					out.prefetch(at.Add(linesAhead * k.height))
				}
				out.copy(at, own.from(line))
			})
		})
	}
}

// transpose copies a square of elements, exchanging their numbers with their lanes.
func (k *kernel) transpose(to, from strip) {
	for part := range 2 {
		square := make([]*ir.Value, k.lanes)
		for i := range square {
			square[i] = from.at(k.Int(i), part, 0).Load()
		}
		for i, v := range loops.Transpose(square) {
			to.at(k.Int(i), part, 0).Store(v)
		}
	}
}

// twiddles returns the factors between the sweeps: ω to the power of line × column. A table of them all
// is as large as a row, so for a long one each is a product of its first lane's and a lane's own.
func (k *kernel) twiddles() func(vector, line *ir.Value) fourier.Complex {
	p := k.problem
	table := func(vectors, lanes int, first func(vector *ir.Value) *ir.Value) strip {
		return k.table(p.n, vectors*p.height*lanes, lanes, func(k *fusion.Kernel, entry *ir.Value) *ir.Value {
			element, lane := emit.NewDivisor(k, lanes).DivMod(entry)
			vector, line := emit.NewDivisor(k, p.height).DivMod(element)
			return line.Mul(first(vector).Add(lane))
		})
	}
	column := func(vector *ir.Value) *ir.Value { return p.column(vector, p.width) }
	if p.rowBytes() <= tabledBytes {
		all := table(p.vectors(p.width), p.lanes, column)
		return func(vector, line *ir.Value) fourier.Complex { return all.load(vector.Mul(p.height).Add(line)) }
	}
	firsts, lanes := table(p.vectors(p.width), 1, column), table(1, p.lanes, column)
	return func(vector, line *ir.Value) fourier.Complex {
		return lanes.load(line).Mul(firsts.load(vector.Mul(p.height).Add(line)))
	}
}
