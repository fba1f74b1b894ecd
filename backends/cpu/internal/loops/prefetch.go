package loops

import (
	"math/bits"

	"github.com/weft/weft/internal/emit"
)

// cachedPoints is the size of a domain that is likely to be in cache already.
const cachedPoints = 1 << 17

// prefetchRow asks for the memory that p's counterpart in a later row will use. A processor's own
// prefetcher rests while a pass works in cache, and cannot follow a walk down many columns.
func (n *nest) prefetchRow(p *emit.Point) {
	g := n.Group
	kept := n.order(0, len(g.Kept()))
	if n.target.Interpreted || n.width > 0 || len(kept) == 0 || g.Rows()*g.RowLen() <= cachedPoints {
		return
	}
	axis, ahead := kept[len(kept)-1], ceilDiv(1024, g.RowLen())
	if !n.sharesRow() {
		if ahead = 4 * n.lanes; g.Shape[axis] <= 4*ahead && len(kept) > 1 {
			axis, ahead = kept[len(kept)-2], 1
		}
	}
	if n.ahead == nil {
		n.ahead = n.Kernel.Size(ahead)
	}
	for _, a := range n.accesses {
		strides := a.index.Strides
		if n.streams[a.buffer] == nil && strides[n.axis] == 1 && strides[axis] != 0 && a.index.Axes()&g.ReducedAxes() != 0 {
			distance := n.ahead.Mul(n.Strides(strides)[axis])
			n.Kernel.Memory(a.buffer).At(p.Index(a.index).Add(distance)).Prefetch()
		}
	}
}

func log2(x int) int { return bits.Len(uint(x)) - 1 }
