package models_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/x448/float16"

	"github.com/weft/weft/backends"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/driver"
	"github.com/weft/weft/internal/models"
	"github.com/weft/weft/internal/simgpu"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/ops"
	"github.com/weft/weft/tensor"
	"github.com/weft/weft/tensor/npy"
)

// The sizes of the models in testdata/make_fixtures.py.
var (
	tinyResNet = models.ResNetConfig{Blocks: [4]int{2, 1, 1, 2}, Channels: [4]int{4, 8, 8, 12}, Classes: 5}
	tinyBERT   = models.BERTConfig{Vocabulary: 50, Positions: 16, Width: 24, Intermediate: 40, Layers: 2, Heads: 3, Epsilon: 1e-12}
	tinyGPT2   = models.GPT2Config{Vocabulary: 50, Positions: 16, Width: 24, Layers: 2, Heads: 3, Epsilon: 1e-5}
)

func fixtures(t *testing.T, name string) map[string]tensor.Any {
	t.Helper()
	arrays, err := npy.LoadNPZ("testdata/" + name + ".npz")
	require.NoError(t, err)
	return arrays
}

func read[T tensor.Element](t *testing.T, x tensor.Any) []T {
	t.Helper()
	data, err := tensor.Cast[T](x).Data()
	require.NoError(t, err)
	return data
}

func assertNear(t *testing.T, want, got tensor.Any, delta float64) {
	t.Helper()
	require.NoError(t, got.Err())
	require.Equal(t, want.Shape(), got.Shape())
	assert.InDeltaSlice(t, read[float32](t, want), read[float32](t, got), delta)
}

func open(t *testing.T, d driver.Device) *backends.Device {
	opened := (*backends.Device)(device.New(d))
	t.Cleanup(func() { assert.NoError(t, opened.Close()) })
	return opened
}

func TestTinyModelsAgreeWithPyTorch(t *testing.T) {
	cpu, err := backends.Open("cpu")
	require.NoError(t, err)
	t.Run("float32", func(t *testing.T) { testTinyModels[float32](t, cpu, 2e-5) })
	t.Run("float16", func(t *testing.T) { testTinyModels[float16.Float16](t, cpu, 2e-2) })
	t.Run("simgpu", func(t *testing.T) { testTinyModels[float32](t, open(t, simgpu.New()), 2e-5) })
}

func testTinyModels[T tensor.Float](t *testing.T, d *backends.Device, delta float64) {
	want := fixtures(t, "expected")
	ids, mask := tensor.As[int64](want["ids"]), tensor.As[bool](want["mask"])

	t.Run("ResNet", func(t *testing.T) {
		m := models.NewResNet[T](tinyResNet)
		require.NoError(t, nn.Load(m, fixtures(t, "resnet")))
		require.NoError(t, nn.Move(m, d))
		assertNear(t, want["resnet"], tensor.Compile(m.Forward)(tensor.Cast[T](want["images"])), delta)
	})
	t.Run("BERT", func(t *testing.T) {
		m := models.NewBERT[T](tinyBERT)
		require.NoError(t, m.Load(fixtures(t, "bert")))
		require.NoError(t, nn.Move(m, d))
		assertNear(t, want["bert"], tensor.Compile(m.Embed)(ids, mask), delta)
	})
	t.Run("GPT2", func(t *testing.T) {
		m := models.NewGPT2[T](tinyGPT2)
		require.NoError(t, m.Load(fixtures(t, "gpt2")))
		require.NoError(t, nn.Move(m, d))
		step, caches, start := tensor.Compile(m.Forward), m.NewCaches(ids.Dim(0)), 0
		for _, stop := range []int{5, 6, 7, 10, 11} {
			logits := step(ids.Slice(tensor.All, tensor.Range(start, stop)), caches)
			assertNear(t, tensor.As[float32](want["gpt2"]).Slice(tensor.All, tensor.At(stop-1)), logits, delta)
			start = stop
		}
	})
}

func TestEmbedAtTheEdges(t *testing.T) {
	m := models.NewBERT[float32](tinyBERT)
	require.NoError(t, m.Load(fixtures(t, "bert")))
	assertNear(t, tensor.Zeros[float32](1, 24), m.Embed(tensor.Zeros[int64](1, 3), tensor.Zeros[bool](1, 3)), 0)

	_, err := m.Embed(tensor.Zeros[int64](1, 17), tensor.Ones[bool](1, 17)).Data()
	assert.Error(t, err, "more tokens than positions")
	_, err = m.Embed(tensor.Full[int64](50, 1, 3), tensor.Ones[bool](1, 3)).Data()
	assert.ErrorIs(t, err, tensor.ErrIndex)
	assert.ErrorIs(t, m.Embed(tensor.Zeros[int64](1, 3), tensor.Ones[bool](1, 4)).Err(), tensor.ErrShape)
}

func generate(m *models.GPT2[float32], prompt []int64, n int) (tokens []int64, err error) {
	for token, err := range m.Generate(prompt, n, models.Greedy) {
		if err != nil {
			return tokens, err
		}
		tokens = append(tokens, token)
	}
	return tokens, nil
}

func TestGenerate(t *testing.T) {
	m := models.NewGPT2[float32](tinyGPT2)
	require.NoError(t, m.Load(fixtures(t, "gpt2")))
	want := []int64{7, 3, 41}
	for len(want) < tinyGPT2.Positions {
		want = append(want, read[int64](t, ops.ArgMax(m.Forward(tensor.From(want, 1, -1), nil)))...)
	}
	for range 2 { // the second run must not see the first one's cache
		got, err := generate(m, want[:3], len(want)-3)
		require.NoError(t, err)
		assert.Equal(t, want[3:], got)
	}

	_, err := generate(m, want[:3], len(want)-2)
	assert.ErrorContains(t, err, "must fit in 16")
	_, err = generate(m, nil, 1)
	assert.ErrorIs(t, err, tensor.ErrArgument)
	_, err = generate(m, []int64{50}, 1)
	assert.ErrorIs(t, err, tensor.ErrIndex)
}
