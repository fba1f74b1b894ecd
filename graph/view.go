package graph

import (
	"slices"
)

// Reshape returns the elements of x, in the same order, in another shape. One length may be -1.
func Reshape(x *Node, shape Shape) *Node {
	if Failed(x) != nil {
		return x
	}
	out := slices.Clone(shape)
	open := slices.Index(out, -1)
	if open >= 0 {
		out[open] = 1
	}
	valid := out.check(x.dtype) == nil && (open < 0 || out.Size() > 0)
	if valid && open >= 0 {
		out[open] = x.shape.Size() / out.Size()
	}
	if !valid || out.Size() != x.shape.Size() {
		return Failf(ErrShape, []*Node{x}, "cannot reshape %d elements to %v", x.shape.Size(), slices.Clone(shape))
	}
	if slices.Equal(out, x.shape) {
		return x
	}
	return derive(x.dtype, out, &Expr{Op: OpReshape}, x)
}

// Permute returns x with its axes reordered: axis i of the result is axis axes[i] of x.
func Permute(x *Node, axes []int) *Node {
	if Failed(x) != nil {
		return x
	}
	order, err := distinctAxes(x.shape, axes)
	if err != nil {
		return Fail(err, x)
	}
	if len(order) != len(x.shape) {
		return Failf(ErrShape, []*Node{x}, "the order %v must name all %d axes", slices.Clone(axes), len(x.shape))
	}
	if slices.IsSorted(order) {
		return x
	}
	shape := make(Shape, len(order))
	for i, axis := range order {
		shape[i] = x.shape[axis]
	}
	return derive(x.dtype, shape, &Expr{Op: OpPermute, Ints: order}, x)
}

// Broadcast repeats x to fill shape, by NumPy's rules.
func Broadcast(x *Node, shape Shape) *Node {
	if Failed(x) != nil || slices.Equal(x.shape, shape) {
		return x
	}
	shape = slices.Clone(shape)
	if joint, err := BroadcastShapes(x.shape, shape); err != nil || !slices.Equal(joint, shape) {
		return Failf(ErrShape, []*Node{x}, "cannot broadcast to %v", shape)
	}
	return derive(x.dtype, shape, &Expr{Op: OpBroadcast}, x)
}

// Range is Len indices along an axis: Start, Start+Step, and so on. Step may be negative.
type Range struct{ Start, Len, Step int }

// Slice takes one range from each axis of x.
func Slice(x *Node, ranges []Range) *Node {
	if Failed(x) != nil {
		return x
	}
	if len(ranges) != len(x.shape) {
		return Failf(ErrShape, []*Node{x}, "%d ranges for %d axes", len(ranges), len(x.shape))
	}
	shape, ints, whole := make(Shape, len(ranges)), make([]int, 0, 2*len(ranges)), true
	for axis, r := range ranges {
		n := x.shape[axis]
		if r.Len == 0 {
			r.Start = 0
		}
		if r.Len <= 1 {
			r.Step = 1
		}
		if !r.within(n) {
			return Failf(ErrIndex, []*Node{x}, "%d elements from %d in steps of %d do not fit axis %d", r.Len, r.Start, r.Step, axis)
		}
		shape[axis], ints = r.Len, append(ints, r.Start, r.Step)
		whole = whole && r.Len == n && r.Step == 1
	}
	if whole {
		return x
	}
	return derive(x.dtype, shape, &Expr{Op: OpSlice, Ints: ints}, x)
}

func (r Range) within(n int) bool {
	switch {
	case r.Len == 0:
		return true
	case r.Len < 0 || r.Start < 0 || r.Start >= n || r.Step == 0:
		return false
	case r.Step > 0:
		return r.Len-1 <= (n-1-r.Start)/r.Step
	}
	return r.Len-1 <= -(r.Start / r.Step)
}

// Narrow is Slice along one axis, which must be in range and not negative.
func Narrow(x *Node, axis int, r Range) *Node {
	if Failed(x) != nil {
		return x
	}
	ranges := make([]Range, len(x.shape))
	for i, n := range x.shape {
		ranges[i] = Range{0, n, 1}
	}
	ranges[axis] = r
	return Slice(x, ranges)
}

// Pad surrounds x with the 0-d fill: before[i] and after[i] elements along axis i.
func Pad(x, fill *Node, before, after []int) *Node {
	operands := []*Node{x, fill}
	switch {
	case Failed(x, fill) != nil:
		return Failed(x, fill)
	case fill.dtype != x.dtype || len(fill.shape) != 0:
		return Failf(ErrArgument, operands, "the fill must be one %v", x.dtype)
	case len(before) != len(x.shape) || len(after) != len(x.shape):
		return Failf(ErrShape, operands[:1], "padding is needed for each of %d axes", len(x.shape))
	}
	shape := slices.Clone(x.shape)
	for i := range shape {
		if Shape([]int{before[i]}).check(x.dtype) != nil || Shape([]int{after[i]}).check(x.dtype) != nil {
			return Failf(ErrArgument, operands[:1], "padding of %d and %d is negative or too large", before[i], after[i])
		}
		shape[i] += before[i] + after[i]
	}
	if slices.Equal(shape, x.shape) {
		return x
	}
	return derive(x.dtype, shape, &Expr{Op: OpPad, Ints: slices.Clone(before)}, x, fill)
}

// Concat joins xs along an axis. They must agree on the others.
func Concat(axis int, xs ...*Node) *Node {
	if bad := Failed(xs...); bad != nil {
		return bad
	}
	if len(xs) == 0 {
		return Failf(ErrArgument, nil, "nothing to join")
	}
	first := xs[0]
	axis, err := first.shape.Axis(axis)
	if err != nil {
		return Fail(err, first)
	}
	shape := first.shape.With(axis, 0)
	for _, x := range xs {
		if x.dtype != first.dtype {
			return Failf(ErrDType, []*Node{first, x}, "%v and %v differ", first.dtype, x.dtype)
		}
		if len(x.shape) != len(shape) || !slices.Equal(x.shape.With(axis, shape[axis]), shape) {
			return Failf(ErrShape, []*Node{first, x}, "all axes but %d must agree", axis)
		}
		shape[axis] += x.shape[axis]
		if err := shape.check(x.dtype); err != nil {
			return Fail(err, first, x)
		}
	}
	if len(xs) == 1 {
		return first
	}
	return derive(first.dtype, shape, &Expr{Op: OpConcat, Ints: []int{axis}}, xs...)
}

// Unfold replaces an axis of x by two: the positions of a window, step apart, and the window's taps,
// dilation apart. Reducing the second is pooling.
func Unfold(x *Node, axis, taps, step, dilation int) *Node {
	if Failed(x) != nil {
		return x
	}
	axis, err := x.shape.Axis(axis)
	if err != nil {
		return Fail(err, x)
	}
	n := x.shape[axis]
	if taps < 1 || step < 1 || dilation < 1 {
		return Failf(ErrArgument, []*Node{x}, "a window's size, stride and dilation must be positive")
	}
	if n < 1 || taps-1 > (n-1)/dilation {
		return Failf(ErrShape, []*Node{x}, "%d taps, %d apart, do not fit a length of %d", taps, dilation, n)
	}
	positions := (n-1-(taps-1)*dilation)/step + 1
	shape := slices.Insert(x.shape.With(axis, positions), axis+1, taps)
	return derive(x.dtype, shape, &Expr{Op: OpUnfold, Ints: []int{axis, min(step, n), min(dilation, n)}}, x)
}
