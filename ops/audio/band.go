package audio

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// BandType is the shape of a band's response.
type BandType string

// The types of band, as in Bristow-Johnson's cookbook.
const (
	LowPass   BandType = "low_pass"
	HighPass  BandType = "high_pass"
	BandPass  BandType = "band_pass" // with a peak of 0 dB
	Notch     BandType = "notch"
	AllPass   BandType = "all_pass"
	Peaking   BandType = "peaking"
	LowShelf  BandType = "shelf_low"
	HighShelf BandType = "shelf_high"
)

// Band is one section of an equaliser.
type Band struct {
	Type      BandType
	Frequency float64 // in Hz, between 0 and half the sample rate
	Gain      float64 // in dB, of a peak or a shelf
	Q         float64 // 0 stands for 1/√2
}

// section returns the band's coefficients at a sample rate.
func (band Band) section(rate int) (Section, error) {
	switch {
	case !(band.Frequency > 0 && band.Frequency < float64(rate)/2):
		return Section{}, fmt.Errorf("the frequency must lie between 0 and half the sample rate of %d, not at %v", rate, band.Frequency)
	case band.Q < 0 || !allFinite(band.Q, band.Gain):
		return Section{}, fmt.Errorf("a band needs a finite gain and a positive Q, not %v and %v", band.Gain, band.Q)
	}
	sin, cos := math.Sincos(2 * math.Pi * band.Frequency / float64(rate))
	alpha, gain := sin/(2*cmp.Or(band.Q, 1/math.Sqrt2)), amplitude(band.Gain/2)
	var b [3]float64
	a := [3]float64{1 + alpha, -2 * cos, 1 - alpha}
	switch band.Type {
	case LowPass:
		b = [3]float64{(1 - cos) / 2, 1 - cos, (1 - cos) / 2}
	case HighPass:
		b = [3]float64{(1 + cos) / 2, -1 - cos, (1 + cos) / 2}
	case BandPass:
		b = [3]float64{alpha, 0, -alpha}
	case Notch:
		b = [3]float64{1, -2 * cos, 1}
	case AllPass:
		b = [3]float64{1 - alpha, -2 * cos, 1 + alpha}
	case Peaking:
		b = [3]float64{1 + alpha*gain, -2 * cos, 1 - alpha*gain}
		a = [3]float64{1 + alpha/gain, -2 * cos, 1 - alpha/gain}
	case LowShelf, HighShelf:
		p, m, rho := gain+1, gain-1, 2*alpha*math.Sqrt(gain)
		if band.Type == HighShelf {
			m = -m
		}
		b = [3]float64{gain * (p - m*cos + rho), 2 * gain * (m - p*cos), gain * (p - m*cos - rho)}
		a = [3]float64{p + m*cos + rho, -2 * (m + p*cos), p + m*cos - rho}
	default:
		return Section{}, fmt.Errorf("a band's type is one of %v, not %q",
			[]BandType{LowPass, HighPass, BandPass, Notch, AllPass, Peaking, LowShelf, HighShelf}, band.Type)
	}
	return Section{b[0] / a[0], b[1] / a[0], b[2] / a[0], a[1] / a[0], a[2] / a[0]}, nil
}

// parseBands reads bands that are written as type:frequency:gain:Q and separated by commas.
func parseBands(text string) ([]Band, error) {
	var bands []Band
	for item := range strings.SplitSeq(text, ",") {
		fields := strings.Split(strings.TrimSpace(item), ":")
		numbers := []float64{0, 0, 1 / math.Sqrt2}
		valid := len(fields) >= 2 && len(fields) <= 1+len(numbers)
		for i := 1; valid && i < len(fields); i++ {
			var err error
			numbers[i-1], err = strconv.ParseFloat(fields[i], 64)
			valid = err == nil
		}
		if !valid || numbers[2] == 0 {
			return nil, fmt.Errorf("a band is type:frequency[:gain[:Q]], such as peaking:1000:-3:2, with a positive Q, not %q", item)
		}
		bands = append(bands, Band{BandType(fields[0]), numbers[0], numbers[1], numbers[2]})
	}
	return bands, nil
}
