package ampere

import (
	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/emit"
	"github.com/weft/weft/internal/fusion"
	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/internal/product"
)

// sumPitch returns the distance between the rows of a tile's sums in shared memory.
func (t tile) sumPitch() int { return t.columns + 8 }

func (t tile) sumBytes(elem dtype.DType) int {
	return t.rows * t.sumPitch() * dtype.Compute(elem).Size()
}

// gather puts the tile's sums in shared memory. From there they are stored in whole cache lines,
// whichever thread had them, and by a loop, however long the epilogue is.
func (k *kernel) gather(c core, elem dtype.DType) *ir.Memory {
	sums := k.shared.As(elem)
	c.visit(func(row, column, run *ir.Value) {
		sums.At(row.Mul(k.sumPitch()).Add(column)).Aligned(true).Store(run)
	})
	k.Barrier()
	return sums
}

// results is a tile of finished sums.
type results struct {
	k                *kernel
	p                product.Product
	batch, top, left *ir.Value
	sums             *ir.Memory
}

// piece is a vector of sums, and its place in the anchor's result if inside is true.
type piece struct{ row, column, inside, sums *ir.Value }

// each deals out the tile to the threads in pieces of some lanes, a few at a time. Neighbours get
// neighbouring columns, or rows if down is set.
func (r results) each(lanes, few int, down bool, visit func([]piece)) {
	k := r.k
	across, locate := k.columns/lanes, r.p.ResultsIn(k.Kernel)
	turns, m, n := k.rows*across/k.threads(), k.Size(r.p.M), k.Size(r.p.N)
	pieces := make([]piece, evenPart(turns, few))
	k.For(0, turns, len(pieces), func(turn *ir.Value) {
		for i := range pieces {
			var y, x *ir.Value
			if down {
				x, y = k.deal(turn.Add(i), k.rows)
			} else {
				y, x = k.deal(turn.Add(i), across)
			}
			x = x.Mul(lanes)
			p, row, column := &pieces[i], r.top.Add(y), r.left.Add(x)
			p.inside = row.Lt(m).And(column.Lt(n))
			p.row, p.column = locate(r.batch, row, column)
			p.sums = r.sums.At(y.Mul(k.sumPitch()).Add(x)).Lanes(lanes).Aligned(true).Load()
		}
		visit(pieces)
	})
}

// deal returns the cell that this thread gets in a turn, of a grid with lines of the given length.
func (k *kernel) deal(turn *ir.Value, length int) (line, cell *ir.Value) {
	if k.threads()%length != 0 {
		return divMod(turn.Mul(k.threads()).Add(k.Thread()), length)
	}
	line, cell = divMod(k.Thread(), length)
	return line.Add(turn.Mul(k.threads() / length)), cell
}

// finish evaluates g's expressions on the sums, and does its stores.
func (r results) finish(g *fusion.Group) {
	const unrolledCost = 512
	e, rows := emit.New(r.k.Kernel, g), emit.NewGrid(r.k.Kernel, g.Shape[:g.Anchor.RowAxes])
	e.Aligned = true
	last, widest := len(g.Shape)-1, 2
	for _, s := range g.Stores {
		widest = max(widest, s.Buffer.DType.Size())
	}
	lanes, down := evenPart(r.p.N, vectorBytes/widest), g.Inner() != last
	few := 4
	for few > 1 && few*lanes*g.Cost() > unrolledCost {
		few /= 2
	}
	r.each(lanes, few, down, func(pieces []piece) {
		points := make([]*emit.Point, len(pieces))
		for i, p := range pieces {
			points[i] = e.At(emit.Where{Coords: append(rows.Coords(p.row), p.column), Axis: last, Lanes: lanes, Guard: p.inside})
			points[i].SetResult(p.sums)
			for _, s := range g.Stores {
				points[i].Value(s.Value) // so that no load waits behind another point's store
			}
		}
		for _, p := range points {
			p.Store(g.Stores)
		}
	})
}

// storePart writes the sums to one of the copies of g's result that partial has room for.
func (r results) storePart(g *fusion.Group, partial *fusion.Buffer, part *ir.Value) {
	k := r.k
	start, width := part.Mul(k.Size(g.Rows())), k.Size(g.Shape[len(g.Shape)-1])
	r.each(evenPart(r.p.N, vectorBytes/partial.DType.Size()), 4, false, func(pieces []piece) {
		for _, p := range pieces {
			k.Memory(partial).At(start.Add(p.row.Mul(width)).Add(p.column)).Masked(p.inside).Aligned(true).Store(p.sums)
		}
	})
}
