package main

import (
	"github.com/weft/weft/kernels"
	"github.com/weft/weft/tensor"
)

// naiveMatMul sets c to a·b, where a is m×k and b is k×n. A thread computes one element.
//
//weft:kernel
func naiveMatMul(t kernels.Thread, c, a, b []float32, m, k, n int) {
	row, column := t.Global().Y, t.Global().X
	if row >= m || column >= n {
		return
	}
	var sum float32
	for i := range k {
		sum = kernels.FMA(a[row*k+i], b[i*n+column], sum)
	}
	c[row*n+column] = sum
}

func multiplyNaive(a, b tensor.Tensor[float32]) tensor.Tensor[float32] {
	m, k, n := a.Dim(0), a.Dim(1), b.Dim(1)
	return naiveMatMulKernel.Apply(squares(n, m), tensor.Zeros[float32](m, n), a, b, m, k, n)
}
