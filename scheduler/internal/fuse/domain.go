package fuse

import (
	"cmp"
	"slices"

	"github.com/weft/weft/internal/fusion"
)

// domain is the box of indices that a group runs over. It starts as one flat axis and is split only
// where a view needs a coordinate, so every access stays affine and no kernel divides to find one.
type domain struct {
	lens    []int // by axis; a split appends one
	order   []int // the axes, outermost first
	reduced fusion.Axes
	whole   fusion.Axes // the axes that must not be split
	places  []*place
}

// place says which element of a node each point of a domain stands for: its index in row-major
// order. So a reshape changes nothing, and an elementwise op hands its place to its inputs. Places
// are interned. Outside the region the index means nothing.
type place struct {
	index  fusion.Affine
	region fusion.Region
}

// newDomain returns a domain of the given shape, and the index that counts its points.
func newDomain(shape ...int) (*domain, *place) {
	d := &domain{}
	for _, n := range shape {
		if n > 1 {
			d.addAxis(n)
		}
	}
	return d, d.place(d.flat(1<<len(d.lens)-1), nil)
}

func (d *domain) size(axes fusion.Axes) int {
	size := 1
	for axis, n := range d.lens {
		if axes.Has(axis) {
			size *= n
		}
	}
	return size
}

func (d *domain) all() fusion.Axes { return 1<<len(d.lens) - 1 }

func (d *domain) zero() fusion.Affine { return fusion.Affine{Strides: make([]int, len(d.lens))} }

// flat returns the index that counts the points of some axes, in order.
func (d *domain) flat(axes fusion.Axes) fusion.Affine {
	index, stride := d.zero(), 1
	for _, axis := range slices.Backward(d.order) {
		if axes.Has(axis) {
			index.Strides[axis] = stride
			stride *= d.lens[axis]
		}
	}
	return index
}

// plus returns a + b*scale.
func plus(a, b fusion.Affine, scale int) fusion.Affine {
	sum := fusion.Affine{Offset: a.Offset + b.Offset*scale, Strides: slices.Clone(a.Strides)}
	for axis, stride := range b.Strides {
		sum.Strides[axis] += stride * scale
	}
	return sum
}

func sameAffine(a, b fusion.Affine) bool {
	return a.Offset == b.Offset && slices.Equal(a.Strides, b.Strides)
}

func (d *domain) place(index fusion.Affine, region fusion.Region) *place {
	sameBound := func(a, b fusion.Bound) bool { return a.Len == b.Len && sameAffine(a.Affine, b.Affine) }
	for _, p := range d.places {
		if sameAffine(p.index, index) && slices.EqualFunc(p.region, region, sameBound) {
			return p
		}
	}
	d.places = append(d.places, &place{index, slices.Clone(region)})
	return d.places[len(d.places)-1]
}

// extend gives every place a stride for a new axis. Strides may be shared, so it copies them.
func (d *domain) extend(n int, stride func(old []int) int) int {
	grow := func(a *fusion.Affine) { a.Strides = append(slices.Clip(a.Strides), stride(a.Strides)) }
	for _, p := range d.places {
		grow(&p.index)
		for i := range p.region {
			grow(&p.region[i].Affine)
		}
	}
	d.lens = append(d.lens, n)
	return len(d.lens) - 1
}

// addAxis adds an innermost axis, along which no place changes yet.
func (d *domain) addAxis(n int) int {
	axis := d.extend(n, func([]int) int { return 0 })
	d.order = append(d.order, axis)
	return axis
}

// split leaves axis with the given length, and adds an axis outside it for the rest.
func (d *domain) split(axis, inner int) {
	outer := d.extend(d.lens[axis]/inner, func(old []int) int { return old[axis] * inner })
	d.lens[axis] = inner
	d.order = slices.Insert(d.order, slices.Index(d.order, axis), outer)
	if d.reduced.Has(axis) {
		d.reduced |= 1 << outer
	}
}

// span is the coordinates from lo to hi, both included.
type span struct{ lo, hi int }

// box returns spans that hold a region, or nil if it is certainly empty.
func (d *domain) box(region fusion.Region) []span {
	box := make([]span, len(d.lens))
	for axis, n := range d.lens {
		box[axis].hi = n - 1
	}
	for _, bound := range region {
		for axis, stride := range bound.Strides {
			if stride == 0 {
				continue
			}
			// 0 ≤ stride*x + rest < Len must hold for some value of the other terms.
			others := slices.Clone(box)
			others[axis] = span{}
			rest := reach(bound.Affine, others)
			lo, hi := -rest.hi, bound.Len-1-rest.lo
			if stride < 0 {
				lo, hi, stride = -hi, -lo, -stride
			}
			box[axis] = span{max(box[axis].lo, -floorDiv(-lo, stride)), min(box[axis].hi, floorDiv(hi, stride))}
			if box[axis].lo > box[axis].hi {
				return nil
			}
		}
		if r := reach(bound.Affine, box); r.hi < 0 || r.lo >= bound.Len {
			return nil
		}
	}
	return box
}

