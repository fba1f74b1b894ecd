package interp

import (
	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/ir"
)

// allocateMatrix returns room for the rows of one matrix for each subgroup, as float32.
func (c *compiler) allocateMatrix(x *ir.Matrix) register {
	rows, columns := x.Size()
	r := register{c.words, c.kernel.Threads / x.Shape.Threads * rows * columns}
	c.words += (r.count + 1) / 2
	return r
}

// matrix runs an instruction once for each subgroup, which its first thread stands for.
func (c *compiler) matrix(v *ir.Value) step {
	size := v.Matrices[0].Shape.Threads
	of := func(m *machine, i int, first int32) []float32 {
		rows, columns := v.Matrices[i].Size()
		return view[float32](m, c.matrices[v.Matrices[i].ID])[int(first)/size*rows*columns:][:rows*columns]
	}
	run := func(m *machine, first int32) {
		addProduct(v.Matrices[0].Shape, of(m, 0, first), of(m, 1, first), of(m, 2, first))
	}
	if v.Op == ir.OpMatrixFill {
		run = func(m *machine, first int32) { fill(of(m, 0, first), view[float32](m, c.arg(v, 0))[first]) }
	} else if v.Access != nil {
		a, pitch := c.access(v, register{}), c.arg(v, 3)
		run = func(m *machine, first int32) { a.moveMatrix(m, first, view[int32](m, pitch), of(m, 0, first)) }
	}
	return func(m *machine) {
		if m.wholeSubgroups(v, size) {
			for i := 0; i < len(m.active); i += size {
				run(m, m.active[i])
			}
		}
	}
}

func addProduct(s ir.MatrixShape, left, right, sum []float32) {
	for i := range s.M {
		for k, x := range left[i*s.K:][:s.K] {
			for j, y := range right[k*s.N:][:s.N] {
				sum[i*s.N+j] += float32(x * y)
			}
		}
	}
}

// moveMatrix loads or stores the matrix of the subgroup that starts at thread first.
func (a *access) moveMatrix(m *machine, first int32, pitches []int32, matrix []float32) {
	a.before.run(m)
	v, elem, memory, indices := a.value, a.Memory.Elem, a.bytes(m), view[int64](m, a.index)
	for t := range int32(v.Matrices[0].Shape.Threads) {
		if indices[first+t] != indices[first] || pitches[first+t] != pitches[first] {
			m.fail(v, "threads %d and %d disagree on the place of a matrix", first, first+t)
			return
		}
	}
	lines, length := v.Matrices[0].Size()
	lineStep, step := length, 1
	if v.Imm == 1 {
		lines, length, lineStep, step = length, lines, 1, length
	}
	for line := range lines {
		at := int(indices[first]+a.Disp) + line*int(pitches[first])
		if at < 0 || at+length > len(memory)/elem.Size() || at*elem.Size()%v.Matrices[0].Shape.LineAlignment() != 0 {
			m.fail(v, "a line of a matrix at element %d of %d is out of bounds or not aligned", at, len(memory)/elem.Size())
			return
		}
		if m.races != nil {
			a.watch(m, subgroupOf(first), at, length)
		}
		for i := range length {
			if x := &matrix[line*lineStep+i*step]; v.Writes() {
				dtype.Slice[float32](memory)[at+i] = *x
			} else {
				*x = float32(dtype.ToFloat(elem, dtype.Load(elem, memory, at+i)))
			}
		}
	}
}

// subgroupOf names a subgroup to the race detector. Any of its threads may do any part of its work,
// so the name is that of none of them.
func subgroupOf(first int32) int32 { return several - 1 - first }
