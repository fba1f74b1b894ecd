package fft

import (
	"slices"

	"github.com/weft/weft/internal/emit"
	"github.com/weft/weft/internal/emit/fourier"
	"github.com/weft/weft/internal/fusion"
	"github.com/weft/weft/internal/ir"
)

// cheap is the greatest cost of a producer or an epilogue that is repeated for each point of a butterfly.
const cheap = 12

// direct reports whether the butterflies evaluate g themselves. If not, a loop does, through the tile.
func (p *problem) direct(g *fusion.Group) bool {
	return p.near && g.Cost() <= cheap && p.lanesOf(g) == p.lanes
}

// lanesOf returns how many points of g fit a vector.
func (p *problem) lanesOf(g *fusion.Group) int { return min(p.lanes, p.target.VectorBytes/g.Widest()) }

// line is a row of a producer or of an epilogue.
type line struct {
	*emit.Emitter
	coords []*ir.Value
}

func (l line) at(column *ir.Value, lanes int) *emit.Point {
	return l.At(emit.Where{Coords: append(slices.Clip(l.coords), column), Axis: len(l.coords), Lanes: lanes})
}

// prefetch asks for what the group loads at a column, and for where it does the given stores.
func (l line) prefetch(column *ir.Value, stores []fusion.Store) {
	p, last := l.at(column, 1), len(l.coords)
	for i := range l.Group.Exprs {
		if e := &l.Group.Exprs[i]; e.Kind == fusion.Load && e.Index.Strides[last] != 0 {
			p.Place(e.Buffer, &e.Index).Prefetch()
		}
	}
	for _, s := range stores {
		p.StorePlace(s).Prefetch()
	}
}

// input is a row of the operands.
type input struct {
	line
	k *kernel
}

func (k *kernel) input(row *ir.Value) input {
	g := k.producer
	return input{line{emit.New(k.Kernel, g), emit.NewGrid(k.Kernel, g.Shape[:len(g.Shape)-1]).Coords(row)}, k}
}

func (in input) load(column *ir.Value, lanes int) fourier.Complex {
	p, parts := in.at(column, lanes), in.Group.Stores
	return fourier.Complex{Re: p.Value(parts[0].Value).Splat(lanes), Im: p.Value(parts[1].Value).Splat(lanes)}
}

func (in input) prefetch(column *ir.Value) { in.line.prefetch(column, nil) }

// copy fills the first element of a strip.
func (in input) copy(column *ir.Value, to strip) {
	lanes := in.k.lanesOf(in.Group)
	for lane := 0; lane < to.lanes; lane += lanes {
		x := in.load(column.Add(lane), lanes)
		to.at(in.k.Int(0), 0, lane).Lanes(lanes).Store(x.Re)
		to.at(in.k.Int(0), 1, lane).Lanes(lanes).Store(x.Im)
	}
}

// output is a row of the result: two of the epilogue.
type output struct {
	parts [2]line
	k     *kernel
}

func (k *kernel) output(row *ir.Value) output {
	g := k.group
	e, rows := emit.New(k.Kernel, g), emit.NewGrid(k.Kernel, g.Shape[:g.Anchor.RowAxes])
	return output{[2]line{{e, rows.Coords(row)}, {e, rows.Coords(row.Add(k.Size(k.rows)))}}, k}
}

func (out output) store(column *ir.Value, y fourier.Complex) {
	for part, v := range []*ir.Value{y.Re, y.Im} {
		p := out.parts[part].at(column, v.Type.Lanes)
		p.SetResult(v)
		p.Store(out.k.group.Stores)
	}
}

func (out output) prefetch(column *ir.Value) {
	for _, part := range out.parts {
		part.prefetch(column, part.Group.Stores)
	}
}

// copy stores the first element of a strip.
func (out output) copy(column *ir.Value, from strip) {
	lanes, first := out.k.lanesOf(out.k.group), out.k.Int(0)
	for lane := 0; lane < from.lanes; lane += lanes {
		out.store(column.Add(lane), fourier.Complex{
			Re: from.at(first, 0, lane).Lanes(lanes).Load(), Im: from.at(first, 1, lane).Lanes(lanes).Load(),
		})
	}
}

// prefetchShare asks for the share of a near row that falls to one vector of a sweep. The sweeps jump
// about in a row, which the processor cannot foresee.
func (k *kernel) prefetchShare(vector *ir.Value, height int, prefetch func(column *ir.Value)) {
	const lineBytes = 64
	if share := height * k.lanes; k.near && k.height > 1 && k.rows*k.rowBytes() > cachedBytes {
		k.For(k.Int(0), share, lineBytes/k.elem.Size(), func(i *ir.Value) { prefetch(vector.Mul(share).Add(i)) })
	}
}
