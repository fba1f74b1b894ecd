package command

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/weft/weft/internal/driver"
)

// Region is a box of elements, and its place on each side of a copy. See backends.Region.
type Region struct {
	Extent   []int
	From, To Layout
}

// Layout is one side of a Region.
type Layout struct {
	Origin               []int
	RowPitch, SlicePitch int
}

// Run returns the region of n consecutive elements.
func Run(to, from, n int) Region {
	return Region{Extent: []int{n}, To: Layout{Origin: []int{to}}, From: Layout{Origin: []int{from}}}
}

// resolve checks a region against the memory on both sides. It returns the copy, in as few axes as
// will do, and the first byte of each side. No bytes mean that there is nothing to copy.
func (r Region) resolve(to, from driver.Memory, size int) (c driver.Copy, toStart, fromStart int, err error) {
	if len(r.Extent) < 1 || len(r.Extent) > 3 || slices.Min(r.Extent) < 0 {
		return c, 0, 0, badArgument("the extent %v must be 1 to 3 lengths", r.Extent)
	}
	extent := [3]int{1, 1, 1}
	copy(extent[:], r.Extent)
	if c.To, toStart, err = r.To.box(to, extent, len(r.Extent), size); err != nil {
		return c, 0, 0, badArgument("in the destination, %v", err)
	}
	if c.From, fromStart, err = r.From.box(from, extent, len(r.Extent), size); err != nil {
		return c, 0, 0, badArgument("in the source, %v", err)
	}
	if slices.Contains(r.Extent, 0) {
		return driver.Copy{}, 0, 0, nil
	}
	c.Bytes, c.Rows, c.Slices = extent[0]*size, extent[1], extent[2]
	if bytes := c.Bytes * c.Rows * c.Slices; c.To.Size == bytes && c.From.Size == bytes {
		c = whole(c.To.Memory, c.From.Memory)
	}
	return c, toStart, fromStart, nil
}

// whole returns the copy between two ranges of one size.
func whole(to, from driver.Memory) driver.Copy {
	c := driver.Copy{Bytes: to.Size, Rows: 1, Slices: 1}
	c.To, c.From = packed(to, c), packed(from, c)
	return c
}

// packed returns the side of a copy that has no gaps, at the start of m.
func packed(m driver.Memory, c driver.Copy) driver.Box {
	return driver.Box{Memory: m.Slice(0, c.Bytes*c.Rows*c.Slices), RowPitch: c.Bytes, SlicePitch: c.Bytes * c.Rows}
}

// box returns the bytes of m from the first element of a region to the last, and where they start.
func (l Layout) box(m driver.Memory, extent [3]int, axes, size int) (box driver.Box, start int, err error) {
	var origin [3]int
	copy(origin[:], l.Origin)
	if len(l.Origin) > axes || min(origin[0], origin[1], origin[2], l.RowPitch, l.SlicePitch) < 0 {
		return box, 0, fmt.Errorf("the origin %v or a pitch is negative, or has more axes than the extent", l.Origin)
	}
	if extent[0] == 0 || extent[1] == 0 || extent[2] == 0 {
		if axes == 1 && origin[0] > m.Size/size {
			return box, 0, fmt.Errorf("the offset %d is beyond its %d elements", origin[0], m.Size/size)
		}
		return box, 0, nil
	}
	row, slice := extent[0], 0
	if axes > 1 {
		if row = cmp.Or(l.RowPitch, row); origin[0] > row-extent[0] {
			return box, 0, fmt.Errorf("%d elements from %d on do not fit in a row pitch of %d", extent[0], origin[0], row)
		}
	}
	if axes > 2 {
		if slice = cmp.Or(l.SlicePitch, mulAdd(row, extent[1], 0)); slice%row != 0 || origin[1] > slice/row-extent[1] {
			return box, 0, fmt.Errorf("a slice pitch of %d must be whole rows of %d, with room for %d from %d on",
				slice, row, extent[1], origin[1])
		}
	}
	start = mulAdd(origin[2], slice, mulAdd(origin[1], row, origin[0]))
	span := mulAdd(extent[2]-1, slice, mulAdd(extent[1]-1, row, extent[0]))
	if n := m.Size / size; start > n || span > n-start {
		if axes == 1 {
			return box, 0, fmt.Errorf("%d elements from %d on do not fit in %d", extent[0], origin[0], n)
		}
		return box, 0, fmt.Errorf("a region of %v at %v does not fit in %d elements", extent[:axes], origin[:axes], n)
	}
	// A pitch that is never stepped over may be any size, so the driver gets the least that will do.
	if extent[1] == 1 {
		row = extent[0]
		if extent[2] > 1 {
			row = slice
		}
	}
	if extent[2] == 1 {
		slice = row * extent[1]
	}
	return driver.Box{Memory: m.Slice(start*size, span*size), RowPitch: row * size, SlicePitch: slice * size}, start * size, nil
}

// mulAdd returns a*b+c for numbers that are not negative, or the greatest int if that is less.
func mulAdd(a, b, c int) int {
	if b != 0 && a > (math.MaxInt-c)/b {
		return math.MaxInt
	}
	return a*b + c
}
