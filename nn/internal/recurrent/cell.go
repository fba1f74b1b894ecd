package recurrent

import (
	"github.com/weft/weft/tensor"
)

// Activation is an elementwise function. One that clips its input is how a cell is clipped.
type Activation[T tensor.Float] func(tensor.Tensor[T]) tensor.Tensor[T]

// gate returns the i-th run of size columns.
func gate[T tensor.Float](gates tensor.Tensor[T], i, size int) tensor.Tensor[T] {
	return gates.Slice(tensor.All, tensor.Range(i*size, (i+1)*size))
}

// Plain is the cell with no gates. Its Step is a [Cell].
type Plain[T tensor.Float] struct {
	Hidden     Affine[T]
	Activation Activation[T]
}

// Step returns the next output.
func (c Plain[T]) Step(x tensor.Tensor[T], before State[T]) State[T] {
	return State[T]{c.Activation(c.Hidden.apply(before[0]).Add(x))}
}

// LSTM is the cell of a long short-term memory. Its Step is a [Cell].
type LSTM[T tensor.Float] struct {
	Hidden Affine[T]
	// Order has the places, among the weights' rows, of the input gate, the forget gate, the candidate
	// and the output gate: {0, 1, 2, 3} for PyTorch, and {0, 2, 3, 1} for ONNX.
	Order [4]int
	// The usual activations are the sigmoid, tanh and tanh.
	Gate, Candidate, Output Activation[T]
	// Peepholes, unless nil, has the weights [H] of the memory in the input, forget and output gates.
	Peepholes []tensor.Tensor[T]
	// Coupled makes the forget gate 1 less the input gate.
	Coupled bool
}

// Step returns the next output and memory.
func (c LSTM[T]) Step(x tensor.Tensor[T], before State[T]) State[T] {
	gates, memory, size := c.Hidden.apply(before[0]).Add(x), before[1], before[0].Dim(1)
	open := func(place, peephole int) tensor.Tensor[T] {
		sum := gate(gates, place, size)
		if c.Peepholes != nil {
			sum = sum.Add(c.Peepholes[peephole].Mul(memory))
		}
		return c.Gate(sum)
	}
	input, forget := open(c.Order[0], 0), open(c.Order[1], 1)
	if c.Coupled {
		forget = input.SubFrom(1)
	}
	memory = forget.Mul(memory).Add(input.Mul(c.Candidate(gate(gates, c.Order[2], size))))
	return State[T]{open(c.Order[3], 2).Mul(c.Output(memory)), memory}
}

// GRU is the cell of a gated recurrent unit. Its Step is a [Cell].
type GRU[T tensor.Float] struct {
	Hidden Affine[T]
	// Order has the places, among the weights' rows, of the reset and the update gate: {0, 1} for
	// PyTorch, and {1, 0} for ONNX. The candidate comes last.
	Order [2]int
	// The usual activations are the sigmoid and tanh.
	Gate, Candidate Activation[T]
	// ResetFirst applies the reset gate to the state before Hidden, as ONNX does by default, not after it.
	ResetFirst bool
}

// Step returns the next output.
func (c GRU[T]) Step(x tensor.Tensor[T], before State[T]) State[T] {
	h, size, hidden := before[0], before[0].Dim(1), c.Hidden
	if c.ResetFirst {
		hidden = hidden.rows(tensor.Stop(2 * size))
	}
	recalled := hidden.apply(h)
	open := func(place int) tensor.Tensor[T] { return c.Gate(gate(x, place, size).Add(gate(recalled, place, size))) }
	reset, update := open(c.Order[0]), open(c.Order[1])
	if c.ResetFirst {
		recalled = c.Hidden.rows(tensor.Start(2 * size)).apply(reset.Mul(h))
	} else {
		recalled = reset.Mul(gate(recalled, 2, size))
	}
	candidate := c.Candidate(gate(x, 2, size).Add(recalled))
	return State[T]{update.SubFrom(1).Mul(candidate).Add(update.Mul(h))}
}
