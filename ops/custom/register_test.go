package custom_test

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/ops"
	"github.com/weft/weft/ops/custom"
	"github.com/weft/weft/tensor"
)

var names atomic.Int64

// unusedName lets a test run more than once in a process.
func unusedName() string { return fmt.Sprint("test_", names.Add(1)) }

var axpyOp = custom.Op{
	Inputs: []string{"x", "y"}, DTypes: []tensor.DType{tensor.Float32},
	Params: map[string]any{"a": 1.0, "n": 0}, Required: []string{"n"},
	Apply: func(in []tensor.Any, params map[string]any) ([]tensor.Any, error) {
		n := params["n"].(int)
		return axpy.Apply(over(n), []any{in[0], in[1], float32(params["a"].(float64)), n}), nil
	},
}

func TestCallingByName(t *testing.T) {
	name := unusedName()
	require.NoError(t, custom.Register(name, axpyOp))
	assert.Contains(t, ops.Kernels(), name)
	described, err := ops.Describe(name)
	require.NoError(t, err)
	assert.Equal(t, ops.Kernel{Params: []string{"a", "n"}}, described)

	onDevices(t, func(r rig) {
		inputs := []tensor.Any{r.tensor(1, 2), r.tensor(10, 20)}
		results, err := ops.Run(name, inputs, map[string]any{"n": "1"})
		require.NoError(r, err)
		assert.Equal(r, []float32{11, 20}, data(r, results[0]))
		dst := r.buffer(0, 0)
		require.NoError(r, wait(ops.RunInto(name, inputs, map[string]any{"a": 3, "n": 2.0}, dst)))
		assert.Equal(r, []float32{13, 26}, r.read(dst))
	})

	x, ints := tensor.Ones[float32](2), tensor.Ones[int32](2)
	for text, c := range map[string]struct {
		inputs []tensor.Any
		params map[string]any
	}{
		"the inputs are x, y, but got 1":       {[]tensor.Any{x}, nil},
		`the parameter "n" is required`:        {[]tensor.Any{x, x}, nil},
		`"n" must be an integer, not 1.5`:      {[]tensor.Any{x, x}, map[string]any{"n": 1.5}},
		`unknown parameter "b"; it takes a, n`: {[]tensor.Any{x, x}, map[string]any{"b": 1}},
		"input x is int32; it takes float32":   {[]tensor.Any{ints, x}, map[string]any{"n": 1}},
		"argument y holds int32, not float32":  {[]tensor.Any{x, ints}, map[string]any{"n": 1}},
	} {
		_, err := ops.Run(name, c.inputs, c.params)
		assert.ErrorContains(t, err, text)
	}
}

func TestWhatAnOpIsGivenAndGives(t *testing.T) {
	name, refused := unusedName(), errors.New("refused")
	var got map[string]any
	require.NoError(t, custom.Register(name, custom.Op{
		Outputs: []string{"p", "q"},
		Params:  map[string]any{"results": 2, "on": false, "mode": "plain", "axes": []int{0}, "weights": []float64(nil)},
		Apply: func(_ []tensor.Any, params map[string]any) ([]tensor.Any, error) {
			if got = params; params["mode"] == "refuse" {
				return nil, refused
			}
			return []tensor.Any{tensor.Ones[float32](), tensor.Ones[int32]()}[:params["results"].(int)], nil
		},
	}))
	results, err := ops.Run(name, nil, map[string]any{"on": "true", "weights": "1,0.5"})
	require.NoError(t, err)
	assert.Len(t, results, 2)
	assert.Equal(t, map[string]any{"results": 2, "on": true, "mode": "plain", "axes": []int{0}, "weights": []float64{1, 0.5}}, got)
	_, err = ops.Run(name, nil, map[string]any{"mode": "refuse"})
	require.ErrorIs(t, err, refused)
	_, err = ops.Run(name, nil, map[string]any{"results": 1})
	assert.ErrorContains(t, err, "gave 1 results, and it was registered with 2")
}

func TestRegisterRefusesMistakes(t *testing.T) {
	for text, err := range map[string]error{
		`there is a kernel "matmul" already`: custom.Register("matmul", axpyOp),
		"needs a name":                       custom.Register("", axpyOp),
		"and an Apply":                       custom.Register("k", custom.Op{}),
		"of type float32":                    custom.Register("k", custom.Op{Apply: axpyOp.Apply, Params: map[string]any{"a": float32(1)}}),
		"is not among Params":                custom.Register("k", custom.Op{Apply: axpyOp.Apply, Required: []string{"a"}}),
	} {
		assert.ErrorIs(t, err, tensor.ErrArgument)
		assert.ErrorContains(t, err, text)
	}
	assert.NotContains(t, ops.Kernels(), "k")
}

func TestOneGoroutineGetsAName(t *testing.T) {
	name, x := unusedName(), tensor.Ones[float32](1)
	var running sync.WaitGroup
	var winners atomic.Int32
	for range 16 {
		running.Go(func() {
			if custom.Register(name, axpyOp) == nil {
				winners.Add(1)
			}
			assert.NoError(t, custom.Register(unusedName(), axpyOp))
			assert.Contains(t, ops.Kernels(), name)
			_, err := ops.Run(name, []tensor.Any{x, x}, map[string]any{"n": 1})
			assert.NoError(t, err)
		})
	}
	running.Wait()
	assert.EqualValues(t, 1, winners.Load())
}
