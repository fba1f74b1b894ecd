package conformance

import (
	"fmt"
	"math"
	"slices"

	"github.com/weft/weft/ops/audio"
	"github.com/weft/weft/tensor"
)

const sampleRate = 48000

// sound is audio on the host, by channel.
type sound [][]float64

// noise returns audio within ±1 that swells and fades, on the host and on the device.
func (c *checker) noise(channels, frames int) (sound, tensor.Tensor[float32]) {
	s, values := make(sound, channels), []float32{}
	for i := range s {
		for n := range frames {
			v := float32((2*c.Float64() - 1) * math.Pow(math.Cos(float64(n)/900), 4))
			s[i], values = append(s[i], float64(v)), append(values, v)
		}
	}
	return s, on(c, values, channels, frames)
}

// audioOp is an op on a stream, and the same as a serial loop in float64.
type audioOp struct {
	name   string
	frames int
	limit  float64
	op     func(x tensor.Tensor[float32], resume audio.Option, last bool) (tensor.Tensor[float32], audio.State)
	loop   func(sound) sound
}

// audioCases checks each op at its documented tolerance. Those that stream take two chunks.
func audioCases() []Case {
	cases := []Case{newCase("audio/mix", mixCase), newCase("audio/normalize", normalizeCase)}
	for _, a := range []audioOp{
		biquadOp("one section", 300, audio.Section{B0: 0.2, B1: 0.3, B2: -0.1, A1: -1.2, A2: 0.6}),
		biquadOp("cascade", 4500, peaking(20, 10, 12), peaking(80, 0.7, -6), peaking(1000, 2, 3), peaking(20000, 10, -9), peaking(300, 1, 2)),
		compressorOp(5000, 10, 100, 0), compressorOp(700, 0.1, 0, 12),
		linearOp(44100, 48000), linearOp(48000, 7001), sincOp(48000, 44100),
	} {
		cases = append(cases, newCase("audio/"+a.name, func(c *checker) {
			s, x := c.noise(2, a.frames)
			want, done, cut := a.loop(s), 0, a.frames-101
			var state audio.State
			for i, part := range []tensor.Index{tensor.Stop(cut), tensor.Start(cut)} {
				var y tensor.Tensor[float32]
				y, state = a.op(x.Slice(tensor.All, part), audio.Resume(state), i == 1)
				end := min(done+y.Dim(1), len(want[0]))
				if i == 1 {
					end = len(want[0])
				}
				c.hasShape(y, 2, end-done)
				if end > done {
					c.near(y, absolute(a.limit), slices.Concat(want[0][done:end], want[1][done:end])...)
				}
				done = end
			}
		}))
	}
	return cases
}

func mixCase(c *checker) {
	gains, want := []float64{0.5, -1.5, 1}, make([]float64, 2*300)
	var tracks []tensor.Tensor[float32]
	for i, frames := range []int{211, 300, 5} {
		s, x := c.noise(2, frames)
		tracks = append(tracks, x)
		for channel := range s {
			for n, v := range s[channel] {
				want[300*channel+n] += gains[i] * v
			}
		}
	}
	c.near(audio.Mix(tracks, audio.Gains(gains...)), absolute(1e-6), want...)
}

func normalizeCase(c *checker) {
	s, x := c.noise(2, 3001)
	all, peak, power := slices.Concat(s...), 0.0, 0.0
	for _, v := range all {
		peak, power = max(peak, math.Abs(v)), power+v*v/float64(len(all))
	}
	scaled := func(level float64) (y []float64) {
		for _, v := range all {
			y = append(y, v*0.1/level)
		}
		return y
	}
	c.near(audio.Normalize(x, -20), absolute(1e-6), scaled(peak)...)
	c.near(audio.Normalize(x, -20, audio.RMS), absolute(1e-6), scaled(math.Sqrt(power))...)
}

func peaking(frequency, q, decibels float64) audio.Section {
	sin, cos := math.Sincos(2 * math.Pi * frequency / sampleRate)
	alpha, gain := sin/(2*q), math.Pow(10, decibels/40)
	a0 := 1 + alpha/gain
	return audio.Section{B0: (1 + alpha*gain) / a0, B1: -2 * cos / a0, B2: (1 - alpha*gain) / a0, A1: -2 * cos / a0, A2: (1 - alpha/gain) / a0}
}

