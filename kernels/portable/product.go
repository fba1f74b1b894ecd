package portable

import (
	"slices"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/emit"
	"github.com/weft/weft/internal/fusion"
	"github.com/weft/weft/internal/ir"
)

// product is a batch of matrix products, each of m×depth by depth×n. A matmul and a convolution
// differ only in where they find the elements.
type product struct {
	name                 string
	batches, m, n, depth int
	left, right          factor
	// sideBySide means that the batches' results are laid along the columns, not along the rows.
	sideBySide bool
}

// factor is one operand of a product. Its lines are the rows of the left one, and the columns of
// the right one.
type factor struct {
	alongDepth bool // whether a line's elements are closer to each other than to the next line's
	in         func(k kernel) reader
}

// reader returns the place of element i of a line. The builder lifts what does not depend on i out
// of a loop over it.
type reader func(batch, line, i *ir.Value) ir.Place

// offsets returns a function from a row-major index in shape to its distance under strides.
func offsets(k kernel, shape, strides []int) func(flat *ir.Value) *ir.Value {
	var lens, steps []int
	for axis, n := range shape {
		switch last := len(lens) - 1; {
		case n == 1:
		case last >= 0 && steps[last] == n*strides[axis]:
			lens[last], steps[last] = lens[last]*n, strides[axis]
		default:
			lens, steps = append(lens, n), append(steps, strides[axis])
		}
	}
	grid, values := emit.NewGrid(k.Kernel, lens), make([]*ir.Value, len(steps))
	for i, step := range steps {
		values[i] = k.Stride(step)
	}
	return func(flat *ir.Value) *ir.Value { return emit.Dot(k.Int(0), grid.Coords(flat), values) }
}

// axesOf returns [offsets] for the axes of v from lo up to hi.
func axesOf(k kernel, v fusion.View, lo, hi int) func(*ir.Value) *ir.Value {
	return offsets(k, v.Shape[lo:hi], v.Strides[lo:hi])
}

// closer reports whether the first of two strides is the one to put neighbouring threads along.
func closer(stride, other int) bool { return stride != 0 && (other == 0 || abs(stride) < abs(other)) }

func matmul(anchor *fusion.Anchor) product {
	a, b := anchor.Operands[0], anchor.Operands[1]
	rank := len(a.Shape)
	rows, columns := rank-2, rank-1
	// Batch axes that share the right operand are more rows of the left one.
	lead := rows
	for lead > 0 && b.Strides[lead-1] == 0 {
		lead--
	}
	strided := func(v fusion.View, firstLine, lastLine, depth int) factor {
		return factor{closer(v.Strides[depth], v.Strides[lastLine]), func(k kernel) reader {
			batches, lines, elements := axesOf(k, v, 0, lead), axesOf(k, v, firstLine, lastLine+1), axesOf(k, v, depth, depth+1)
			start := k.Size(v.Offset)
			return func(batch, line, i *ir.Value) ir.Place {
				return k.Memory(v.Buffer).At(start.Add(batches(batch)).Add(lines(line)).Add(elements(i)))
			}
		}}
	}
	return product{
		name: "matmul", batches: graph.Shape(a.Shape[:lead]).Size(),
		m: graph.Shape(a.Shape[lead:columns]).Size(), n: b.Shape[columns], depth: a.Shape[columns],
		left: strided(a, lead, rows, columns), right: strided(b, columns, columns, rows),
	}
}

// convolution has a product for each group of channels, a row for each output pixel, and a step of
// depth for each tap and input channel.
func convolution(anchor *fusion.Anchor) product {
	x, filter, window := anchor.Operands[0], anchor.Operands[1], graph.WindowOf(anchor.Ints)
	p := product{
		name: "conv", batches: window.Groups, sideBySide: true,
		m: graph.Shape(anchor.Shape[:3]).Size(), n: filter.Shape[3] / window.Groups, depth: graph.Shape(filter.Shape[:3]).Size(),
	}
	p.left = factor{closer(x.Strides[3], x.Strides[2]), func(k kernel) reader {
		pixels, taps := emit.NewGrid(k.Kernel, anchor.Shape[:3]), emit.NewGrid(k.Kernel, filter.Shape[:3])
		start, image, channel, channels := k.Size(x.Offset), k.Stride(x.Strides[0]), k.Stride(x.Strides[3]), k.Size(filter.Shape[2])
		var axes [2]struct{ len, step, stride, dilation, before *ir.Value }
		for i := range axes {
			a := &axes[i]
			a.len, a.step, a.before = k.Size(x.Shape[1+i]), k.Stride(x.Strides[1+i]), k.Size(window.Before[i])
			a.stride, a.dilation = k.Stride(window.Stride[i]), k.Stride(window.Dilation[i])
		}
		return func(group, line, i *ir.Value) ir.Place {
			pixel, tap := pixels.Coords(line), taps.Coords(i)
			corner := start.Add(pixel[0].Mul(image)).Add(group.Mul(channels).Mul(channel))
			within := tap[2].Mul(channel)
			var inside *ir.Value
			for j, a := range axes {
				first, further := pixel[1+j].Mul(a.stride).Sub(a.before), tap[j].Mul(a.dilation)
				corner, within = corner.Add(first.Mul(a.step)), within.Add(further.Mul(a.step))
				at := first.Add(further)
				inside = ir.Both(inside, at.Ge(0).And(at.Lt(a.len)))
			}
			return k.Memory(x.Buffer).At(corner.Add(within)).Masked(inside)
		}
	}}
	alongDepth := slices.ContainsFunc(filter.Strides[:3], func(stride int) bool { return closer(stride, filter.Strides[3]) })
	p.right = factor{alongDepth, func(k kernel) reader {
		start, n, taps, outputs := k.Size(filter.Offset), k.Size(p.n), axesOf(k, filter, 0, 3), axesOf(k, filter, 3, 4)
		return func(group, line, i *ir.Value) ir.Place {
			return k.Memory(filter.Buffer).At(start.Add(outputs(group.Mul(n).Add(line))).Add(taps(i)))
		}
	}}
	return p
}

