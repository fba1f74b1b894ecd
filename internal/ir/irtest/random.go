package irtest

import (
	"fmt"
	"maps"

	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/ir"
)

// random adds programs that keep more values alive than any processor has registers.
func (s *suite) random() {
	const programs = 12
	for _, t := range s.types(dtype.Int32) {
		for seed := range programs {
			s.add(fmt.Sprintf("random/x%d/%d", t.Lanes, seed), 16*t.Lanes, func(d *draft) {
				p := &program{draft: d, lanes: t.Lanes, live: map[ir.Type][]*ir.Value{}}
				for _, elem := range scalars {
					p.declare(ir.TypeOf(elem), 1+seed/2)
					if t.Lanes > 1 && s.fits(elem, t.Lanes) {
						p.declare(t.Of(elem), 1+seed)
					}
				}
				p.block(60+20*seed, 0)
				for _, v := range p.vars {
					d.output(v.Get())
				}
			})
		}
	}
}

// program is a random kernel being built.
type program struct {
	*draft
	lanes int
	types []ir.Type
	live  map[ir.Type][]*ir.Value
	vars  []*ir.Var
}

func (p *program) declare(t ir.Type, n int) {
	p.types = append(p.types, t)
	for range n {
		p.define(p.input(t))
	}
	p.vars = append(p.vars, p.Var(p.input(t)))
}

func (p *program) define(v *ir.Value) { p.live[v.Type] = append(p.live[v.Type], v) }

func (p *program) value(t ir.Type) *ir.Value { return pick(p.draft, p.live[t]) }

// block adds statements, and at its end writes out most of the values that it defined.
func (p *program) block(statements, depth int) {
	outer := maps.Clone(p.live)
	for range statements {
		body := func() { p.block(4+p.rng.IntN(12), depth+1) }
		switch kind := p.rng.IntN(40); {
		case kind == 0 && depth < 3:
			p.For(0, p.value(ir.I32).And(3), 1, func(i *ir.Value) {
				counters := p.live[ir.I32]
				p.define(i)
				body()
				p.live[ir.I32] = counters
			})
		case kind == 1 && depth < 3:
			p.IfElse(p.value(ir.Bool), body, pick(p.draft, []func(){body, nil}))
		case kind < 6:
			v := pick(p.draft, p.vars)
			v.Set(p.expression(v.Type))
		case kind < 9:
			p.define(pick(p.draft, p.vars).Get())
		default:
			p.define(p.expression(pick(p.draft, p.types)))
		}
	}
	for _, t := range p.types {
		for _, v := range p.live[t][len(outer[t]):] {
			if p.rng.IntN(3) > 0 {
				p.output(v)
			}
		}
	}
	p.live = outer
}

func (p *program) expression(t ir.Type) *ir.Value {
	x, y := p.value(t), p.value(t)
	if p.rng.IntN(8) == 0 {
		y = p.constant(t)
	}
	unary, binary := opsOf(t.Elem)
	other := pick(p.draft, p.types)
	// Whether other can be converted to t, or compared to give it.
	related := other.Lanes == t.Lanes && other.Elem != dtype.Bool
	switch kind := p.rng.IntN(14); {
	case kind < 4 && related && t.Elem == dtype.Bool:
		return p.value(other).Binary(pick(p.draft, comparisons), p.value(other))
	case kind < 2 && related:
		return convert(p.value(other), t.Elem)
	case kind == 2 && related && other.Elem.Size() == t.Elem.Size():
		return bitcast(p.value(other), t.Elem)
	case kind == 4:
		return p.value(t.Of(dtype.Bool)).Select(x, y)
	case kind == 5:
		return x.Unary(pick(p.draft, unary))
	case kind == 6 && t.Elem != dtype.Bool:
		return x.FMA(y, p.value(t))
	case kind == 7 && t.Lanes > 1:
		return p.value(t.Vec(1)).Splat(t.Lanes)
	case kind == 7 && p.live[t.Vec(p.lanes)] != nil:
		return p.value(t.Vec(p.lanes)).Lane(p.rng.IntN(p.lanes))
	case kind == 8 && t.Lanes > 1 && t.Elem != dtype.Bool:
		return x.Shuffle(y, p.rng.Perm(2 * t.Lanes)[:t.Lanes])
	case kind == 9:
		return p.column(p.inputs, t, func(int) uint64 { return p.arbitrary(t.Elem) }).Masked(p.value(t.Of(dtype.Bool))).Load()
	}
	return combine(pick(p.draft, binary), x, y)
}
