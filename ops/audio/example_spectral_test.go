package audio_test

import (
	"fmt"

	"github.com/weft/weft/ops"
	"github.com/weft/weft/ops/audio"
	"github.com/weft/weft/tensor"
)

func ExampleSTFT() {
	x := tensor.From([]float32{1, 0, -1, 0, 1, 0, -1, 0, 1, 0, -1, 0}, 12) // a quarter of the sample rate
	z := audio.STFT(x, 8, 4, audio.Uncentered)
	magnitudes, err := ops.Magnitude[float32](z).Transpose().Data()
	fmt.Printf("%v %.1f %v\n", z.Shape(), magnitudes[:5], err)
	// Output: (5, 2) [0.0 1.0 2.0 1.0 0.0] <nil>
}

// whisperFeatures returns what Whisper's encoder takes, for one clip of [1, frames] at 16 kHz.
func whisperFeatures(x tensor.Tensor[float32]) tensor.Tensor[float32] {
	mels := audio.LogMel(x, 16000, 400, 160).Slice(tensor.All, tensor.All, tensor.Range(0, -1))
	return ops.Maximum(mels, ops.Max(mels).SubScalar(8)).AddScalar(4).DivScalar(4)
}

// Whisper's features for 30 seconds of silence.
func ExampleLogMel() {
	features := whisperFeatures(tensor.Zeros[float32](1, 30*16000))
	values, err := features.Data()
	fmt.Printf("%v %.2f %v\n", features.Shape(), values[0], err)
	// Output: (1, 80, 3000) -1.50 <nil>
}
