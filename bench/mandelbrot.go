package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weft/weft/backends"
	"github.com/weft/weft/bench/internal/mandelbrot"
)

// The picture shows the whole set.
const (
	pictureLeft, pictureTop, pictureSpan = -2.25, 1.25, 3.25
	escapeLimit                          = 256
)

func customMandelbrot(dev *backends.Device) ([]figure, error) {
	return mandelbrotPicture(dev, 1000, 750)
}

// mandelbrotPicture times the example's kernel, with its bounds checks, beside the same loop in parallel Go.
func mandelbrotPicture(dev *backends.Device, width, height int) ([]figure, error) {
	counts, err := backends.NewBuffer[int32](dev, width*height)
	if err != nil {
		return nil, err
	}
	defer counts.Close()
	const side = 16
	grid := backends.Grid{Groups: []int{(width + side - 1) / side, (height + side - 1) / side}, Threads: []int{side, side}}
	step, want, got := pictureSpan/float32(width), make([]int32, width*height), make([]int32, width*height)
	workers := pick(isGPU(dev), dev.Info().Limits.ComputeUnits, runtime.GOMAXPROCS(0))

	var last *backends.Event
	kernel := local("kernel", func() (err error) {
		last, err = mandelbrot.CountKernel.Launch(dev.Queue(), grid, counts, width, height, pictureLeft, pictureTop, step, escapeLimit)
		return err
	}, func() error { return last.Wait(context.Background()) })
	plain := local("parallel_go", func() error {
		parallelMandelbrot(want, width, step, workers)
		return nil
	}, func() error { return nil })
	race([]*contender{kernel, plain}, 3, 25*time.Millisecond)
	if err := errors.Join(kernel.err, plain.err, counts.Read(0, got)); err != nil {
		return nil, err
	}
	if !slices.Equal(got, want) {
		return nil, fmt.Errorf("wrong result: the %d×%d picture is not Go's", width, height)
	}
	return []figure{
		{kernel.name, 1e3 * median(kernel.samples), "ms", 0},
		{plain.name, 1e3 * median(plain.samples), "ms", 0},
		{"time_by_gos", median(kernel.samples) / median(plain.samples), "×", pick(isGPU(dev), 1.0, 0)},
	}, nil
}

// parallelMandelbrot gives each row to the next worker that is free.
func parallelMandelbrot(counts []int32, width int, step float32, workers int) {
	var next atomic.Int64
	var all sync.WaitGroup
	for range workers {
		all.Go(func() {
			for row := int(next.Add(1)) - 1; row*width < len(counts); row = int(next.Add(1)) - 1 {
				for column := range width {
					counts[row*width+column] = escape(pictureLeft+float32(float32(column)*step), pictureTop-float32(float32(row)*step))
				}
			}
		})
	}
	all.Wait()
}

func escape(cx, cy float32) (n int32) {
	var x, y float32
	for ; n < escapeLimit; n++ {
		xx, yy := float32(x*x), float32(y*y)
		if xx+yy > 4 {
			break
		}
		x, y = xx-yy+cx, float32(2*x*y)+cy
	}
	return n
}
