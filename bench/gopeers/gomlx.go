package main

import (
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/gobackend"
	"github.com/gomlx/compute/shapes"

	"github.com/weft/weft/bench/internal/protocol"
)

var goMLX = sync.OnceValue(func() compute.Backend {
	return must(gobackend.New(fmt.Sprintf("parallelism=%d", runtime.GOMAXPROCS(0))))
})

// loadGoMLX compiles a graph for GoMLX's back end in pure Go, with the weights as constants.
func loadGoMLX(w protocol.Workload, inputs []any) call {
	dtype := map[string]dtypes.DType{"uint8": dtypes.Uint8, "float32": dtypes.Float32, "float64": dtypes.Float64}[w.DType]
	builder := goMLX().Builder(w.Kind)
	f := builder.Main()
	var x []compute.Value
	var arguments []compute.Buffer
	for i, in := range w.Inputs {
		if in.Weight {
			x = append(x, must(f.Constant(inputs[i], in.Shape...)))
			continue
		}
		shape := shapes.Make(dtype, in.Shape...)
		x = append(x, must(f.Parameter(fmt.Sprint("x", i), shape, nil)))
		arguments = append(arguments, must(goMLX().BufferFromFlatData(0, inputs[i], shape)))
	}
	y := goMLXFormula(f, w, x)
	if y == nil {
		return nil
	}
	check(f.Return([]compute.Value{y}, nil))
	program := must(builder.Compile())
	return func(read func(any)) {
		result := must(program.Execute(arguments, nil, 0))[0]
		if read != nil {
			read(must(result.Data()))
		}
		check(result.Finalize())
	}
}

func goMLXFormula(f compute.Function, w protocol.Workload, x []compute.Value) compute.Value {
	scalar := func(v float32) compute.Value { return must(f.Constant([]float32{v})) }
	// spread broadcasts a vector along the last axis of a value.
	spread := func(vector, like compute.Value) compute.Value {
		shape := must(f.Shape(like))
		return must(f.BroadcastInDim(vector, shape, []int{shape.Rank() - 1}))
	}
	chain := func() compute.Value {
		return must(f.Mul(must(f.Logistic(must(f.Add(must(f.Mul(x[0], x[1])), x[2])))), x[3]))
	}
	norm := func(y, scale, bias compute.Value, axis int, epsilon float64) compute.Value {
		return must(f.FusedLayerNorm(y, scale, bias, compute.FusedLayerNormConfig{Axes: []int{axis}, Epsilon: epsilon}))
	}
	switch w.Kind {
	case "tiny":
		return must(f.Add(x[0], x[1]))
	case "chain":
		return chain()
	case "chain_sum":
		return must(f.ReduceSum(chain(), 0))
	case "views":
		y := must(f.Mul(must(f.Transpose(x[0], 1, 0)), must(f.Slice(x[1], []int{0, 0}, w.Inputs[1].Shape, []int{1, 2}))))
		return must(f.Add(y, spread(x[2], y)))
	case "planes":
		return must(f.Mul(must(f.ConvertDType(must(f.Transpose(x[0], 0, 3, 1, 2)), dtypes.Float32)), scalar(1.0/255)))
	case "transpose":
		return must(f.Transpose(x[0], 1, 0))
	case "sum":
		return must(f.ReduceSum(x[0], w.Axis))
	case "softmax":
		return must(f.FusedSoftmax(x[0], w.Axis))
	case "layer_norm":
		return norm(x[0], nil, nil, w.Axis, epsilon)
	case "standardize":
		return norm(x[0], nil, nil, 0, 0)
	case "add_layer_norm":
		return norm(must(f.Add(x[0], x[1])), x[2], x[3], 1, epsilon)
	case "matmul":
		batch := []int{0}[:len(w.Inputs[0].Shape)-2]
		inner := []int{len(batch) + 1, len(batch)} // the axis of each operand that is summed over
		for i, in := range w.Inputs {
			if in.Transposed {
				inner[i] = 2*len(batch) + 1 - inner[i]
			}
		}
		return must(f.DotGeneral(x[0], inner[:1], batch, x[1], inner[1:], batch, compute.DotGeneralConfig{}))
	case "linear_gelu":
		gelu := compute.DenseConfig{Activation: compute.ActivationConfig{Type: compute.ActivationGelu}}
		return must(f.FusedDense(x[0], must(f.Transpose(x[1], 1, 0)), x[2], gelu))
	case "conv":
		axes := compute.ConvolveAxesConfig{
			InputChannels: 3, InputSpatial: []int{1, 2},
			KernelInputChannels: 2, KernelOutputChannels: 3, KernelSpatial: []int{0, 1},
			OutputChannels: 3, OutputSpatial: []int{1, 2},
		}
		both := func(n int) []int { return slices.Repeat([]int{n}, 2) }
		padding := [][2]int{{w.Padding[0], w.Padding[0]}, {w.Padding[1], w.Padding[1]}}
		filter := must(f.Transpose(x[1], 2, 3, 1, 0))
		y := must(f.ConvGeneral(x[0], filter, axes, both(w.Stride), padding, nil, both(w.Dilation), w.Groups, 1))
		return must(f.Max(must(f.Add(y, spread(x[2], y))), scalar(0)))
	}
	return nil
}
