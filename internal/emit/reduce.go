package emit

import (
	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/ir"
)

// Reducer is the arithmetic of one Reduce expression. The template chooses the order.
type Reducer struct {
	Expr    int
	emitter *Emitter
}

// Reducers returns the reducers of a pass from Group.Passes.
func (e *Emitter) Reducers(pass []int) []Reducer {
	reducers := make([]Reducer, len(pass))
	for i, expr := range pass {
		reducers[i] = Reducer{expr, e}
	}
	return reducers
}

// Arg returns the expression that is reduced.
func (r Reducer) Arg() int { return r.emitter.Group.Exprs[r.Expr].Args[0] }

// Op returns the reduction.
func (r Reducer) Op() graph.Op { return r.emitter.Group.Exprs[r.Expr].Op }

// Type returns the scalar type of an accumulator. It is never bool, which not every target can
// shuffle or exchange.
func (r Reducer) Type() ir.Type {
	if t := r.emitter.Group.Exprs[r.Expr].DType; t != dtype.Bool {
		return ir.TypeOf(t)
	}
	return ir.U32
}

// Rounds reports whether the error of the reduction grows with the length of a serial run.
func (r Reducer) Rounds() bool {
	return r.Type().Elem.IsFloat() && (r.Op() == graph.OpSum || r.Op() == graph.OpMean)
}

// Identity returns an empty accumulator.
func (r Reducer) Identity(lanes int) *ir.Value {
	k, t := r.emitter.Kernel, r.Type().Vec(lanes)
	least, greatest := dtype.Limits(t.Elem)
	switch r.Op() {
	case graph.OpProd:
		return k.Const(t, 1)
	case graph.OpReduceMin:
		return k.Bits(t, greatest)
	case graph.OpReduceMax:
		return k.Bits(t, least)
	}
	return k.Const(t, 0)
}

// Term returns what p adds to an accumulator with p's lanes: the identity where p is outside the
// domain.
func (r Reducer) Term(p *Point) *ir.Value {
	term := p.Value(r.Arg()).Splat(p.Lanes)
	if term.Type.Elem == dtype.Bool {
		term = cast(term, dtype.Bool, dtype.Uint32)
	}
	if inside := ir.Both(p.Guard, p.Tail); inside != nil {
		term = inside.Select(term, r.Identity(p.Lanes))
	}
	return term
}

// Combine merges two accumulators. It is commutative, so a butterfly leaves one value everywhere.
func (r Reducer) Combine(x, y *ir.Value) *ir.Value {
	switch r.Op() {
	case graph.OpProd:
		return x.Mul(y)
	case graph.OpReduceMin:
		return x.Min(y)
	case graph.OpReduceMax:
		return x.Max(y)
	}
	return x.Add(y)
}

// Tree combines accumulators pairwise.
func (r Reducer) Tree(xs []*ir.Value) *ir.Value {
	if len(xs) == 1 {
		return xs[0]
	}
	return r.Combine(r.Tree(xs[:len(xs)/2]), r.Tree(xs[len(xs)/2:]))
}

// Finish turns the accumulator of a whole row into the expression's value, and sets that at p.
func (r Reducer) Finish(p *Point, total *ir.Value) {
	t := r.emitter.Group.Exprs[r.Expr].DType
	if r.Op() == graph.OpMean {
		total = total.Div(p.count().Convert(total.Type.Elem))
	}
	if t == dtype.Bool {
		total = total.Ne(0)
	}
	p.Set(r.Expr, total.Narrow(t))
}
