package main

import (
	"fmt"
	"strings"
)

// No ratio of the sweep may be below sweepNeed, and their geometric mean must reach sweepMeanNeed.
const sweepNeed, sweepMeanNeed = 0.6, 0.9

// sweep returns awkward shapes, on which the speed of the headline rows must hold up.
func sweep(gpu bool) []row {
	var all []row
	// add takes a workload whose leading size or batch is multiplied by k. On a GPU, k grows until
	// the inputs outgrow the cache or the arithmetic keeps the chip busy.
	add := func(scaled func(k int) workload) {
		w := scaled(1)
		for k := 2; gpu && inputBytes(w) < 128<<20 && operations(w) < 1<<35; k *= 2 {
			w = scaled(k)
		}
		all = append(all, row{w, sweepNeed})
	}

	add(func(k int) workload {
		x := data(k * 1_000_003)
		return work("map/1000003", "chain", x, x, x, x)
	})
	add(func(k int) workload {
		return work("map/views", "views", transposed(data(997, k*1001)), data(k*1001, 2*997), data(997))
	})
	add(func(k int) workload { return as("uint8", work("map/hwc_to_chw", "planes", data(k, 1081, 1919, 3))) })

	for _, kind := range []string{"sum", "softmax", "layer_norm"} {
		reduce := func(axis int, shape ...int) {
			name := fmt.Sprintf("%s/%s/axis%d", kind, times(shape...), axis)
			add(func(k int) workload {
				return along(axis, work(name, kind, data(append([]int{k * shape[0]}, shape[1:]...)...)))
			})
		}
		for _, shape := range [][]int{{1_000_003, 3}, {50_257, 127}, {64, 50_257}, {3, 1_000_003}} {
			reduce(0, shape...)
			reduce(1, shape...)
		}
		reduce(1, 67, 129, 515)
	}

	for _, p := range []product{
		{m: 32, n: 32, k: 32},
		{m: 127, n: 127, k: 127},
		{m: 1000, n: 1001, k: 999},
		{m: 8, n: 4096, k: 4096},
		{m: 4096, n: 16, k: 4096},
		{m: 64, n: 64, k: 65_536},
		{batch: 384, m: 128, n: 128, k: 32},
		{m: 512, n: 512, k: 512, swapA: true},
		{m: 512, n: 512, k: 512, swapB: true},
	} {
		add(p.workload)
	}

	for _, c := range []struct {
		name string
		conv
	}{
		{"stem", conv{in: 3, out: 64, size: 224, taps: 7, stride: 2}},
		{"pointwise", conv{in: 256, out: 64, size: 56, taps: 1}},
		{"depthwise", conv{in: 144, out: 144, size: 56, taps: 3, groups: 144}},
		{"strided", conv{in: 128, out: 256, size: 28, taps: 3, stride: 2}},
		{"deep", conv{in: 512, out: 512, size: 7, taps: 3}},
		{"dilated", conv{in: 17, out: 33, size: 61, taps: 5, dilation: 2}},
		{"1d", conv{in: 80, out: 384, size: 3000, taps: 3, line: true}},
	} {
		add(func(k int) workload { return as(pick(gpu, "float32", "float16"), c.workload("conv/"+c.name, k)) })
	}

	for _, a := range []attend{
		{heads: 12, queries: 77, keys: 77, size: 64, causal: true},
		{heads: 12, queries: 1, keys: 1000, size: 64},
		{heads: 6, queries: 1500, keys: 1500, size: 64},
		{heads: 8, queries: 512, keys: 512, size: 128},
		{heads: 12, queries: 128, keys: 128, size: 32, masked: true},
	} {
		name := "attention/" + times(a.heads, a.queries, a.keys, a.size)
		switch {
		case a.causal:
			name += "/causal"
		case a.masked:
			name += "/masked"
		}
		add(func(k int) workload { return as(pick(gpu, "float32", "float16"), a.workload(name, k)) })
	}
	return all
}

// product is a batch of m×k matrices times k×n ones, of which either may be stored transposed.
type product struct {
	batch, m, n, k int
	swapA, swapB   bool
}

func (p product) workload(scale int) workload {
	name := "matmul/" + times(p.m, p.n, p.k)
	if p.batch > 0 {
		name += fmt.Sprintf("/batch%d", p.batch)
	}
	operand := func(rows, columns int, swapped bool, suffix string) input {
		in := data(rows, columns)
		if swapped {
			in, name = transposed(data(columns, rows)), name+suffix
		}
		if batch := scale * max(p.batch, 1); batch > 1 {
			in.Shape = append([]int{batch}, in.Shape...)
		}
		return in
	}
	a, b := operand(p.m, p.k, p.swapA, "/at"), operand(p.k, p.n, p.swapB, "/bt")
	return work(name, "matmul", a, b)
}

// times writes sizes as 2x3.
func times(sizes ...int) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(sizes), "[]"), " ", "x")
}
