package models_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/internal/hub/hubtest"
	"github.com/weft/weft/internal/models"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/ops"
	"github.com/weft/weft/tensor"
	"github.com/weft/weft/tensor/safetensors"
)

func published(t *testing.T, repo string) map[string]tensor.Any {
	t.Helper()
	weights, err := safetensors.Load(hubtest.File(t, repo, "model.safetensors"))
	require.NoError(t, err)
	return weights
}

func TestResNet18(t *testing.T) {
	m := models.NewResNet18[float32]()
	require.NoError(t, nn.Load(m, published(t, "timm/resnet18.a1_in1k")))
	pattern := ops.Mod(tensor.Arange[float32](0, 3*224*224, 1), tensor.Scalar[float32](251)).SubScalar(125).DivScalar(64)
	assertNear(t, fixtures(t, "expected")["resnet18"], tensor.Compile(m.Forward)(pattern.Reshape(1, 3, 224, 224)), 1e-3)
}

func TestMiniLM(t *testing.T) {
	m, want := models.NewBERT[float32](models.MiniLM), fixtures(t, "expected")
	require.NoError(t, m.Load(published(t, "sentence-transformers/all-MiniLM-L6-v2")))
	got := tensor.Compile(m.Embed)(tensor.As[int64](want["minilm_ids"]), tensor.As[bool](want["minilm_mask"]))
	cosines := ops.Sum(got.Mul(tensor.As[float32](want["minilm"])), ops.Axes(1))
	assertNear(t, tensor.Ones[float32](3), cosines, 1e-5)
}

func TestDistilGPT2(t *testing.T) {
	m, want := models.NewGPT2[float32](models.DistilGPT2), fixtures(t, "expected")
	require.NoError(t, m.Load(published(t, "distilbert/distilgpt2")))
	prompt := read[int64](t, want["distilgpt2_prompt"])
	logits := m.Forward(tensor.From(prompt, 1, -1), m.NewCaches(1))
	assertNear(t, want["distilgpt2_logits"], logits.Slice(tensor.At(0), tensor.All.Step(25)), 1e-3)

	tokens, err := generate(m, prompt, 32)
	require.NoError(t, err)
	assert.Equal(t, read[int64](t, want["distilgpt2_greedy"]), tokens)
}
