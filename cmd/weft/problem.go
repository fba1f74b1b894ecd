package main

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/x448/float16"

	"github.com/weft/weft/backends"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/tuning"
	"github.com/weft/weft/ops"
	"github.com/weft/weft/tensor"
)

// problem is a computation to tune, written OP:DTYPE:SIZES.
type problem struct {
	text, op, dtype string
	sizes           []int
}

// problemSizes names the sizes of each op.
var problemSizes = map[string]string{"matmul": "MxNxK", "conv": "NxCxHxWxOxK", "attention": "BxHxSxD", "causal_attention": "BxHxSxD"}

// problemTypes has, for each dtype, how far two candidates' results may differ, as a share of the
// largest element.
var problemTypes = map[string]struct {
	tolerance float64
	tune      func(p problem, s *tuning.Search, dev *backends.Device, tolerance float64) ([]tuning.Finding, error)
}{
	"float16":  {4e-3, tuneAs[float16.Float16]},
	"bfloat16": {3e-2, tuneAs[tensor.BFloat16]},
	"float32":  {1e-4, tuneAs[float32]},
	"float64":  {1e-11, tuneAs[float64]},
}

func standardProblems(dev *backends.Device) []string {
	if dev.Info().Backend == "cpu" {
		return strings.Fields(`
			matmul:float32:256x256x256 matmul:float32:1024x1024x1024 matmul:float32:2048x2048x2048
			matmul:float32:16x4096x4096 matmul:float64:1024x1024x1024
			conv:float32:1x64x56x56x64x3 conv:float32:8x128x28x28x128x3 conv:float32:8x256x14x14x1024x1
			attention:float32:1x12x512x64 causal_attention:float32:1x12x1024x64`)
	}
	return strings.Fields(`
		matmul:float16:1024x1024x1024 matmul:float16:2048x2048x2048 matmul:float16:4096x4096x4096
		matmul:float16:8192x8192x8192 matmul:float16:16x4096x4096 matmul:float16:128x4096x4096
		matmul:bfloat16:4096x4096x4096 matmul:float32:1024x1024x1024 matmul:float32:4096x4096x4096
		conv:float16:32x64x56x56x64x3 conv:float16:32x128x28x28x128x3 conv:float16:32x256x14x14x1024x1
		conv:float32:32x64x56x56x64x3 attention:float16:8x16x1024x64 attention:float16:4x16x4096x128
		causal_attention:float16:8x16x1024x64 causal_attention:float16:4x16x4096x128`)
}

func parseProblems(words []string) ([]problem, error) {
	problems := make([]problem, len(words))
	for i, text := range words {
		op, rest, _ := strings.Cut(text, ":")
		dtype, sizes, _ := strings.Cut(rest, ":")
		p := problem{text: text, op: op, dtype: dtype}
		if _, ok := problemSizes[op]; !ok {
			return nil, fmt.Errorf("%q: the op must be one of %s", text, keysOf(problemSizes))
		}
		if _, ok := problemTypes[dtype]; !ok {
			return nil, fmt.Errorf("%q: the dtype must be one of %s", text, keysOf(problemTypes))
		}
		for size := range strings.SplitSeq(sizes, "x") {
			n, err := strconv.Atoi(size)
			if err != nil {
				n = 0
			}
			p.sizes = append(p.sizes, n)
		}
		if slices.Min(p.sizes) < 1 || len(p.sizes) != strings.Count(problemSizes[op], "x")+1 {
			return nil, fmt.Errorf("%q: %s takes the positive sizes %s", text, op, problemSizes[op])
		}
		problems[i] = p
	}
	return problems, nil
}

func keysOf[V any](m map[string]V) string { return strings.Join(slices.Sorted(maps.Keys(m)), ", ") }

func (p problem) tune(s *tuning.Search, dev *backends.Device, tf32 bool) ([]tuning.Finding, error) {
	t := problemTypes[p.dtype]
	if tf32 && p.dtype == "float32" {
		t.tolerance = problemTypes["float16"].tolerance // which has as many significant bits
	}
	return t.tune(p, s, dev, t.tolerance)
}

// formula returns the shapes of a problem's operands, and what it computes from them. The first
// operands are arguments, and any others are weights.
func formula[T tensor.Float](p problem) (shapes [][]int, arguments int, f func(x []tensor.Tensor[T]) tensor.Tensor[T]) {
	n := p.sizes
	switch p.op {
	case "matmul":
		return [][]int{{n[0], n[2]}, {n[2], n[1]}}, 2, func(x []tensor.Tensor[T]) tensor.Tensor[T] {
			return ops.MatMul(x[0], x[1])
		}
	case "conv":
		return [][]int{n[:4], {n[4], n[1], n[5], n[5]}}, 1, func(x []tensor.Tensor[T]) tensor.Tensor[T] {
			return ops.Conv2D(x[0], x[1], ops.Padding(n[5]/2))
		}
	}
	return [][]int{n, n, n}, 3, func(x []tensor.Tensor[T]) tensor.Tensor[T] {
		if p.op == "causal_attention" {
			return ops.Attention(x[0], x[1], x[2], ops.Causal)
		}
		return ops.Attention(x[0], x[1], x[2])
	}
}

func tuneAs[T tensor.Float](p problem, s *tuning.Search, dev *backends.Device, tolerance float64) ([]tuning.Finding, error) {
	shapes, arguments, f := formula[T](p)
	operands, random := make([]tensor.Tensor[T], len(shapes)), tensor.NewRand(1)
	for i, shape := range shapes {
		operands[i] = tensor.Normal[T](random, shape...).To(dev)
		defer operands[i].Release()
		if err := tensor.Eval(context.Background(), operands[i]); err != nil {
			return nil, err
		}
	}
	return s.Tune(tuning.Workload{Tolerance: tolerance, Build: func(tuner tuning.Tuner) (tuning.Trial, error) {
		defer (*device.Device)(dev).Tune(tuner)()
		compiled := tensor.NewCompiled(func(x []tensor.Tensor[T]) tensor.Tensor[T] {
			return f(slices.Concat(x, operands[arguments:]))
		})
		t := &trial[T]{dev: dev, close: compiled.Close, call: func() tensor.Tensor[T] { return compiled.Func(operands[:arguments]) }}
		return t, t.call().Err() // the first call plans
	}})
}

// trial is a problem compiled with one set of choices.
type trial[T tensor.Float] struct {
	dev   *backends.Device
	call  func() tensor.Tensor[T]
	close func()
	calls int // in a timed batch
}

func (t *trial[T]) Close() { t.close() }

func (t *trial[T]) Result() ([]float64, error) {
	y := t.call()
	defer y.Release()
	// The result is likely to get this memory, which might else hold another candidate's right answer.
	if err := evalAndRelease(tensor.Full[T](math.NaN(), y.Shape()...).To(t.dev)); err != nil {
		return nil, err
	}
	wide := tensor.Cast[float64](y.To((*backends.Device)(device.Default())))
	return wide.View()
}

func (t *trial[T]) Time() (float64, error) {
	const batch = 10 * time.Millisecond
	for t.calls = max(t.calls, 1); ; t.calls *= 2 {
		start := time.Now()
		for range t.calls {
			if err := evalAndRelease(t.call()); err != nil {
				return 0, err
			}
		}
		err := t.dev.Sync()
		if took := time.Since(start); err != nil || took >= batch {
			return took.Seconds() / float64(t.calls), err
		}
	}
}

func evalAndRelease[T tensor.Element](x tensor.Tensor[T]) error {
	defer x.Release()
	return tensor.Eval(context.Background(), x)
}
