// Package program turns a decoded model into steps over numbered values, and builds Weft's graph by
// running those on tensors.
package program

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weft/weft/backends"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/nn/onnx/internal/op"
	"github.com/weft/weft/nn/onnx/internal/proto"
)

// Functions are inlined, so a small file could otherwise stand for any amount of work.
const (
	mostNodes = 1 << 19
	deepest   = 100
)

// Settings says where a model's weights come from, and where they go.
type Settings struct {
	// Read returns a tensor whose type Weft has, on the default CPU.
	Read    func(*proto.Tensor) (*graph.Node, error)
	Device  *backends.Device // nil to leave them there
	Float16 bool
}

// slot is the place of a value in a frame. Those of all subgraphs are in the one frame.
type slot int

// absent is the slot of an input or an output that is left out. It always holds nil.
const absent slot = 0

// block is a graph or a subgraph.
type block struct {
	inputs, outputs []slot
	steps           []*step
	source          *proto.Graph
}

// step is a node.
type step struct {
	source          *proto.Node
	opset           int
	inputs, outputs []slot
	attributes      map[string]any // as in op.Call; a subgraph is a *block
	memo            memo
}

// describe names a node for an error. Many have no name of their own.
func describe(n *proto.Node) string {
	if n.Name == "" && len(n.Outputs) > 0 {
		return fmt.Sprintf("the %s node that makes %q", n.Type, n.Outputs[0])
	}
	return fmt.Sprintf("%s node %q", n.Type, n.Name)
}

// scope is what names mean in a graph, or in one call of a function.
type scope struct {
	names     map[string]slot
	outer     *scope
	opsets    proto.Opsets
	arguments map[string]any // the attributes of the call
}

func (s *scope) find(name string) (slot, error) {
	for ; s != nil; s = s.outer {
		if found, ok := s.names[name]; ok {
			return found, nil
		}
	}
	if name == "" {
		return absent, nil
	}
	return absent, fmt.Errorf("%w: %q is used before anything defines it", op.ErrInvalid, name)
}

func (s *scope) define(name string, at slot) error {
	if _, ok := s.names[name]; ok {
		return fmt.Errorf("%w: %q is defined twice", op.ErrInvalid, name)
	}
	if name != "" {
		s.names[name] = at
	}
	return nil
}

type linker struct {
	Settings
	functions    map[proto.Operator]*proto.Function
	slots        int
	weights      map[slot]*proto.Tensor // which are read once the whole model is known to be supported
	unsupported  map[string]bool
	nodes, depth int
}

// Link checks a model, resolves its names and reads its weights.
func Link(m *proto.Model, settings Settings) (*Program, error) {
	l := &linker{
		Settings: settings, functions: map[proto.Operator]*proto.Function{},
		weights: map[slot]*proto.Tensor{}, unsupported: map[string]bool{},
	}
	for _, fn := range m.Functions {
		l.functions[fn.Operator] = fn
	}
	main, err := l.graph(m.Graph, &scope{opsets: m.Opsets})
	if len(l.unsupported) > 0 {
		return nil, fmt.Errorf("%w: %s", op.ErrUnsupported, strings.Join(slices.Sorted(maps.Keys(l.unsupported)), ", "))
	}
	if err != nil {
		return nil, err
	}
	p := &Program{main: main, constants: make(frame, l.slots+1)}
	read := map[*proto.Tensor]*value{} // each call of a function has the same ones
	for _, at := range slices.Sorted(maps.Keys(l.weights)) {
		t := l.weights[at]
		if read[t] == nil {
			if read[t], err = l.weight(t); err != nil {
				return nil, fmt.Errorf("tensor %q: %w", t.Name, err)
			}
		}
		p.constants[at] = read[t]
	}
	return p, nil
}

// lack notes something that Weft cannot run.
func (l *linker) lack(format string, args ...any) { l.unsupported[fmt.Sprintf(format, args...)] = true }

func (l *linker) checkType(t proto.Type) bool {
	ok := t.DType().Size() > 0
	if !ok {
		l.lack("tensors of %v", t)
	}
	return ok
}

func (l *linker) newSlot() slot {
	l.slots++
	return slot(l.slots)
}

func (l *linker) constant(t *proto.Tensor) slot {
	l.checkType(t.Type)
	at := l.newSlot()
	l.weights[at] = t
	return at
}

func (l *linker) graph(g *proto.Graph, outer *scope) (*block, error) {
	b, s := &block{source: g}, &scope{map[string]slot{}, outer, outer.opsets, outer.arguments}
	if g.Sparse {
		l.lack("sparse tensors")
	}
	for _, v := range slices.Concat(g.Inputs, g.Outputs) {
		if v.Kind != "" && v.Kind != "tensor" {
			l.lack("%s values", v.Kind)
		} else if v.Type != 0 {
			l.checkType(v.Type)
		}
	}
	for _, t := range g.Initializers {
		if err := s.define(t.Name, l.constant(t)); err != nil {
			return nil, err
		}
	}
	for _, v := range g.Inputs {
		if _, hasDefault := s.names[v.Name]; !hasDefault {
			s.names[v.Name] = l.newSlot()
		}
		if v.Name == "" || slices.Contains(b.inputs, s.names[v.Name]) {
			return nil, fmt.Errorf("%w: the input %q needs a name of its own", op.ErrInvalid, v.Name)
		}
		b.inputs = append(b.inputs, s.names[v.Name])
	}
	if err := l.addNodes(b, g.Nodes, s); err != nil {
		return nil, err
	}
	for _, v := range g.Outputs {
		at, err := s.find(v.Name)
		if err != nil || at == absent {
			return nil, fmt.Errorf("%w: nothing defines the output %q", op.ErrInvalid, v.Name)
		}
		b.outputs = append(b.outputs, at)
	}
	return b, nil
}

