package fuse

import (
	"slices"

	"github.com/weft/weft/internal/fusion"
)

// group is a fusion.Group under construction.
type group struct {
	*domain
	number   int  // its index in fuser.groups; a greater one runs earlier
	root     *use // what it was started for, unless that is a piece, a scatter or a user's kernel
	known    map[useKey]*use
	settled  []*use // the uses whose expression is known, each before its arguments
	stores   []store
	anchor   *fusion.Anchor
	anchorAt *place
	custom   *fusion.Custom
	producer *group // of the anchor
	consumer *group // whose producer it is; it then stays a map, with the axes of its results

	cost    int
	buffers int // those that it reads and writes, counting each use that is still open as one
}

type useKey struct {
	node int
	at   *place
}

// use is a group's need for a node at a place.
type use struct {
	group *group
	node  int
	at    *place

	// Once settled, it is the same as another use, or else expr.
	same  *use
	expr  fusion.Expr
	args  []*use
	index *place // gives expr its Index and Region, once the domain is final
	steps []*use // that no node stands for, and that it needs
	value int    // its index in the finished group's Exprs
}

type store struct {
	buffer *fusion.Buffer
	at     *place
	value  *use
}

func (g *group) add(u *use) { g.settled = append(g.settled, u) }

func (g *group) store(buffer *fusion.Buffer, at *place, value *use) {
	g.stores = append(g.stores, store{buffer, at, value})
	g.buffers++
}

func (g *group) nested() bool { return g.consumer != nil }

// full reports whether g's kernel, which an epilogue shares with its producer, has reached a bound.
func (g *group) full() bool {
	var uses, cost, buffers, strides int
	for _, part := range []*group{g, g.producer, g.consumer} {
		if part != nil {
			uses, cost, buffers = uses+len(part.known), cost+part.cost, buffers+part.buffers
			strides += len(part.places) * len(part.lens)
		}
	}
	return uses >= mostUses || cost >= mostCost || buffers >= mostBuffers || strides >= mostStrides*2
}

// finish lists the expressions, and lays out the domain.
func (g *group) finish() *fusion.Group {
	out := &fusion.Group{Anchor: g.anchor, Custom: g.custom}
	if g.producer != nil {
		g.anchor.Producer = g.producer.finish()
	}
	scalars := map[int]int{}
	emit := func(u *use) {
		if u.same != nil {
			u.value = u.same.value
			return
		}
		e := u.expr
		if e.Kind == fusion.Scalar {
			if value, ok := scalars[e.Slot]; ok {
				u.value = value
				return
			}
			scalars[e.Slot] = len(out.Exprs)
		}
		for _, arg := range u.args {
			e.Args = append(e.Args, arg.value)
		}
		if u.index != nil && e.Kind != fusion.Inside {
			e.Index = u.index.index
		}
		if u.index != nil && e.Kind != fusion.Index {
			e.Region = slices.Clone(u.index.region)
		}
		u.value = len(out.Exprs)
		out.Exprs = append(out.Exprs, e)
	}
	for _, u := range slices.Backward(g.settled) {
		for _, step := range u.steps {
			emit(step)
		}
		emit(u)
	}
	for _, s := range g.stores {
		out.Stores = append(out.Stores, fusion.Store{Buffer: s.buffer, Index: s.at.index, Value: s.value.value})
	}
	if len(g.stores) > 0 {
		g.layOut(out)
	}
	return out
}

// layOut puts the axes in the order of memory, the reduced ones last, and merges the neighbours
// that every access runs through as one.
func (g *group) layOut(out *fusion.Group) {
	var affines []*fusion.Affine
	for i := range out.Exprs {
		e := &out.Exprs[i]
		if e.Index.Strides != nil {
			affines = append(affines, &e.Index)
		}
		for k := range e.Region {
			affines = append(affines, &e.Region[k].Affine)
		}
	}
	for i := range out.Stores {
		affines = append(affines, &out.Stores[i].Index)
	}
	outer, inner := g.byStride(g.stores[0].at.index, g.all()&^g.reduced), g.byStride(g.rowOrder(out), g.reduced)
	if g.anchor != nil {
		outer, inner = g.byStride(g.anchorAt.index, g.all()&^g.whole), g.byStride(g.zero(), g.whole)
	}

	var axes []int // the innermost of each run of merged axes
	merge := func(list []int) int {
		before := len(axes)
		for i, axis := range list {
			last := len(axes) - 1
			apart := func(a *fusion.Affine) bool { return a.Strides[axes[last]] != a.Strides[axis]*g.lens[axis] }
			if i == 0 || g.nested() || slices.ContainsFunc(affines, apart) {
				axes, out.Shape = append(axes, axis), append(out.Shape, g.lens[axis])
				continue
			}
			axes[last] = axis
			out.Shape[last] *= g.lens[axis]
		}
		return len(axes) - before
	}
	if kept, rest := merge(outer), merge(inner); g.anchor != nil {
		out.Anchor.RowAxes = kept
	} else {
		out.Reduced = rest
	}
	for _, a := range affines {
		strides := make([]int, len(axes))
		for i, axis := range axes {
			strides[i] = a.Strides[axis]
		}
		a.Strides = strides
	}
}

// rowOrder returns the access whose strides order the reduced axes: the first load along them all.
func (g *group) rowOrder(out *fusion.Group) fusion.Affine {
	for _, e := range out.Exprs {
		if e.Kind == fusion.Load && e.Index.Axes()&g.reduced == g.reduced {
			return e.Index
		}
	}
	return g.zero()
}
