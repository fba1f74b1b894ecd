package cpu_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/backends"
	"github.com/weft/weft/ops"
	"github.com/weft/weft/tensor"
)

var reductions = []struct{ shape, axes []int }{
	// Lanes along the row: masked, with a tail, unrolled, in blocks, and split with a ragged end.
	{[]int{3}, []int{0}}, {[]int{5, 13}, []int{1}}, {[]int{9, 33}, []int{1}}, {[]int{70, 127}, []int{1}},
	{[]int{3, 5003}, []int{1}}, {[]int{2, 69635}, []int{1}},
	// Short rows, in tiles.
	{[]int{1003, 2}, []int{1}}, {[]int{101, 3}, []int{1}}, {[]int{101, 8}, []int{1}}, {[]int{101, 16}, []int{1}},
	// Columns: narrow, wide, tall and split.
	{[]int{3, 1003}, []int{0}}, {[]int{150, 13}, []int{0}}, {[]int{1100, 67}, []int{0}}, {[]int{4500, 16}, []int{0}},
	{[]int{301, 3}, []int{0}}, {[]int{66003, 2}, []int{0}}, {[]int{5, 41, 35}, []int{1}}, {[]int{19, 300, 12}, []int{1}},
	// Several reduced axes.
	{[]int{37, 3, 21}, []int{0, 2}}, {[]int{7, 3, 5, 19}, []int{0, 2}}, {[]int{40, 2, 1700}, []int{0, 2}},
}

func TestReductions(t *testing.T) {
	onEachTarget(t, func(t *testing.T, d *backends.Device) {
		for _, c := range reductions {
			t.Run(fmt.Sprint(c), func(t *testing.T) {
				a, axes := random(c.shape...), ops.Axes(c.axes...)
				requireNear(t, a.sum(c.axes), ops.Sum(upload[float32](a, d), axes), 0)
				requireNear(t, a.sum(c.axes), ops.Sum(upload[int64](a, d), axes), 0)
				requireNear(t, a.reduce(c.axes, 99, math.Min), ops.Min(upload[uint8](a, d), axes), 0)
			})
		}
	})
}

func TestSeveralPasses(t *testing.T) {
	onEachTarget(t, func(t *testing.T, d *backends.Device) {
		for _, c := range reductions {
			t.Run(fmt.Sprint(c), func(t *testing.T) {
				a := random(c.shape...)
				testPasses(t, a, upload[float32](a, d), c.axes, 1e-5)
				testPasses(t, a, upload[float64](a, d), c.axes, 1e-10)
			})
		}
	})
}

func testPasses[T float32 | float64](t *testing.T, a array, x tensor.Tensor[T], axes []int, tolerance float64) {
	t.Helper()
	sums := a.sum(axes)
	count := float64(len(a.values) / len(sums.values))
	squares := a.with(sums, func(x, sum float64) float64 { return (x - sum/count) * (x - sum/count) / count })
	requireNear(t, squares.sum(axes), ops.Var(x, ops.Axes(axes...)), tolerance)

	powers := a.with(a.reduce(axes, 0, math.Max), func(x, most float64) float64 { return math.Exp((x - most) / 32) })
	want := powers.with(powers.sum(axes), func(x, sum float64) float64 { return x / sum * count })
	requireNear(t, want, ops.Softmax(x.DivScalar(32), ops.Axes(axes...)).MulScalar(count), tolerance)
}

func TestSumsDoNotDrift(t *testing.T) {
	onEachTarget(t, func(t *testing.T, d *backends.Device) {
		for _, shape := range [][]int{{1 << 20, 1}, {60000, 1}, {1 << 15, 17}, {3000, 16}} {
			a := generate(shape, func([]int) float64 { return float64(float32(0.1)) })
			requireNear(t, a.sum([]int{0}), ops.Sum(upload[float32](a, d), ops.Axes(0)), 1e-6)
		}
	})
}

func TestThreadsDoNotChangeASum(t *testing.T) {
	sum := func(threads int) float32 {
		total, err := ops.Sum(upload[float32](random(500003), open(t, threads)).DivScalar(7)).Item()
		require.NoError(t, err)
		return total
	}
	assert.Equal(t, math.Float32bits(sum(1)), math.Float32bits(sum(4)))
}

func TestALongRowIsOneKernel(t *testing.T) {
	x := tensor.From(make([]float32, 2<<16), 2, 1<<16)
	assert.Equal(t, 1, tensor.Explain(ops.Softmax(x, ops.Axes(1))).Kernels())
	assert.Equal(t, 1, tensor.Explain(ops.LayerNorm(x)).Kernels())
}
