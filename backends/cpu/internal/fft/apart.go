package fft

import (
	"slices"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/fusion"
	"github.com/weft/weft/internal/ints"
)

// A producer or an epilogue that does not run along the rows is done apart, as a map. That template
// transposes and interleaves in registers, where this one would take a lane at a time.

func strided(a fusion.Affine) bool { return ints.Abs(a.Strides[len(a.Strides)-1]) > 1 }

func loadsStrided(g *fusion.Group) bool {
	return slices.ContainsFunc(g.Exprs, func(e fusion.Expr) bool { return e.Kind == fusion.Load && strided(e.Index) })
}

// fusesProducer reports whether the producer is best evaluated as the rows are read.
func (p *problem) fusesProducer() bool {
	switch g := p.producer; {
	case g.Shape[len(g.Shape)-1] != p.n:
		return false
	case p.lanes == 1:
		return g.Cost() <= cheap
	default:
		return !loadsStrided(g)
	}
}

// fusesEpilogue reports whether the epilogue is best evaluated as the rows are written.
func (p *problem) fusesEpilogue() bool {
	if p.lanes == 1 {
		return p.group.Cost() <= cheap
	}
	return !loadsStrided(p.group) && !slices.ContainsFunc(p.group.Stores, func(s fusion.Store) bool { return strided(s.Index) })
}

// reader returns the producer of operands that are already in their buffers.
func reader(operands []fusion.View) *fusion.Group {
	g := &fusion.Group{Shape: operands[0].Shape}
	for i, v := range operands {
		g.Exprs = append(g.Exprs, fusion.Expr{Kind: fusion.Load, DType: v.Buffer.DType, Buffer: v.Buffer, Index: v.Affine})
		g.Stores = append(g.Stores, fusion.Store{Buffer: v.Buffer, Index: v.Affine, Value: i})
	}
	return g
}

// withoutEpilogue splits g into a group that only stores the anchor's result, and a map that does the rest.
func withoutEpilogue(g *fusion.Group, l *fusion.Lowering) (bare, rest *fusion.Group) {
	t, shape := g.Anchor.DType, graph.Shape(g.Shape)
	result, dense := l.Scratch(t, shape.Size()), fusion.Affine{Strides: shape.Strides()}
	bare = &fusion.Group{
		Shape: shape, Anchor: g.Anchor,
		Exprs: []fusion.Expr{{Kind: fusion.Result, DType: t}}, Stores: []fusion.Store{{Buffer: result, Index: dense}},
	}
	rest = &fusion.Group{Shape: shape, Exprs: slices.Clone(g.Exprs), Stores: g.Stores}
	for i, e := range rest.Exprs {
		if e.Kind == fusion.Result {
			rest.Exprs[i] = fusion.Expr{Kind: fusion.Load, DType: t, Buffer: result, Index: dense}
		}
	}
	return bare, rest
}
