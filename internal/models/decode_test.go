package models_test

import (
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/internal/driver"
	"github.com/weft/weft/internal/fusion"
	"github.com/weft/weft/internal/models"
	"github.com/weft/weft/internal/simgpu"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/tensor"
)

// watched is a GPU that counts the groups that it lowers, and the bytes that it allocates.
type watched struct {
	driver.Device
	lowered, allocated int
}

func (w *watched) Lower(g *fusion.Group, l *fusion.Lowering) error {
	w.lowered++
	return w.Device.Lower(g, l)
}

func (w *watched) Alloc(bytes int) (driver.Memory, error) {
	w.allocated += bytes
	return w.Device.Alloc(bytes)
}

// stretched returns the tiny GPT-2, with room for so many positions.
func stretched(t *testing.T, positions int) *models.GPT2[float32] {
	c, weights := tinyGPT2, fixtures(t, "gpt2")
	c.Positions = positions
	weights["transformer.wpe.weight"] = tensor.From(make([]float32, positions*c.Width), positions, c.Width)
	m := models.NewGPT2[float32](c)
	require.NoError(t, m.Load(weights))
	return m
}

func heapAllocated() int {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.TotalAlloc)
}

func TestADecodeStepNeitherCopiesTheCacheNorCompiles(t *testing.T) {
	const positions, steps = 8192, 6
	keys := 4 * positions * tinyGPT2.Width // the bytes of one block's

	// growth returns how much a count grows over the steps that follow the first.
	growth := func(m *models.GPT2[float32], count func() int) int {
		var counts []int
		for _, err := range m.Generate([]int64{7, 3, 41}, 2+steps, models.Greedy) {
			require.NoError(t, err)
			counts = append(counts, count())
		}
		return counts[1+steps] - counts[1]
	}
	assert.Less(t, growth(stretched(t, positions), heapAllocated), keys)

	gpu, m := &watched{Device: simgpu.New()}, stretched(t, positions)
	require.NoError(t, nn.Move(m, open(t, gpu)))
	assert.Less(t, growth(m, func() int { return gpu.allocated }), keys)
	before := gpu.lowered
	assert.Zero(t, growth(m, func() int { return gpu.lowered }))
	assert.Equal(t, before, gpu.lowered, "a second text shares the plans of the first")
}

func TestTheOutputLayerReadsTheWordsInPlace(t *testing.T) {
	c := models.GPT2Config{Vocabulary: 10_000, Positions: 8, Width: 768}
	m := models.NewGPT2[float32](c)
	require.NoError(t, m.Load(map[string]tensor.Any{
		"wte.weight":  tensor.From(make([]float32, c.Vocabulary*c.Width), -1, c.Width),
		"wpe.weight":  tensor.Ones[float32](c.Positions, c.Width),
		"ln_f.weight": tensor.Ones[float32](c.Width),
		"ln_f.bias":   tensor.Ones[float32](c.Width),
	}))
	before := heapAllocated()
	_, err := generate(m, []int64{7, 3, 41}, 2)
	require.NoError(t, err)
	assert.Less(t, heapAllocated()-before, 4*c.Vocabulary*c.Width/2)
}

func TestGoroutinesShareAModel(t *testing.T) {
	m := stretched(t, 16)
	var group sync.WaitGroup
	got := make([][]int64, 8)
	for i := range got {
		group.Go(func() { got[i], _ = generate(m, []int64{int64(i), 3}, 12) })
	}
	group.Wait()
	for i := range got {
		want, err := generate(m, []int64{int64(i), 3}, 12)
		require.NoError(t, err)
		assert.Equal(t, want, got[i])
	}
}
