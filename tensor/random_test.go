package tensor_test

import (
	"math"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/x448/float16"

	"github.com/weft/weft/tensor"
)

func TestDrawsDependOnlyOnTheSeedAndTheirOrder(t *testing.T) {
	r, twin := tensor.NewRand(7), tensor.NewRand(7)
	first, second := tensor.Uniform[float64](r, 4), tensor.Uniform[float64](r, 4)
	assert.NotEqual(t, elements(t, second), elements(t, first))
	assert.Equal(t, elements(t, first), elements(t, tensor.Uniform[float64](twin, 2, 2)))
	assert.NotEqual(t, elements(t, first), elements(t, tensor.Uniform[float64](tensor.NewRand(8), 4)))
}

// Seeded results must not change between releases.
func TestUniformIsSplitMix64(t *testing.T) {
	const key, step = 0xe220a8397b1dcdaf, 0x9e3779b97f4a7c15 // the first output for the seed 0
	for i, got := range elements(t, tensor.Uniform[float64](new(tensor.Rand), 5)) {
		z := key + uint64(i)*step
		z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
		z = (z ^ z>>27) * 0x94d049bb133111eb
		assert.Equal(t, float64((z^z>>31)>>11)/(1<<53), got)
	}
}

func TestConcurrentDrawsDiffer(t *testing.T) {
	r, draws := tensor.NewRand(1), make([]tensor.Tensor[float64], 16)
	var wg sync.WaitGroup
	for i := range draws {
		wg.Go(func() { draws[i] = tensor.Uniform[float64](r) })
	}
	wg.Wait()
	seen := map[float64]bool{}
	for _, draw := range draws {
		seen[elements(t, draw)[0]] = true
	}
	assert.Len(t, seen, len(draws))
}

func TestDistributions(t *testing.T) {
	t.Run("float16", checkDistributions[float16.Float16])
	t.Run("bfloat16", checkDistributions[tensor.BFloat16])
	t.Run("float32", checkDistributions[float32])
	t.Run("float64", checkDistributions[float64])
}

func checkDistributions[T tensor.Float](t *testing.T) {
	const n = 20000
	r := tensor.NewRand(3)
	uniform := elements(t, tensor.Cast[float64](tensor.Uniform[T](r, n)))
	normal := elements(t, tensor.Cast[float64](tensor.Normal[T](r, n)))
	assert.GreaterOrEqual(t, slices.Min(uniform), 0.0)
	assert.Less(t, slices.Max(uniform), 1.0)

	// The Kolmogorov-Smirnov bound that a true sample passes 999 times in 1000.
	bound := 1.95 / math.Sqrt(n)
	assert.Less(t, cdfDistance(uniform, func(v float64) float64 { return v }), bound)
	assert.Less(t, cdfDistance(normal, func(v float64) float64 { return math.Erfc(-v/math.Sqrt2) / 2 }), bound)
}

func cdfDistance(sample []float64, cdf func(float64) float64) (worst float64) {
	for i, v := range slices.Sorted(slices.Values(sample)) {
		worst = max(worst, math.Abs(cdf(v)-(float64(i)+0.5)/float64(len(sample))))
	}
	return worst
}
