package gemm

import (
	"slices"

	"github.com/weft/weft/backends/cpu/internal/loops"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/fusion"
	"github.com/weft/weft/internal/ints"
	"github.com/weft/weft/internal/ir"
)

// widestBorder is the most outputs along one axis that may touch the padding. Each adds regions.
const widestBorder = 4

// border lets a convolution leave out its padding: it needs no padded copy, and no products with zero.
//
// Each axis of the output is cut into bands: one for the outputs whose taps all fall on the image,
// and one for each other output. A band of each axis, in all the images, is a region. Its pixels
// have the same taps, so tiles are cut from one region after another, and skip the other taps.
type border struct {
	x, filter fusion.View
	window    graph.Window
	margins   [2]margin
}

// margin counts the outputs along an axis that touch the padding before, none, and that after.
type margin struct{ before, inner, after int }

func (m margin) bands() []int {
	return slices.Insert(slices.Repeat([]int{1}, m.before+m.after), m.before, m.inner)
}

// border returns nil if a padded copy of x is better.
func (j *job) border(x, filter fusion.View, w graph.Window) *border {
	inputs := filter.Shape[2]
	// The rows of the filter must stay an axis of the depth, so that a piece lies in one of them.
	down, across := w.Dilation[0]*x.Strides[heightAxis], w.Dilation[1]*x.Strides[widthAxis]
	rowsJoin := down == filter.Shape[1]*across || down == inputs
	if inputs < j.lanes || rowsJoin || j.isSmall() {
		return nil
	}
	b := &border{x: x, filter: filter, window: w}
	for i := range b.margins {
		outputs, before := j.group.Anchor.Shape[1+i], ints.CeilDiv(w.Before[i], w.Stride[i])
		starts := w.Before[i] + x.Shape[1+i] - (filter.Shape[i]-1)*w.Dilation[i]
		inner := ints.CeilDiv(max(starts, 0), w.Stride[i]) - before
		if inner < 1 || outputs-inner > widestBorder {
			return nil
		}
		b.margins[i] = margin{before, inner, outputs - inner - before}
	}
	return b
}

// tiles returns how many tiles of at most the given height the regions make, and their heights,
// the tallest first.
func (b *border) tiles(most int) (count int, heights []int) {
	for _, down := range b.margins[0].bands() {
		for _, across := range b.margins[1].bands() {
			pixels := b.x.Shape[imageAxis] * down * across
			height := share(pixels, most, 1)
			count, heights = count+ints.CeilDiv(pixels, most), append(heights, height, (pixels-1)%height+1)
		}
	}
	slices.Sort(heights)
	slices.Reverse(heights)
	return count, slices.Compact(heights)
}

// band is some neighbouring outputs along one axis.
type band struct {
	slide
	first, count *ir.Value
	isInner      *ir.Value
	inner        loops.Grid
	outputs      *ir.Value // of the whole axis
}

func (b *border) eachBand(k *fusion.Kernel, axis int, visit func(band)) {
	m, s := b.margins[axis], newSlide(k, b.x, b.filter, b.window, axis)
	before, inner, outputs := k.Size(m.before), k.Size(m.inner), k.Size(m.before+m.inner+m.after)
	grid := loops.NewGrid(k, []int{b.x.Shape[imageAxis] * b.margins[0].inner * b.margins[1].inner / m.inner, m.inner})
	k.For(0, k.Size(len(m.bands())), 1, func(i *ir.Value) {
		isInner := i.Eq(before)
		visit(band{s, i.Gt(before).Select(i.Add(inner).Sub(1), i), isInner.Select(inner, k.Int(1)), isInner, grid, outputs})
	})
}

// split takes the output along the band's axis from a flat index, and returns the rest of that.
func (b band) split(flat *ir.Value) (rest, output *ir.Value) {
	coords := b.inner.Coords(flat)
	return b.isInner.Select(coords[0], flat), b.isInner.Select(b.first.Add(coords[1]), b.first)
}

// region is pixels that have the same taps.
type region struct {
	down, across band
	filterRows   span // that fall on the image
	steps        span // the same within one of those
}

// eachTile visits the tiles that have the given slots. Each tile has most slots, however tall it is.
func (b *border) eachTile(k *fusion.Kernel, slots span, most int, visit func(*region, span)) {
	images, inputs, next := k.Size(b.x.Shape[imageAxis]), k.Size(b.filter.Shape[2]), k.Var(k.Int(0))
	b.eachBand(k, 0, func(down band) {
		b.eachBand(k, 1, func(across band) {
			pixels := span{k.Int(0), images.Mul(down.count).Mul(across.count)}
			first, count := next.Get(), pixels.end.Add(most-1).Div(most)
			next.Set(first.Add(count))
			tiles := span{slots.first.Div(most).Sub(first).Max(0), slots.end.Div(most).Sub(first).Min(count)}
			k.If(tiles.first.Lt(tiles.end), func() {
				taps := across.inside(across.start(across.first))
				r := &region{down, across, down.inside(down.start(down.first)), span{taps.first.Mul(inputs), taps.end.Mul(inputs)}}
				height := pixels.end.Add(count).Sub(1).Div(count)
				k.For(tiles.first, tiles.end, 1, func(i *ir.Value) { visit(r, pixels.part(i.Mul(height), height)) })
			})
		})
	})
}

// row returns the row of the product for one of the region's pixels.
func (r *region) row(pixel *ir.Value) *ir.Value {
	rest, x := r.across.split(pixel)
	image, y := r.down.split(rest)
	return image.Mul(r.down.outputs).Add(y).Mul(r.across.outputs).Add(x)
}

// clip returns those of n steps that fall on the image, counted from the first, which is at the
// given step of a row of the filter.
func (r *region) clip(filterRow, step, n *ir.Value) span {
	first := r.steps.first.Sub(step).Max(0)
	inside := filterRow.Ge(r.filterRows.first).And(filterRow.Lt(r.filterRows.end))
	return span{first, inside.Select(r.steps.end.Sub(step).Min(n).Max(first), first)}
}
