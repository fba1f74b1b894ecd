package main

import (
	"slices"

	"gorgonia.org/tensor"

	"github.com/weft/weft/bench/internal/protocol"
)

// loadGorgonia uses gorgonia's eager tensors, and overwrites intermediates where it can.
func loadGorgonia(w protocol.Workload, inputs []any) call {
	x := make([]tensor.Tensor, len(inputs))
	for i, in := range w.Inputs {
		x[i] = tensor.New(tensor.WithShape(in.Shape...), tensor.WithBacking(inputs[i]))
		if in.Transposed && len(in.Shape) == 2 {
			check(x[i].T())
		}
	}
	inPlace := tensor.UseUnsafe()
	chain := func() tensor.Tensor {
		y := must(tensor.Add(must(tensor.Mul(x[0], x[1])), x[2], inPlace))
		y = must(tensor.Exp(must(tensor.Neg(y, inPlace)), inPlace))
		y = must(tensor.Inv(must(tensor.Add(y, float32(1), inPlace)), inPlace))
		return must(tensor.Mul(y, x[3], inPlace))
	}
	// These tensors do not broadcast, so a value that lacks an axis is repeated along it.
	spread := func(y tensor.Tensor, axis int) tensor.Tensor {
		shape := slices.Clone(w.Inputs[0].Shape)
		shape[axis] = 1
		check(y.Reshape(shape...))
		return must(tensor.Repeat(y, axis, w.Inputs[0].Shape[axis]))
	}
	normalise := func(y tensor.Tensor, axis int, epsilon float32) tensor.Tensor {
		mean := func(y tensor.Tensor) tensor.Tensor {
			return must(tensor.Div(must(tensor.Sum(y, axis)), float32(y.Shape()[axis]), inPlace))
		}
		centred := must(tensor.Sub(y, spread(mean(y), axis)))
		variance := must(tensor.Add(mean(must(tensor.Square(centred))), epsilon, inPlace))
		return must(tensor.Div(centred, spread(must(tensor.Sqrt(variance, inPlace)), axis), inPlace))
	}

	formula := map[string]func() tensor.Tensor{
		"tiny":        func() tensor.Tensor { return must(tensor.Add(x[0], x[1])) },
		"chain":       chain,
		"chain_sum":   func() tensor.Tensor { return must(tensor.Sum(chain())) },
		"transpose":   func() tensor.Tensor { return must(tensor.Transpose(x[0])) },
		"sum":         func() tensor.Tensor { return must(tensor.Sum(x[0], w.Axis)) },
		"softmax":     func() tensor.Tensor { return must(tensor.SoftMax(x[0], w.Axis)) },
		"layer_norm":  func() tensor.Tensor { return normalise(x[0], w.Axis, epsilon) },
		"standardize": func() tensor.Tensor { return normalise(x[0], 0, 0) },
		"add_layer_norm": func() tensor.Tensor {
			y := must(tensor.Mul(normalise(must(tensor.Add(x[0], x[1])), 1, epsilon), spread(x[2], 0), inPlace))
			return must(tensor.Add(y, spread(x[3], 0), inPlace))
		},
		"matmul": func() tensor.Tensor { return must(tensor.MatMul(x[0], x[1])) },
	}[w.Kind]
	if formula == nil || w.Kind == "matmul" && x[0].Dims() != 2 {
		return nil
	}
	return func(read func(any)) {
		if y := formula(); read != nil {
			read(y.Data())
		}
	}
}
