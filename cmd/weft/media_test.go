package main

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/ops/audio/wav"
	"github.com/weft/weft/ops/video/picture"
	"github.com/weft/weft/tensor"
	"github.com/weft/weft/tensor/npy"
)

const (
	clipHeader = "YUV4MPEG2 W4 H2 F30000:1001 C420mpeg2 XCOLORRANGE=FULL\n"
	greyFrames = "FRAME\nabcdefgh\x80\x80\x80\x80FRAME\nABCDEFGH\x80\x80\x80\x80"
)

func enterMediaFolder(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	sound := tensor.From([]float32{0.5, 0, 0, 0.25}, 1, 4)
	require.NoError(t, errors.Join(
		wav.Save("a.wav", sound, wav.Format{Rate: 8000, Encoding: wav.PCM16}),
		wav.Save("fast.wav", sound, wav.Format{Rate: 16000}),
		npy.Save("a.npy", sound),
		picture.Save("a.png", tensor.From([]uint8{10, 20, 30, 0, 177, 64}, 1, 2, 3)),
		picture.Save("deep.png", tensor.Ones[float32](1, 2, 3)),
		os.WriteFile("a.y4m", []byte(clipHeader+greyFrames), 0o600),
		os.WriteFile("cut.y4m", []byte(clipHeader+greyFrames[:30]), 0o600),
		os.WriteFile("mono.y4m", []byte("YUV4MPEG2 W2 H1 Cmono10\nFRAME\n\x40\x00\xAC\x03"), 0o600),
		os.WriteFile("invert.cube", []byte("LUT_1D_SIZE 2\n1 1 1\n0 0 0\n"), 0o600),
	))
}

func succeed(t *testing.T, line string) {
	t.Helper()
	status, _, stderr := weft("op " + line)
	require.Zero(t, status, "%s: %s", line, stderr)
}

func numbers(t *testing.T, word string) []float64 {
	t.Helper()
	values, err := tensor.Cast[float64](load(t, word)).Data()
	require.NoError(t, err)
	return values
}

func TestAllKernelsAreListed(t *testing.T) {
	_, stdout, _ := weft("kernels")
	assert.ElementsMatch(t, strings.Fields(`
		elementwise_add elementwise_sub elementwise_mul elementwise_div relu sigmoid tanh matmul
		reduce_sum reduce_max reduce_min softmax layer_norm conv2d transpose reshape
		yuv_to_rgb overlay_alpha video_mix gaussian_blur bicubic_scale lut_apply chroma_key sharpen
		brightness_contrast denoise video_crop
		pcm_mix pcm_normalize biquad_filter fft_convolve resample_linear dynamics_compress`), strings.Fields(stdout))
}

func TestPictures(t *testing.T) {
	enterMediaFolder(t)
	for line, want := range map[string][]float64{
		"lut_apply a.png invert.cube":                  {245, 235, 225, 255, 78, 191},
		"chroma_key a.png threshold=0.12":              {10, 20, 30, 255, 0, 177, 64, 0},
		"video_mix a.png deep.png ratio=0.8":           {0.8078, 0.8157, 0.8235, 0.8, 0.9388, 0.8502},
		"yuv_to_rgb mono.y4m":                          {0, 0, 0, 255, 255, 255},
		"bicubic_scale a.y4m:1 width=1 height=1":       {68.5, 68.5, 68.5},
		"brightness_contrast mono.y4m:0 contrast=-0.5": {0.75, 0.25},
	} {
		succeed(t, line+" -o y.png")
		assert.InDeltaSlice(t, want, numbers(t, "y.png"), want[0]/100+1e-4, line)
	}
}

func TestClips(t *testing.T) {
	enterMediaFolder(t)
	for line, want := range map[string]string{
		"gaussian_blur a.y4m radius=0 matrix=bt709": clipHeader + greyFrames,
		"yuv_to_rgb a.y4m":                          clipHeader + greyFrames,
		"video_crop a.y4m x=2 width=2 height=2":     strings.Replace(clipHeader, "W4", "W2", 1) + "FRAME\ncdgh\x80\x80FRAME\nCDGH\x80\x80",
		"video_crop mono.y4m x=1 width=1 height=1":  "YUV4MPEG2 W1 H1 Cmono10\nFRAME\n\xAC\x03",
		"brightness_contrast mono.y4m contrast=-1":  "YUV4MPEG2 W2 H1 Cmono10\nFRAME\n\xAC\x03\x40\x00",
	} {
		succeed(t, line+" -o y.y4m")
		got, err := os.ReadFile("y.y4m")
		require.NoError(t, err)
		assert.Equal(t, want, string(got), line)
	}
	succeed(t, "video_crop a.y4m width=2 height=2 -o y.npz")
	assert.Equal(t, tensor.Shape{2, 1, 1}, load(t, "y.npz:v").Shape())
}

