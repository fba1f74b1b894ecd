package ops

import (
	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/compose"
	"github.com/weft/weft/internal/option"
	"github.com/weft/weft/ops/internal/registry"
)

// The core kernels, as Run sees them.
func init() {
	registry.Add(
		elementwiseKernel("elementwise_add", graph.OpAdd, registry.Numbers, "a", "b"),
		elementwiseKernel("elementwise_sub", graph.OpSub, registry.Numbers, "a", "b"),
		elementwiseKernel("elementwise_mul", graph.OpMul, registry.Numbers, "a", "b"),
		elementwiseKernel("elementwise_div", graph.OpDiv, registry.Numbers, "a", "b"),
		elementwiseKernel("tanh", graph.OpTanh, registry.Floats, "x"),
		reductionKernel("reduce_sum", graph.OpSum, registry.Numbers),
		reductionKernel("reduce_max", graph.OpReduceMax, registry.AllTypes),
		reductionKernel("reduce_min", graph.OpReduceMin, registry.AllTypes),
		registry.Kernel{
			Name: "relu", Inputs: []string{"x"}, DTypes: registry.Numbers,
			Build: func(c *registry.Call) { c.Return(compose.Relu(c.Inputs[0])) },
		},
		registry.Kernel{
			Name: "sigmoid", Inputs: []string{"x"}, DTypes: registry.Floats,
			Build: func(c *registry.Call) { c.Return(compose.Sigmoid(c.Inputs[0])) },
		},
		registry.Kernel{
			Name: "matmul", Inputs: []string{"a", "b"}, DTypes: registry.Numbers,
			Build: func(c *registry.Call) { c.Return(compose.MatMul(c.Inputs[0], c.Inputs[1])) },
		},
		registry.Kernel{
			Name: "softmax", Inputs: []string{"x"}, DTypes: registry.Floats, Params: []string{"axis"},
			Build: func(c *registry.Call) {
				c.Return(normalize(c.Inputs[0], options{Axes(c.Int("axis", -1))}, compose.Softmax))
			},
		},
		registry.Kernel{
			Name: "layer_norm", Inputs: []string{"x", "scale", "bias"}, Optional: 2, DTypes: registry.Floats,
			Params: []string{"eps"},
			Build: func(c *registry.Call) {
				o := asOptions(c.Inputs[1:], optScale, optBias)
				c.Return(layerNorm(c.Inputs[0], append(o, Epsilon(c.Float("eps", defaultEpsilon)))))
			},
		},
		registry.Kernel{
			Name: "conv2d", Inputs: []string{"x", "w", "bias"}, Optional: 1, DTypes: registry.Floats,
			Params: []string{"stride", "padding", "dilation", "groups"},
			Build: func(c *registry.Call) {
				c.Return(conv(c.Inputs[0], c.Inputs[1], 2, append(asOptions(c.Inputs[2:], optBias),
					Stride(c.Ints("stride", 1)...), Padding(c.Ints("padding", 0)...),
					Dilation(c.Ints("dilation", 1)...), Groups(c.Int("groups", 1)))))
			},
		},
		registry.Kernel{
			Name: "transpose", Inputs: []string{"x"}, DTypes: registry.AllTypes, Params: []string{"perm"},
			Build: func(c *registry.Call) { c.Return(compose.Transpose(c.Inputs[0], c.Ints("perm"))) },
		},
		registry.Kernel{
			Name: "reshape", Inputs: []string{"x"}, DTypes: registry.AllTypes, Params: []string{"shape"},
			Build: func(c *registry.Call) {
				c.Require("shape")
				c.Return(graph.Reshape(c.Inputs[0], c.Ints("shape")))
			},
		},
	)
}

func elementwiseKernel(name string, op graph.Op, dtypes []graph.DType, inputs ...string) registry.Kernel {
	return registry.Kernel{
		Name: name, Inputs: inputs, DTypes: dtypes,
		Build: func(c *registry.Call) { c.Return(graph.Apply(op, c.Inputs...)) },
	}
}

func reductionKernel(name string, op graph.Op, dtypes []graph.DType) registry.Kernel {
	return registry.Kernel{
		Name: name, Inputs: []string{"x"}, DTypes: dtypes, Params: []string{"axes", "keepdims"},
		Build: func(c *registry.Call) {
			x := c.Inputs[0]
			o := options{Axes(c.Ints("axes", compose.AllAxes(len(x.Shape()))...)...)}
			if c.Bool("keepdims", false) {
				o = append(o, Keep)
			}
			c.Return(reduce(x, o, primitive(op)))
		},
	}
}

// asOptions turns a kernel's optional inputs into the options of the given names.
func asOptions(inputs []*graph.Node, names ...option.Name) options {
	o := make(options, len(inputs))
	for i, input := range inputs {
		o[i] = option.New(names[i], input)
	}
	return o
}
