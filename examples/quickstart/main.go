// Quickstart prepares a table for a model on the best device, and races a plain Go loop.
//
//	go run ./examples/quickstart [table.npy]
//
// The table's rows are samples and its columns are features. With no file, it makes one up.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/weft/weft/backends"
	_ "github.com/weft/weft/backends/all" // the GPUs; the CPU needs no import
	"github.com/weft/weft/ops"
	"github.com/weft/weft/tensor"
)

// epsilon keeps a constant column from dividing by zero.
const epsilon = 1e-6

// preprocess gives each column mean 0 and variance 1, and then squashes outliers softly into ±3.
func preprocess(x tensor.Tensor[float32]) tensor.Tensor[float32] {
	mean, deviation := ops.Mean(x, ops.Axes(0)), ops.Std(x, ops.Axes(0))
	z := x.Sub(mean).Div(deviation.AddScalar(epsilon))
	return ops.Tanh(z.DivScalar(3)).MulScalar(3)
}

// preprocessByHand is the same in plain Go. It sums in float64, as float32 would lose the answer.
func preprocessByHand(x []float32, columns int) []float32 {
	rows := float64(len(x) / columns)
	mean, deviation := make([]float64, columns), make([]float64, columns)
	for row := range slices.Chunk(x, columns) {
		for j, v := range row {
			mean[j] += float64(v)
		}
	}
	for j := range mean {
		mean[j] /= rows
	}
	for row := range slices.Chunk(x, columns) {
		for j, v := range row {
			deviation[j] += (float64(v) - mean[j]) * (float64(v) - mean[j])
		}
	}
	for j := range deviation {
		deviation[j] = math.Sqrt(deviation[j]/rows) + epsilon
	}
	y := make([]float32, 0, len(x))
	for row := range slices.Chunk(x, columns) {
		for j, v := range row {
			y = append(y, float32(3*math.Tanh((float64(v)-mean[j])/deviation[j]/3)))
		}
	}
	return y
}

func main() {
	if err := run(os.Args[1:], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "quickstart:", err)
		os.Exit(1)
	}
}

func run(args []string, out io.Writer) error {
	if len(args) > 1 || len(args) == 1 && strings.HasPrefix(args[0], "-") {
		return errors.New("usage: go run ./examples/quickstart [table.npy]")
	}
	table, err := loadTable(args)
	if err != nil {
		return err
	}
	values, err := table.Data()
	if err != nil {
		return err
	}
	dev, err := backends.Open("auto")
	if err != nil {
		return err
	}
	defer dev.Close()
	x := table.To(dev)
	if err := tensor.Eval(context.Background(), x); err != nil {
		return err
	}
	fmt.Fprintf(out, "Device: %s (%s)\n\nTable of shape %v:\n%v\n\n", dev, dev.Info().Name, table.Shape(), table)

	y := preprocess(x) // nothing has run yet
	fmt.Fprintf(out, "Plan:\n%s\n\n", strings.TrimSpace(tensor.Explain(y).String()))
	got, err := y.Data() // one error for the whole expression
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "Result:\n%v\n\n", y)

	var want []float32
	loop, _ := bestTime(func() error {
		want = preprocessByHand(values, table.Dim(1))
		return nil
	})
	weft, err := bestTime(func() error {
		y := preprocess(x)
		defer y.Release()
		return errors.Join(tensor.Eval(context.Background(), y), dev.Sync())
	})
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "Best of %d runs, with the table on the device:\n", runs)
	fmt.Fprintf(out, "  Weft           %9.3f ms\n  plain Go loop  %9.3f ms, %.1f times as long\n", weft, loop, loop/weft)
	fmt.Fprintf(out, "Largest difference between the two results: %.1e\n", largestDifference(got, want))
	return nil
}

const runs = 5

// bestTime returns the milliseconds of f's fastest run.
func bestTime(f func() error) (float64, error) {
	best := math.Inf(1)
	for range runs {
		start := time.Now()
		if err := f(); err != nil {
			return 0, err
		}
		best = min(best, 1e3*time.Since(start).Seconds())
	}
	return best, nil
}

// largestDifference counts two NaNs as equal: a missing value spreads down its column in both.
func largestDifference(a, b []float32) float64 {
	largest := 0.0
	for i := range a {
		if x, y := float64(a[i]), float64(b[i]); !math.IsNaN(x) || !math.IsNaN(y) {
			largest = max(largest, math.Abs(x-y))
		}
	}
	return largest
}
