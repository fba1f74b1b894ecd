package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/backends"
	"github.com/weft/weft/examples/internal/program"
	"github.com/weft/weft/internal/hub/hubtest"
	"github.com/weft/weft/ops"
	"github.com/weft/weft/ops/video/picture"
	"github.com/weft/weft/tensor"
	"github.com/weft/weft/tensor/npy"
)

func TestPhotosArePreparedAsByTimm(t *testing.T) {
	cpu, err := backends.Open("cpu")
	require.NoError(t, err)
	expected, err := npy.LoadNPZ("testdata/expected.npz")
	require.NoError(t, err)
	for _, name := range []string{"wide", "tall"} {
		x, err := load("testdata/"+name+".png", cpu)
		require.NoError(t, err)
		require.Equal(t, tensor.Shape{1, 3, 224, 224}, x.Shape())
		sample := x.Slice(tensor.Ellipsis, tensor.All.Step(5), tensor.All.Step(5))
		levels := ops.Abs(sample.Sub(tensor.As[float32](expected[name]))).MulScalar(255 * 0.224)
		summary, err := ops.Stack(0, ops.Max(levels), ops.Mean(levels)).Data()
		require.NoError(t, err)
		assert.Less(t, summary[0], float32(1.01), "a tie may round the other way")
		assert.Less(t, summary[1], float32(0.002))
	}

	strip := filepath.Join(t.TempDir(), "strip.png")
	require.NoError(t, picture.Save(strip, tensor.Zeros[uint8](1, 5000, 3)))
	_, err = load(strip, cpu)
	assert.ErrorContains(t, err, "too narrow")
}

func TestAClockIsAClock(t *testing.T) {
	s := settings{
		device: "cpu",
		model:  filepath.Dir(hubtest.File(t, "timm/resnet18.a1_in1k", "model.safetensors")),
		labels: filepath.Dir(hubtest.File(t, "microsoft/resnet-50", "config.json")),
		top:    2,
	}
	var out strings.Builder
	require.NoError(t, s.run(&out, []string{"testdata/wide.png"}))
	assert.Regexp(t, `^testdata/wide.png\n +55\.\d\d%  analog clock\n +42\.\d\d%  wall clock\n$`, out.String())

	s.labels = ""
	require.NoError(t, s.run(&out, []string{"testdata/tall.png"}))
	assert.Regexp(t, ` 66\.\d\d%  class 409\n`, out.String())
	assert.ErrorIs(t, s.run(&out, []string{"main.go"}), picture.ErrFormat)
	assert.ErrorIs(t, s.run(&out, nil), program.ErrUsage)
}
