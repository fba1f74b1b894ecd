package audio_test

import (
	"fmt"

	"github.com/weft/weft/ops/audio"
	"github.com/weft/weft/tensor"
)

func ExampleMix() {
	voice := tensor.From([]float32{0.5, -0.5}, 1, 2)
	music := tensor.From([]float32{0.25, 0.25, 0.25}, 1, 3)
	mixed := audio.Mix([]tensor.Tensor[float32]{voice, music}, audio.Gains(1, 0.5))
	fmt.Println(mixed.Data())
	fmt.Println(audio.Normalize(mixed, 0).Data())
	// Output:
	// [0.625 -0.375 0.125] <nil>
	// [1 -0.6 0.2] <nil>
}

// A chain of filters over a stream, planned once for each size of chunk.
func ExampleResume() {
	type states struct{ Equalizer, Compressor audio.State }
	bands := []audio.Band{{Type: audio.LowShelf, Frequency: 200, Gain: 6}}
	master := tensor.Compile(func(x tensor.Tensor[float32], s states) (tensor.Tensor[float32], states) {
		x, s.Equalizer = audio.Equalize(x, 48000, bands, audio.Resume(s.Equalizer))
		x, s.Compressor = audio.Compress(x, 48000, audio.Threshold(-20), audio.Ratio(2), audio.Resume(s.Compressor))
		return x, s
	})

	var s states
	var y tensor.Tensor[float32]
	for range 20 {
		y, s = master(tensor.Full[float32](0.2, 2, 4800), s)
	}
	values, err := y.Data()
	fmt.Printf("%.3f %v\n", values[0], err) // 6 dB up to −8 dB, and halfway down to the threshold
	// Output: 0.200 <nil>
}

func ExampleResample() {
	first, state := audio.Resample(tensor.From([]float32{0, 2, 4}, 1, 3), 8000, 16000, audio.Linear, audio.Resume(audio.State{}))
	last, _ := audio.Resample(tensor.From([]float32{8}, 1, 1), 8000, 16000, audio.Linear, audio.Resume(state), audio.Flush)
	fmt.Println(first.Data())
	fmt.Println(last.Data())
	// Output:
	// [0 1 2 3] <nil>
	// [4 6 8 8] <nil>
}