func TestSound(t *testing.T) {
	enterMediaFolder(t)
	for _, c := range []struct {
		line   string
		format wav.Format
		want   []float64
	}{
		{"pcm_mix a.wav a.wav gains=1,2", wav.Format{Rate: 8000}, []float64{1.5, 0, 0, 0.75}},
		{"pcm_normalize a.npy sample_rate=100 encoding=pcm8", wav.Format{Rate: 100, Encoding: wav.PCM8}, []float64{127. / 128, 0, 0, 0.5}},
		{"resample_linear a.wav to=16000", wav.Format{Rate: 16000}, []float64{0.5, 0.25, 0, 0, 0, 0.125, 0.25, 0.25}},
		{"biquad_filter a.wav bands=peaking:1000:0:1", wav.Format{Rate: 8000}, []float64{0.5, 0, 0, 0.25}},
		{"dynamics_compress a.wav ratio=1", wav.Format{Rate: 8000}, []float64{0.5, 0, 0, 0.25}},
		{"fft_convolve a.wav a.wav", wav.Format{Rate: 8000}, []float64{0.25, 0, 0, 0.25, 0, 0, 0.0625}},
	} {
		succeed(t, c.line+" -o y.wav")
		_, format, err := wav.Load("y.wav")
		require.NoError(t, err)
		c.format.Channels = 1
		assert.Equal(t, c.format, format, c.line)
		assert.InDeltaSlice(t, c.want, numbers(t, "y.wav"), 1e-6, c.line)
	}
}

func TestAStateResumesAStream(t *testing.T) {
	enterMediaFolder(t)
	const delay = "biquad_filter a.wav b0=0 b1=1 b2=0 a1=0 a2=0 "
	succeed(t, delay+"-o first.npz --save-state state.npy")
	assert.InDeltaSlice(t, []float64{0, 0.5, 0, 0}, numbers(t, "first.npz:y"), 1e-6)
	for _, state := range []string{"first.npz", "first.npz:state", "state.npy"} {
		succeed(t, delay+"-o y.wav state="+state)
		assert.InDeltaSlice(t, []float64{0.25, 0.5, 0, 0}, numbers(t, "y.wav"), 1e-6, state)
	}
}

func TestSavingTheStateKeepsAResamplerGoing(t *testing.T) {
	enterMediaFolder(t)
	succeed(t, "resample_linear a.wav to=16000 -o first.wav --save-state state.npy")
	succeed(t, "resample_linear a.wav to=16000 -o last.wav state=state.npy flush=true")
	want := []float64{0.5, 0.25, 0, 0, 0, 0.125, 0.25, 0.375, 0.5, 0.25, 0, 0, 0, 0.125, 0.25, 0.25}
	assert.InDeltaSlice(t, want, append(numbers(t, "first.wav"), numbers(t, "last.wav")...), 1e-6)
}

func TestMediaMistakesLeaveTheOutputAlone(t *testing.T) {
	enterMediaFolder(t)
	for line, want := range map[string]string{
		"pcm_mix a.wav fast.wav -o a.wav":                 "16000 Hz",
		"relu a.npy -o a.wav":                             "sample_rate=",
		"relu a.wav encoding=mp3 -o a.wav":                "pcm24",
		"relu a.png sample_rate=1 -o a.wav":               "uint8",
		"dynamics_compress a.wav state=a.png -o a.wav":    ".npy",
		"relu a.wav --save-state s.npy -o a.wav":          "streams",
		"relu a.wav -o a.y4m":                             "takes frames",
		"sharpen cut.y4m -o a.y4m":                        "cut.y4m: frame 2",
		"sharpen a.y4m:2 -o a.png":                        "no frame 2",
		"sharpen a.y4m -o a.png":                          "(2, 2, 4, 3)",
		"chroma_key a.y4m -o a.y4m":                       "alpha",
		"sharpen a.png invert.cube -o a.png":              "lut_apply",
		"lut_apply a.png invert.cube -o invert.cube":      "only be read",
		"sharpen a.png matrix=bt709 -o a.png":             "unknown parameter",
		"brightness_contrast a.y4m matrix=secam -o a.y4m": "bt2020",
	} {
		output := line[strings.LastIndex(line, " ")+1:]
		before, err := os.ReadFile(output)
		require.NoError(t, err)
		status, _, stderr := weft("op " + line)
		assert.NotZero(t, status, line)
		assert.Contains(t, stderr, want, line)
		after, err := os.ReadFile(output)
		require.NoError(t, err)
		assert.Equal(t, before, after, line)
	}
}
