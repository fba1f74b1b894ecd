// Package matmul has the two matrix products of examples/kernels, which as a program cannot be imported, and
// the same in CUDA C++.
package matmul

//go:generate go tool weft gen

import (
	_ "embed"

	"github.com/weft/weft/kernels"
)

// CUDA is the source of the kernels naive and tiled. It needs SIDE defined.
//
//go:embed matmul.cu
var CUDA string

// Naive sets c to a·b, where a is m×k and b is k×n. A thread computes one element.
//
//weft:kernel
func Naive(t kernels.Thread, c, a, b []float32, m, k, n int) {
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

// Tiled is Naive for blocks of side×side threads. A block copies a square of each factor to
// shared memory, where every element is used side times.
//
//weft:kernel
func Tiled(t kernels.Thread, c, a, b []float32, m, k, n int, side kernels.Const) {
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
