package audio_test

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/internal/ints"
	"github.com/weft/weft/ops"
	"github.com/weft/weft/ops/audio"
	"github.com/weft/weft/tensor"
)

// parts returns z with a last axis of its real and imaginary parts.
func parts(z tensor.Tensor[complex64]) sound {
	return ops.Stack(-1, ops.Real[float32](z), ops.Imag[float32](z))
}

func TestSTFTMatchesPyTorch(t *testing.T) {
	f := spectralFixtures(t)
	x, window := f("in_x"), audio.Window(f("in_odd").Slice(tensor.At(0)))
	for name, z := range map[string]tensor.Tensor[complex64]{
		"stft":        audio.STFT(x, 64, 16),
		"stft_odd":    audio.STFT(x, 33, 50),
		"stft_window": audio.STFT(x, 60, 45, window, audio.Uncentered),
		"stft_prime":  audio.STFT(x, 62, 100),
		"stft_short":  audio.STFT(f("in_odd"), 12, 2),
	} {
		t.Run(name, func(t *testing.T) { requireNearPeak(t, f(name), parts(z), 1e-6) })
	}
}

func TestSTFTMatchesTheSumAtAnySizes(t *testing.T) {
	random, noise := rand.New(rand.NewPCG(3, 4)), tensor.NewRand(5)
	for range 60 {
		size, hop := 1+random.IntN(40), 1+random.IntN(30)
		n, taps := size/2+1+random.IntN(60), 1+random.IntN(size)
		x, w := samples(t, tensor.Uniform[float32](noise, n)), samples(t, tensor.Uniform[float32](noise, taps))
		segments := 1 + (n-size%2)/hop
		var want []float32
		for k := range size/2 + 1 {
			for segment := range segments {
				var sum complex128
				for i, weight := range w {
					j := (size-taps)/2 + i
					at := ints.Abs(segment*hop + j - size/2)
					sum += cmplx.Rect(float64(weight*x[min(at, 2*(n-1)-at)]), -2*math.Pi*float64(j*k)/float64(size))
				}
				want = append(want, float32(real(sum)), float32(imag(sum)))
			}
		}
		got := audio.STFT(tensor.From(x, n), size, hop, audio.Window(tensor.From(w, taps)))
		requireNearPeak(t, tensor.From(want, size/2+1, segments, 2), parts(got), 1e-6)
	}
}

func TestLogMelMatchesTransformers(t *testing.T) {
	f := spectralFixtures(t)
	x, twelve, part := f("in_x"), audio.Mels(12), audio.Frequencies(125, 3500)
	for name, y := range map[string]sound{
		"htk":           audio.LogMel(x, 8000, 128, 32, twelve, audio.HTK, audio.UnitHeight, part),
		"htk_area":      audio.LogMel(x, 8000, 128, 32, twelve, audio.HTK),
		"slaney_height": audio.LogMel(x, 8000, 100, 40, twelve, audio.UnitHeight, audio.Uncentered),
		"slaney_floor":  audio.LogMel(x, 8000, 128, 32, twelve, part, audio.Floor(0.2)),
		"whisper":       tensor.Compile(whisperFeatures)(f("in_speech")),
	} {
		assertWithin(t, f(name), y, 1e-5, name)
	}
}

func TestSpectraKeepAnyLeadingAxes(t *testing.T) {
	f := spectralFixtures(t)
	x, want := f("in_x"), f("stft")
	requireNearPeak(t, want.Slice(tensor.At(1)), parts(audio.STFT(x.Slice(tensor.At(1)), 64, 16)), 1e-6)
	requireNearPeak(t, want.Broadcast(3, 2, 33, 19, 2), parts(audio.STFT(x.Broadcast(3, 2, 301), 64, 16)), 1e-6)

	mels := func(x sound) sound { return audio.LogMel(x, 8000, 128, 32, audio.Mels(12), audio.HTK) }
	assertWithin(t, f("htk_area").Slice(tensor.At(1)), mels(x.Slice(tensor.At(1))), 1e-5, "one row")
	assertWithin(t, f("htk_area").Broadcast(3, 2, 12, 10), mels(x.Broadcast(3, 2, 301)), 1e-5, "a batch")
	assertWithin(t, tensor.Zeros[float32](0, 12, 10), mels(tensor.Zeros[float32](0, 301)), 0, "an empty batch")
}

