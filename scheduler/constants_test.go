package scheduler_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weft/weft/backends"
	"github.com/weft/weft/internal/debug"
	"github.com/weft/weft/ops"
	"github.com/weft/weft/tensor"
)

func TestTracesShareTheirConstants(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d *backends.Device) {
		w := tensor.From(read(t, wholes(t, d, 1, 64, 48)), 64, 48)
		formula := func(x f32, by float32) f32 { return ops.MatMul(x, w.Mul(tensor.From([]float32{by})).Transpose()) }
		layer := tensor.Compile(formula)
		allocated := func(rows int, by float32) int {
			x := wholes(t, d, 2, rows, 48)
			var got []float32
			bytes := cost(d, func() { got = read(t, layer(x, by)) }).AllocatedBytes
			assert.Equal(t, read(t, formula(x, by)), got)
			return int(bytes) - 4*len(got)
		}
		assert.GreaterOrEqual(t, allocated(12, 2), 4*w.Size())
		assert.Zero(t, allocated(14, 2), "another shape")
		assert.GreaterOrEqual(t, allocated(14, 3), 4*w.Size(), "another constant")
	})
}

func TestASharedConstantOutlivesItsFirstOwner(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d *backends.Device) {
		w := input(t, d, 300)
		doubled := w.MulScalar(2)
		first := tensor.Compile(func(x f32) f32 { return x.Add(doubled) })
		second := tensor.Compile(func(x f32) f32 { return x.Add(w.MulScalar(2)) })
		want := read(t, first(w))
		eval(t, second(w))
		doubled.Release()
		assert.Equal(t, want, read(t, second(w)))
	})
}

func TestPlansThatStartTogetherPackOnce(t *testing.T) {
	d := newCPU(t)
	w := wholes(t, d, 1, 512, 512)
	layer := tensor.Compile(func(x f32) f32 { return ops.MatMul(x, w.Transpose()) })
	var results []f32
	for rows := 10; rows < 18; rows++ {
		results = append(results, layer(wholes(t, d, 2, rows, 512)))
	}
	spent := cost(d, func() {
		var all sync.WaitGroup
		for _, y := range results {
			all.Go(func() { assert.NoError(t, errorOf(y)) })
		}
		all.Wait()
	})
	assert.Less(t, int(spent.AllocatedBytes), 2*4*w.Size())
}

func TestRowsOfATableAreNotKeptForEachLength(t *testing.T) {
	d := newCPU(t)
	table := input(t, d, 64, 320)
	f := tensor.Compile(func(x f32) f32 { return x.Add(ops.Take(table, tensor.Arange[int32](0, 20, 1), 0).Reshape(1, -1, 320)) })
	x := input(t, d, 20, 320)
	var got []float32
	assert.EqualValues(t, 4*x.Size()+4, cost(d, func() { got = read(t, f(x)) }).AllocatedBytes, "the result and an index check")
	assert.Equal(t, read(t, x.MulScalar(2)), got)
}

// projections returns an attention over three products of x, whose weights are stored as W.
func projections[W tensor.Float](t *testing.T, d *backends.Device) func(x f32) f32 {
	var weights, biases []tensor.Tensor[W]
	for i, columns := range []int{32, 16, 16} {
		weights, biases = append(weights, normal[W](t, d, uint64(i), columns, 24)), append(biases, normal[W](t, d, uint64(i+3), columns))
	}
	return func(x f32) f32 {
		heads := func(i int) f32 {
			y := ops.MatMul(x, tensor.Cast[float32](weights[i]).Transpose()).Add(tensor.Cast[float32](biases[i]))
			return y.Reshape(x.Dim(0), x.Dim(1), -1, 8).Transpose(0, 2, 1, 3)
		}
		return ops.Attention(heads(0), heads(1), heads(2), ops.ScoreScale(0.02))
	}
}

func TestProjectionsOfOneOperandMerge(t *testing.T) {
	onEachCompiler(t, func(t *testing.T, d *backends.Device) {
		x := input(t, d, 2, 7, 24)
		for _, formula := range []func(f32) f32{projections[float32](t, d), projections[f16](t, d)} {
			f := tensor.NewCompiled(formula)
			assert.InDeltaSlice(t, read(t, formula(x)), read(t, f.Func(x)), 1e-4)
			assert.Equal(t, 2, f.Explain().Kernels(), "%v", f.Explain())
			assert.EqualValues(t, 2, cost(d, func() { eval(t, f.Func(x)) }).Launches)
			longer := input(t, d, 2, 9, 24)
			assert.EqualValues(t, 1, cost(d, func() { eval(t, f.Func(longer)) }).Allocs, "another shape needs only its result")
			for _, off := range []debug.Flags{debug.NoMerge, debug.NoFuse, debug.NoCSE} {
				agree(t, off, 1e-4, func() f32 { return tensor.Compile(formula)(x) })
			}
		}
	})
}

func TestProductsWithEpiloguesOfTheirOwnStayApart(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d *backends.Device) {
		gate, up := input(t, d, 8, 16), normal[float32](t, d, 1, 8, 16)
		f := tensor.NewCompiled(func(x f32) f32 { return ops.Silu(ops.MatMul(x, gate)).Mul(ops.MatMul(x, up)) })
		eval(t, f.Func(input(t, d, 12, 8)))
		assert.Equal(t, 2, f.Explain().Kernels())
		assert.Equal(t, 2, strings.Count(f.Explain().String(), ". matmul"))
	})
}

func TestTheCPUKeepsOnlyThePackedFormOfMergedWeights(t *testing.T) {
	d := newCPU(t)
	weights := []f32{input(t, d, 512, 512), input(t, d, 512, 512), input(t, d, 512, 512)}
	f := tensor.NewCompiled(func(x f32) f32 {
		heads := func(i int) f32 { return ops.MatMul(x, weights[i]).Reshape(-1, 8, 64).Transpose(1, 0, 2) }
		return ops.Attention(heads(0), heads(1), heads(2))
	})
	x := input(t, d, 16, 512)
	before := heap()
	eval(t, f.Func(x))
	assert.Less(t, heap()-before, int64(1.5*3*4*512*512))
	f.Close()
}

func TestEqualUploadsAreMadeOnce(t *testing.T) {
	d := newGPU(t)
	w, a, b := input(t, d, 3), []float32{1, 1, 1}, []float32{1, 1, 1}
	f := tensor.NewCompiled(func(x f32) f32 {
		return w.Mul(x.Neg()).Add(x.Neg()).Add(x.Mul(tensor.Wrap(a))).Add(x.Mul(tensor.Wrap(b)))
	})
	x := tensor.From([]float32{2, 0, 0})
	assert.Equal(t, float32(4), read(t, f.Func(x))[0])
	assert.Equal(t, 4, f.Explain().Kernels(), "one negation, two products and the rest")
	b[0] = 2
	assert.Equal(t, float32(6), read(t, f.Func(x))[0])
}
