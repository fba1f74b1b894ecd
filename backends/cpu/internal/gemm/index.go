package gemm

import (
	"github.com/weft/weft/backends/cpu/internal/loops"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/emit"
	"github.com/weft/weft/internal/fusion"
	"github.com/weft/weft/internal/ints"
	"github.com/weft/weft/internal/ir"
)

// position is an index in each operand, and a row and a column of the result.
type position [numStrides]*ir.Value

func (p position) plus(q position) position {
	for i := range p {
		p[i] = p[i].Add(q[i])
	}
	return p
}

// walk finds the position of a flat index along some axes.
type walk struct {
	loops.Grid
	strides [numStrides][]*ir.Value
}

func newWalk(k *fusion.Kernel, axes ...axis) walk {
	var w walk
	var shape []int
	for _, a := range axes {
		shape = append(shape, a.len)
		for i, stride := range a.stride {
			w.strides[i] = append(w.strides[i], k.Stride(stride))
		}
	}
	w.Grid = loops.NewGrid(k, shape)
	return w
}

func (w walk) at(flat *ir.Value) position {
	var p position
	coords := w.Coords(flat)
	for i := range p {
		p[i] = emit.Dot(flat.Like(0), coords, w.strides[i])
	}
	return p
}

// span is the indices from first up to end.
type span struct{ first, end *ir.Value }

// part returns the n indices of s from first on, or as many as there are.
func (s span) part(first *ir.Value, n ir.Operand) span { return span{first, first.Add(n).Min(s.end)} }

func (s span) len() *ir.Value { return s.end.Sub(s.first) }

// cut is a length, divided among tasks in parts of at most each.
type cut struct{ len, each int }

// tasks returns the part of each cut that this workgroup does, and the number of workgroups.
// Those that follow each other differ in the last cut.
func tasks(k *fusion.Kernel, cuts ...cut) (parts []span, count int) {
	shape := make(graph.Shape, len(cuts))
	for i, c := range cuts {
		shape[i] = ints.CeilDiv(c.len, c.each)
	}
	for i, coord := range emit.NewGrid(k, shape).Coords(k.Group().Convert(dtype.Int64)) {
		each := k.Size(cuts[i].each)
		parts = append(parts, span{end: k.Size(cuts[i].len)}.part(coord.Mul(each), each))
	}
	return parts, shape.Size()
}

// firstLanes returns the mask of the first n lanes, for an n that is not far below zero.
func firstLanes(n *ir.Value, lanes int) *ir.Value {
	return n.Builder().Iota(ir.I32.Vec(lanes)).Lt(n.Min(lanes).Convert(dtype.Int32))
}
