package main

import (
	"bytes"
	"flag"
	"image/color"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/ops"
	"github.com/weft/weft/ops/video"
	"github.com/weft/weft/ops/video/picture"
	"github.com/weft/weft/ops/video/y4m"
	"github.com/weft/weft/tensor"
)

func filter(t *testing.T, line string, in []byte) (*bytes.Buffer, error) {
	t.Helper()
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	s := declare(flags)
	require.NoError(t, flags.Parse(strings.Fields("-device cpu -background blue.png "+line)))
	var out, status bytes.Buffer
	err := s.run(bytes.NewReader(in), &out, &status)
	assert.Empty(t, status.String(), "only a terminal shows progress")
	return &out, err
}

func field(r, g, b uint8, shape ...int) tensor.Tensor[uint8] {
	return tensor.From([]uint8{r, g, b}, 3).Broadcast(append(shape, 3)...)
}

// footage returns three frames, green on the left and red on the right.
func footage[S video.Sample](t *testing.T, h y4m.Header) []byte {
	t.Helper()
	t.Chdir(t.TempDir())
	require.NoError(t, picture.Save("blue.png", field(20, 40, 200, 30, 20)))
	require.NoError(t, os.WriteFile("invert.cube", []byte("LUT_1D_SIZE 2\n1 1 1\n0 0 0\n"), 0o600))
	var clip bytes.Buffer
	w, err := y4m.NewWriter(&clip, h)
	require.NoError(t, err)
	frames := ops.Concat(2, field(0, 177, 64, 3, 5, 8), field(200, 60, 50, 3, 5, 7))
	require.NoError(t, y4m.Write(w, video.RGBToYUV[S](frames, h.EncodeOptions()...)))
	return clip.Bytes()
}

func checkComposite[S video.Sample](t *testing.T, layout string) {
	h := y4m.Header{Width: 15, Height: 5, Layout: layout, Tags: []string{"F30000:1001"}}
	out, err := filter(t, "-lut invert.cube -brightness 0.1", footage[S](t, h))
	require.NoError(t, err)
	r, err := y4m.NewReader(out)
	require.NoError(t, err)
	assert.Equal(t, h, r.Header())
	p, err := y4m.ReadAll[S](r)
	require.NoError(t, err)
	ends, err := video.YUVToRGB[uint8](p).Slice(tensor.At(2), tensor.At(4), tensor.Start(0).Step(14)).Data()
	require.NoError(t, err)
	assert.InDeltaSlice(t, []float64{209.5, 189.5, 29.5, 29.5, 169.5, 179.5}, ends, 2.5)
}

func TestTheScreenIsReplacedAndAllIsGraded(t *testing.T) {
	checkComposite[uint8](t, "420mpeg2")
	checkComposite[uint16](t, "422p10")
}

func TestOnlyEdgesLoseTheirGreen(t *testing.T) {
	rgba := tensor.From([]float32{0.2, 0.6, 0.3, 0.5, 0.2, 0.6, 0.3, 1}, 1, 2, 4)
	got, err := scene{screen: color.NRGBA{G: 177, B: 64}}.despill(rgba).Data()
	require.NoError(t, err)
	assert.Equal(t, []float32{0.2, 0.3, 0.3, 0.5, 0.2, 0.6, 0.3, 1}, got)
}

func TestMistakes(t *testing.T) {
	clip := footage[uint8](t, y4m.Header{Width: 15, Height: 5})
	for line, want := range map[string]string{"-key green": "-key", "-matrix pal": "bt709", "-lut none.cube": "none.cube", "-background=": "-background"} {
		_, err := filter(t, line, clip)
		require.ErrorContains(t, err, want)
	}
	out, err := filter(t, "", clip[:len(clip)-1])
	require.ErrorContains(t, err, "frame 3")
	assert.Equal(t, 2, bytes.Count(out.Bytes(), []byte("FRAME\n")))
}
