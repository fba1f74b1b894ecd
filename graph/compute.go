package graph

import (
	"fmt"
	"slices"

	"github.com/weft/weft/internal/dtype"
)

// Apply returns an elementwise op, other than a cast or a selection, of operands of one dtype,
// which it broadcasts. An integer to a negative power is 0, unless it is 1 or -1.
func Apply(op Op, xs ...*Node) *Node {
	if bad := Failed(xs...); bad != nil {
		return bad
	}
	if op >= numOps || primitives[op].arity != len(xs) || len(xs) == 0 {
		return Failf(ErrArgument, xs, "op %d is not elementwise on %d operands", op, len(xs))
	}
	if bad := checkDTypes(op, xs...); bad != nil {
		return bad
	}
	t := xs[0].dtype
	if t.IsComplex() {
		return applyComplex(op, xs[0], xs[len(xs)-1])
	}
	if OpEq <= op && op <= OpLe {
		t = dtype.Bool
	}
	return elementwise(op, t, xs...)
}

// Select returns yes where cond is true, and no elsewhere. It broadcasts all three.
func Select(cond, yes, no *Node) *Node {
	if bad := Failed(cond, yes, no); bad != nil {
		return bad
	}
	if bad := checkDTypes(OpSelect, yes, no); bad != nil {
		return bad
	}
	if cond.dtype != dtype.Bool {
		return Failf(ErrDType, []*Node{cond}, "the condition is %v, not bool", cond.dtype)
	}
	return elementwise(OpSelect, yes.dtype, cond, yes, no)
}

// Cast converts x. Integers wrap. Float to integer truncates and saturates, and NaN gives 0.
// Anything but zero is true. A 16-bit float is rounded to by way of float32. A complex x converts
// only to a complex type or to bool.
func Cast(x *Node, t DType) *Node {
	if Failed(x) != nil || x.dtype == t {
		return x
	}
	if x.dtype.IsComplex() || t.IsComplex() {
		return castComplex(x, t)
	}
	return elementwise(OpCast, t, x)
}

// Bitcast returns the bits of x as another type of the same size, which is 32 or 64 bits.
func Bitcast(x *Node, t DType) *Node {
	if Failed(x) != nil || x.dtype == t {
		return x
	}
	if t.Size() != x.dtype.Size() || t.Size() < 4 || t.IsComplex() || x.dtype.IsComplex() {
		return Failf(ErrDType, []*Node{x}, "cannot reinterpret %v as %v", x.dtype, t)
	}
	return elementwise(OpBitcast, t, x)
}

func elementwise(op Op, t DType, xs ...*Node) *Node {
	shape := xs[0].shape
	for _, x := range xs[1:] {
		var err error
		if shape, err = BroadcastShapes(shape, x.shape); err != nil {
			return Fail(err, xs...)
		}
	}
	var inputs [3]*Node
	device := meeting(xs...)
	for i, x := range xs {
		if inputs[i] = Broadcast(join(x, device), shape); Failed(inputs[i]) != nil {
			return inputs[i]
		}
	}
	return derive(t, shape, &Expr{Op: op}, inputs[:len(xs)]...)
}

// checkDTypes returns an error node unless xs have one dtype, which op takes.
func checkDTypes(op Op, xs ...*Node) *Node {
	t := xs[0].dtype
	for _, x := range xs {
		if x.dtype != t {
			return Failf(ErrDType, xs, "%v and %v differ; convert one with Cast", t, x.dtype)
		}
	}
	if !primitives[op].takes.has(t) {
		return Failf(ErrDType, xs, "%v is not defined for %v", op, t)
	}
	return nil
}

// Reduce combines x over the given axes, and keeps them with length 1. 16-bit floats accumulate in
// float32 and integers wrap. With nothing to combine, a sum is 0, a product 1, a mean NaN, and a
// minimum or a maximum is an error.
func Reduce(op Op, x *Node, axes []int) *Node {
	if Failed(x) != nil {
		return x
	}
	if op >= numOps || op.Class() != Reduction {
		return Failf(ErrArgument, []*Node{x}, "op %d is not a reduction", op)
	}
	if bad := checkDTypes(op, x); bad != nil {
		return bad
	}
	reduced, err := distinctAxes(x.shape, axes)
	if err != nil {
		return Fail(err, x)
	}
	slices.Sort(reduced)
	shape := slices.Clone(x.shape)
	for _, axis := range reduced {
		if shape[axis] == 0 && (op == OpReduceMin || op == OpReduceMax) {
			return Failf(ErrShape, []*Node{x}, "axis %d is empty, so it has no minimum or maximum", axis)
		}
		shape[axis] = 1
	}
	if slices.Equal(shape, x.shape) {
		return x
	}
	return derive(x.dtype, shape, &Expr{Op: op, Ints: reduced}, x)
}

// distinctAxes returns axes counted from the front, in the same order.
func distinctAxes(shape Shape, axes []int) ([]int, error) {
	out := make([]int, 0, len(axes))
	for _, a := range axes {
		axis, err := shape.Axis(a)
		if err != nil {
			return nil, err
		}
		if slices.Contains(out, axis) {
			return nil, fmt.Errorf("%w: axis %d is named twice", ErrShape, a)
		}
		out = append(out, axis)
	}
	return out, nil
}
