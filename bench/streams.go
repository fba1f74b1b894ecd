package main

import (
	"context"
	"image/color"
	"runtime"

	"github.com/weft/weft/backends"
	"github.com/weft/weft/ops/audio"
	"github.com/weft/weft/ops/video"
	"github.com/weft/weft/tensor"
)

// heldByStream compares the memory held after one minute of a stream and after ten.
func heldByStream(dev *backends.Device, stepsInAMinute int, step func() error) ([]figure, error) {
	var held []float64
	for _, minutes := range []int{1, 9} {
		for range minutes * stepsInAMinute {
			if err := step(); err != nil {
				return nil, err
			}
		}
		held = append(held, measureUsage(dev).held())
	}
	runtime.KeepAlive(step) // and with it the stream's state, which both counts must include
	return []figure{
		{"held_after_1_minute", held[0], "MiB", 0},
		{"held_after_10_minutes", held[1], "MiB", 0},
		{"growth_of_memory", held[1] / held[0], "×", linear},
	}, nil
}

// audioStream passes stereo through a mastering chain, and never reads the states.
func audioStream(dev *backends.Device) ([]figure, error) {
	const chunk = sampleRate / 2
	random := tensor.NewRand(1)
	room := tensor.Normal[float32](random, sampleRate/2).MulScalar(0.01).To(dev)
	noise, err := tensor.Normal[float32](random, 2, chunk).Data()
	if err == nil {
		err = tensor.Eval(context.Background(), room)
	}
	if err != nil {
		return nil, err
	}
	var filters, compressor, reverb, resampler audio.State
	return heldByStream(dev, 60*sampleRate/chunk, func() error {
		x := tensor.From(noise, 2, chunk).To(dev)
		x, filters = audio.Equalize(x, sampleRate, equaliser, audio.Resume(filters))
		x, compressor = audio.Compress(x, sampleRate, audio.Resume(compressor))
		x, reverb = audio.ConvolveStream(x, room, audio.Wet(0.2), audio.Resume(reverb))
		x, resampler = audio.Resample(x, sampleRate, 44100, audio.Resume(resampler))
		_, err := x.MulScalar(0.5).View()
		return err
	})
}

// videoStream keys, composites and grades small frames, 25 to a second.
func videoStream(dev *backends.Device) ([]figure, error) {
	const width, height = 64, 36
	pixels := make([]uint8, width*height*3/2)
	return heldByStream(dev, 60*25, func() error {
		frame := video.YUVToRGB[float32](video.I420(tensor.From(pixels, len(pixels)).To(dev), width, height))
		subject := video.ChromaKey(frame, color.NRGBA{G: 177, B: 64, A: 255}, 0.1)
		graded := video.BrightnessContrast(video.Overlay(video.GaussianBlur(frame, 2), subject, 0, 0), 0.05, 1.1)
		_, err := video.RGBToYUV[uint8](graded).Flatten().View()
		return err
	})
}
