package main

import (
	"github.com/weft/weft/kernels"
	"github.com/weft/weft/tensor"
)

// median sets each element of out to the median of the five around it in a signal, whose ends repeat.
//
//weft:kernel
func median[T kernels.Number](t kernels.Thread, out, signal []T) {
	i := t.Global().X
	if i >= len(signal) {
		return
	}
	var window [5]T
	for j := range window {
		window[j] = signal[min(max(i+j-2, 0), len(signal)-1)]
		for k := j; k > 0; k-- {
			window[k-1], window[k] = ordered(window[k-1], window[k])
		}
	}
	out[i] = window[2]
}

func ordered[T kernels.Number](a, b T) (T, T) { return min(a, b), max(a, b) }

func despeckle[T kernels.Number](signal tensor.Tensor[T]) tensor.Tensor[T] {
	n := signal.Dim(0)
	return medianKernel[T]().Apply(line(n), tensor.Zeros[T](n), signal)
}
