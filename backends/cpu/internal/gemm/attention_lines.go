package gemm

import (
	"math"

	"github.com/weft/weft/internal/emit/attend"
	"github.com/weft/weft/internal/fusion"
	"github.com/weft/weft/internal/ints"
	"github.com/weft/weft/internal/ir"
)

// lines is a matrix in memory.
type lines struct {
	memory              *ir.Memory
	first, stride, step *ir.Value // step is along a line
}

func (l lines) at(line, i ir.Operand) ir.Place {
	return l.memory.At(l.from(line).first.Add(l.step.Mul(i)))
}

// from returns the lines from one on.
func (l lines) from(line ir.Operand) lines {
	l.first = l.first.Add(l.first.Like(line).Mul(l.stride))
	return l
}

// newLines returns n lines of scratch, each padded to whole vectors.
func (a *attender) newLines(n, length int) lines {
	stride := ints.RoundUp(length, a.vector.Lanes)
	return lines{a.Shared(a.vector.Elem, n*stride), a.Int(0), a.Int(stride), a.Int(1)}
}

// linesOf returns the matrix in the last two axes of an operand that starts at an index.
func (a *attender) linesOf(v fusion.View, first *ir.Value) lines {
	return lines{a.Memory(v.Buffer), first, a.Size(v.Strides[2]), a.Stride(v.Strides[3])}
}

// fillsVectors reports whether the lines of an operand can be read in whole vectors.
func (a *attender) fillsVectors(v fusion.View) bool {
	return v.Strides[3] == 1 && v.Shape[3]%a.vector.Lanes == 0
}

// inPlace returns the keys or the values of a block, where they are.
func (a *attender) inPlace(t queryTile, v fusion.View, keys span) lines {
	return a.linesOf(v, a.index(v.Affine, t.batch, t.head, keys.first))
}

// block returns the keys or the values of a block: in place, or else staged.
func (a *attender) block(t queryTile, v fusion.View, keys span, inPlace bool) lines {
	source := a.inPlace(t, v, keys)
	if inPlace {
		return source
	}
	staged := a.newLines(keyBlock, v.Shape[3])
	a.For(0, keys.len(), 1, func(key *ir.Value) { a.stage(staged.from(key), source.from(key), a.Int(v.Shape[3]), nil) })
	return staged
}

// stage copies the first n elements of a line to scratch, widened, times a factor unless that is
// nil, and padded with zeros to whole vectors.
func (a *attender) stage(to, from lines, n, factor *ir.Value) {
	lanes := a.vector.Lanes
	move := func(i *ir.Value, lanes int, mask *ir.Value) {
		x := from.at(0, i).Lanes(lanes).Masked(mask).Load().Convert(a.vector.Elem)
		if factor != nil {
			x = x.Mul(factor)
		}
		to.at(0, i).Store(x)
	}
	whole := n.And(-lanes)
	if from.step != a.Int(1) {
		a.If(whole.Lt(n), func() { to.at(0, whole).Store(a.Const(a.vector, 0)) })
		a.For(0, n, 1, func(i *ir.Value) { move(i, 1, nil) })
		return
	}
	a.For(0, whole, lanes, func(i *ir.Value) { move(i, lanes, nil) })
	a.If(whole.Lt(n), func() { move(whole, lanes, firstLanes(n.Sub(whole), lanes)) })
}

// stageQuery stages a tile's row of the queries, scaled.
func (a *attender) stageQuery(to lines, t queryTile, row *ir.Value) {
	scale := a.Argument(ir.F64, math.Float64bits(a.Scale)).Convert(a.vector.Elem)
	a.stage(to, a.linesOf(a.q, a.rowIndex(t, row, a.q.Affine)), a.Int(a.depth), scale)
}

func (a *attender) biased(scores, bias *ir.Value) *ir.Value {
	return attend.Of(a.job.group).Biased(scores, bias)
}

// biasOf returns the line of the bias for a tile's row, from a key on.
func (a *attender) biasOf(t queryTile, row, key *ir.Value) lines {
	bias := a.linesOf(a.bias, a.rowIndex(t, row, a.bias.Affine))
	bias.first = bias.first.Add(key.Mul(bias.step))
	return bias
}