// extent is Group.Extent for an anchor, whose operands may be broadcast or padded beyond their
// buffers.
func extent(g *fusion.Group) int {
	extent := g.Extent()
	for _, v := range g.Anchor.Operands {
		extent = max(extent, graph.Shape(v.Shape).Size())
	}
	if g.Anchor.Op == graph.OpConv {
		w, x := graph.WindowOf(g.Anchor.Ints), g.Anchor.Operands[0]
		for i := range 2 {
			extent = max(extent, x.Shape[1+i]+w.Before[i]+w.After[i])
		}
	}
	return extent
}

// resultsIn returns a function from an element of one of the products to its row and column in the
// anchor's result.
func (p product) resultsIn(k kernel) func(batch, i, j *ir.Value) (row, column *ir.Value) {
	if p.sideBySide {
		n := k.Size(p.n)
		return func(batch, i, j *ir.Value) (*ir.Value, *ir.Value) { return i, batch.Mul(n).Add(j) }
	}
	m := k.Size(p.m)
	return func(batch, i, j *ir.Value) (*ir.Value, *ir.Value) { return batch.Mul(m).Add(i), j }
}

// sink takes a vector of finished sums, from the given column on, where guard is true.
type sink func(row, column, guard, sums *ir.Value)

// epilogue returns the sink that evaluates g's expressions and does its stores.
func epilogue(k kernel, g *fusion.Group) sink {
	e, rows := newEmitter(k, g), emit.NewGrid(k.Kernel, g.Shape[:g.Anchor.RowAxes])
	return func(row, column, guard, sums *ir.Value) {
		coords := append(rows.Coords(row), column)[:len(g.Shape)]
		p := e.At(emit.Where{Coords: coords, Axis: len(coords) - 1, Lanes: sums.Type.Lanes, Guard: guard})
		p.SetResult(sums)
		p.Store(g.Stores)
	}
}

// sumOfParts returns the rows group that adds up a number of partial results, which lie one after
// another in a buffer, and then does what anchor group g does with its result.
func sumOfParts(g *fusion.Group, parts *fusion.Buffer, count int) *fusion.Group {
	widen := func(a fusion.Affine) fusion.Affine {
		if a.Strides != nil || len(g.Shape) == 0 {
			a.Strides = append(slices.Clone(a.Strides), 0)
		}
		return a
	}
	index := fusion.Affine{Strides: append(graph.Shape(g.Shape).Strides(), g.Rows())}
	sum := &fusion.Group{
		Shape: append(slices.Clone(g.Shape), count), Reduced: 1,
		Exprs: []fusion.Expr{{Kind: fusion.Load, DType: parts.DType, Buffer: parts, Index: index}},
	}
	for _, e := range g.Exprs {
		e.Args, e.Region, e.Index = slices.Clone(e.Args), slices.Clone(e.Region), widen(e.Index)
		for i := range e.Args {
			e.Args[i]++
		}
		for i := range e.Region {
			e.Region[i].Affine = widen(e.Region[i].Affine)
		}
		if e.Kind == fusion.Result {
			e = fusion.Expr{Kind: fusion.Reduce, Op: graph.OpSum, DType: e.DType, Args: []int{0}}
		}
		sum.Exprs = append(sum.Exprs, e)
	}
	for _, s := range g.Stores {
		sum.Stores = append(sum.Stores, fusion.Store{Buffer: s.Buffer, Index: widen(s.Index), Value: s.Value + 1})
	}
	return sum
}
