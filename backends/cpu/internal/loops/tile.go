package loops

import (
	"github.com/weft/weft/internal/emit"
	"github.com/weft/weft/internal/fusion"
	"github.com/weft/weft/internal/ir"
)

// A tile passes through scratch memory, so that the expressions are emitted once, in a loop, and
// not once for each of its vectors.

// loadTile transposes the tiled loads of the tile whose corner is p, and holds them in scratch.
func (n *nest) loadTile(p *emit.Point) {
	for _, a := range n.accesses {
		if a.store || !n.tiled(a) {
			continue
		}
		vectors := make([]*ir.Value, n.width)
		for i, place := range n.tilePlaces(p, a) {
			vectors[i] = place.Load()
		}
		n.held[a.expr] = n.scratch(a.expr, n.abreast*n.width)
		for i, v := range deinterleave(vectors) {
			n.inScratch(n.held[a.expr], n.slot.Add(i*n.lanes)).Store(v)
		}
	}
}

// tilePlaces returns the vectors of memory that hold the tile of a whose corner is p.
func (n *nest) tilePlaces(p *emit.Point, a access) []ir.Place {
	gap := n.Kernel.Int(n.lanes)
	if n.width == n.lanes {
		gap = n.Strides(a.index.Strides)[n.axis]
	}
	places, index := make([]ir.Place, n.width), p.Index(a.index)
	for i := range places {
		places[i] = n.Kernel.Memory(a.buffer).At(index).Lanes(n.lanes)
		if n.width == n.lanes && n.prefetches() {
			n.Kernel.Memory(a.buffer).At(index.Add(tilesAhead * n.lanes)).Prefetch()
		}
		index = index.Add(gap)
	}
	return places
}

// output does stores: most at once, and the tiled ones when their tile is complete.
type output struct {
	*nest
	direct  []access
	delayed []access
	tiles   []*ir.Memory // for each delayed store
}

func (n *nest) newOutput(stores []fusion.Store) *output {
	o := &output{nest: n}
	for i := range stores {
		if a := storeOf(&stores[i]); n.tiled(a) {
			o.delayed, o.tiles = append(o.delayed, a), append(o.tiles, n.scratch(a.expr, n.abreast*n.width))
		} else {
			o.direct = append(o.direct, a)
		}
	}
	return o
}

// put stores the values at some points: one, if any store is delayed.
func (o *output) put(points ...*emit.Point) {
	for i, a := range o.delayed {
		o.inScratch(o.tiles[i], o.slot).Store(points[0].Value(a.expr))
	}
	for _, p := range points {
		for _, a := range o.direct {
			p.Value(a.expr) // so that no load waits behind a store
		}
	}
	for _, p := range points {
		for _, a := range o.direct {
			o.store(p, a)
		}
	}
}

// flush writes out the tile whose corner is p.
func (o *output) flush(p *emit.Point) {
	for i, a := range o.delayed {
		vectors := make([]*ir.Value, o.width)
		for j := range vectors {
			vectors[j] = o.inScratch(o.tiles[i], o.slot.Add(j*o.lanes)).Load()
		}
		vectors = interleave(vectors)
		for j, place := range o.tilePlaces(p, a) {
			place.Store(vectors[j])
		}
	}
}

// loadStepped loads e, whose lanes are a few elements apart, as whole vectors. The last of them is
// moved back to end at the last lane, so nothing beyond that is touched.
func (n *nest) loadStepped(p *emit.Point, e *fusion.Expr) *ir.Value {
	stride, first := e.Index.Strides[n.axis], p.Index(&e.Index)
	last, back := (stride-1)*n.lanes, stride-1
	vectors := make([]*ir.Value, stride)
	for i := range vectors {
		vectors[i] = n.Kernel.Memory(e.Buffer).At(first.Add(min(i*n.lanes, last-back))).Lanes(n.lanes).Load()
	}
	return pick(vectors, func(lane int) int {
		if lane*stride >= last {
			return lane*stride + back
		}
		return lane * stride
	})
}
