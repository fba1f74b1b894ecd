package video_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/ops"
	"github.com/weft/weft/ops/video"
	"github.com/weft/weft/tensor"
	"github.com/weft/weft/tensor/npy"
)

type params = map[string]any

// TestAgainstOracles makes the call that each result of testdata/make_fixtures.py is named for.
func TestAgainstOracles(t *testing.T) {
	fixtures, err := npy.LoadNPZ("testdata/fixtures.npz")
	require.NoError(t, err)
	checked := map[string]bool{}
	for call, want := range fixtures {
		if strings.HasPrefix(call, "in_") {
			continue
		}
		words := strings.Fields(call)
		kernel, inputs, p := words[0], []tensor.Any{}, params{}
		for _, word := range words[1:] {
			if name, value, ok := strings.Cut(word, "="); ok {
				p[name] = value
			} else {
				inputs = append(inputs, fixtures["in_"+word])
			}
		}
		checked[kernel] = true
		t.Run(call, func(t *testing.T) {
			got := compute(t, kernel, inputs, p)
			if kernel == "chroma_key" { // ffmpeg treats the outermost pixels in its own way
				inner := []tensor.Index{tensor.Range(1, -1), tensor.Range(1, -1)}
				got, want = tensor.As[uint8](got).Slice(inner...), tensor.As[uint8](want).Slice(inner...)
			}
			assertNear(t, want, got, tolerance(kernel, p, want.DType()))
		})
	}
	for _, kernel := range kernels {
		assert.True(t, checked[kernel], kernel)
	}
}

var kernels = []string{
	"yuv_to_rgb", "overlay_alpha", "video_mix", "gaussian_blur", "bicubic_scale", "lut_apply", "chroma_key", "sharpen",
	"brightness_contrast", "denoise", "video_crop",
}

// tolerance is the table in docs/video.md.
func tolerance(kernel string, p params, t tensor.DType) float64 {
	switch {
	case kernel == "video_crop" || kernel == "nearest_scale" || p["method"] == "median":
		return 0
	case t != tensor.Float32:
		return 1
	case kernel == "lut_apply":
		return 1e-6
	case kernel == "sharpen":
		return 5e-6
	}
	return 2e-6
}

// compute runs a kernel, or else the op that has no name of its own.
func compute(t *testing.T, kernel string, inputs []tensor.Any, p params) tensor.Any {
	x := inputs[0]
	methods := map[string]video.Option{"bilinear_scale": video.Bilinear, "area_scale": video.Area, "nearest_scale": video.Nearest}
	if method, ok := methods[kernel]; ok {
		width, _ := strconv.Atoi(p["width"].(string))
		height, _ := strconv.Atoi(p["height"].(string))
		opts := []video.Option{method}
		if p["antialias"] != nil {
			opts = append(opts, video.Antialias)
		}
		if x.DType() == tensor.Uint8 {
			return video.Scale(tensor.As[uint8](x), width, height, opts...)
		}
		return video.Scale(tensor.As[float32](x), width, height, opts...)
	}
	switch kernel {
	case "rgb_to_yuv_420":
		return video.RGBToYUV[uint8](tensor.As[uint8](x)).Flatten()
	case "rgb_to_yuv_444_bt709_full":
		return video.RGBToYUV[uint8](tensor.As[uint8](x), video.YUV444, video.BT709, video.FullRange).Flatten()
	case "rgb_to_yuv_444_10":
		return video.RGBToYUV[uint16](tensor.As[uint8](x), video.YUV444).Flatten()
	}
	results, err := ops.Run(kernel, inputs, p)
	require.NoError(t, err)
	return results[0]
}

func assertNear(t *testing.T, want, got tensor.Any, tolerance float64) {
	t.Helper()
	require.NoError(t, got.Err())
	require.Equal(t, want.DType(), got.DType())
	require.Equal(t, want.Shape(), got.Shape())
	worst, err := ops.Max(ops.Abs(tensor.Cast[float64](got).Sub(tensor.Cast[float64](want)))).Item()
	require.NoError(t, err)
	assert.LessOrEqual(t, worst, tolerance)
}
