package audio_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/ops"
	"github.com/weft/weft/ops/audio"
	"github.com/weft/weft/tensor"
	"github.com/weft/weft/tensor/npy"
)

type (
	sound  = tensor.Tensor[float32]
	params = map[string]any
)

func samples(t *testing.T, x sound) []float32 {
	t.Helper()
	values, err := x.Data()
	require.NoError(t, err)
	return values
}

func assertWithin(t *testing.T, want, got sound, limit float64, name string) {
	t.Helper()
	worst, values := 0.0, samples(t, got)
	require.Equal(t, want.Shape(), got.Shape(), name)
	for i, v := range samples(t, want) {
		worst = max(worst, math.Abs(float64(values[i])-float64(v)))
	}
	assert.True(t, worst <= limit, "%s: the error is %v", name, worst)
}

func frames(x sound, start, stop int) sound { return x.Slice(tensor.All, tensor.Range(start, stop)) }

func TestOpsMatchTheirOracles(t *testing.T) {
	f, err := npy.LoadNPZ("testdata/stream.npz")
	require.NoError(t, err)
	x := tensor.As[float32](f["x"])
	short := frames(x, 0, 150)
	check := func(name string, limit float64, typed sound, kernel string, p params, inputs ...tensor.Any) {
		want := tensor.As[float32](f[name])
		assertWithin(t, want, typed, limit, name)
		if kernel != "" {
			results, err := ops.Run(kernel, inputs, p)
			require.NoError(t, err, name)
			assertWithin(t, want, tensor.As[float32](results[0]), limit, name+" by name")
		}
	}
	a, b, c := frames(x, 0, 40), short.Slice(tensor.All, tensor.All.Step(-1)), frames(x, 50, 150)
	check("mix", 1e-6, audio.Mix([]sound{a, b, c}, audio.Gains(0.5, 2, 1)), "pcm_mix", params{"gains": "0.5,2,1"}, a, b, c)
	check("peak", 1e-6, audio.Normalize(short, -3), "pcm_normalize", params{"target_db": -3}, short)
	check("rms", 1e-6, audio.Normalize(short, -20, audio.RMS), "pcm_normalize", params{"target_db": -20, "mode": "rms"}, short)

	for _, kind := range []audio.BandType{
		audio.LowPass, audio.HighPass, audio.BandPass, audio.Notch, audio.AllPass, audio.Peaking, audio.LowShelf, audio.HighShelf,
	} {
		y, _ := audio.Equalize(short, 48000, []audio.Band{{Type: kind, Frequency: 900, Gain: 5, Q: 2}})
		check(string(kind), 1e-6, y, "biquad_filter", params{"bands": kind + ":900:5:2", "sample_rate": 48000}, short)
	}
	bands := []audio.Band{{audio.HighPass, 20, 0, 10}, {audio.Peaking, 80, -6, 0.7}, {audio.HighShelf, 9000, 3, 0.5}}
	y, _ := audio.Equalize(x, 48000, bands)
	check("cascade", 1e-6, y, "biquad_filter", params{"bands": bands, "sample_rate": 48000}, x)
	y, _ = audio.Biquad(x, []audio.Section{{0.2, 0.3, -0.1, -1.2, 0.6}})
	check("lfilter", 1e-6, y, "biquad_filter", params{"b0": 0.2, "b1": 0.3, "b2": -0.1, "a1": -1.2, "a2": "0.6"}, x)

	for _, rates := range [][2]int{{160, 147}, {1, 3}, {101, 17}} {
		from, to, name := 300*rates[0], 300*rates[1], fmt.Sprintf("_%d_%d", rates[0], rates[1])
		y, _ = audio.Resample(short, from, to, audio.Linear)
		check("linear"+name, 1e-6, y, "resample_linear", params{"from": from, "to": to}, short)
		y, _ = audio.Resample(short, from, to)
		check("sinc"+name, 1e-6, y, "", nil)
	}

	y, _ = audio.Compress(x, 48000, audio.Threshold(-24), audio.Ratio(3), audio.Attack(0), audio.Release(2))
	check("release", 1e-6, y, "dynamics_compress", params{"sample_rate": 48000, "threshold": -24, "ratio": 3, "attack_ms": 0, "release_ms": 2}, x)
	y, _ = audio.Compress(x, 48000, audio.Threshold(-24), audio.Ratio(3), audio.Attack(2), audio.Release(0), audio.Knee(6), audio.Makeup(20))
	check("attack", 1e-6, y.MulScalar(0.1), "dynamics_compress",
		params{"sample_rate": 48000, "threshold": -24, "ratio": 3, "attack_ms": 2, "release_ms": 0, "knee_db": 6}, x)
}

func tone(frequency, rate float64, n int) sound {
	values := make([]float32, n)
	for i := range values {
		values[i] = float32(math.Sin(2 * math.Pi * frequency * float64(i) / rate))
	}
	return tensor.From(values, 1, n)
}

func TestBiquadHoldsAResonanceAtAnyFrequency(t *testing.T) {
	for _, frequency := range []float64{20, 80, 1000, 20000} {
		const n = 150_001 // in which even the slowest settles
		x := tone(frequency, 48000, n)
		y, _ := audio.Equalize(x, 48000, []audio.Band{{Type: audio.BandPass, Frequency: frequency, Q: 10}})
		assertWithin(t, frames(x, n-5000, n), frames(y, n-5000, n), 5e-5, fmt.Sprint(frequency))
	}
}

