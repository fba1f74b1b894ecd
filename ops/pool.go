package ops

import (
	"slices"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/compose"
	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/option"
	"github.com/weft/weft/tensor"
)

const (
	optCeilMode       option.Name = "CeilMode"
	optExcludePadding option.Name = "ExcludePadding"
)

// CeilMode gives a pooling a last window that overhangs the end, if that starts before the end of
// the input. The overhang counts for nothing.
var CeilMode = option.Flag(optCeilMode)

// ExcludePadding makes [AvgPool] divide by the number of elements that are not padding.
var ExcludePadding = option.Flag(optExcludePadding)

// MaxPool returns the greatest element in each position of a window, or NaN if there is one. The
// window has a length for each of the last axes of x: {3, 3} pools images [N, C, H, W], as PyTorch's
// max_pool2d does, and {3} lines. It takes [Stride], by default the window; [Dilation], by default 1;
// [Padding], by default 0, with the least value of the type; and [CeilMode].
func MaxPool[T tensor.Element](x tensor.Tensor[T], window []int, opts ...Option) tensor.Tensor[T] {
	o := options(opts)
	p, bad := newPooling(o.Check(node(x), optStride, optDilation, optPadding, optCeilMode), window, o)
	if bad != nil {
		return wrap[T](bad)
	}
	least, _ := dtype.Limits(x.DType())
	return wrap[T](compose.Blame(p.reduce(graph.OpReduceMax, node(x), least), node(x)))
}

// AvgPool returns the mean in each position of a window, which is given as for [MaxPool]. It takes
// [Stride], by default the window; [Padding], by default 0, with zeros that count in the mean;
// [ExcludePadding], under which a window of nothing but padding gives NaN; and [CeilMode].
func AvgPool[T tensor.Float](x tensor.Tensor[T], window []int, opts ...Option) tensor.Tensor[T] {
	o := options(opts)
	p, bad := newPooling(o.Check(node(x), optStride, optPadding, optExcludePadding, optCeilMode), window, o)
	if bad != nil {
		return wrap[T](bad)
	}
	return wrap[T](compose.Blame(compose.Widened(node(x), func(x *graph.Node) *graph.Node {
		count := graph.Full(x.DType(), 1, nil)
		for i, axis := range p {
			count = compose.Mul(count, graph.Cast(axis.counts(len(p)-1-i, o.Has(optExcludePadding)), x.DType()))
		}
		return compose.Div(p.reduce(graph.OpSum, x, 0), count)
	}), node(x)))
}

// GlobalMaxPool returns the maximum of each channel of x [N, C, …]. The other axes stay, with length 1.
func GlobalMaxPool[T tensor.Element](x tensor.Tensor[T]) tensor.Tensor[T] {
	return wrap[T](globalPool(graph.OpReduceMax, node(x)))
}

// GlobalAvgPool returns the mean of each channel of x [N, C, …]. The other axes stay, with length 1.
func GlobalAvgPool[T tensor.Float](x tensor.Tensor[T]) tensor.Tensor[T] {
	return wrap[T](globalPool(graph.OpMean, node(x)))
}

func globalPool(op graph.Op, x *graph.Node) *graph.Node {
	if len(x.Shape()) < 3 {
		return graph.Failf(graph.ErrShape, []*graph.Node{x}, "the input must be [N, C, …], with a spatial axis or more")
	}
	return graph.Reduce(op, x, compose.AllAxes(len(x.Shape()))[2:])
}

// pooling is a window's way along each of the last axes of a tensor.
type pooling []pooledAxis

type pooledAxis struct {
	slide
	length, taps, positions int
}

// newPooling fits a window to x, or returns an error node.
func newPooling(x *graph.Node, window []int, o options) (p pooling, bad *graph.Node) {
	operands, lead := []*graph.Node{x}, len(x.Shape())-len(window)
	if len(window) == 0 || lead < 0 {
		return nil, graph.Failf(graph.ErrShape, operands, "the window has %d axes, and needs from 1 to %d", len(window), len(x.Shape()))
	}
	if _, err := perAxis("the window", window, 1, len(window)); err != nil {
		return nil, graph.Fail(err, x)
	}
	slides, err := slides(o, len(window), window...)
	if err != nil {
		return nil, graph.Fail(err, x)
	}
	for i, s := range slides {
		a := pooledAxis{slide: s, length: x.Shape()[lead+i], taps: window[i]}
		padded := s.before + a.length + s.after
		last := padded - a.span() // the latest start of a window
		if further := last + shortfall(last, s.stride); o.Has(optCeilMode) && further < s.before+a.length {
			last = further
		}
		if last < 0 {
			return nil, graph.Failf(graph.ErrShape, operands, "%d taps, %d apart, do not fit a padded length of %d", a.taps, s.dilation, padded)
		}
		a.positions = last/s.stride + 1
		p = append(p, a)
	}
	return p, nil
}

func (a pooledAxis) span() int { return (a.taps-1)*a.dilation + 1 }

// overhang returns how far the last window reaches past the input.
func (a pooledAxis) overhang() int {
	return max(0, (a.positions-1)*a.stride+a.span()-a.before-a.length)
}

// reduce combines the elements of each window of x, which is surrounded by the bits of fill.
func (p pooling) reduce(op graph.Op, x *graph.Node, fill uint64) *graph.Node {
	rank := len(x.Shape())
	lead, before, after := rank-len(p), make([]int, rank), make([]int, rank)
	for i, a := range p {
		before[lead+i], after[lead+i] = a.before, a.overhang()
	}
	windows := graph.Pad(x, graph.Const(x.DType(), fill, nil), before, after)
	var taps []int
	for i, a := range slices.Backward(p) {
		windows, taps = graph.Unfold(windows, lead+i, a.taps, a.stride, a.dilation), append(taps, lead+2*i+1)
	}
	return compose.Squeeze(graph.Reduce(op, windows, taps), taps...)
}

// counts returns the number of elements that count in each window, or one number if all agree. It
// broadcasts over so many later axes.
func (a pooledAxis) counts(later int, excludePadding bool) *graph.Node {
	end := a.before + a.length + a.after
	from, to, t := 0, end, compose.IndexType(end+a.stride+a.taps)
	if excludePadding {
		from, to = a.before, a.before+a.length
	}
	if from == 0 && (a.positions-1)*a.stride+a.taps <= to {
		return graph.Full(t, float64(a.taps), nil)
	}
	start := compose.Mul(graph.Iota(t, slices.Repeat(graph.Shape{1}, 1+later).With(0, a.positions)), a.stride)
	inside := compose.Sub(compose.Binary(graph.OpMin, compose.Add(start, a.taps), to), compose.Binary(graph.OpMax, start, from))
	return compose.Binary(graph.OpMax, inside, 0)
}
