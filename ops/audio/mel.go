package audio

import (
	"math"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/compose"
	"github.com/weft/weft/internal/option"
	"github.com/weft/weft/ops/internal/tables"
	"github.com/weft/weft/tensor"
)

const (
	optMels        option.Name = "Mels"
	optFrequencies option.Name = "Frequencies"
	optHTK         option.Name = "HTK"
	optUnitHeight  option.Name = "UnitHeight"
	optFloor       option.Name = "Floor"
)

// Mels is the number of filters of [LogMel]. The default is 80.
func Mels(count int) Option { return option.New(optMels, count) }

// Frequencies is the range in Hz that the filters of [LogMel] cover. The default is from 0 to half the
// sample rate.
func Frequencies(low, high float64) Option { return option.New(optFrequencies, [2]float64{low, high}) }

// HTK spaces the filters of [LogMel] on the scale 2595·log₁₀(1 + f/700). The default is Slaney's, which
// is linear below 1 kHz.
var HTK = option.Flag(optHTK)

// UnitHeight gives each filter of [LogMel] a peak of 1. The default is Slaney's norm, an area of 1.
var UnitHeight = option.Flag(optUnitHeight)

// Floor is the least power that [LogMel] takes the logarithm of. The default is 1e-10.
func Floor(power float64) Option { return option.New(optFloor, power) }

// LogMel returns log₁₀ of the power of an [STFT] in triangular mel filters, as […, mels, segments]. The
// sample rate is in Hz. It takes [Mels], [Frequencies], [HTK], [UnitHeight], [Floor] and the options of STFT.
//
// The default filters are those of librosa and Whisper; HTK with UnitHeight gives those of torchaudio. A
// filter so narrow that it lies between two bins gives the floor.
func LogMel(x tensor.Tensor[float32], rate, size, hop int, opts ...Option) tensor.Tensor[float32] {
	return wrap(logMel(node(x), rate, size, hop, opts))
}

func logMel(x *graph.Node, rate, size, hop int, o option.List) *graph.Node {
	x = o.Check(x, optMels, optFrequencies, optHTK, optUnitHeight, optFloor, optWindow, optUncentered)
	nyquist, floor := float64(rate)/2, o.Number(optFloor, 1e-10)
	ends := option.Get(o, optFrequencies, [2]float64{0, nyquist})
	bank := melBank{
		rate: rate, size: size, count: option.Get(o, optMels, 80), low: ends[0], high: ends[1],
		htk: o.Has(optHTK), unitHeight: o.Has(optUnitHeight),
	}
	z := shortTimeSpectra(x, size, hop, o)
	switch {
	case z.Err() != nil:
		return z
	case rate < 1:
		return refuse(x, "the sample rate must be positive, not %d", rate)
	case bank.count < 1 || bank.count > mostWeights/bank.bins():
		return refuse(x, "there must be from 1 to %d mels, not %d", mostWeights/bank.bins(), bank.count)
	case !(0 <= bank.low && bank.low < bank.high && bank.high <= nyquist):
		return refuse(x, "the frequencies must rise between 0 and half the sample rate of %d, not from %v to %v", rate, bank.low, bank.high)
	case floor < 0 || !allFinite(floor):
		return refuse(x, "the floor must be finite and not negative, not %v", floor)
	}
	re, im := graph.Parts(z)
	power := compose.Add(compose.Mul(re, re), compose.Mul(im, im))
	mels := graph.MatMul(bank.filters(), swapLast(power))
	return compose.Mul(compose.Log(atLeast(mels, floor)), math.Log10E)
}

// melBank is count triangles, evenly spaced in mels, each of which ends at its neighbours' peaks.
type melBank struct {
	rate, size, count int
	low, high         float64 // in Hz
	htk, unitHeight   bool
}

func (b melBank) bins() int { return b.size/2 + 1 }

// filters returns [count, bins].
func (b melBank) filters() *graph.Node {
	low, high := b.mel(b.low), b.mel(b.high)
	corner := func(i int) float64 { return b.hertz(low + (high-low)*float64(i)/float64(b.count+1)) }
	return tables.Of(b, b.count, b.bins(), func(i int, row []float64) {
		left, peak, right := corner(i), corner(i+1), corner(i+2)
		height := 2 / (right - left)
		if b.unitHeight {
			height = 1
		}
		for k := range row {
			row[k] = 0
			if f := float64(k) * float64(b.rate) / float64(b.size); left < f && f < right {
				row[k] = height * min((f-left)/(peak-left), (right-f)/(right-peak))
			}
		}
	})
}

// Slaney's scale is linear up to a knee. Above that, 27 mels multiply the frequency by 6.4.
const kneeHertz, kneeMel, stepMels, stepRatio = 1000, 15, 27, 6.4

func (b melBank) mel(hertz float64) float64 {
	switch {
	case b.htk:
		return 2595 * math.Log10(1+hertz/700)
	case hertz < kneeHertz:
		return hertz * kneeMel / kneeHertz
	}
	return kneeMel + stepMels*math.Log(hertz/kneeHertz)/math.Log(stepRatio)
}

// hertz is the inverse of [melBank.mel].
func (b melBank) hertz(mel float64) float64 {
	switch {
	case b.htk:
		return 700 * (math.Pow(10, mel/2595) - 1)
	case mel < kneeMel:
		return mel * kneeHertz / kneeMel
	}
	return kneeHertz * math.Pow(stepRatio, (mel-kneeMel)/stepMels)
}
