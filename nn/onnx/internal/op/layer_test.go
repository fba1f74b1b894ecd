package op_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/handle"
	"github.com/weft/weft/nn/onnx/internal/op"
	"github.com/weft/weft/tensor"
)

// layerCase is a line of testdata/layers.jsonl.
type layerCase struct {
	Op              string
	Opset           int
	Attributes      map[string]json.RawMessage
	Inputs, Outputs []*layerArray
}

type layerArray struct {
	Type, Values string
	Shape        []int
}

func layerCases(t *testing.T) (cases []layerCase) {
	t.Helper()
	data, err := os.ReadFile("testdata/layers.jsonl")
	require.NoError(t, err)
	for line := range strings.Lines(string(data)) {
		var c layerCase
		require.NoError(t, json.Unmarshal([]byte(line), &c))
		cases = append(cases, c)
	}
	return cases
}

func (a layerArray) values(t *testing.T) (values []float64) {
	t.Helper()
	for field := range strings.FieldsSeq(a.Values) {
		v, err := strconv.ParseFloat(field, 64)
		require.NoError(t, err)
		values = append(values, v)
	}
	return values
}

// call returns the case as a node, with floats in place of float32.
func (c layerCase) call(t *testing.T, floats tensor.DType) *op.Call {
	t.Helper()
	types := map[string]tensor.DType{
		"float32": floats, "float16": tensor.Float16, "bool": tensor.Bool,
		"int8": tensor.Int8, "uint8": tensor.Uint8, "int32": tensor.Int32, "int64": tensor.Int64,
	}
	call := &op.Call{Opset: c.Opset, Outputs: len(c.Outputs), Inputs: make([]tensor.Any, len(c.Inputs)), Attributes: map[string]any{}}
	for i, a := range c.Inputs {
		if a != nil {
			given := handle.NodeOf(tensor.From(a.values(t), len(a.values(t))))
			call.Inputs[i] = handle.AnyOf(graph.Reshape(graph.Cast(given, types[a.Type]), a.Shape)).(tensor.Any)
		}
	}
	for name, text := range c.Attributes {
		for _, as := range decoders {
			if value, ok := as(text); ok {
				call.Attributes[name] = value
				break
			}
		}
	}
	return call
}

// decoders try the types of an attribute. Python writes every float with a point, which an int refuses.
var decoders = []func([]byte) (any, bool){
	decodeAs[int], decodeAs[float64], decodeAs[string], decodeAs[[]int], decodeAs[[]float64], decodeAs[[]string],
}

func decodeAs[T any](text []byte) (any, bool) {
	var value T
	err := json.Unmarshal(text, &value)
	return value, err == nil
}

func TestLayers(t *testing.T) {
	for i, c := range layerCases(t) {
		t.Run(fmt.Sprintf("%s/line_%d", c.Op, i+1), func(t *testing.T) {
			results, err := op.Build(c.Op, c.call(t, tensor.Float32))
			require.NoError(t, err)
			for i, want := range c.Outputs {
				require.Equal(t, want.Type, results[i].DType().String())
				require.Equal(t, fmt.Sprint(want.Shape), fmt.Sprint([]int(results[i].Shape())))
				got, err := tensor.Cast[float64](results[i]).Data()
				require.NoError(t, err)
				tolerance := map[string]float64{"float32": 2e-5, "float16": 1e-3}[want.Type]
				for j, v := range want.values(t) {
					near := got[j] == v || !math.IsInf(v, 0) && math.Abs(got[j]-v) <= tolerance*max(1, math.Abs(v))
					require.True(t, near, "element %d of output %d\nwant %s\ngot  %.6g", j, i, want.Values, got)
				}
			}
		})
	}
}

func TestLayersKeepTheirFloatType(t *testing.T) {
	for i, c := range layerCases(t) {
		for _, floats := range []tensor.DType{tensor.Float16, tensor.BF16, tensor.Float64} {
			results, err := op.Build(c.Op, c.call(t, floats))
			require.NoError(t, err, "line %d in %v", i+1, floats)
			for j, want := range c.Outputs {
				assert.Equal(t, want.Type == "float32", results[j].DType() == floats && want.Type != "float16", "line %d in %v", i+1, floats)
			}
		}
	}
}