func TestResampleKeepsTimeAndRejectsAliases(t *testing.T) {
	const n = 48000
	y, _ := audio.Resample(tone(19800, 48000, n), 48000, 44100)
	assertWithin(t, frames(tone(19800, 44100, 44100), 100, 44000), frames(y, 100, 44000), 2e-5, "the passband")
	y, _ = audio.Resample(tone(22100, 48000, n), 48000, 44100)
	assertWithin(t, tensor.Zeros[float32](1, 43900), frames(y, 100, 44000), 2e-5, "the stopband")

	// Positions in float32 would be a tenth of a frame out by the end.
	const long = 1_000_000
	y, _ = audio.Resample(tensor.From([]float32{0, 1}).Broadcast(long/2, 2).Reshape(1, long), 48000, 44101, audio.Linear)
	values := samples(t, y)
	for j := len(values) - 50; j < len(values)-2; j++ {
		require.InDelta(t, 1-math.Abs(float64(int64(j)*48000%(2*44101))/44101-1), values[j], 1e-6)
	}
}

func TestLevelsAtTheEdges(t *testing.T) {
	x := tensor.From([]float32{0.75, -0.75, 0.25}, 1, 3)
	assert.Equal(t, []float32{1.5, -1.5, 0.5}, samples(t, audio.Mix([]sound{x, x, frames(x, 0, 0)})))
	assert.Equal(t, []float32{1, -1, 0.5}, samples(t, audio.Mix([]sound{x, x}, audio.Clip)))
	for _, mode := range []audio.Option{{}, audio.RMS} {
		assert.Equal(t, []float32{0, 0}, samples(t, audio.Normalize(tensor.Zeros[float32](1, 2), 0, mode)))
		assert.Equal(t, []float32{1, -1}, samples(t, audio.Normalize(frames(x, 0, 2).MulScalar(1e-30), 0, mode)))
		assert.Empty(t, samples(t, audio.Normalize(frames(x, 0, 0), 0, mode)))
	}
}

func TestKernelsRefuseBadInput(t *testing.T) {
	x := tensor.Zeros[float32](2, 9)
	raw := params{"b0": 1, "b1": 0, "b2": 0, "a1": 0, "a2": 1}
	for _, c := range []struct {
		kernel string
		inputs []tensor.Any
		params params
		want   string
	}{
		{"pcm_mix", nil, nil, "track and any number more"},
		{"pcm_mix", []tensor.Any{x, tensor.Zeros[float32](1, 9)}, nil, "same number of channels"},
		{"pcm_mix", []tensor.Any{x, tensor.Zeros[int16](2, 9)}, nil, "must be float32"},
		{"pcm_mix", []tensor.Any{x, x}, params{"gains": 1}, "each of the 2 tracks"},
		{"pcm_mix", []tensor.Any{x}, params{"gains": "loud"}, "a list of numbers"},
		{"pcm_normalize", []tensor.Any{x.Flatten()}, nil, "[channels, frames]"},
		{"pcm_normalize", []tensor.Any{x}, params{"mode": "lufs"}, "one of peak, rms"},
		{"pcm_normalize", []tensor.Any{x}, params{"target_db": "nan"}, "out of range"},
		{"biquad_filter", []tensor.Any{x}, nil, "give either"},
		{"biquad_filter", []tensor.Any{x}, params{"b0": 1}, `"b1" is required`},
		{"biquad_filter", []tensor.Any{x}, raw, "stable"},
		{"biquad_filter", []tensor.Any{x}, params{"bands": "notch:50"}, `"sample_rate" is required`},
		{"biquad_filter", []tensor.Any{x}, params{"bands": "notch:50", "sample_rate": 100}, "half the sample rate"},
		{"biquad_filter", []tensor.Any{x}, params{"bands": "notch:50:0:0", "sample_rate": 8000}, "positive Q"},
		{"biquad_filter", []tensor.Any{x}, params{"bands": "comb:50", "sample_rate": 8000}, "low_pass"},
		{"biquad_filter", []tensor.Any{x}, params{"bands": "notch:50", "sample_rate": 8000, "state": x}, "another op or stream"},
		{"biquad_filter", []tensor.Any{x}, params{"bands": "notch:50", "sample_rate": 8000, "state": 0}, "a tensor"},
		{"resample_linear", []tensor.Any{x}, params{"from": 0}, "sample rates"},
		{"resample_linear", []tensor.Any{x}, params{"to": 8000, "state": x}, "another op or stream"},
		{"dynamics_compress", []tensor.Any{x}, params{"sample_rate": 8000, "ratio": 0.5}, "at least 1"},
		{"dynamics_compress", []tensor.Any{x}, params{"sample_rate": 8000, "attack_ms": -1}, "not negative"},
		{"dynamics_compress", []tensor.Any{x}, params{"sample_rate": 0}, "sample rate"},
	} {
		_, err := ops.Run(c.kernel, c.inputs, c.params)
		assert.ErrorContains(t, err, c.want, "%s %v", c.kernel, c.params)
	}
}
