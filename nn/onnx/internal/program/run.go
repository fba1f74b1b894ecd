package program

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/handle"
	"github.com/weft/weft/nn/onnx/internal/op"
	"github.com/weft/weft/scheduler"
	"github.com/weft/weft/tensor"
)

// Program is a linked model. It is safe to use from many goroutines.
type Program struct {
	main      *block
	constants frame
}

// value is what a name stands for in a run.
type value struct {
	node     *graph.Node
	fixed    bool // it follows from the model's constants alone
	narrowed bool // the model takes it for a float32, and it is a float16
	half     atomic.Pointer[value]
}

// frame holds the values of a run, by slot.
type frame []*value

// memo is a step's latest results from fixed inputs. Runs share them, so that what is computed from
// weights is held once, and not by the plan of every shape.
type memo struct {
	atomic.Pointer[application]
}

type application struct{ inputs, results []*value }

func anyOf(n *graph.Node) tensor.Any { return handle.AnyOf(n).(tensor.Any) }

// HasDefault reports whether an initializer stands in for one of the graph's inputs.
func (p *Program) HasDefault(input int) bool { return p.constants[p.main.inputs[input]] != nil }

// Run returns the graph's outputs, unevaluated. It takes all of its inputs, of which one with a default may be nil.
func (p *Program) Run(inputs []tensor.Any) ([]tensor.Any, error) {
	f := slices.Clone(p.constants)
	values := f.get(p.main.inputs)
	for i, t := range inputs {
		if t != nil {
			values[i] = &value{node: handle.NodeOf(t)}
		}
	}
	values, err := f.run(p.main, values)
	if err != nil {
		return nil, err
	}
	outputs := make([]tensor.Any, len(values))
	for i, v := range values {
		outputs[i] = anyOf(v.widen().node)
	}
	return outputs, nil
}

func (f frame) get(slots []slot) []*value {
	values := make([]*value, len(slots))
	for i, at := range slots {
		values[i] = f[at]
	}
	return values
}

func (f frame) set(slots []slot, values []*value) {
	for i, at := range slots {
		f[at] = values[i]
	}
}

func (f frame) run(b *block, inputs []*value) ([]*value, error) {
	if len(inputs) != len(b.inputs) {
		return nil, fmt.Errorf("%w: a subgraph has %d inputs, not %d", op.ErrInvalid, len(b.inputs), len(inputs))
	}
	f.set(b.inputs, inputs)
	for _, st := range b.steps {
		results, err := f.step(st)
		if err == nil && len(results) < len(st.outputs) {
			err = fmt.Errorf("%w: it has %d outputs, not %d", op.ErrInvalid, len(results), len(st.outputs))
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", describe(st.source), err)
		}
		f.set(st.outputs, results)
	}
	return f.get(b.outputs), nil
}

func (f frame) step(st *step) (results []*value, err error) {
	inputs := f.get(st.inputs)
	if run := control(st.source.Type); run != nil {
		err = st.call(inputs).Do(func(c *op.Call) { results = run(flow{c, f, inputs}) })
		return results, err
	}
	if slices.ContainsFunc(inputs, func(v *value) bool { return v != nil && !v.fixed }) || isRandom(st.source.Type) {
		return st.apply(inputs, false)
	}
	if known := st.memo.Load(); known != nil && slices.Equal(known.inputs, inputs) {
		return known.results, nil
	}
	if results, err = st.apply(inputs, true); err == nil {
		st.memo.Store(&application{inputs, results})
	}
	return results, err
}

func isRandom(name string) bool {
	return strings.HasPrefix(name, "Random") || name == "Multinomial" || name == "Dropout"
}

func (st *step) call(inputs []*value) *op.Call {
	c := &op.Call{Opset: st.opset, Inputs: make([]tensor.Any, len(inputs)), Outputs: len(st.outputs), Attributes: st.attributes}
	for i, v := range inputs {
		if v != nil {
			c.Inputs[i] = anyOf(v.node)
		}
	}
	return c
}

// apply builds an operator.
func (st *step) apply(inputs []*value, fixed bool) ([]*value, error) {
	inputs, narrowed := agree(st.source.Type, inputs)
	built, err := op.Build(st.source.Type, st.call(inputs))
	if err != nil {
		return nil, err
	}
	results := make([]*value, len(built))
	for i, t := range built {
		n := scheduler.Settle(op.Fold(handle.NodeOf(t)))
		if n.Err() != nil {
			return nil, n.Err()
		}
		results[i] = &value{node: n, fixed: fixed, narrowed: narrowed && n.DType() == tensor.Float16}
	}
	return results, nil
}
