package gemm

import (
	"slices"

	"github.com/weft/weft/internal/fusion"
)

// The things that move along an axis of a product: the index in each operand, and the row and the
// column of the anchor's result.
const (
	left = iota
	right
	resultRow
	resultColumn
	numStrides
)

type strides [numStrides]int

type axis struct {
	len    int
	stride strides
}

// product is, for each batch, row and column, the sum over the depth of left times right. The left
// operand does not move along the columns, nor the right along the rows. No list of axes is empty.
type product struct {
	buffers     [2]*fusion.Buffer
	offsets     [2]int
	batch, rows []axis
	columns     axis
	depth       []axis
	// transposed means that the columns are rows of the result, and the rows its columns.
	transposed bool
	// border, if set, says which terms lie outside the left operand, and must be left out.
	border *border
}

func productOf(l, r fusion.View) *product {
	return &product{buffers: [2]*fusion.Buffer{l.Buffer, r.Buffer}, offsets: [2]int{l.Offset, r.Offset}}
}

func matmulProduct(anchor *fusion.Anchor) *product {
	a, b := anchor.Operands[0], anchor.Operands[1]
	m, n := len(a.Shape)-2, len(a.Shape)-1
	p := productOf(a, b)
	p.columns = axis{b.Shape[n], strides{right: b.Strides[n], resultColumn: 1}}
	p.depth = []axis{{a.Shape[n], strides{left: a.Strides[n], right: b.Strides[m]}}}
	p.rows = []axis{{a.Shape[m], strides{left: a.Strides[m], resultRow: 1}}}
	for i := m - 1; i >= 0; i-- {
		outer := axis{a.Shape[i], strides{left: a.Strides[i], right: b.Strides[i], resultRow: size(p.batch) * size(p.rows)}}
		if size(p.batch) == 1 && b.Strides[i] == 0 { // matrices that share the right operand are one
			p.rows = slices.Insert(p.rows, 0, outer)
		} else {
			p.batch = slices.Insert(p.batch, 0, outer)
		}
	}
	p.simplify()
	return p
}

// transpose exchanges the operands. The last axis of the rows becomes the columns.
func (p *product) transpose() {
	n := len(p.rows) - 1
	p.batch, p.rows, p.columns = slices.Concat(p.batch, p.rows[:n]), []axis{p.columns}, p.rows[n]
	for _, a := range p.axes() {
		a.stride[left], a.stride[right] = a.stride[right], a.stride[left]
	}
	slices.Reverse(p.buffers[:])
	slices.Reverse(p.offsets[:])
	p.transposed = true
	p.simplify()
}

// axes returns every axis, the depth last.
func (p *product) axes() []*axis {
	return slices.Concat(pointers(p.batch), pointers(p.rows), []*axis{&p.columns}, pointers(p.depth))
}

func pointers(axes []axis) []*axis {
	list := make([]*axis, len(axes))
	for i := range axes {
		list[i] = &axes[i]
	}
	return list
}

func (p *product) simplify() {
	p.batch, p.rows, p.depth = merge(p.batch), merge(p.rows), merge(p.depth)
}

// merge drops axes of length 1, and joins neighbours that step as one. It leaves at least one.
func merge(axes []axis) []axis {
	merged := []axis{{len: 1}}
	for _, inner := range axes {
		switch outer := &merged[len(merged)-1]; {
		case inner.len == 1:
		case outer.len == 1 || outer.stride == inner.times(inner.len):
			*outer = axis{outer.len * inner.len, inner.stride}
		default:
			merged = append(merged, inner)
		}
	}
	return merged
}

// times returns the strides of n steps along a.
func (a axis) times(n int) strides {
	for i := range a.stride {
		a.stride[i] *= n
	}
	return a.stride
}

func size(axes []axis) int {
	n := 1
	for _, a := range axes {
		n *= a.len
	}
	return n
}
