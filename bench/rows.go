package main

import (
	"math"
	"slices"

	"github.com/weft/weft/bench/internal/protocol"
)

type (
	workload = protocol.Workload
	input    = protocol.Input
)

// row is a workload and the least ratio to the fastest peer that it must reach.
type row struct {
	workload
	need float64
}

// rows returns the headline workloads, in the sizes for a GPU or for the CPU.
func rows(gpu bool) []row {
	n := func(onCPU, onGPU int) int { return pick(gpu, onCPU, onGPU) }
	need := func(onCPU, onGPU float64) float64 { return pick(gpu, onCPU, onGPU) }
	half := pick(gpu, "float32", "float16")

	long, wide := data(n(1<<22, 1<<26)), n(1024, 4096)
	table, square := data(n(4096, 16384), wide), data(wide, wide)
	side, hidden := n(2048, 8192), n(4096, 8192)
	all := []row{
		{work("tiny", "tiny", data(16), data(16)), need(3, 1.3)},
		{work("chain", "chain", long, long, long, long), need(1.5, 0.97)},
		{work("chain_sum", "chain_sum", long, long, long, long), need(2, 0.97)},
		{along(1, work("softmax", "softmax", table)), need(1, 0.95)},
		{work("layer_norm", "add_layer_norm", table, table, weight(1, wide), weight(1, wide)), need(1, 0.97)},
		{work("standardize", "standardize", data(n(1<<20, 1<<22), 16)), need(6, 1)},
		{work("transpose", "transpose", data(side, side)), need(1, 0.97)},
		{work("matmul_f32", "matmul", square, square), need(0.95, 0.85)},
		{as("float64", work("matmul_f64", "matmul", square, square)), need(0.95, 0.7)},
	}
	if gpu {
		all = append(all, row{as("float16", work("matmul_f16", "matmul", square, square)), 0.95})
	}
	all = append(all,
		row{work("gemv", "matmul", data(1, hidden), weight(hidden, hidden, hidden)), need(1, 0.97)},
		row{as(half, work("linear_gelu", "linear_gelu", data(n(128, 4096), 384), transposed(weight(384, 1536, 384)), weight(1, 1536))), need(1, 1.2)},
		row{as(half, conv{in: 64, out: 64, size: 56, taps: 3}.workload("conv2d", n(1, 32))), need(1.1, 0.9)},
		row{as(half, attend{heads: n(12, 16), queries: n(512, 2048), keys: n(512, 2048), size: 64}.workload("attention", n(1, 8))), need(1.1, 0.9)},
	)
	return slices.Concat(all, mediaRows(gpu), modelRows(gpu))
}

func pick[T any](gpu bool, onCPU, onGPU T) T {
	if gpu {
		return onGPU
	}
	return onCPU
}

func work(name, kind string, inputs ...input) workload {
	return workload{Name: name, Kind: kind, DType: "float32", Inputs: inputs}
}

func as(dtype string, w workload) workload {
	w.DType = dtype
	return w
}

func along(axis int, w workload) workload {
	w.Axis = axis
	return w
}

func data(shape ...int) input { return input{Shape: shape, Deviation: 1} }

// weight returns a constant, scaled so that a sum of so many products has unit variance.
func weight(products int, shape ...int) input {
	return input{Shape: shape, Deviation: 1 / math.Sqrt(float64(products)), Weight: true}
}

func transposed(in input) input {
	in.Transposed = true
	return in
}

// conv is a convolution with bias and relu, padded to keep its size at stride 1. The images and the
// result are channels-last. A stride, dilation or group count of 0 means 1.
type conv struct {
	in, out, size, taps      int
	stride, dilation, groups int
	line                     bool // one-dimensional: an image and a filter of one row
}

func (c conv) workload(name string, batch int) workload {
	dilation, groups := max(c.dilation, 1), max(c.groups, 1)
	height, tapRows := c.size, c.taps
	if c.line {
		height, tapRows = 1, 1
	}
	filter := weight(c.in/groups*tapRows*c.taps, c.out, c.in/groups, tapRows, c.taps)
	w := work(name, "conv", data(batch, height, c.size, c.in), filter, weight(1, c.out))
	w.Stride, w.Dilation, w.Groups = max(c.stride, 1), dilation, groups
	w.Padding = [2]int{tapRows / 2 * dilation, c.taps / 2 * dilation}
	return w
}

// attend is an attention. Its mask is added to the scores, and the heads share it.
type attend struct {
	heads, queries, keys, size int
	causal, masked             bool
}

func (a attend) workload(name string, batch int) workload {
	memory := data(batch, a.heads, a.keys, a.size)
	w := work(name, "attention", data(batch, a.heads, a.queries, a.size), memory, memory)
	if w.Causal = a.causal; a.masked {
		w.Inputs = append(w.Inputs, data(batch, 1, a.queries, a.keys))
	}
	return w
}