// points returns at least the number of different elements that p visits.
func (d *domain) points(p *place) int {
	n := 1
	for axis, span := range d.box(p.region) {
		if p.index.Strides[axis] != 0 {
			n *= span.hi - span.lo + 1
		}
	}
	return n
}

// reach returns the least and the greatest value of a in a box.
func reach(a fusion.Affine, box []span) span {
	r := span{a.Offset, a.Offset}
	for axis, stride := range a.Strides {
		r.lo += min(stride*box[axis].lo, stride*box[axis].hi)
		r.hi += max(stride*box[axis].lo, stride*box[axis].hi)
	}
	return r
}

func floorDiv(a, b int) int {
	if a < 0 {
		return -((b - 1 - a) / b)
	}
	return a / b
}

// coords returns the coordinates of a place in an array of the given shape, splitting axes as it
// must. It reports false if they are not affine.
func (d *domain) coords(p *place, shape []int) ([]fusion.Affine, bool) {
	for {
		box := d.box(p.region)
		if box == nil { // no point is inside, so any coordinates will do
			return slices.Repeat([]fusion.Affine{d.zero()}, len(shape)), true
		}
		coords := d.digits(p.index, box, shape)
		block := overflow(coords, box, shape)
		if block == 0 {
			return coords, true
		}
		if !d.splitAt(p.index, block) {
			return nil, false
		}
	}
}

// digits guesses the coordinates from those of the box's first corner and of its neighbours. They
// add up to index throughout the box, so they are right if they stay within the shape.
func (d *domain) digits(index fusion.Affine, box []span, shape []int) []fusion.Affine {
	of := func(flat int) []int {
		digits := make([]int, len(shape))
		for i := len(shape) - 1; i > 0; i-- {
			digits[i] = flat - floorDiv(flat, shape[i])*shape[i]
			flat = floorDiv(flat, shape[i])
		}
		if len(shape) > 0 {
			digits[0] = flat
		}
		return digits
	}
	corner := index.Offset
	for axis, stride := range index.Strides {
		corner += stride * box[axis].lo
	}
	first := of(corner)
	coords := make([]fusion.Affine, len(shape))
	for i := range coords {
		coords[i] = d.zero()
		coords[i].Offset = first[i]
	}
	for axis, stride := range index.Strides {
		if box[axis].lo == box[axis].hi {
			continue
		}
		for i, next := range of(corner + stride) {
			coords[i].Strides[axis] = next - first[i]
			coords[i].Offset -= (next - first[i]) * box[axis].lo
		}
	}
	return coords
}

// overflow finds the innermost coordinate that leaves its axis, and returns the number of elements
// in that axis and those inside it, or 0 if there is none.
func overflow(coords []fusion.Affine, box []span, shape []int) int {
	block := 1
	for i := len(shape) - 1; i > 0; i-- {
		block *= shape[i]
		if r := reach(coords[i], box); r.lo < 0 || r.hi >= shape[i] {
			return block
		}
	}
	return 0
}

// splitAt splits an axis along which index runs through several blocks, if there is one.
func (d *domain) splitAt(index fusion.Affine, block int) bool {
	for axis, stride := range index.Strides {
		stride = max(stride, -stride)
		if stride == 0 || block%stride != 0 || d.whole.Has(axis) {
			continue
		}
		if inner := block / stride; 1 < inner && inner < d.lens[axis] && d.lens[axis]%inner == 0 {
			d.split(axis, inner)
			return true
		}
	}
	return false
}

// strided returns the place of offset + Σ coordinate*stride, for the coordinates of p in shape.
func (d *domain) strided(p *place, shape, strides []int, offset int) (*place, bool) {
	var lens, steps []int // shape and strides, with the axes merged that need no coordinate of their own
	for i, n := range shape {
		switch last := len(lens) - 1; {
		case n == 1:
		case last >= 0 && steps[last] == strides[i]*n:
			lens[last], steps[last] = lens[last]*n, strides[i]
		default:
			lens, steps = append(lens, n), append(steps, strides[i])
		}
	}
	coords, ok := d.coords(p, lens)
	if !ok {
		return nil, false
	}
	index := d.zero()
	index.Offset = offset
	for i, coord := range coords {
		index = plus(index, coord, steps[i])
	}
	return d.place(index, p.region), true
}

// covers reports whether p visits each of n elements exactly once as the given axes run, and does
// not change along the others.
func (d *domain) covers(p *place, axes fusion.Axes, n int) bool {
	if p.region != nil || p.index.Axes() != axes || d.size(axes) != n {
		return false
	}
	expected := 1
	for _, axis := range slices.Backward(d.byStride(p.index, axes)) {
		if stride := p.index.Strides[axis]; max(stride, -stride) != expected {
			return false
		}
		expected *= d.lens[axis]
	}
	return true
}

// byStride lists some axes, those with the longest strides in index first.
func (d *domain) byStride(index fusion.Affine, axes fusion.Axes) []int {
	list := slices.DeleteFunc(slices.Clone(d.order), func(axis int) bool { return !axes.Has(axis) })
	length := func(axis int) int { return max(index.Strides[axis], -index.Strides[axis]) }
	slices.SortStableFunc(list, func(a, b int) int { return cmp.Compare(length(b), length(a)) })
	return list
}