func (l *linker) addNodes(b *block, nodes []*proto.Node, s *scope) error {
	l.depth++
	defer func() { l.depth-- }()
	if l.nodes += len(nodes); l.nodes > mostNodes || l.depth > deepest {
		return fmt.Errorf("%w: its functions are recursive, or expand to too many nodes", op.ErrInvalid)
	}
	for _, n := range nodes {
		if err := l.addNode(b, n, s); err != nil {
			return fmt.Errorf("%s: %w", describe(n), err)
		}
	}
	return nil
}

func (l *linker) addNode(b *block, n *proto.Node, s *scope) (err error) {
	inputs := make([]slot, len(n.Inputs))
	for i, name := range n.Inputs {
		if inputs[i], err = s.find(name); err != nil {
			return err
		}
	}
	attributes, err := l.attributes(n, s)
	if err != nil {
		return err
	}
	names := n.Outputs
	for len(names) > 0 && names[len(names)-1] == "" {
		names = names[:len(names)-1]
	}
	var outputs []slot
	if fn := l.functions[n.Operator]; fn != nil {
		outputs, err = l.inline(b, fn, inputs, attributes, s)
	} else {
		st := &step{source: n, opset: s.opsets[""], inputs: inputs, attributes: attributes}
		outputs, err = l.addStep(b, st, len(names))
	}
	if err != nil {
		return err
	}
	if len(outputs) < len(names) {
		return fmt.Errorf("%w: it has %d outputs, not %d", op.ErrInvalid, len(outputs), len(names))
	}
	for i, name := range names {
		if err := s.define(name, outputs[i]); err != nil {
			return err
		}
	}
	return nil
}

// attributes returns those of a node, with its subgraphs linked.
func (l *linker) attributes(n *proto.Node, s *scope) (map[string]any, error) {
	all := map[string]any{}
	for _, a := range n.Attributes {
		if a.Refers != "" {
			if a.Value = s.arguments[a.Refers]; a.Value == nil {
				continue
			}
		}
		switch given := a.Value.(type) {
		case nil:
			l.lack("the attribute %s of %s", a.Name, n.Type)
		case *proto.Graph:
			body, err := l.graph(given, s)
			if err != nil {
				return nil, err
			}
			a.Value = body
		}
		all[a.Name] = a.Value
	}
	return all, nil
}

// addStep returns the outputs of a node that calls no function.
func (l *linker) addStep(b *block, st *step, outputs int) (_ []slot, err error) {
	if err := l.checkOperator(st.source, st.opset); err != nil {
		return nil, err
	}
	switch st.source.Operator {
	case proto.Operator{Type: "Identity"}:
		if len(st.inputs) != 1 {
			return nil, fmt.Errorf("%w: it has %d inputs, not one", op.ErrInvalid, len(st.inputs))
		}
		return st.inputs, nil
	case proto.Operator{Type: "Constant"}:
		t, err := constantOf(st.attributes)
		if err != nil {
			return nil, err
		}
		return []slot{l.constant(t)}, nil
	}
	for name, given := range st.attributes {
		if t, ok := given.(*proto.Tensor); ok && l.checkType(t.Type) {
			n, err := l.read(t)
			if err != nil {
				return nil, err
			}
			st.attributes[name] = anyOf(n)
		}
	}
	for range outputs {
		st.outputs = append(st.outputs, l.newSlot())
	}
	b.steps = append(b.steps, st)
	return st.outputs, nil
}

// inline adds the body of a function to b, and returns its outputs.
func (l *linker) inline(b *block, fn *proto.Function, inputs []slot, attributes map[string]any, caller *scope) ([]slot, error) {
	if len(inputs) > len(fn.Inputs) {
		return nil, fmt.Errorf("%w: the function has %d inputs, not %d", op.ErrInvalid, len(fn.Inputs), len(inputs))
	}
	s := &scope{names: map[string]slot{}, opsets: maps.Clone(caller.opsets), arguments: attributes}
	maps.Copy(s.opsets, fn.Opsets)
	for _, a := range fn.Defaults {
		if _, given := attributes[a.Name]; !given {
			attributes[a.Name] = a.Value
		}
	}
	inputs = append(inputs, make([]slot, len(fn.Inputs)-len(inputs))...)
	for i, name := range fn.Inputs {
		s.names[name] = inputs[i]
	}
	err := l.addNodes(b, fn.Nodes, s)
	outputs := make([]slot, len(fn.Outputs))
	for i := 0; i < len(outputs) && err == nil; i++ {
		outputs[i], err = s.find(fn.Outputs[i])
	}
	return outputs, err
}
