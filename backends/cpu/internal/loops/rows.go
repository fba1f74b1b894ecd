package loops

import (
	"github.com/weft/weft/internal/emit"
	"github.com/weft/weft/internal/ints"
	"github.com/weft/weft/internal/ir"
)

// buildRows builds the kernel of a rows group. If the lanes run along a kept axis, each has a row
// of its own. If not, they share one, and their accumulators are combined after each pass.
func (n *nest) buildRows() {
	g := n.Group
	n.planStreams()
	kept := n.order(0, len(g.Kept()))
	tasks := n.cut(kept, n.iterations(n.rowVectors()))
	perPoint, perRow := g.SplitStores()
	passes := n.planPasses(perPoint)

	n.walk(n.origin(), kept, nil, func(row *emit.Point) {
		atCorner := func(visit func(*emit.Point)) {
			if zero := n.Kernel.Int(0); n.width > 0 {
				n.eachAbreast(n.move(row, n.across, zero), zero, visit)
			}
		}
		atCorner(n.loadTile)
		for _, pass := range passes {
			for i, total := range pass.run(row) {
				r := pass.reducers[i]
				if n.sharesRow() {
					total = acrossLanes(r, total)
				}
				r.Finish(row, total)
			}
			atCorner(pass.output.flush)
		}
		row.Store(perRow)
	})
	n.launch(tasks)
}

// sharesRow reports whether the lanes run along a reduced axis.
func (n *nest) sharesRow() bool { return n.Group.ReducedAxes().Has(n.axis) }

// rowVectors returns the number of vectors that a pass visits.
func (n *nest) rowVectors() int {
	if !n.sharesRow() {
		return n.Group.RowLen()
	}
	length := n.Group.Shape[n.axis]
	return n.Group.RowLen() / length * ints.CeilDiv(length, n.lanes)
}

// acrossLanes combines the lanes of an accumulator, in a butterfly.
func acrossLanes(r emit.Reducer, x *ir.Value) *ir.Value {
	lanes := x.Type.Lanes
	for distance := lanes / 2; distance > 0; distance /= 2 {
		x = r.Combine(x, x.Shuffle(x, pattern(lanes, func(lane int) int { return lane ^ distance })))
	}
	return x.Lane(0)
}
