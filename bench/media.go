package main

import (
	"math"

	"github.com/weft/weft/ops/audio"
	"github.com/weft/weft/ops/video"
	"github.com/weft/weft/tensor"
)

// The settings of the media workloads, which the peers' script repeats.
const (
	modelSide  = 224
	blurRadius = 5
	sampleRate = 48000
)

var (
	channelMeans      = []float32{0.485, 0.456, 0.406}
	channelDeviations = []float32{0.229, 0.224, 0.225}
	equaliser         = []audio.Band{
		{Type: audio.Peaking, Frequency: 100, Gain: 3, Q: 1}, {Type: audio.Peaking, Frequency: 500, Gain: -4, Q: 1},
		{Type: audio.Peaking, Frequency: 2500, Gain: 5, Q: 1}, {Type: audio.Peaking, Frequency: 9000, Gain: -2, Q: 1},
	}
)

func mediaRows(gpu bool) []row {
	frames, channels := pick(gpu, 1, 32), pick(gpu, 2, 64)
	return []row{
		{as("uint8", work("frames", "frames", data(frames, 1080*3/2, 1920))), pick(gpu, 1.0, 6)},
		{as("uint8", work("blur", "blur", data(frames, 1080, 1920, 3))), pick(gpu, 1.0, 3)},
		{work("biquad", "biquad", data(channels, 60*sampleRate)), pick(gpu, 4.0, 5)},
		{work("fft_convolve", "fft_convolve", data(channels, 10*sampleRate), weight(sampleRate, sampleRate)), pick(gpu, 2, 1.2)},
	}
}

// prepareFrames turns NV12 frames, whose chroma rows follow their luma rows, into a model's input.
func prepareFrames(_ workload, x []tensor.Tensor[uint8]) tensor.Tensor[float32] {
	planes := video.NV12(x[0].Reshape(x[0].Dim(0), -1), x[0].Dim(2), x[0].Dim(1)*2/3)
	small := video.Scale(video.YUVToRGB[float32](planes, video.BT709), modelSide, modelSide, video.Antialias)
	return small.Sub(tensor.From(channelMeans, 3)).Div(tensor.From(channelDeviations, 3)).Transpose(0, 3, 1, 2)
}

func blur(_ workload, x []tensor.Tensor[uint8]) tensor.Tensor[uint8] {
	return video.GaussianBlur(x[0], blurRadius)
}

var audioFormulas = map[string]formula[float32, float32]{
	"biquad": func(_ workload, x []tensor.Tensor[float32]) tensor.Tensor[float32] {
		y, _ := audio.Equalize(x[0], sampleRate, equaliser)
		return y
	},
	"fft_convolve": func(_ workload, x []tensor.Tensor[float32]) tensor.Tensor[float32] {
		return audio.Convolve(x[0], x[1])
	},
}

func framesReference(_ workload, x []array) reference {
	const kr, kb = 0.2126, 0.0722
	nv12, height, width := x[0], x[0].shape[1]*2/3, x[0].shape[2]
	colour := func(frame, channel, row, column int) float64 {
		y := (nv12.at(frame, row, column) - 16) / 219
		u, v := (nv12.at(frame, height+row/2, column&^1)-128)/224, (nv12.at(frame, height+row/2, column|1)-128)/224
		r, b := y+2*(1-kr)*v, y+2*(1-kb)*u
		return min(max([]float64{r, (y - kr*r - kb*b) / (1 - kr - kb), b}[channel], 0), 1)
	}
	return reference{[]int{nv12.shape[0], 3, modelSide, modelSide}, func(i []int) (float64, float64) {
		v := antialiased(height, i[2], func(row int) float64 {
			return antialiased(width, i[3], func(column int) float64 { return colour(i[0], i[1], row, column) })
		})
		return (v - float64(channelMeans[i[1]])) / float64(channelDeviations[i[1]]), 1e-5
	}}
}

// antialiased returns element i of a line of n that is scaled to modelSide.
func antialiased(n, i int, at func(j int) float64) float64 {
	scale := float64(n) / modelSide
	var sum, total float64
	for j := range n {
		t := math.Abs(float64(j)+0.5-(float64(i)+0.5)*scale) / max(scale, 1)
		weight := (1.5*t-2.5)*t*t + 1
		if t > 1 {
			weight = -0.5 * (((t-5)*t+8)*t - 4)
		}
		if t < 2 {
			sum, total = sum+weight*at(j), total+weight
		}
	}
	return sum / total
}

func blurReference(_ workload, x []array) reference {
	const sigma = 0.3*(blurRadius-1) + 0.8
	reflect := func(i, n int) int { return min(max(i, -i), 2*(n-1)-i) }
	return reference{x[0].shape, func(i []int) (float64, float64) {
		var sum, total float64
		for dy := -blurRadius; dy <= blurRadius; dy++ {
			for dx := -blurRadius; dx <= blurRadius; dx++ {
				weight := math.Exp(-float64(dx*dx+dy*dy) / (2 * sigma * sigma))
				sum += weight * x[0].at(i[0], reflect(i[1]+dy, x[0].shape[1]), reflect(i[2]+dx, x[0].shape[2]), i[3])
				total += weight
			}
		}
		return sum / total, 0.501
	}}
}

func biquadReference(_ workload, x []array) reference {
	const memory = 10000 // samples after which the filters have forgotten all but 1e-20 of their state
	return reference{x[0].shape, func(i []int) (float64, float64) {
		var signal []float64
		for n := max(i[1]-memory, 0); n <= i[1]; n++ {
			signal = append(signal, x[0].at(i[0], n))
		}
		for _, band := range equaliser {
			sin, cos := math.Sincos(2 * math.Pi * band.Frequency / sampleRate)
			alpha, gain := sin/(2*band.Q), math.Pow(10, band.Gain/40)
			var x1, x2, y1, y2 float64
			for n, x0 := range signal {
				signal[n] = ((1+alpha*gain)*x0 - 2*cos*(x1-y1) + (1-alpha*gain)*x2 - (1-alpha/gain)*y2) / (1 + alpha/gain)
				x1, x2, y1, y2 = x0, x1, signal[n], y1
			}
		}
		return signal[len(signal)-1], 5e-5
	}}
}

func convolveReference(_ workload, x []array) reference {
	const peak = 4 // at least, of so many samples of unit variance
	n, m := x[0].shape[1], x[1].shape[0]
	return reference{[]int{x[0].shape[0], n + m - 1}, func(i []int) (sum, tolerance float64) {
		signal := x[0].line(1, []int{i[0], 0})
		for j := max(i[1]-n+1, 0); j <= min(i[1], m-1); j++ {
			sum += x[1].flat(j) * signal.at(i[1]-j)
		}
		return sum, 2e-6 * peak
	}}
}