func TestSpectraAtTheEdges(t *testing.T) {
	x := tensor.From([]float32{1, 2, 3, 4}, 4)
	assert.Equal(t, []float32{1, 0, 2, 0, 3, 0, 4, 0}, samples(t, parts(audio.STFT(x, 1, 1))))
	assert.InDeltaSlice(t, []float32{6, 0, -3, 1, 0, 0}, samples(t, parts(audio.STFT(x, 4, math.MaxInt, audio.Uncentered))), 1e-6)

	silence := tensor.Zeros[float32](4)
	assert.InDeltaSlice(t, []float32{-10}, samples(t, audio.LogMel(silence, 8, 4, 5, audio.Mels(1))), 1e-6)
	assert.Equal(t, []float32{float32(math.Inf(-1))}, samples(t, audio.LogMel(silence, 8, 4, 5, audio.Mels(1), audio.Floor(0))))
	assert.InDeltaSlice(t, []float32{-10}, samples(t, audio.LogMel(x, 8, 4, 5, audio.Mels(1), audio.Frequencies(0.5, 1.5))), 1e-6,
		"a filter between two bins")
}

func TestSegmentsAreNeverStored(t *testing.T) {
	x := tensor.Wrap(make([]float32, 2*48000), 2, 48000)
	for name, c := range map[string]struct {
		y       tensor.Any
		kernels int
	}{
		"centred":    {audio.STFT(x, 400, 160), 3},
		"uncentred":  {audio.STFT(x, 400, 160, audio.Uncentered), 2},
		"odd":        {audio.STFT(x, 441, 160, audio.Uncentered), 2},
		"mel filter": {audio.LogMel(x, 16000, 400, 160), 4},
	} {
		plan := tensor.Explain(c.y)
		require.NoError(t, plan.Err())
		assert.LessOrEqual(t, plan.Kernels(), c.kernels, "%s: %v", name, plan)
		assert.Regexp(t, `\. fft .*: mul fft\n.* runs (twiddles \(once\), )*fft\n`, plan.String(), "%s: the transform applies the window", name)
	}
}

func TestSpectraRefuseBadInput(t *testing.T) {
	x, nan := tensor.Zeros[float32](2, 8), math.NaN()
	for want, y := range map[string]tensor.Any{
		"not 0 and 1":                       audio.STFT(x, 0, 1),
		"not 4 and 0":                       audio.STFT(x, 4, 0),
		"the size must be from 1":           audio.LogMel(x, 8000, math.MaxInt, 1),
		"of 16 need a signal of at least 9": audio.STFT(x, 16, 1),
		"of 9 need a signal of at least 9":  audio.STFT(x, 9, 1, audio.Uncentered),
		"at least 1 frames":                 audio.STFT(tensor.Zeros[float32](2, 0), 1, 1),
		"at least 3 frames":                 audio.LogMel(tensor.Zeros[float32](), 8000, 4, 1),
		"one row of 1 to 4 weights":         audio.STFT(x, 4, 1, audio.Window(tensor.Ones[float32](5))),
		"one row of 1 to 5 weights":         audio.STFT(x, 5, 1, audio.Window(tensor.Ones[float32](0))),
		"one row of 1 to 8 weights":         audio.STFT(x, 8, 1, audio.Window(x)),
		"the zero Tensor":                   audio.STFT(x, 4, 1, audio.Window(sound{})),
		"the zero Tensor has no value":      audio.LogMel(sound{}, 8000, 4, 1),
		"the option HTK does not apply":     audio.STFT(x, 4, 1, audio.HTK),
		"the option Wet does not apply":     audio.LogMel(x, 8000, 4, 1, audio.Wet(1)),
		"the sample rate must be":           audio.LogMel(x, 0, 4, 1),
		"mels, not 0":                       audio.LogMel(x, 8000, 4, 1, audio.Mels(0)),
		"mels, not 2147483647":              audio.LogMel(x, 8000, 4, 1, audio.Mels(math.MaxInt32)),
		"from 0 to 4001":                    audio.LogMel(x, 8000, 4, 1, audio.Frequencies(0, 4001)),
		"from 9 to 9":                       audio.LogMel(x, 8000, 4, 1, audio.Frequencies(9, 9)),
		"from NaN to 9":                     audio.LogMel(x, 8000, 4, 1, audio.Frequencies(nan, 9)),
		"not negative, not -1":              audio.LogMel(x, 8000, 4, 1, audio.Floor(-1)),
		"not negative, not NaN":             audio.LogMel(x, 8000, 4, 1, audio.Floor(nan)),
	} {
		assert.ErrorContains(t, y.Err(), want)
	}
}
