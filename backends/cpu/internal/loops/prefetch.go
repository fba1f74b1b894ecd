package loops

import (
	"slices"

	"github.com/weft/weft/internal/emit"
	"github.com/weft/weft/internal/ints"
	"github.com/weft/weft/internal/ir"
)

// A processor's own prefetcher rests while a pass works in cache, and cannot follow a walk across
// many rows. Those are the cases for prefetching; a plain stream gains only on a Zen.

const (
	// cachedPoints is the size of a domain that is likely to be in cache already.
	cachedPoints = 1 << 17
	// How far prefetches run ahead.
	tilesAhead, vectorsAhead, pointsAhead = 2, 4, 1024
	// bytesAhead is the same for plain streams, which share it.
	bytesAhead = 2 << 10
)

func (n *nest) prefetches() bool {
	return !n.target.Interpreted && n.Group.Rows()*n.Group.RowLen() > cachedPoints
}

// followsLanes reports whether a goes through the cache in the direction of the lanes.
func (n *nest) followsLanes(a access) bool {
	stride := a.index.Strides[n.axis]
	return n.streams[a.buffer] == nil && (stride == 1 || n.stepped(a) && !n.tiled(a))
}

// prefetchesAhead reports whether the inputs are plain streams that need prefetches.
func (n *nest) prefetchesAhead() bool {
	return n.target.Zen && n.width == 0 && outgrowsCache(n.Group, n.target)
}

// prefetchAhead asks for what lies a little past p in each large input.
func (n *nest) prefetchAhead(p *emit.Point) {
	if !n.prefetchesAhead() {
		return
	}
	inputs := slices.DeleteFunc(slices.Clone(n.accesses), func(a access) bool {
		return !a.largeInput(n.Group) || !n.followsLanes(a)
	})
	for _, a := range inputs {
		distance := bytesAhead / min(len(inputs), 4) / a.buffer.DType.Size()
		n.Kernel.Memory(a.buffer).At(p.Index(a.index).Add(distance)).Prefetch()
	}
}

// prefetchBeside asks for a later square tile's part of the operands that are not transposed.
func (n *nest) prefetchBeside(p *emit.Point) {
	if n.width != n.lanes || !n.prefetches() {
		return
	}
	for _, a := range n.accesses {
		if stride := a.index.Strides[n.axis]; n.followsLanes(a) && a.index.Strides[n.across] != 0 {
			for line := range stride {
				n.Kernel.Memory(a.buffer).At(p.Index(a.index).Add((tilesAhead*stride + line) * n.lanes)).Prefetch()
			}
		}
	}
}

// prefetchRow asks for the memory that p's counterpart in a later row will use.
func (n *nest) prefetchRow(p *emit.Point) {
	g := n.Group
	kept := n.order(0, len(g.Kept()))
	if n.width > 0 || len(kept) == 0 || !n.prefetches() {
		return
	}
	axis, ahead := kept[len(kept)-1], ints.CeilDiv(pointsAhead, g.RowLen())
	if !n.sharesRow() {
		// Narrow columns are done before a prefetch beside them would arrive.
		if ahead = vectorsAhead * n.lanes; g.Shape[axis] <= 4*ahead && len(kept) > 1 {
			axis, ahead = kept[len(kept)-2], 1
		}
	}
	if n.ahead == nil {
		n.ahead = n.Kernel.Size(ahead)
	}
	for _, a := range n.accesses {
		if strides := a.index.Strides; n.followsLanes(a) && strides[axis] != 0 && a.index.Axes()&g.ReducedAxes() != 0 {
			distance := n.ahead.Mul(n.Strides(strides)[axis])
			n.Kernel.Memory(a.buffer).At(n.fetchIndex(p, a, axis).Add(distance)).Prefetch()
		}
	}
}

// fetchIndex returns the index of a at p, for a prefetch that runs ahead along an axis. If the columns
// make up one block, it is as far into that as the walk down them has come. The next block is then
// fetched once and in order, not once for each vector of a cache line.
func (n *nest) fetchIndex(p *emit.Point, a access, axis int) *ir.Value {
	g, down := n.Group, len(n.Group.Shape)-1
	width := g.Shape[n.axis]
	if !n.target.Zen || n.sharesRow() || axis == n.axis || g.Reduced > 1 || width < n.lanes || a.index.Strides[down] != width {
		return p.Index(a.index)
	}
	zero := n.Kernel.Int(0)
	block := n.move(n.move(p, n.axis, zero), down, zero).Index(a.index)
	return block.Add(p.Coords[n.axis].Mul(n.Len(down))).Add(p.Coords[down].Mul(n.lanes))
}