// Each input and attribute of each case is spoilt in turn. That may be an error, but only one that a check found.
func TestLayersCheckWhatTheyAreGiven(t *testing.T) {
	inputs := []tensor.Any{
		nil, tensor.Zeros[float32](), tensor.Zeros[float32](0), tensor.Zeros[int64](7), tensor.Zeros[bool](2, 2),
		tensor.Zeros[float32](2, 0, 3), tensor.Zeros[uint8](1, 1, 1), tensor.Zeros[float32](1, 2, 0, 2), tensor.Zeros[float32](1, 0, 2, 2),
		tensor.Zeros[float32](1, 1, 1, 1, 1),
	}
	attributes := []any{nil, 0, -7, math.MaxInt, math.NaN(), "other", []int{}, []int{0}, []int{-1, -1}, []int{math.MaxInt, 1}, []string{"other"}}
	for i, c := range layerCases(t) {
		whole := c.call(t, tensor.Float32)
		try := func(spoil func(*op.Call), what any) {
			call := &op.Call{Opset: c.Opset, Outputs: whole.Outputs, Inputs: slices.Clone(whole.Inputs), Attributes: maps.Clone(whole.Attributes)}
			spoil(call)
			_, err := op.Build(c.Op, call)
			assert.NotErrorAs(t, err, new(runtime.Error), "%s, line %d, with %v", c.Op, i+1, what)
		}
		for j := range c.Inputs {
			for k, x := range inputs {
				try(func(call *op.Call) { call.Inputs[j] = x }, fmt.Sprint("input ", j, " spoilt in way ", k))
			}
		}
		for name := range c.Attributes {
			for _, value := range attributes {
				try(func(call *op.Call) { call.Attributes[name] = value }, fmt.Sprint(name, " ", value))
			}
		}
	}
}

func TestLayersRefuse(t *testing.T) {
	x, line := tensor.Zeros[float32](1, 4, 3, 3), tensor.Zeros[float32](4)
	type attributes = map[string]any
	for _, c := range []struct {
		op         string
		inputs     []tensor.Any
		attributes attributes
		kind       error
		says       string
	}{
		{"Sigmoid", []tensor.Any{tensor.Zeros[int32](2)}, nil, op.ErrInvalid, "not a float"},
		{"Dropout", []tensor.Any{x, nil, tensor.Scalar(true)}, nil, op.ErrUnsupported, "training"},
		{"Conv", []tensor.Any{x, x}, attributes{"kernel_shape": []int{2, 2}}, op.ErrInvalid, "kernel_shape"},
		{"Conv", []tensor.Any{x, x}, attributes{"auto_pad": "SAME"}, op.ErrInvalid, "auto_pad"},
		{"Conv", []tensor.Any{x, x, line}, nil, op.ErrInvalid, "input 2"},
		{"MaxPool", []tensor.Any{x}, attributes{"kernel_shape": []int{4, 4}}, tensor.ErrShape, "do not fit"},
		{"GroupNormalization", []tensor.Any{x, line, line}, attributes{"num_groups": 3}, op.ErrInvalid, "3 groups"},
		{"Attention", []tensor.Any{x, x, x, nil, x}, nil, op.ErrInvalid, "past_value"},
		{"Resize", []tensor.Any{x, nil, tensor.Full[float32](1e30, 4)}, nil, op.ErrInvalid, "cannot scale"},
		{"Resize", []tensor.Any{x, nil, tensor.Full[float32](1.5, 4)}, attributes{"coordinate_transformation_mode": "align_corners"}, op.ErrUnsupported, "ambiguous"},
		{"MaxUnpool", []tensor.Any{x, x, tensor.From([]int{1, 4, 9, 9}, 4)}, attributes{"kernel_shape": []int{2, 2}}, op.ErrUnsupported, "ambiguous"},
		{"QuantizeLinear", []tensor.Any{x, line, line}, nil, op.ErrUnsupported, "float32"},
	} {
		_, err := op.Build(c.op, &op.Call{Opset: 17, Inputs: c.inputs, Attributes: c.attributes, Outputs: 1})
		require.ErrorIs(t, err, c.kind, c.op)
		assert.ErrorContains(t, err, c.says)
	}
}

func TestSoftmaxDefaultAxis(t *testing.T) {
	for opset, want := range map[int]float32{11: 0.25, 13: 0.5} {
		results, err := op.Build("Softmax", &op.Call{Opset: opset, Inputs: []tensor.Any{tensor.Zeros[float32](1, 2, 2)}, Outputs: 1})
		require.NoError(t, err)
		got, err := tensor.As[float32](results[0]).Data()
		require.NoError(t, err)
		assert.Equal(t, []float32{want, want, want, want}, got)
	}
}

func TestMaxPoolNeverPointsAtPadding(t *testing.T) {
	results, err := op.Build("MaxPool", &op.Call{
		Opset: 12, Inputs: []tensor.Any{tensor.Zeros[uint8](1, 1, 3)}, Outputs: 2,
		Attributes: map[string]any{"kernel_shape": []int{2}, "pads": []int{1, 1}},
	})
	require.NoError(t, err)
	got, err := tensor.As[int64](results[1]).Data()
	require.NoError(t, err)
	assert.Equal(t, []int64{0, 0, 1, 2}, got)
}

func TestCrossEntropyOfASureAnswer(t *testing.T) {
	inputs := []tensor.Any{tensor.From([]float32{20, 0}, 1, 2), tensor.Zeros[int64](1)}
	results, err := op.Build("SoftmaxCrossEntropyLoss", &op.Call{Opset: 13, Inputs: inputs, Outputs: 1})
	require.NoError(t, err)
	got, err := tensor.As[float32](results[0]).Item()
	require.NoError(t, err)
	assert.InEpsilon(t, math.Exp(-20), got, 1e-5)
}
