package loops

import (
	"github.com/weft/weft/internal/emit"
	"github.com/weft/weft/internal/fusion"
	"github.com/weft/weft/internal/ir"
)

// buildMap builds the kernel of a map.
func (n *nest) buildMap() {
	g, k := n.Group, n.Kernel
	n.planStreams()
	axes, roots := n.mapOrder(), emit.Roots(g.Stores)
	iterations := n.iterations(max(n.width, 1) * n.abreast)
	if strands := n.mapStrands(axes, iterations); strands > 1 {
		n.buildBraided(axes, iterations, strands)
		return
	}
	if n.prefetchesAhead() && len(axes) > 1 && g.Shape[n.axis] == 2*n.lanes && g.Cost() <= braidedCost {
		n.buildPaired(axes[:len(axes)-1], iterations/2)
		return
	}
	tasks := n.cut(axes, iterations)
	var inTile fusion.Axes
	if n.width > 0 {
		inTile = 1 << n.across
	}
	hoist := func(p *emit.Point, inner fusion.Axes) { p.Hoist(inner|inTile, roots...) }

	n.walk(n.origin(), axes, hoist, func(p *emit.Point) {
		stores := n.newOutput(g.Stores)
		if n.width == 0 {
			n.prefetchAhead(p)
			stores.put(p)
			return
		}
		hoist(p, 0)
		n.eachAbreast(p, k.Int(0), n.loadTile)
		k.For(k.Int(0), n.width, 1, func(j *ir.Value) {
			n.eachAbreast(n.move(p, n.across, p.Coords[n.across].Add(j)), j, func(q *emit.Point) {
				n.prefetchBeside(q)
				stores.put(q)
			})
		})
		n.eachAbreast(p, k.Int(0), stores.flush)
	})
	n.launch(tasks)
}

// buildPaired builds a map whose rows are two vectors, with loops over the other axes. It lifts out
// what varies along a row alone, and yet writes each cache line at once.
func (n *nest) buildPaired(axes []int, iterations int) {
	tasks, stores := n.cut(axes, iterations), n.Group.Stores
	first, second := n.move(n.origin(), n.axis, n.Kernel.Int(0)), n.move(n.origin(), n.axis, n.Kernel.Int(n.lanes))
	hoist := func(p *emit.Point, inner fusion.Axes) {
		second = second.Move(n.move(p, n.axis, second.Coords[n.axis]).Where)
		p.Hoist(inner, emit.Roots(stores)...)
		second.Hoist(inner, emit.Roots(stores)...)
	}
	n.walk(first, axes, hoist, func(p *emit.Point) {
		hoist(p, 0)
		n.prefetchAhead(p)
		n.newOutput(stores).put(p, second)
	})
	n.launch(tasks)
}

// eachAbreast visits the counterpart of p, which is vector j of its tile, in each of the tiles that
// are worked on together.
func (n *nest) eachAbreast(p *emit.Point, j *ir.Value, visit func(*emit.Point)) {
	if n.abreast == 1 {
		n.slot = j.Mul(n.lanes)
		visit(p)
		return
	}
	n.Kernel.For(n.Kernel.Int(0), n.abreast*n.lanes, n.lanes, func(along *ir.Value) {
		n.slot = j.Mul(n.lanes).Add(along.Mul(n.width))
		visit(n.move(p, n.axis, p.Coords[n.axis].Add(along)))
	})
}

// mapOrder returns the axes of a map in the order of their loops.
func (n *nest) mapOrder() []int {
	axes := n.order(0, len(n.Group.Shape))
	if last := len(axes) - 1; last > 0 && n.width == 0 && n.Group.Shape[n.axis] <= n.lanes {
		// One vector spans the axis. Entering it first lifts out what varies along it alone.
		return append([]int{n.axis}, axes[:last]...)
	}
	return axes
}
