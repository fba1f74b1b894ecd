package loops

import (
	"slices"

	"github.com/weft/weft/backends/cpu/internal/target"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/emit"
	"github.com/weft/weft/internal/fusion"
	"github.com/weft/weft/internal/ints"
	"github.com/weft/weft/internal/ir"
)

const (
	// scanSteps is the most vectors that a scan adds to a running total in turn.
	scanSteps = 256
	// scanStrip is how many vectors of columns go down a chunk together.
	scanStrip = 32
)

// Scan adds the launches of a group whose anchor is a scan.
func Scan(g *fusion.Group, l *fusion.Lowering, t target.Target) {
	s, lanes := fusion.ScanOf(g), t.VectorBytes/g.Widest()
	limit := scanSteps * lanes
	if s.Across() {
		limit = scanSteps
	}
	for _, before := range s.Cut(l, limit) {
		if before.Anchor != nil {
			Scan(before, l, t)
		} else {
			Lower(before, l, t)
		}
	}

	k := l.Kernel("scan", 1, ir.I64)
	b := scanBuilder{emit.NewScanner(emit.New(k, g), s), k, s, lanes, len(s.Input.Shape) - 1, k.Size(s.Chunk)}
	pieces, vectors, body := s.Chunks(), ints.CeilDiv(s.Chunk, lanes), b.along
	if s.Across() {
		columns := ints.CeilDiv(pieces[b.last], lanes)
		pieces[b.last], vectors, body = ints.CeilDiv(columns, scanStrip), s.Chunk*min(columns, scanStrip), b.across
	}
	b.launch(pieces, max(taskWork/(vectors*(g.Cost()+16)), 1), body)
}

type scanBuilder struct {
	*emit.Scanner
	k           *fusion.Kernel
	scan        *fusion.Scan
	lanes, last int
	chunk       *ir.Value
}

// launch finishes the kernel, which runs body at each coordinate of pieces, perTask of them a task.
func (b scanBuilder) launch(pieces graph.Shape, perTask int, body func(piece []*ir.Value)) {
	k := b.k
	grid, share := emit.NewGrid(k, pieces), k.Size(perTask)
	first := k.Group().Convert(k.IndexType.Elem).Mul(share)
	k.For(first, first.Add(share).Min(k.Size(pieces.Size())), 1, func(i *ir.Value) { body(grid.Coords(i)) })
	k.Launch(ints.CeilDiv(pieces.Size(), perTask))
}

// span returns the range of an axis that a piece covers, if pieces are length long there.
func (b scanBuilder) span(piece []*ir.Value, axis int, length ir.Operand) (lo, hi *ir.Value) {
	lo = piece[axis].Mul(length)
	return lo, lo.Add(length).Min(b.Len(axis))
}

// eachVector visits coords with the last one running from lo to hi.
func (b scanBuilder) eachVector(coords []*ir.Value, lo, hi *ir.Value, visit func(emit.Where)) {
	at := func(column, tail *ir.Value) {
		visit(emit.Where{Coords: append(slices.Clone(coords[:b.last]), column), Axis: b.last, Lanes: b.lanes, Tail: tail})
	}
	whole := hi.And(-b.lanes)
	b.k.For(lo, whole, b.lanes, func(column *ir.Value) { at(column, nil) })
	b.k.If(whole.Lt(hi), func() { at(whole, b.k.Iota(ir.I32.Vec(b.lanes)).Lt(hi.Sub(whole).Convert(ir.I32.Elem))) })
}

// along scans a chunk of a row. The carry is added last, so that small terms are not lost in it.
func (b scanBuilder) along(piece []*ir.Value) {
	identity := b.Identity(b.lanes)
	carry, total := b.Carry(emit.Where{Coords: piece}).Splat(b.lanes), b.k.Var(identity)
	lo, hi := b.span(piece, b.last, b.chunk)
	b.eachVector(piece, lo, hi, func(w emit.Where) {
		x := b.Load(w)
		for shift := 1; shift < b.lanes; shift *= 2 {
			x = b.Combine(identity.Shuffle(x, pattern(b.lanes, func(lane int) int { return b.lanes + lane - shift })), x)
		}
		before := total.Get()
		total.Set(b.Combine(before, x.Shuffle(x, slices.Repeat([]int{b.lanes - 1}, b.lanes))))
		b.Store(w, b.Combine(carry, b.Combine(before, x)))
	})
}

// across scans a chunk of a strip of columns, a row at a time.
func (b scanBuilder) across(piece []*ir.Value) {
	width, axis := scanStrip*b.lanes, b.scan.Axis
	totals, carries := b.k.Shared(b.Type().Elem, width), b.k.Shared(b.Type().Elem, width)
	left, right := b.span(piece, b.last, width)
	slot := func(m *ir.Memory, w emit.Where) ir.Place { return m.At(w.Coords[b.last].Sub(left)).Lanes(b.lanes) }
	b.eachVector(piece, left, right, func(w emit.Where) {
		slot(totals, w).Store(b.Identity(b.lanes))
		slot(carries, w).Store(b.Carry(w))
	})
	top, bottom := b.span(piece, axis, b.chunk)
	b.k.For(top, bottom, 1, func(row *ir.Value) {
		piece[axis] = row
		b.eachVector(piece, left, right, func(w emit.Where) {
			total := b.Combine(slot(totals, w).Load(), b.Load(w))
			slot(totals, w).Store(total)
			b.Store(w, b.Combine(slot(carries, w).Load(), total))
		})
	})
}
