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

// The expressions of a scatter's group.
const (
	scatterIndex = iota
	scatterUpdate
)

// serialUpdates is the most updates that one launch does in order. Generated code cannot be
// interrupted, so a longer scatter is a series of launches.
const serialUpdates = 1 << 16

// Scatter adds the launches of a scatter. Updates can collide only along its axis, so one task does
// all of those, in order.
func Scatter(a *fusion.Anchor, l *fusion.Lowering, t target.Target) {
	axis, shape := a.Ints[0], a.Operands[1].Shape
	if slices.Contains(shape, 0) {
		return
	}
	count := max(serialUpdates, ints.CeilDiv(shape[axis], 1024))
	for start := 0; start < shape[axis]; start += count {
		g, serial := scatterGroup(a, start, min(count, shape[axis]-start))
		vectors := layout{lanes: 1, axis: -1}
		if last := len(g.Shape) - 1; last != serial && g.Exprs[scatterIndex].Index.Strides[last] == 0 {
			vectors = layout{lanes: t.VectorBytes / max(a.DType.Size(), offsetBytes(g, last)), axis: last}
		}
		newNest("scatter", g, l, t, vectors).buildScatter(a, serial)
	}
}

// scatterGroup describes count updates along a's axis, from start on, as a map. Its store lacks the
// term for that axis, whose place in the domain is returned too.
func scatterGroup(a *fusion.Anchor, start, count int) (g *fusion.Group, serial int) {
	axis := a.Ints[0]
	g = &fusion.Group{}
	var indices [3]fusion.Affine
	for i, operand := range a.Operands {
		indices[i].Offset = operand.Offset
	}
	for along, length := range graph.Shape(a.Operands[1].Shape).With(axis, count) {
		if along == axis {
			serial = len(g.Shape)
		} else if length == 1 {
			continue
		}
		g.Shape = append(g.Shape, length)
		for i, operand := range a.Operands {
			indices[i].Strides = append(indices[i].Strides, operand.Strides[along])
		}
	}
	indices[0].Strides[serial] = 0
	for i, operand := range a.Operands[1:] {
		index := indices[1+i]
		index.Offset += start * index.Strides[serial]
		g.Exprs = append(g.Exprs, fusion.Expr{Kind: fusion.Load, DType: operand.Buffer.DType, Buffer: operand.Buffer, Index: index})
	}
	g.Stores = []fusion.Store{{Buffer: a.Operands[0].Buffer, Index: indices[0], Value: scatterUpdate}}
	return g, serial
}

func (n *nest) buildScatter(a *fusion.Anchor, serial int) {
	g, k := n.Group, n.Kernel
	axes := n.order(0, len(g.Shape))
	// A few vectors side by side use whole cache lines, and share the check of their index.
	iterations := max(n.iterations(g.Shape[serial]), min(n.lanes, 8))
	tasks := n.cut(slices.Delete(slices.Clone(axes), serial, serial+1), iterations)
	n.lo[serial], n.hi[serial] = k.Int(0), n.Len(serial)
	if n.axis >= 0 {
		axes = axes[:len(axes)-1]
	}
	to := a.Operands[0]
	size := to.Shape[a.Ints[0]]
	length, stride := k.Size(size), k.Stride(to.Strides[a.Ints[0]])

	n.walk(n.origin(), axes, nil, func(p *emit.Point) {
		index, ok := emit.CheckIndex(k, p.Value(scatterIndex), size, length, nil, a.Fault)
		update := func(q *emit.Point) {
			place, value := q.StorePlace(g.Stores[0]).Offsets(index.Convert(k.IndexType.Elem).Mul(stride)), q.Value(scatterUpdate)
			if graph.ScatterMode(a.Ints[1]) == graph.Accumulate {
				value = place.Load().Add(value)
			}
			place.Store(value)
		}
		k.If(ok, func() {
			if n.axis < 0 {
				update(p)
				return
			}
			// Adding twice would be wrong, so the last vector is masked and not moved back.
			lo, hi := n.lo[n.axis], n.hi[n.axis]
			whole := hi.And(-n.lanes)
			k.For(lo, whole, n.lanes, func(i *ir.Value) { update(n.move(p, n.axis, i)) })
			k.If(whole.Lt(hi), func() { update(n.partial(p, whole, hi.Sub(whole))) })
		})
	})
	k.Launch(tasks)
}
