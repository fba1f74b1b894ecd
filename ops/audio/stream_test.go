package audio_test

import (
	"math"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/ops"
	"github.com/weft/weft/ops/audio"
	"github.com/weft/weft/tensor"
)

// stage is an op on one chunk of a stream.
type stage func(x sound, state audio.State, last bool) (sound, audio.State)

func resampling(from, to int, method audio.Option) stage {
	return func(x sound, state audio.State, last bool) (sound, audio.State) {
		if last {
			return audio.Resample(x, from, to, method, audio.Resume(state), audio.Flush)
		}
		return audio.Resample(x, from, to, method, audio.Resume(state))
	}
}

func equalizing(x sound, state audio.State, _ bool) (sound, audio.State) {
	return audio.Equalize(x, 48000, []audio.Band{
		{audio.Peaking, 20, 6, 10}, {audio.LowShelf, 200, -3, 0}, {audio.Notch, 50, 0, 4},
		{audio.Peaking, 3000, 2, 1}, {audio.LowPass, 18000, 0, 0},
	}, audio.Resume(state))
}

func compressing(x sound, state audio.State, _ bool) (sound, audio.State) {
	return audio.Compress(x, 48000, audio.Resume(state))
}

var stages = map[string]stage{
	"equalize": equalizing, "compress": compressing,
	"linear up": resampling(44100, 48000, audio.Linear), "linear far down": resampling(48000, 1001, audio.Linear),
	"sinc down": resampling(48000, 44100, audio.Option{}), "sinc up": resampling(2, 7, audio.Option{}),
	"same rate": resampling(8000, 8000, audio.Option{}),
}

func noise(channels, n int) sound {
	return tensor.Uniform[float32](tensor.NewRand(3), channels, n).MulScalar(2).AddScalar(-1)
}

// inChunks streams x through one buffer, which it overwrites, in chunks of the given sizes in turn.
func inChunks(t *testing.T, op stage, x sound, sizes ...int) sound {
	t.Helper()
	channels, n, all := x.Dim(0), x.Dim(1), samples(t, x)
	buffer, out := make([]float32, channels*n), make([][]float32, channels)
	var state audio.State
	for i, done, last := 0, 0, false; !last; i++ {
		size := min(sizes[i%len(sizes)], n-done)
		for c := range channels {
			copy(buffer[c*size:], all[c*n+done:][:size])
		}
		var y sound
		last, done = done == n, done+size
		y, state = op(tensor.Wrap(buffer[:channels*size], channels, size), state, last)
		values := samples(t, y)
		for c := range channels {
			out[c] = append(out[c], values[c*y.Dim(1):][:y.Dim(1)]...)
		}
	}
	return tensor.From(slices.Concat(out...), channels, len(out[0]))
}

func TestAnyChunkingMatchesOneCall(t *testing.T) {
	x := noise(2, 2500)
	for name, op := range stages {
		want, _ := op(x, audio.State{}, true)
		assertWithin(t, want, inChunks(t, op, x, 0, 1, 1, 33, 0, 700, 2, 256), 1e-6, name)
		assertWithin(t, want, inChunks(t, tensor.Compile(op), x, 640), 1e-6, name+", compiled")
	}
}

// Each step is then so small that rounding the state would stall it, or detune a resonance.
func TestSingleFramesLoseNoAccuracy(t *testing.T) {
	x := tone(20, 48000, 9000)
	want, _ := equalizing(x, audio.State{}, true)
	assertWithin(t, want, inChunks(t, tensor.Compile(equalizing), x, 1), 5e-5, "equalize")
	x = tensor.Full[float32](0.9, 1, 9000)
	want, _ = compressing(x, audio.State{}, true)
	assertWithin(t, want, inChunks(t, tensor.Compile(compressing), x, 1), 1e-6, "compress")
}

func TestKernelsStreamByName(t *testing.T) {
	x := noise(2, 300)
	for kernel, p := range map[string]params{
		"biquad_filter":     {"bands": "peaking:100:6:2, low_pass:5000", "sample_rate": 48000},
		"dynamics_compress": {"sample_rate": 8000},
		"resample_linear":   {"to": 44100},
	} {
		whole, err := ops.Run(kernel, []tensor.Any{x}, p)
		require.NoError(t, err)
		about, err := ops.Describe(kernel)
		require.NoError(t, err)
		assert.Equal(t, []string{"y", "state"}, about.Outputs)
		got := inChunks(t, func(x sound, _ audio.State, last bool) (sound, audio.State) {
			if slices.Contains(about.Params, "flush") {
				p["flush"] = last
			}
			results, err := ops.Run(kernel, []tensor.Any{x}, p)
			require.NoError(t, err)
			p["state"] = results[1]
			return tensor.As[float32](results[0]), audio.State{}
		}, x, 1, 0, 170)
		assertWithin(t, tensor.As[float32](whole[0]), got, 1e-6, kernel)
	}
}

func TestALongStreamKeepsNothingAlive(t *testing.T) {
	live := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	const size = 960
	data := samples(t, noise(2, size))
	for name, op := range stages {
		var state audio.State
		var early float64
		for i := range 300 {
			var y sound
			y, state = op(tensor.From(data, 2, size), state, false)
			if samples(t, y); i == 100 { // by which every phase has its plan
				early = live()
			}
		}
		assert.Less(t, live(), early+256<<10, "%s: the later chunks take 1.5 MB", name)
		assert.Zero(t, tensor.Explain(state.Memory).Kernels(), name)
	}
}

func TestANaNStaysInItsChannel(t *testing.T) {
	clean := noise(2, 3000)
	data := samples(t, clean)
	data[1500] = float32(math.NaN())
	for _, name := range []string{"equalize", "linear up", "sinc down"} {
		want, _ := stages[name](clean, audio.State{}, true)
		got, _ := stages[name](tensor.From(data, 2, 3000), audio.State{}, true)
		assertWithin(t, want.Slice(tensor.At(1)), got.Slice(tensor.At(1)), 0, name)
		assert.True(t, math.IsNaN(float64(samples(t, ops.Sum(got))[0])), name)
	}
}

func TestAMistakeReachesBothResults(t *testing.T) {
	for name, op := range stages {
		y, state := op(tensor.Zeros[float32](9), audio.State{}, false)
		assert.ErrorIs(t, y.Err(), tensor.ErrShape, name)
		y, _ = op(noise(2, 9), state, false)
		assert.ErrorIs(t, y.Err(), tensor.ErrShape, "%s: it does not start anew", name)
	}
}
