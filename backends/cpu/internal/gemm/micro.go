package gemm

import "github.com/weft/weft/internal/ir"

// unroll is the most steps in one turn of the innermost loop.
const unroll = 4

// accumulators is the micro-kernel: a tile of sums that stay in vector registers, by row and column.
type accumulators [][]*ir.Var

// factor loads what one step multiplies a row, or a column, by. A scalar is broadcast.
type factor func(step *ir.Value, i int) *ir.Value

func newAccumulators(b *ir.Builder, t ir.Type, rows, columns int) accumulators {
	acc := make(accumulators, rows)
	for r := range acc {
		for range columns {
			acc[r] = append(acc[r], b.Var(b.Const(t, 0)))
		}
	}
	return acc
}

// step adds one outer product. It holds all the columns' factors, and one row's at a time.
func (acc accumulators) step(at *ir.Value, ofRow, ofColumn factor) {
	t := acc[0][0].Type
	ys := make([]*ir.Value, len(acc[0]))
	for c := range ys {
		ys[c] = ofColumn(at, c).Convert(t.Elem)
	}
	for r, row := range acc {
		x := ofRow(at, r).Convert(t.Elem).Splat(t.Lanes)
		for c, sum := range row {
			sum.Set(x.FMA(ys[c], sum.Get()))
		}
	}
}

// run does the steps from 0 up to n. It calls ahead, if that is set, once in each unrolled turn.
func (acc accumulators) run(n *ir.Value, ofRow, ofColumn factor, ahead func(step *ir.Value)) {
	acc.runBy(unroll, n, ofRow, ofColumn, ahead)
}

// runBy is run with turns of the given number of steps, which is a power of two.
func (acc accumulators) runBy(turn int, n *ir.Value, ofRow, ofColumn factor, ahead func(step *ir.Value)) {
	b, whole := n.Builder(), n.And(-turn)
	b.For(0, whole, turn, func(at *ir.Value) {
		if ahead != nil {
			ahead(at)
		}
		for u := range turn {
			acc.step(at.Add(u), ofRow, ofColumn)
		}
	})
	if turn > 1 {
		b.For(whole, n, 1, func(at *ir.Value) { acc.step(at, ofRow, ofColumn) })
	}
}

// save stores the sums, after adding what the places hold if onto is true. A nil onto is false.
func (acc accumulators) save(onto *ir.Value, place func(row, column int) ir.Place) {
	if onto != nil {
		onto.Builder().If(onto, func() {
			acc.each(func(r, c int, sum *ir.Var) { sum.Set(sum.Get().Add(place(r, c).Load())) })
		})
	}
	acc.each(func(r, c int, sum *ir.Var) { place(r, c).Store(sum.Get()) })
}

func (acc accumulators) each(visit func(row, column int, sum *ir.Var)) {
	for r, row := range acc {
		for c, sum := range row {
			visit(r, c, sum)
		}
	}
}

// sumLanes adds up the lanes of x, in a tree.
func sumLanes(x *ir.Value) *ir.Value { return foldLanes(x, (*ir.Value).Add) }

func foldLanes(x *ir.Value, combine func(*ir.Value, ir.Operand) *ir.Value) *ir.Value {
	pattern := make([]int, x.Type.Lanes)
	for distance := len(pattern) / 2; distance > 0; distance /= 2 {
		for i := range pattern {
			pattern[i] = i ^ distance
		}
		x = combine(x, x.Shuffle(x, pattern))
	}
	return x.Lane(0)
}
