package tensor_test

import (
	"math"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/ops"
	"github.com/weft/weft/tensor"
)

func TestAReplayAllocatesOnlyItsOutputs(t *testing.T) {
	const n, handles = 128, 2048 // the bytes allowed for the call's own nodes
	source := tensor.NewRand(1)
	x, w := tensor.Normal[float32](source, n, n), tensor.Normal[float32](source, n, n)
	require.NoError(t, tensor.Eval(t.Context(), x, w))
	model := tensor.NewCompiled(func(x tensor.Tensor[float32]) tensor.Tensor[float32] {
		return ops.MatMul(ops.Softmax(ops.Gelu(ops.MatMul(x, w))), w)
	})
	// The least of several, since a collection empties the pools that hold the arena.
	leastBytes := func(call func() error) uint64 {
		least := uint64(math.MaxUint64)
		for range 20 {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			require.NoError(t, call())
			runtime.ReadMemStats(&after)
			least = min(least, after.TotalAlloc-before.TotalAlloc)
		}
		return least
	}
	out := make([]float32, n*n)
	into := leastBytes(func() error { return model.Func(x).Into(out) })
	if strings.Contains(model.Explain().String(), "native") {
		t.Skip("this processor multiplies with gonum, which allocates")
	}
	assert.LessOrEqual(t, into, uint64(handles))
	assert.LessOrEqual(t, leastBytes(func() error { return tensor.Eval(t.Context(), model.Func(x)) }), uint64(4*n*n+handles))
}

func TestACapturedVarIsNotTakenForAnArgument(t *testing.T) {
	type state = *tensor.Var[float32]
	item := func(x tensor.Tensor[float32]) float32 {
		v, err := x.Item()
		require.NoError(t, err)
		return v
	}
	captured, other := tensor.NewVar(tensor.Scalar[float32](1)), tensor.NewVar(tensor.Scalar[float32](10))
	sum := tensor.Compile(func(v state) tensor.Tensor[float32] { return v.Load().Add(captured.Load()) })
	assert.InDelta(t, 2, item(sum(captured)), 0)
	assert.InDelta(t, 11, item(sum(other)), 0)

	add := tensor.Compile(func(v state) tensor.Tensor[float32] {
		v.Store(v.Load().Add(captured.Load()))
		return captured.Load()
	})
	require.ErrorIs(t, add(captured).Err(), tensor.ErrArgument)
	assert.InDelta(t, 1, item(add(other)), 0)
	assert.InDelta(t, 11, item(other.Load()), 0)
}
