package main

import (
	"github.com/weft/weft/ops"
	"github.com/weft/weft/tensor"
)

const epsilon = 1e-5 // of layer norm

// formula is a workload as a user of Weft would write it.
type formula[In, Out tensor.Element] func(w workload, x []tensor.Tensor[In]) tensor.Tensor[Out]

// floatFormulas returns the kinds of workload that take and give floats.
func floatFormulas[T tensor.Float]() map[string]formula[T, T] {
	type (
		value  = tensor.Tensor[T]
		values = []tensor.Tensor[T]
	)
	chain := func(_ workload, x values) value { return ops.Sigmoid(x[0].Mul(x[1]).Add(x[2])).Mul(x[3]) }
	return map[string]formula[T, T]{
		"tiny":      func(_ workload, x values) value { return x[0].Add(x[1]) },
		"chain":     chain,
		"chain_sum": func(w workload, x values) value { return ops.Sum(chain(w, x)) },
		"views": func(_ workload, x values) value {
			return x[0].Mul(x[1].Slice(tensor.All, tensor.All.Step(2))).Add(x[2])
		},
		"transpose": func(_ workload, x values) value { return x[0].Transpose(1, 0) },
		"sum":       func(w workload, x values) value { return ops.Sum(x[0], ops.Axes(w.Axis)) },
		"softmax":   func(w workload, x values) value { return ops.Softmax(x[0], ops.Axes(w.Axis)) },
		"layer_norm": func(w workload, x values) value {
			return ops.LayerNorm(x[0], ops.Axes(w.Axis), ops.Epsilon(epsilon))
		},
		"add_layer_norm": func(_ workload, x values) value {
			return ops.LayerNorm(x[0].Add(x[1]), ops.Scale(x[2]), ops.Bias(x[3]), ops.Epsilon(epsilon))
		},
		"standardize": func(_ workload, x values) value {
			return x[0].Sub(ops.Mean(x[0], ops.Axes(0))).Div(ops.Std(x[0], ops.Axes(0)))
		},
		"matmul":      func(_ workload, x values) value { return ops.MatMul(x[0], x[1]) },
		"linear_gelu": func(_ workload, x values) value { return ops.Gelu(ops.MatMul(x[0], x[1]).Add(x[2])) },
		"conv": func(w workload, x values) value {
			y := ops.Conv2D(x[0].Transpose(0, 3, 1, 2), x[1], ops.Bias(x[2]), ops.Stride(w.Stride),
				ops.Padding(w.Padding[:]...), ops.Dilation(w.Dilation), ops.Groups(w.Groups))
			return ops.Relu(y).Transpose(0, 2, 3, 1)
		},
		"attention": func(w workload, x values) value {
			var opts []ops.Option
			if w.Causal {
				opts = append(opts, ops.Causal)
			}
			if len(x) > 3 {
				opts = append(opts, ops.Bias(x[3]))
			}
			return ops.Attention(x[0], x[1], x[2], opts...)
		},
	}
}

// imageFormulas are the kinds that take bytes.
var imageFormulas = map[string]formula[uint8, float32]{
	"frames": prepareFrames,
	"planes": func(_ workload, x []tensor.Tensor[uint8]) tensor.Tensor[float32] {
		return tensor.Cast[float32](x[0].Transpose(0, 3, 1, 2)).MulScalar(1.0 / 255)
	},
}
