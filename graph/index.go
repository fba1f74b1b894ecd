package graph

import (
	"fmt"
	"slices"

	"github.com/weft/weft/internal/dtype"
)

// Gather is NumPy's take_along_axis: the result at (…, i, …) is x at (…, index[…, i, …], …). x and
// index have one rank, and broadcast on the other axes. A negative index counts from the end. One
// that is out of range reads nothing, and is an error when the result is read.
func Gather(x, index *Node, axis int) *Node {
	axis, bad := checkIndex(x, index, axis)
	if bad != nil {
		return bad
	}
	shape, err := BroadcastShapes(x.shape.With(axis, 1), index.shape)
	if err != nil {
		return Fail(err, x, index)
	}
	device := meeting(x, index)
	x = Broadcast(join(x, device), shape.With(axis, x.shape[axis]))
	index = Broadcast(wideIndex(join(index, device)), shape)
	if bad := Failed(x, index); bad != nil {
		return bad
	}
	return derive(x.dtype, shape, &Expr{Op: OpGather, Ints: []int{axis}}, x, index)
}

// ScatterMode says what a scatter does with an element that is already there.
type ScatterMode int

// The modes.
const (
	Replace       ScatterMode = iota // of duplicate indices the last wins
	ReplaceUnique                    // the caller knows that there are no duplicates
	Accumulate                       // every update is added, in order
	Append                           // ReplaceUnique into a cache: an index out of range gives ErrCacheFull
)

// IndexError returns the error of an index that is out of range, in a gather or a scatter with the
// given Ints, whose first operand has a shape.
func IndexError(op Op, ints []int, shape Shape) error {
	if op == OpScatter && ScatterMode(ints[1]) == Append {
		return fmt.Errorf("%w: its capacity is %d", ErrCacheFull, shape[ints[0]])
	}
	return fmt.Errorf("%v along axis %d of %v: %w", op, ints[0], shape, ErrIndex)
}

// Scatter is the reverse of [Gather]: a copy of x in which (…, index[…, i, …], …) is updated with
// updates at (…, i, …). index and updates broadcast with each other, and to x on the other axes.
func Scatter(x, index, updates *Node, axis int, mode ScatterMode) *Node {
	axis, bad := checkIndex(x, index, axis)
	if bad != nil {
		return bad
	}
	if Failed(updates) != nil {
		return updates
	}
	check := OpScatter
	if mode == Accumulate {
		check = OpAdd
	}
	if bad := checkDTypes(check, x, updates); bad != nil {
		return bad
	}
	shape, err := BroadcastShapes(index.shape, updates.shape)
	if err != nil {
		return Fail(err, index, updates)
	}
	if len(shape) != len(x.shape) {
		return Failf(ErrShape, []*Node{x, updates}, "the updates have too many axes")
	}
	shape = x.shape.With(axis, shape[axis])
	device := meeting(x, index, updates)
	index, updates = Broadcast(wideIndex(join(index, device)), shape), Broadcast(join(updates, device), shape)
	if bad := Failed(index, updates); bad != nil {
		return bad
	}
	return derive(x.dtype, x.shape, &Expr{Op: OpScatter, Ints: []int{axis, int(mode)}}, x, index, updates)
}

func checkIndex(x, index *Node, axis int) (int, *Node) {
	operands := []*Node{x, index}
	switch {
	case Failed(x, index) != nil:
		return 0, Failed(x, index)
	case !index.dtype.IsInteger():
		return 0, Failf(ErrDType, operands, "the indices are %v, not integers", index.dtype)
	case len(index.shape) != len(x.shape):
		return 0, Failf(ErrShape, operands, "the indices must have %d axes too", len(x.shape))
	}
	axis, err := x.shape.Axis(axis)
	if err != nil {
		return 0, Fail(err, x, index)
	}
	if x.shape[axis] == 0 && !slices.Contains(index.shape, 0) {
		return 0, Failf(ErrIndex, operands, "axis %d is empty", axis)
	}
	return axis, nil
}

// wideIndex returns index as int32 or int64, the two types that kernels index with.
func wideIndex(index *Node) *Node {
	switch index.dtype {
	case dtype.Int64, dtype.Uint32:
		return Cast(index, dtype.Int64)
	case dtype.Uint64: // a huge index must not turn negative
		return Cast(Apply(OpMin, index, FullLike(index, 1<<62)), dtype.Int64)
	}
	return Cast(index, dtype.Int32)
}
