package main

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/weft/weft/backends"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/models"
	"github.com/weft/weft/internal/simgpu"
	"github.com/weft/weft/ops"
	"github.com/weft/weft/tensor"
	"github.com/weft/weft/tensor/npy"
	"github.com/weft/weft/tensor/safetensors"
)

// shrinkModels gives the models the sizes of package models' fixtures.
func shrinkModels() {
	sizes.resnet = models.ResNetConfig{Blocks: [4]int{2, 1, 1, 2}, Channels: [4]int{4, 8, 8, 12}, Classes: 5}
	sizes.bert = models.BERTConfig{Vocabulary: 50, Positions: 16, Width: 24, Intermediate: 40, Layers: 2, Heads: 3, Epsilon: 1e-12}
	sizes.gpt2 = models.GPT2Config{Vocabulary: 50, Positions: 16, Width: 24, Layers: 2, Heads: 3, Epsilon: 1e-5}
	sizes.newTokens = 1
}

// smallModels lays those fixtures out as networks.py would, without the exports.
func smallModels(t *testing.T) *modelFiles {
	t.Helper()
	fixture := func(name string) tensors {
		arrays, err := npy.LoadNPZ(filepath.Join("..", "internal", "models", "testdata", name+".npz"))
		require.NoError(t, err)
		return arrays
	}
	files, expected := &modelFiles{folder: t.TempDir()}, fixture("expected")
	save := func(model, weights string, example tensors) {
		require.NoError(t, safetensors.Save(files.path(model, weightsFile), fixture(weights)))
		require.NoError(t, safetensors.Save(files.path(model, caseFile), example))
	}
	first := func(name string) vector { return tensor.Cast[float32](expected[name]).Slice(tensor.Stop(1)) }
	ids := tensor.Cast[int64](first("ids"))
	save("resnet18", "resnet", tensors{"image": first("images"), "want": first("resnet")})
	save("minilm", "bert", tensors{"input_ids": ids, "attention_mask": tensor.Cast[int64](first("mask")), "want": first("bert")})
	next := ops.ArgMax(first("gpt2").Slice(tensor.At(0), tensor.At(-1)))
	save("distilgpt2", "gpt2", tensors{"input_ids": ids, "want": next.Reshape(1, 1)})
	return files
}

func requireSound(t *testing.T, w workload, dev *backends.Device, files *modelFiles) {
	t.Helper()
	trial, err := newModelTrial(w, dev, files)
	require.NoError(t, err)
	require.NoError(t, trial.call())
	before := (*device.Device)(dev).Stats().Launches
	require.NoError(t, trial.call())
	require.Greater(t, (*device.Device)(dev).Stats().Launches, before)
	require.NoError(t, trial.check())
}

func TestModelsMatchPyTorch(t *testing.T) {
	files := smallModels(t)
	for kind := range networks[float32]() {
		for dtype := range tolerances {
			t.Run(kind+"/"+dtype, func(t *testing.T) { requireSound(t, modelWorkload(kind, dtype, false), openCPU(t), files) })
		}
	}
	requireSound(t, modelWorkload("minilm", "float16", false), (*backends.Device)(device.New(simgpu.New())), files)
}

func TestImportedModelIsChecked(t *testing.T) {
	field := func(number protowire.Number, parts ...string) string {
		return string(protowire.AppendString(protowire.AppendTag(nil, number, protowire.BytesType), strings.Join(parts, "")))
	}
	const irVersion8, opset17, ofFloat32 = "\x08\x08", "\x10\x11", "\x08\x01"
	port := func(name string) string { return field(1, name) + field(2, field(1, ofFloat32)) }
	relu := field(1, field(1, "image"), field(2, "output"), field(4, "Relu"))
	export := irVersion8 + field(7, relu, field(11, port("image")), field(12, port("output"))) + field(8, opset17)

	files := smallModels(t)
	require.NoError(t, os.WriteFile(files.path("resnet18", onnxFile), []byte(export), 0o600))
	expect := func(want ...float32) {
		example := tensors{"image": tensor.From([]float32{-1, 2}, 2), "want": tensor.From(want, len(want))}
		require.NoError(t, safetensors.Save(files.path("resnet18", caseFile), example))
	}
	expect(0, 2)
	for dtype := range tolerances {
		requireSound(t, modelWorkload("resnet18", dtype, true), openCPU(t), files)
	}

	files.folder = smallModels(t).folder // a file cannot be replaced everywhere while it is mapped
	require.NoError(t, os.WriteFile(files.path("resnet18", onnxFile), []byte(export), 0o600))
	expect(0, 2.001)
	trial, err := newModelTrial(modelWorkload("resnet18", "float32", true), openCPU(t), files)
	require.NoError(t, err)
	require.ErrorContains(t, trial.check(), "element 1 is 2,")
}

func TestKeptModelsNeedNoPython(t *testing.T) {
	var out strings.Builder
	args := []string{"-json", "-rounds", "1", "-python", "no-such-python", "-models", smallModels(t).folder, "minilm"}
	require.EqualError(t, run(args, &out, io.Discard), "1 of 2 rows failed")
	assert.Regexp(t, `^\{"workload":"minilm","us":[0-9.]+\}\n\{"workload":"minilm/onnx","error":".*no-such-python`, out.String())
}

func TestWholeTableRunsWithGoAlone(t *testing.T) {
	var out, notes strings.Builder
	o := options{python: "no-such-python", unnamed: true, json: true, threads: 1, rounds: 1}
	require.NoError(t, runRows(o, openCPU(t), append(modelRows(false), row{workload: small()[0]}), &out, &notes))
	assert.Regexp(t, `^\{"workload":"tiny","us":[0-9.]+\}\n$`, out.String())
	assert.Equal(t, 4, strings.Count(notes.String(), "left out: "))
}

func TestModelFigures(t *testing.T) {
	var out strings.Builder
	args := []string{"-figures", "-json", "-rounds", "1", "-python", os.Args[0], "-with", "eager", "-models", smallModels(t).folder}
	require.NoError(t, run(slices.Concat(args, []string{"generation", "start/nn", "serving/nn"}), &out, io.Discard), &out)
	values := map[string]float64{}
	for line := range strings.Lines(out.String()) {
		var f figure
		require.NoError(t, json.Unmarshal([]byte(line), &f))
		values[f.Name] = f.Value
	}
	assert.InDelta(t, 1, values["generation/pytorch_tokens_a_second"], 1e-9)
	assert.InEpsilon(t, 1/values["generation/tokens_a_second"], values["generation/time_by_pytorchs"], 1e-9)
	assert.Positive(t, values["start/nn/first_embedding"])
	assert.Positive(t, values["serving/nn/once/kernels"])
	assert.InDelta(t, 1, values["serving/nn/growth_of_kernels"], 0)
	if runtime.GOOS == "linux" {
		assert.Greater(t, values["serving/nn/twice/resident"], values["start/nn/weights"])
	}
}
