package nn

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weft/weft/internal/option"
	"github.com/weft/weft/nn/internal/recurrent"
	"github.com/weft/weft/ops"
	"github.com/weft/weft/tensor"
)

const (
	optBidirectional option.Name = "Bidirectional"
	optLayers        option.Name = "Layers"
	optLengths       option.Name = "Lengths"
	optState         option.Name = "State"
)

// Bidirectional makes an [LSTM] or a [GRU] read its input backwards too.
var Bidirectional = option.Flag(optBidirectional)

// Layers stacks n layers in an [LSTM] or a [GRU].
func Layers(n int) Option { return option.New(optLayers, n) }

// Lengths gives an [LSTM] or a [GRU] the length of each sequence of a padded batch, as packing them does
// in PyTorch. The outputs past a sequence's end are 0, and its last state is that at its end.
func Lengths[I tensor.Integer](lengths tensor.Tensor[I]) Option {
	return option.New(optLengths, node(tensor.Cast[int](lengths)))
}

// State is where a recurrent layer starts: h for a [GRU], and h and c for an [LSTM], as Run returns them.
func State[T tensor.Float](state ...tensor.Tensor[T]) Option {
	return option.New(optState, slices.Clone(state))
}

// LSTM is PyTorch's long short-term memory, with the batch first.
type LSTM[T tensor.Float] struct {
	// Weights has PyTorch's names: weight_ih_l0, bias_hh_l1_reverse and so on.
	Weights map[string]Param `nn:""`
	stack
}

// NewLSTM declares a layer from in features to hidden ones. It takes [NoBias], [Layers] and [Bidirectional].
func NewLSTM[T tensor.Float](in, hidden int, opts ...Option) LSTM[T] {
	s := newStack(in, hidden, opts)
	return LSTM[T]{s.declare(4), s}
}

// Forward returns only the outputs of [LSTM.Run].
func (l LSTM[T]) Forward(x tensor.Tensor[T]) tensor.Tensor[T] {
	y, _, _ := l.Run(x)
	return y
}

// Run maps x [batch, S, in] to y [batch, S, directions·hidden]. The last output h and memory c of each
// layer are [layers·directions, batch, hidden]. It takes [State], by default zeros, and [Lengths].
func (l LSTM[T]) Run(x tensor.Tensor[T], opts ...Option) (y, h, c tensor.Tensor[T]) {
	y, state := unroll(l.stack, l.Weights, x, 2, opts, func(hidden recurrent.Affine[T]) recurrent.Cell[T] {
		return recurrent.LSTM[T]{
			Hidden: hidden, Order: [4]int{0, 1, 2, 3}, Gate: ops.Sigmoid[T], Candidate: ops.Tanh[T], Output: ops.Tanh[T],
		}.Step
	})
	return y, state[0], state[1]
}

// GRU is PyTorch's gated recurrent unit, with the batch first.
type GRU[T tensor.Float] struct {
	// Weights has PyTorch's names: weight_ih_l0, bias_hh_l1_reverse and so on.
	Weights map[string]Param `nn:""`
	stack
}

// NewGRU takes the arguments of [NewLSTM].
func NewGRU[T tensor.Float](in, hidden int, opts ...Option) GRU[T] {
	s := newStack(in, hidden, opts)
	return GRU[T]{s.declare(3), s}
}

// Forward returns only the outputs of [GRU.Run].
func (g GRU[T]) Forward(x tensor.Tensor[T]) tensor.Tensor[T] {
	y, _ := g.Run(x)
	return y
}

// Run is as [LSTM.Run], without the memory.
func (g GRU[T]) Run(x tensor.Tensor[T], opts ...Option) (y, h tensor.Tensor[T]) {
	y, state := unroll(g.stack, g.Weights, x, 1, opts, func(hidden recurrent.Affine[T]) recurrent.Cell[T] {
		return recurrent.GRU[T]{Hidden: hidden, Order: [2]int{0, 1}, Gate: ops.Sigmoid[T], Candidate: ops.Tanh[T]}.Step
	})
	return y, state[0]
}

// stack is the sizes of a recurrent layer. Its passes are the directions of each layer in turn.
type stack struct {
	in, hidden, directions, passes int
	settings
}

// mostLayers keeps a wrong count from exhausting the memory.
const mostLayers = 1 << 12

func newStack(in, hidden int, opts []Option) stack {
	layers := option.Get(opts, optLayers, 1)
	s := stack{in, hidden, 1, 0, configure(opts, []int{in, hidden}, optNoBias, optLayers, optBidirectional)}
	s.require(layers >= 1 && layers <= mostLayers, "Layers is %d, and must be from 1 to %d", layers, mostLayers)
	if s.options.Has(optBidirectional) {
		s.directions = 2
	}
	if s.err == nil {
		s.passes = layers * s.directions
	}
	return s
}

