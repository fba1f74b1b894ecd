package hopper

import (
	"slices"

	"github.com/weft/weft/backends/cuda/internal/sm90"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/emit"
	"github.com/weft/weft/internal/fusion"
	"github.com/weft/weft/internal/ir"
)

// matmul returns the problem of a matmul, or nil if the copy engine cannot reach an operand.
func matmul(anchor *fusion.Anchor) *problem {
	a, b := mergeBatches(anchor.Operands[0], anchor.Operands[1])
	left, okLeft := newMatrices(a)
	right, okRight := newMatrices(transposed(b))
	if !okLeft || !okRight {
		return nil
	}
	rank := len(a.Shape)
	batches, depth := a.Shape[:rank-2], a.Shape[rank-1]
	produce := func(k *fusion.Kernel, t tiling) producer {
		loadLeft, loadRight := left.loader(k, t.rows, t.depth, 1), right.loader(k, t.columns, t.depth, t.cluster)
		grid, end := emit.NewGrid(k, batches), k.Size(depth)
		return func(at place, next func() stage) {
			batch := grid.Coords(at.batch)
			k.For(0, end, t.depth, func(i *ir.Value) {
				s := next()
				loadLeft(s.left, s.full, batch, at.row, i)
				loadRight(s.right, s.full, batch, at.column, i)
			})
		}
	}
	return &problem{
		name: "wgmma_matmul", batches: graph.Shape(batches).Size(), m: a.Shape[rank-2], n: b.Shape[rank-1], runs: 1, runDepth: depth,
		open: func() factors { return factors{left.order, right.order, produce} },
	}
}

// mergeBatches returns a matmul's operands with as few batch axes as will do. One that shares the right
// operand becomes more rows of the left one, if the strides allow.
func mergeBatches(a, b fusion.View) (left, right fusion.View) {
	for _, v := range []*fusion.View{&a, &b} {
		v.Shape, v.Strides = slices.Clone(v.Shape), slices.Clone(v.Strides)
	}
	joins := func(v fusion.View, axis int) bool {
		return v.Shape[axis] == 1 || v.Shape[axis+1] == 1 || v.Strides[axis] == v.Shape[axis+1]*v.Strides[axis+1]
	}
	remove := func(v *fusion.View, axis int, join bool) {
		if join && v.Shape[axis+1] == 1 {
			v.Strides[axis+1] = v.Strides[axis]
		}
		if join {
			v.Shape[axis+1] *= v.Shape[axis]
		}
		v.Shape, v.Strides = slices.Delete(v.Shape, axis, axis+1), slices.Delete(v.Strides, axis, axis+1)
	}
	for axis := len(a.Shape) - 3; axis >= 0; axis-- {
		last := axis == len(a.Shape)-3
		if joins(a, axis) && (last && b.Strides[axis] == 0 || !last && joins(b, axis)) {
			remove(&a, axis, true)
			remove(&b, axis, !last)
		}
	}
	return a, b
}

// transposed swaps the last two axes.
func transposed(v fusion.View) fusion.View {
	v.Shape, v.Strides = slices.Clone(v.Shape), slices.Clone(v.Strides)
	slices.Reverse(v.Shape[len(v.Shape)-2:])
	slices.Reverse(v.Strides[len(v.Strides)-2:])
	return v
}

// order is how a factor lies in memory, and so in its tiles. Its lines are the rows of a left factor, and
// the columns of a right one.
type order bool

const (
	alongDepth order = false // a line is contiguous
	alongLines order = true
)

// tiles returns the first of n tiles for slices of a factor.
func (o order) tiles(b *ir.Builder, n, lines, depth int) sm90.Tile {
	if o == alongLines {
		return sm90.NewTiles(b, n, depth, lines)
	}
	return sm90.NewTiles(b, n, lines, depth)
}

// factor returns what one matrix instruction takes of a slice, from the given line and depth on.
func (o order) factor(slice sm90.Tile, line ir.Operand, depth int) sm90.Matrix {
	if o == alongLines {
		return slice.From(0, line).MNMajor(depth)
	}
	return slice.From(line, 0).KMajor(depth)
}

// matrices is a batch of factors that the copy engine can reach.
type matrices struct {
	view  fusion.View // its last axis is the contiguous one
	order order
}

// newMatrices takes a view whose last axes are the lines and the depth.
func newMatrices(v fusion.View) (m matrices, ok bool) {
	if sm90.Addressable(v) {
		return matrices{v, alongDepth}, true
	}
	v = transposed(v)
	return matrices{v, alongLines}, sm90.Addressable(v)
}

// loader starts the copies of the slice of a batch's factor from the given line and depth on.
type loader func(dst sm90.Tile, full sm90.Barrier, batch []*ir.Value, line, i *ir.Value)

// loader returns the loader of slices that a number of workgroups share. Each copies some of the rows for all.
func (m matrices) loader(k *fusion.Kernel, lines, depth, sharers int) loader {
	rows, columns := lines, depth
	if m.order == alongLines {
		rows, columns = depth, lines
	}
	source := sm90.NewMap(k, m.view, rows/sharers, min(columns, sm90.PanelColumns))
	source.Prefetch()
	first := k.Group().And(sharers - 1).Mul(rows / sharers)
	return func(dst sm90.Tile, full sm90.Barrier, batch []*ir.Value, row, column *ir.Value) {
		if m.order == alongLines {
			row, column = column, row
		}
		var coords []ir.Operand
		for _, coord := range batch {
			coords = append(coords, coord)
		}
		for panel := 0; panel < columns; panel += dst.Width {
			source.Multicast(sharers, dst.From(first, panel), full, append(coords, row.Add(first), column.Add(panel))...)
		}
	}
}
