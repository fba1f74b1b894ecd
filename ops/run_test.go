package ops_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/ops"
	"github.com/weft/weft/tensor"
)

type (
	inputs = []tensor.Any
	params = map[string]any
)

func TestRunMatchesTheTypedFunctions(t *testing.T) {
	r := tensor.NewRand(1)
	x, v := tensor.Normal[float32](r, 2, 3, 4), tensor.Normal[float32](r, 4)
	image, filters := tensor.Normal[float32](r, 1, 2, 6, 5), tensor.Normal[float32](r, 4, 1, 2, 2)
	cases := map[string]struct {
		inputs inputs
		params params
		want   tensor.Any
	}{
		"elementwise_add": {inputs{x, v}, nil, x.Add(v)},
		"elementwise_sub": {inputs{x, v}, nil, x.Sub(v)},
		"elementwise_mul": {inputs{x, v}, nil, x.Mul(v)},
		"elementwise_div": {inputs{x, v}, nil, x.Div(v)},
		"relu":            {inputs{x}, nil, ops.Relu(x)},
		"sigmoid":         {inputs{x}, nil, ops.Sigmoid(x)},
		"tanh":            {inputs{x}, nil, ops.Tanh(x)},
		"matmul":          {inputs{x, v}, nil, ops.MatMul(x, v)},
		"reduce_sum":      {inputs{x}, nil, ops.Sum(x)},
		"reduce_max":      {inputs{x}, params{"axes": "0, 2", "keepdims": "true"}, ops.Max(x, ops.Axes(0, 2), ops.Keep)},
		"reduce_min":      {inputs{x}, params{"axes": -1, "keepdims": false}, ops.Min(x, ops.Axes(2))},
		"softmax":         {inputs{x}, params{"axis": "1"}, ops.Softmax(x, ops.Axes(1))},
		"layer_norm":      {inputs{x, v, v.Neg()}, params{"eps": "0.5"}, ops.LayerNorm(x, ops.Scale(v), ops.Bias(v.Neg()), ops.Epsilon(0.5))},
		"conv2d": {
			inputs{image, filters, v}, params{"stride": []int{2, 1}, "padding": 1, "dilation": "1,2", "groups": 2.0},
			ops.Conv2D(image, filters, ops.Bias(v), ops.Stride(2, 1), ops.Padding(1), ops.Dilation(1, 2), ops.Groups(2)),
		},
		"transpose": {inputs{x}, params{"perm": []any{1.0, uint8(0), "2"}}, x.Transpose(1, 0, 2)},
		"reshape":   {inputs{x}, params{"shape": tensor.Shape{-1, 6}}, x.Reshape(4, 6)},
	}
	assert.Equal(t, slices.Sorted(maps.Keys(cases)), ops.Kernels())
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			got, err := ops.Run(name, c.inputs, c.params)
			require.NoError(t, err)
			require.Len(t, got, 1)
			requireClose(t, c.want, got[0], tolerance{})
		})
	}
}

func TestRunSaysWhatIsValid(t *testing.T) {
	x, integers := ones(2, 3), tensor.Ones[int32](2, 3)
	for _, c := range []struct {
		name   string
		inputs inputs
		params params
		kind   error
		text   string
	}{
		{"gelu", inputs{x}, nil, tensor.ErrArgument, `unknown kernel "gelu"; the kernels are conv2d, elementwise_add,`},
		{"reduce_sum", inputs{x}, params{"axis": 0}, tensor.ErrArgument, `unknown parameter "axis"; it takes axes, keepdims`},
		{"relu", inputs{x}, params{"alpha": 0}, tensor.ErrArgument, "it takes none"},
		{"matmul", inputs{x}, nil, tensor.ErrArgument, "the inputs are a, b, but got 1"},
		{"layer_norm", nil, nil, tensor.ErrArgument, "the inputs are x and optionally scale, bias, but got 0"},
		{"relu", inputs{x, x}, nil, tensor.ErrArgument, "but got 2"},
		{"relu", inputs{nil}, nil, tensor.ErrArgument, "the tensor is nil"},
		{"sigmoid", inputs{integers}, nil, tensor.ErrDType, "input x is int32; it takes float16, bfloat16, float32, float64"},
		{"elementwise_add", inputs{x, integers}, nil, tensor.ErrDType, "float32 and int32 differ"},
		{"layer_norm", inputs{x, integers}, nil, tensor.ErrDType, "Scale is int32"},
		{"reshape", inputs{x}, nil, tensor.ErrArgument, `the parameter "shape" is required`},
		{"reshape", inputs{x}, params{"shape": "4,-1"}, tensor.ErrShape, "cannot reshape 6 elements"},
		{"softmax", inputs{x}, params{"axis": 0.5}, tensor.ErrArgument, `"axis" must be an integer, not 0.5`},
		{"softmax", inputs{x}, params{"axis": uint64(1 << 63)}, tensor.ErrArgument, "must be an integer"},
		{"softmax", inputs{x}, params{"axis": "0,1"}, tensor.ErrArgument, "must be an integer"},
		{"softmax", inputs{x}, params{"axis": nil}, tensor.ErrArgument, "must be an integer"},
		{"reduce_sum", inputs{x}, params{"axes": "0,"}, tensor.ErrArgument, "must be a list of integers"},
		{"reduce_sum", inputs{x}, params{"axes": []any{nil}}, tensor.ErrArgument, "must be a list of integers"},
		{"reduce_sum", inputs{x}, params{"keepdims": 2}, tensor.ErrArgument, "must be true or false"},
		{"layer_norm", inputs{x}, params{"eps": "tiny"}, tensor.ErrArgument, "must be a number"},
	} {
		got, err := ops.Run(c.name, c.inputs, c.params)
		assert.Nil(t, got, c.text)
		assert.ErrorIs(t, err, c.kind, c.text)
		assert.ErrorContains(t, err, c.text)
	}
}

func TestNormsByNameAreOneKernel(t *testing.T) {
	x, v := tensor.From(make([]float32, 8*64), 8, 64), tensor.From(make([]float32, 64))
	for name, in := range map[string]inputs{"softmax": {x}, "layer_norm": {x, v, v}} {
		got, err := ops.Run(name, in, nil)
		require.NoError(t, err)
		assert.Equal(t, 1, tensor.Explain(got...).Kernels(), name)
	}
}
