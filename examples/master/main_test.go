package main

import (
	"bytes"
	"flag"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/ops"
	"github.com/weft/weft/ops/audio"
	"github.com/weft/weft/ops/audio/wav"
	"github.com/weft/weft/tensor"
)

func master(t *testing.T, line string, x sound) (y sound, format wav.Format, warnings string, err error) {
	t.Helper()
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	s := declare(flags)
	require.NoError(t, flags.Parse(strings.Fields("-device cpu "+line)))
	var in, out, status bytes.Buffer
	require.NoError(t, wav.Write(&in, x, wav.Format{Rate: 48000}))
	if err = s.run(&in, &out, &status); err == nil {
		y, format, err = wav.Read(&out)
	}
	return y, format, status.String(), err
}

func peakOf(t *testing.T, x sound) float64 {
	t.Helper()
	peak, err := ops.Max(ops.Abs(x)).Item()
	require.NoError(t, err)
	return float64(peak)
}

func TestLevels(t *testing.T) {
	tone := ops.Sin(tensor.Arange[float32](0, 24000, 1).MulScalar(2 * math.Pi / 48)).MulScalar(0.5).Unsqueeze(0) // 1 kHz at −6 dB
	for line, want := range map[string]float64{"-ratio 1 -middle -4 -gain 1 -bits 24": -9, "-ratio 3": -14, "-ratio 1 -gain 8": 2} {
		y, _, warnings, err := master(t, line, tone)
		require.NoError(t, err)
		assert.InDelta(t, want, 20*math.Log10(peakOf(t, y.Slice(tensor.At(0), tensor.Start(12000)))), 0.1, line)
		assert.Equal(t, want > 0, warnings != "", warnings)
	}
}

func TestChunksJoinAndTheTailIsKept(t *testing.T) {
	t.Chdir(t.TempDir())
	echo := make([]float32, 1001)
	echo[1000] = 1
	room := tensor.From(echo, 1, len(echo))
	require.NoError(t, wav.Save("room.wav", room.MulScalar(0.1), wav.Format{Rate: 48000}))
	x := tensor.Normal[float32](tensor.NewRand(1), 2, 2*chunkFrames+77).MulScalar(0.1)
	got, format, _, err := master(t, "-bass 3 -reverb room.wav -rate 44100", x)
	require.NoError(t, err)
	assert.Equal(t, 44100, format.Rate)

	want, _ := audio.Equalize(x, 48000, []audio.Band{{Type: audio.LowShelf, Frequency: 120, Gain: 3}})
	want, _ = audio.Compress(want, 48000, audio.Ratio(3), audio.Knee(6))
	want, _ = audio.Resample(audio.Convolve(want, room, audio.Wet(0.2)), 48000, 44100)
	require.Equal(t, want.Shape(), got.Shape())
	assert.Less(t, peakOf(t, got.Sub(want)), 1e-5)
}

func TestNoInput(t *testing.T) {
	y, _, _, err := master(t, "-rate 8000", tensor.Zeros[float32](2, 0))
	require.NoError(t, err)
	assert.Equal(t, tensor.Shape{2, 0}, y.Shape())
}

func TestMistakes(t *testing.T) {
	for line, want := range map[string]string{"-bits 12": "-bits", "-ratio 0.5": "atio", "-reverb none.wav": "none.wav", "-rate -1": "rate"} {
		_, _, _, err := master(t, line, tensor.Zeros[float32](1, 10))
		assert.ErrorContains(t, err, want)
	}
}
