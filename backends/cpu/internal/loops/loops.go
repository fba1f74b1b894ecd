// Package loops holds the CPU's templates for map, rows and scatter groups.
//
// A kernel is a nest of loops over one box of the domain, its task, with vector lanes along one
// axis. Sizes are arguments, so a kernel serves every shape that gets the same [layout].
//
// An axis that is at least a vector long needs no masks: its last vector is moved back to end where
// the axis does. That computes some points twice, which is harmless because a group never reads
// what it writes.
package loops

import (
	"github.com/weft/weft/backends/cpu/internal/target"
	"github.com/weft/weft/internal/fusion"
)

const (
	// longRow is the most points that one task keeps in cache through the passes over a row.
	longRow = 1 << 16
	// chunkPoints is the size of the pieces of a split row, which stay in the first-level cache.
	chunkPoints = 1 << 12
	// braidedPoints is their size if they come from memory: enough for a page in each strand.
	braidedPoints = passStrands * pageBytes / 4
)

// Lower adds the launches of a map or a rows group.
func Lower(g *fusion.Group, l *fusion.Lowering, t target.Target) {
	if suitsRecords(g, t) {
		buildRecords(g, l, t)
		return
	}
	shape := chooseLayout(g, t)
	limit := chunkLimit(g, t, shape)
	if limit == 0 {
		build(g, l, t, shape)
		return
	}
	for i, part := range g.Split(l, limit) {
		if i%2 == 0 { // the chunks of a pass, or the final map
			build(part, l, t, chooseLayout(part, t))
		} else {
			Lower(part, l, t)
		}
	}
}

func build(g *fusion.Group, l *fusion.Lowering, t target.Target, shape layout) {
	if g.Reduced == 0 {
		newNest("map", g, l, t, shape).buildMap()
	} else {
		newNest("rows", g, l, t, shape).buildRows()
	}
}

// chunkLimit returns the length of the chunks to cut g's rows into, or 0 to leave them whole.
func chunkLimit(g *fusion.Group, t target.Target, shape layout) int {
	perPoint, _ := g.SplitStores()
	length := g.RowLen()
	reading := &fusion.Group{Shape: g.Shape, Exprs: g.Exprs} // the chunks store next to nothing
	braided := length > longRow && wantsStrands(reading, t)
	if shape.axis >= len(g.Kept()) {
		if braided {
			return braidedPoints
		}
		// A split computes again what the stores at each point need, so it has to gain more.
		costly := len(perPoint) == 0 && length > chunkPoints && length/shape.lanes*g.Cost() > 4*taskWork
		if length > longRow || costly {
			return chunkPoints
		}
		return 0
	}
	if braided && g.Shape[shape.axis]*g.Widest() == lineBytes {
		return braidedPoints / g.Shape[shape.axis]
	}
	// Each step down a column is another cache line, and often another page.
	tall := 256
	if len(perPoint) > 0 {
		tall = 1024
	}
	if length <= tall || length*g.Rows() <= longRow {
		return 0
	}
	return min(max(64, chunkPoints/g.Shape[shape.axis]), 256)
}
