package main

import (
	"github.com/weft/weft/kernels"
	"github.com/weft/weft/tensor"
)

// tiledMatMul is naiveMatMul for blocks of side×side threads. A block copies a square of each factor to
// shared memory, where every element is used side times.
//
//weft:kernel
func tiledMatMul(t kernels.Thread, c, a, b []float32, m, k, n int, side kernels.Const) {
	s := int(side)
	left, right := kernels.Shared[float32](t, int(side*side)), kernels.Shared[float32](t, int(side*side))
	x, y := t.Index().X, t.Index().Y
	row, column := t.Global().Y, t.Global().X

	// A thread beyond the edge cannot return early: the others need its copies, and wait for it.
	var sum float32
	for start := 0; start < k; start += s {
		var fromA, fromB float32
		if row < m && start+x < k {
			fromA = a[row*k+start+x]
		}
		if start+y < k && column < n {
			fromB = b[(start+y)*n+column]
		}
		left[y*s+x], right[y*s+x] = fromA, fromB
		t.Barrier() // the squares are complete
		for i := range s {
			sum = kernels.FMA(left[y*s+i], right[i*s+x], sum)
		}
		t.Barrier() // and no thread still reads them
	}
	if row < m && column < n {
		c[row*n+column] = sum
	}
}

func multiplyTiled(a, b tensor.Tensor[float32]) tensor.Tensor[float32] {
	m, k, n := a.Dim(0), a.Dim(1), b.Dim(1)
	return tiledMatMulKernel.Apply(squares(n, m), tensor.Zeros[float32](m, n), a, b, m, k, n, side)
}
