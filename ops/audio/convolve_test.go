package audio_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/ops"
	"github.com/weft/weft/ops/audio"
	"github.com/weft/weft/tensor"
	"github.com/weft/weft/tensor/npy"
)

// spectralFixtures returns a function that finds an array of testdata/make_spectral_fixtures.py.
func spectralFixtures(t *testing.T) func(name string) tensor.Tensor[float32] {
	f, err := npy.LoadNPZ("testdata/spectral.npz")
	require.NoError(t, err)
	return func(name string) tensor.Tensor[float32] { return tensor.As[float32](f[name]) }
}

// requireNearPeak allows an error of a share of want's peak.
func requireNearPeak(t *testing.T, want, got tensor.Tensor[float32], share float64) {
	t.Helper()
	require.NoError(t, got.Err())
	require.Equal(t, want.Shape(), got.Shape())
	worst, err := ops.Max(ops.Abs(got.Sub(want))).Div(ops.Max(ops.Abs(want))).Data()
	require.NoError(t, err)
	require.True(t, float64(worst[0]) <= share, "the error is %v of the peak", worst[0])
}

func TestConvolveMatchesSciPy(t *testing.T) {
	f := spectralFixtures(t)
	modes := map[string]audio.Option{"full": {}, "same": audio.Same, "valid": audio.Valid, "causal": audio.Causal}
	for _, response := range []string{"even", "odd", "long"} {
		for mode, opt := range modes {
			t.Run(response+" "+mode, func(t *testing.T) {
				x, h, want := f("in_x"), f("in_"+response), f(response+"_"+mode)
				requireNearPeak(t, want, audio.Convolve(x, h, opt), 2e-6)
				results, err := ops.Run("fft_convolve", []tensor.Any{x, h}, map[string]any{"mode": mode})
				require.NoError(t, err)
				requireNearPeak(t, want, tensor.As[float32](results[0]), 2e-6)
			})
		}
	}
}

func TestConvolveMatchesTheSumAtAnyLengths(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func(n int) []float32 {
		values := make([]float32, n)
		for i := range values {
			values[i] = float32(random.NormFloat64())
		}
		return values
	}
	for _, size := range [][2]int{{1, 1}, {2, 1}, {1, 9}, {2, 2}, {17, 16}, {20011, 1}, {20011, 65}, {33, 30000}, {20000, 3000}} {
		x, h, want := draw(size[0]), draw(size[1]), make([]float64, size[0]+size[1]-1)
		for i, a := range x {
			for j, b := range h {
				want[i+j] += float64(a) * float64(b)
			}
		}
		got := audio.Convolve(tensor.From(x, 1, len(x)), tensor.From(h, len(h)))
		requireNearPeak(t, tensor.Cast[float32](tensor.From(want, 1, len(want))), got, 2e-6)
	}
}

func TestWetMixesWithTheSameFramesOfTheInput(t *testing.T) {
	x, h := tensor.From([]float32{4, 8, 12, 16}, 1, 4), tensor.From([]float32{0, 0, 1}, 3)
	requireNearPeak(t, tensor.From([]float32{3, 6, 10, 14, 3, 4}, 1, 6), audio.Convolve(x, h, audio.Wet(0.25)), 2e-6)
	requireNearPeak(t, tensor.From([]float32{6, 10, 14, 3}, 1, 4), audio.Convolve(x, h, audio.Wet(0.25), audio.Same), 2e-6)
}

func TestConvolveStreamsInAnyChunks(t *testing.T) {
	f := spectralFixtures(t)
	for _, h := range []tensor.Tensor[float32]{f("in_even"), f("in_long"), tensor.Full[float32](2, 1)} {
		x := f("in_x")
		typed := func(x tensor.Tensor[float32], s audio.State) (tensor.Tensor[float32], audio.State) {
			return audio.ConvolveStream(x, h, audio.Wet(0.5), audio.Resume(s))
		}
		named := func(x tensor.Tensor[float32], s audio.State) (tensor.Tensor[float32], audio.State) {
			params := map[string]any{"mode": "causal", "wet": 0.5}
			if s.Memory.Rank() == 2 {
				params["state"] = s.Memory
			}
			results, err := ops.Run("fft_convolve", []tensor.Any{x, h}, params)
			require.NoError(t, err)
			return tensor.As[float32](results[0]), audio.State{Memory: tensor.As[float32](results[1])}
		}
		for _, step := range []streamStep{typed, named, tensor.Compile(typed)} {
			var state audio.State
			var chunks []tensor.Tensor[float32]
			for start, ends := 0, []int{1, 2, 3, 40, 200, 301}; len(ends) > 0; start, ends = ends[0], ends[1:] {
				var y tensor.Tensor[float32]
				y, state = step(x.Slice(tensor.All, tensor.Range(start, ends[0])), state)
				chunks = append(chunks, y)
			}
			requireNearPeak(t, audio.Convolve(x, h, audio.Wet(0.5), audio.Causal), ops.Concat(1, chunks...), 2e-6)
		}
	}
}

type streamStep = func(tensor.Tensor[float32], audio.State) (tensor.Tensor[float32], audio.State)

func TestConvolveKeepsChannelsApart(t *testing.T) {
	f := spectralFixtures(t)
	for _, gain := range []float32{1e30, float32(math.NaN())} {
		y := audio.Convolve(f("in_x").Mul(tensor.From([]float32{gain, 1}, 2, 1)), f("in_even"))
		requireNearPeak(t, f("even_full").Slice(tensor.At(1)), y.Slice(tensor.At(1)), 2e-6)
	}
}

func TestConvolveRefusesBadInput(t *testing.T) {
	x, h := tensor.Zeros[float32](2, 9), tensor.Zeros[float32](3)
	for _, y := range []tensor.Tensor[float32]{
		audio.Convolve(h, h), audio.Convolve(x, tensor.Zeros[float32]()), audio.Convolve(x, tensor.Zeros[float32](3, 3)),
		audio.Convolve(tensor.Zeros[float32](2, 0), h), audio.Convolve(x, tensor.Zeros[float32](0)),
	} {
		assert.ErrorIs(t, y.Err(), graph.ErrShape)
	}
	assert.ErrorIs(t, audio.Convolve(x, h, audio.Wet(math.NaN())).Err(), graph.ErrArgument)
	assert.ErrorIs(t, audio.Convolve(x, h, audio.Resume(audio.State{})).Err(), graph.ErrArgument)
	y, state := audio.ConvolveStream(x, h, audio.Resume(audio.State{Memory: x}))
	assert.ErrorIs(t, y.Err(), graph.ErrShape)
	assert.ErrorIs(t, state.Memory.Err(), graph.ErrShape)

	_, err := ops.Run("fft_convolve", []tensor.Any{x, h}, map[string]any{"state": x})
	assert.ErrorContains(t, err, "causal")
	_, err = ops.Run("fft_convolve", []tensor.Any{x, tensor.Zeros[float64](3)}, nil)
	assert.ErrorIs(t, err, graph.ErrDType)
}