func biquadOp(name string, frames int, sections ...audio.Section) audioOp {
	return audioOp{
		name: "biquad/" + name, frames: frames, limit: 5e-5,
		op: func(x tensor.Tensor[float32], resume audio.Option, _ bool) (tensor.Tensor[float32], audio.State) {
			return audio.Biquad(x, sections, resume)
		},
		loop: func(x sound) sound {
			for _, channel := range x {
				for _, s := range sections {
					var x1, x2, y1, y2 float64
					for n, x0 := range channel {
						channel[n] = s.B0*x0 + s.B1*x1 + s.B2*x2 - s.A1*y1 - s.A2*y2
						x1, x2, y1, y2 = x0, x1, channel[n], y1
					}
				}
			}
			return x
		},
	}
}

func compressorOp(frames int, attack, release, knee float64) audioOp {
	return audioOp{
		name: fmt.Sprintf("compress/%v ms, %v ms, %v dB", attack, release, knee), frames: frames, limit: 1e-6,
		op: func(x tensor.Tensor[float32], resume audio.Option, _ bool) (tensor.Tensor[float32], audio.State) {
			return audio.Compress(x, sampleRate, audio.Attack(attack), audio.Release(release), audio.Knee(knee), resume)
		},
		loop: func(x sound) sound {
			a, r := math.Exp(-1000/(attack*sampleRate)), math.Exp(-1000/(release*sampleRate))
			var peak, envelope float64
			for n := range x[0] {
				level := max(math.Abs(x[0][n]), math.Abs(x[1][n]))
				peak = max(level, r*peak+(1-r)*level)
				envelope = a*envelope + (1-a)*peak
				over := 20*math.Log10(max(envelope, 1e-10)) + 18
				if math.Abs(over) < knee/2 {
					over = (over + knee/2) * (over + knee/2) / (2 * knee)
				}
				gain := math.Pow(10, -0.75*max(over, 0)/20)
				x[0][n], x[1][n] = x[0][n]*gain, x[1][n]*gain
			}
			return x
		},
	}
}

// resamplerOp takes the value of a channel at any position.
func resamplerOp(name string, from, to int, method audio.Option, at func(x []float64, position float64) float64) audioOp {
	return audioOp{
		name: fmt.Sprintf("resample/%s/%d to %d", name, from, to), frames: 600, limit: 1e-6,
		op: func(x tensor.Tensor[float32], resume audio.Option, last bool) (tensor.Tensor[float32], audio.State) {
			if last {
				return audio.Resample(x, from, to, method, resume, audio.Flush)
			}
			return audio.Resample(x, from, to, method, resume)
		},
		loop: func(x sound) sound {
			y := make(sound, len(x))
			for i, channel := range x {
				for j := range (2*len(channel)*to + from) / (2 * from) {
					y[i] = append(y[i], at(channel, float64(j*from)/float64(to)))
				}
			}
			return y
		},
	}
}

func linearOp(from, to int) audioOp {
	return resamplerOp("linear", from, to, audio.Linear, func(x []float64, position float64) float64 {
		i, f := math.Modf(position)
		return (1-f)*x[int(i)] + f*x[min(int(i)+1, len(x)-1)]
	})
}

func sincOp(from, to int) audioOp {
	bessel := func(x float64) (sum float64) { // I₀ by its integral, up to a factor
		for k := range 16 {
			sum += math.Exp(x * math.Cos(math.Pi*(float64(k)+0.5)/16))
		}
		return sum
	}
	scale, middle := min(float64(to)/float64(from), 1), bessel(10)
	a := resamplerOp("sinc", from, to, audio.Option{}, func(x []float64, position float64) (sum float64) {
		for i, v := range x {
			if t := max(math.Abs(float64(i)-position)*scale, 1e-20); t <= 64 {
				sum += v * scale * math.Sin(0.95*math.Pi*t) / (math.Pi * t) * bessel(10*math.Sqrt(1-t*t/4096)) / middle
			}
		}
		return sum
	})
	a.limit = 2e-6
	return a
}