// suffix returns the end of the names of a pass's weights.
func (s stack) suffix(pass int) string {
	return fmt.Sprintf("_l%d%s", pass/s.directions, []string{"", "_reverse"}[pass%s.directions])
}

func (s stack) declare(gates int) map[string]Param {
	weights, rows := map[string]Param{}, gates*s.hidden
	for pass := range s.passes {
		in := s.in
		if pass >= s.directions {
			in = s.directions * s.hidden
		}
		for side, columns := range map[string]int{"_ih": in, "_hh": s.hidden} {
			weights["weight"+side+s.suffix(pass)] = NewParam(rows, columns)
			if !s.options.Has(optNoBias) {
				weights["bias"+side+s.suffix(pass)] = NewParam(rows)
			}
		}
	}
	return weights
}

// unroll runs every pass of a layer whose state has so many parts.
func unroll[T tensor.Float](s stack, weights map[string]Param, x tensor.Tensor[T], parts int, o option.List,
	cell func(hidden recurrent.Affine[T]) recurrent.Cell[T],
) (tensor.Tensor[T], []tensor.Tensor[T]) {
	first, lengths, err := start(s, x, parts, o)
	if err != nil {
		x = fail(err, x)
		return x, slices.Repeat([]tensor.Tensor[T]{x}, parts)
	}
	x = x.Transpose(1, 0, 2)
	outputs, last := make([]tensor.Tensor[T], s.directions), make([][]tensor.Tensor[T], parts)
	for pass := range s.passes {
		state, direction := make(recurrent.State[T], parts), pass%s.directions
		for i := range state {
			state[i] = first[i].Slice(tensor.At(pass))
		}
		outputs[direction], state = recurrent.Pass[T]{
			Input: affineOf[T](weights, "_ih"+s.suffix(pass)), Cell: cell(affineOf[T](weights, "_hh"+s.suffix(pass))),
			Reverse: direction == 1, Lengths: lengths,
		}.Run(x, state)
		for i := range state {
			last[i] = append(last[i], state[i])
		}
		if direction == s.directions-1 {
			x = ops.Concat(2, outputs...)
		}
	}
	state := slices.Repeat([]tensor.Tensor[T]{x}, parts)
	for i := 0; i < parts && x.Err() == nil; i++ {
		state[i] = ops.Stack(0, last[i]...)
	}
	return x.Transpose(1, 0, 2), state
}

// start checks the arguments of a run, and returns its first state and any lengths.
func start[T tensor.Float](s stack, x tensor.Tensor[T], parts int, o option.List) ([]tensor.Tensor[T], *tensor.Tensor[int], error) {
	s.require(s.passes > 0, "make a recurrent layer with its constructor")
	if err := cmp.Or(s.err, o.Allow(optState, optLengths)); err != nil {
		return nil, nil, err
	}
	if x.Rank() != 3 || x.Dim(2) != s.in {
		return nil, nil, fmt.Errorf("%w: the input must be [batch, length, %d]", tensor.ErrShape, s.in)
	}
	shape := tensor.Shape{s.passes, x.Dim(0), s.hidden}
	state := slices.Repeat([]tensor.Tensor[T]{tensor.Zeros[T](shape...)}, parts)
	if o.Has(optState) {
		state = option.Get[[]tensor.Tensor[T]](o, optState, nil)
	}
	if len(state) != parts {
		return nil, nil, fmt.Errorf("%w: State must have %d tensors of %v", tensor.ErrArgument, parts, x.DType())
	}
	var err error
	for _, part := range state {
		err = cmp.Or(err, hasShape(optState, part, shape))
	}
	if !o.Has(optLengths) {
		return state, nil, err
	}
	lengths := wrap[int](o.Tensor(optLengths))
	return state, &lengths, cmp.Or(err, hasShape(optLengths, lengths, shape[1:2]))
}

func hasShape(name option.Name, t tensor.Any, shape tensor.Shape) error {
	if t.Err() != nil || slices.Equal(t.Shape(), shape) {
		return t.Err()
	}
	return fmt.Errorf("%w: %s has shape %v, not %v", tensor.ErrShape, name, t.Shape(), shape)
}

func affineOf[T tensor.Float](weights map[string]Param, suffix string) recurrent.Affine[T] {
	a := recurrent.Affine[T]{Weight: Value[T](weights["weight"+suffix])}
	if bias := weights["bias"+suffix]; !bias.absent() {
		a.Bias = new(Value[T](bias))
	}
	return a
}
