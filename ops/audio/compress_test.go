package audio_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/weft/weft/ops"
	"github.com/weft/weft/ops/audio"
	"github.com/weft/weft/tensor"
)

// limitSerially is a limiter at −12 dB for one channel at 48 kHz, in float64.
func limitSerially(x []float32, attack, release float64) []float32 {
	a, r := math.Exp(-1/(48*attack)), math.Exp(-1/(48*release))
	y, threshold := slices.Clone(x), math.Pow(10, -12.0/20)
	var peak, envelope float64
	for n, v := range x {
		level := math.Abs(float64(v))
		peak = max(level, r*peak+(1-r)*level)
		envelope = a*envelope + (1-a)*peak
		y[n] = float32(float64(v) * threshold / max(envelope, threshold))
	}
	return y
}

// An infinite ratio passes all of the envelope's error on.
func TestCompressIsAccurateAtAnyTimeConstants(t *testing.T) {
	const n = 100_003
	for name, x := range map[string]sound{
		"steady": tensor.Full[float32](0.97, 1, n),
		"bursts": noise(1, n).Mul(ops.Relu(tone(3, 48000, n))),
		"clicks": ops.Floor(noise(1, n).MulScalar(0.5).AddScalar(0.5005)).Add(tone(50, 48000, n).MulScalar(0.01)),
	} {
		for _, ms := range [][2]float64{{10, 100}, {0, 0}, {0.002, 0.03}, {1, 5000}, {800, 20}} {
			y, _ := audio.Compress(x, 48000, audio.Threshold(-12), audio.Ratio(math.Inf(1)), audio.Attack(ms[0]), audio.Release(ms[1]))
			assertWithin(t, tensor.From(limitSerially(samples(t, x), ms[0], ms[1]), 1, n), y, 1e-6, fmt.Sprint(name, ms))
		}
	}
}
