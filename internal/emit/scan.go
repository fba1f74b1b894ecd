package emit

import (
	"slices"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/fusion"
	"github.com/weft/weft/internal/ir"
)

// Scanner is the arithmetic and the accesses of a scan. The template chooses the order. Its places
// are in the coordinates of the scan's input, with any lanes along the last axis.
type Scanner struct {
	Reducer
	scan     *fusion.Scan
	operands *Emitter
	epilogue *Emitter
	rows     Grid // of the epilogue
}

// The expressions of a Scanner's operands.
const (
	scanInput = iota
	scanReduction
	scanCarry
)

// NewScanner returns the scanner of s, given the emitter of its group.
func NewScanner(epilogue *Emitter, s *fusion.Scan) *Scanner {
	k, anchor := epilogue.Kernel, s.Group.Anchor
	operands := New(k, &fusion.Group{Shape: s.Input.Shape, Exprs: []fusion.Expr{
		scanInput:     {Kind: fusion.Load, Buffer: s.Input.Buffer, Index: s.Input.Affine},
		scanReduction: {Kind: fusion.Reduce, Op: s.Op, DType: anchor.DType, Args: []int{scanInput}},
		scanCarry:     {Kind: fusion.Load, Buffer: s.Carries.Buffer, Index: s.Carries.Affine},
	}})
	operands.Aligned = epilogue.Aligned
	return &Scanner{Reducer{scanReduction, operands}, s, operands, epilogue, NewGrid(k, s.Group.Shape[:anchor.RowAxes])}
}

// Len returns the length of an axis of the input.
func (s *Scanner) Len(axis int) *ir.Value { return s.operands.Len(axis) }

// Load returns the input at w. Past the end of a line it is any value, which no result depends on.
func (s *Scanner) Load(w Where) *ir.Value {
	return s.operands.At(w).Value(scanInput).Convert(s.Type().Elem).Splat(max(w.Lanes, 1))
}

// Carry returns the reduction of all that precedes a chunk. The coordinate of w along the line is
// the number of that chunk.
func (s *Scanner) Carry(w Where) *ir.Value {
	identity := s.Identity(max(w.Lanes, 1))
	if s.scan.Carries.Buffer == nil {
		return identity
	}
	chunk := w.Coords[s.scan.Axis]
	w.Coords, w.Guard = slices.Clone(w.Coords), ir.Both(w.Guard, chunk.Gt(0))
	w.Coords[s.scan.Axis] = chunk.Sub(1)
	return chunk.Gt(0).Select(s.operands.At(w).Value(scanCarry), identity)
}

// Store applies the epilogue to the result at w.
func (s *Scanner) Store(w Where, result *ir.Value) {
	g, last := s.scan.Group, len(w.Coords)-1
	strides := s.operands.Strides(graph.Shape(s.scan.Input.Shape[:last]).Strides())
	row := Dot(s.operands.Kernel.Int(0), w.Coords[:last], strides)
	w.Coords, w.Axis = append(s.rows.Coords(row), w.Coords[last]), len(g.Shape)-1
	p := s.epilogue.At(w)
	p.SetResult(result)
	p.Store(g.Stores)
}
