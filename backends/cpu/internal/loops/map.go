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
	axes, roots := n.order(0, len(g.Shape)), emit.Roots(g.Stores)
	tasks := n.cut(axes, n.iterations(max(n.width, 1)))
	var inTile fusion.Axes
	if n.width > 0 {
		inTile = 1 << n.across
	}
	hoist := func(p *emit.Point, inner fusion.Axes) { p.Hoist(inner|inTile, roots...) }

	n.walk(n.origin(), axes, hoist, func(p *emit.Point) {
		stores := n.newOutput(g.Stores)
		if n.width == 0 {
			stores.put(p)
			return
		}
		hoist(p, 0)
		n.loadTile(p)
		k.For(k.Int(0), n.width, 1, func(j *ir.Value) {
			n.slot = j.Mul(n.lanes)
			stores.put(n.move(p, n.across, p.Coords[n.across].Add(j)))
		})
		stores.flush(p)
	})
	n.launch(tasks)
}
