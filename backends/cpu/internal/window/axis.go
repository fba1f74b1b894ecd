package window

import (
	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/emit"
	"github.com/weft/weft/internal/fusion"
	"github.com/weft/weft/internal/ir"
)

// fewTaps is the most steps of a sum that are unrolled.
const fewTaps = 4

// axis is a filter as a kernel sees it.
type axis struct {
	filter                       filter
	k                            *fusion.Kernel
	inputs, outputs, count       *ir.Value
	start, step, rest, unit, off *ir.Value // output i begins at start + i·step + ⌊(i·rest + off)/unit⌋
	tapStride                    *ir.Value
}

func newAxis(k *fusion.Kernel, f filter) *axis {
	a := &axis{
		filter: f, k: k, inputs: k.Size(f.inputs), outputs: k.Size(f.Outputs), count: k.Size(f.Count),
		start: k.Size(f.First(0)), step: k.Size(f.Step / f.Unit), rest: k.Size(f.Step % f.Unit),
		unit: k.Size(f.Unit), off: k.Size((f.Offset%f.Unit + f.Unit) % f.Unit),
	}
	if f.Count > 0 {
		a.tapStride = k.Stride(f.weights.Strides[1])
	}
	return a
}

// first returns the first input of output i.
func (a *axis) first(i *ir.Value) *ir.Value {
	return a.start.Add(i.Mul(a.step)).Add(i.Mul(a.rest).Add(a.off).Div(a.unit))
}

// cursor goes through the outputs in turn, without dividing.
type cursor struct {
	*axis
	first, fraction, phase *ir.Var
	phases                 *ir.Value
}

// cursor returns a cursor at output i.
func (a *axis) cursor(i *ir.Value) cursor {
	phases := a.k.Size(a.filter.weights.Shape[0])
	return cursor{a, a.k.Var(a.first(i)), a.k.Var(i.Mul(a.rest).Add(a.off).Rem(a.unit)), a.k.Var(i.Rem(phases)), phases}
}

// advance returns the present output's first input and the index of its weights, and goes on to the next.
func (c cursor) advance() (first, weights *ir.Value) {
	first, phase, fraction := c.first.Get(), c.phase.Get(), c.fraction.Get().Add(c.rest)
	c.first.Set(first.Add(fraction.Lt(c.unit).Select(c.step, c.step.Add(1))))
	c.fraction.Set(wrapped(fraction, c.unit))
	c.phase.Set(wrapped(phase.Add(1), c.phases))
	view := c.filter.weights
	return first, phase.Mul(c.k.Size(view.Strides[0])).Add(c.k.Size(view.Offset))
}

// wrapped returns i mod n, for an i below 2n.
func wrapped(i, n *ir.Value) *ir.Value { return i.Lt(n).Select(i, i.Sub(n)) }

// weight returns the place of a tap, in the row of weights at an index.
func (a *axis) weight(weights, tap *ir.Value) ir.Place {
	return a.k.Memory(a.filter.weights.Buffer).At(weights.Add(tap.Mul(a.tapStride)))
}

// sums returns n vectors that start as zeros, and that add updates for each whole step of taps.
func (a *axis) sums(n, lanes, step int, add func(tap *ir.Value, sums []*ir.Value)) []*ir.Value {
	vars := zeros(a.k, n, lanes)
	if steps := a.filter.Count / step; steps <= fewTaps {
		sums := values(vars)
		for i := range steps {
			add(a.k.Int(i*step), sums)
		}
		return sums
	}
	a.k.For(0, a.count.And(-step), step, func(tap *ir.Value) {
		sums := values(vars)
		add(tap, sums)
		for i, v := range vars {
			v.Set(sums[i])
		}
	})
	return values(vars)
}

// zeros returns n variables, each a vector of zeros.
func zeros(k *fusion.Kernel, n, lanes int) []*ir.Var {
	vars := make([]*ir.Var, n)
	for i := range vars {
		vars[i] = k.Var(k.Const(ir.F32.Vec(lanes), 0))
	}
	return vars
}

func values(vars []*ir.Var) []*ir.Value {
	list := make([]*ir.Value, len(vars))
	for i, v := range vars {
		list[i] = v.Get()
	}
	return list
}

// standing returns the input that stands at position i, and whether any does, which is nil if one always does.
func (a *axis) standing(i *ir.Value) (source, exists *ir.Value) {
	last := a.inputs.Sub(1)
	switch f := a.filter; {
	case f.Border == graph.Zeros:
		return i, emit.Within(i, a.inputs)
	case f.Border == graph.Replicate || f.inputs == 1:
		return i.Max(0).Min(last), nil
	case f.overhang() >= f.inputs:
		i = i.Rem(last.Mul(2))
	}
	i = i.Max(i.Neg())
	return i.Min(last.Mul(2).Sub(i)), nil
}

// sources returns a range of inputs that has all those that stand at the positions from lo to hi.
func (a *axis) sources(lo, hi *ir.Value) (first, end *ir.Value) {
	switch a.filter.Border {
	case graph.Zeros:
		return lo.Max(0), hi.Min(a.inputs)
	case graph.Reflect:
		lo, hi = lo.Min(a.inputs.Mul(2).Sub(1).Sub(hi)), hi.Max(lo.Neg().Add(1))
	}
	return lo.Min(a.inputs.Sub(1)).Max(0), hi.Max(1).Min(a.inputs)
}
