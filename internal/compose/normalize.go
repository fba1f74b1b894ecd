package compose

import (
	"github.com/weft/weft/graph"
)

// The functions of this file take valid, ascending axes.

// Softmax returns eˣ divided by its sum, without overflow.
func Softmax(x *graph.Node, axes []int) *graph.Node {
	return Widened(x, func(x *graph.Node) *graph.Node {
		e := Exp(Sub(x, Peak(x, axes)))
		return Mul(e, Reciprocal(graph.Reduce(graph.OpSum, e, axes)))
	})
}

// LogSoftmax returns the logarithm of [Softmax], and is accurate where that would underflow.
func LogSoftmax(x *graph.Node, axes []int) *graph.Node {
	return Widened(x, func(x *graph.Node) *graph.Node {
		d := Sub(x, Peak(x, axes))
		return Sub(d, Log(graph.Reduce(graph.OpSum, Exp(d), axes)))
	})
}

// Center returns x less its mean, and its variance. The scheduler recognises this form, a sum or a
// mean of d*d with d = x - mean(x), and finds the mean and the variance in one pass.
func Center(x *graph.Node, axes []int, ddof float64) (d, mean, variance *graph.Node) {
	mean = graph.Reduce(graph.OpMean, x, axes)
	d = Sub(x, mean)
	squares := Mul(d, d)
	if ddof == 0 {
		return d, mean, graph.Reduce(graph.OpMean, squares, axes)
	}
	freedom := max(float64(Extent(x, axes).Size())-ddof, 0)
	return d, mean, Div(graph.Reduce(graph.OpSum, squares, axes), freedom)
}

// Rsqrt returns 1/√x.
func Rsqrt(x *graph.Node) *graph.Node { return Reciprocal(Sqrt(x)) }
