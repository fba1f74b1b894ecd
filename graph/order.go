package graph

import (
	"slices"

	"github.com/weft/weft/internal/dtype"
)

// Scan returns the running reduction of x along an axis: element i combines elements 0 to i. op is
// OpSum, OpProd, OpReduceMin or OpReduceMax. 16-bit floats accumulate in float32, and integers wrap.
//
// The primitive has at most one axis after its own, which is longer than 1.
func Scan(op Op, x *Node, axis int) *Node {
	if Failed(x) != nil {
		return x
	}
	if op >= numOps || op.Class() != Reduction || op == OpMean {
		return Failf(ErrArgument, []*Node{x}, "op %d has no running form", op)
	}
	check := OpScan
	if op == OpSum && x.dtype.IsComplex() {
		check = OpSum
	}
	if bad := checkDTypes(check, x); bad != nil {
		return bad
	}
	axis, err := x.shape.Axis(axis)
	if err != nil {
		return Fail(err, x)
	}
	if x.shape[axis] == 1 || x.shape.Size() == 0 {
		return x
	}
	shape := slices.Clone(x.shape[:axis+1])
	if inner := x.shape[axis+1:].Size(); inner > 1 {
		shape = append(shape, inner)
	}
	return Reshape(derive(x.dtype, shape, &Expr{Op: OpScan, Ints: []int{axis, int(op)}}, Reshape(x, shape)), x.shape)
}

// longestSort leaves a kernel room to pad a row and still number it in 32 bits.
const longestSort = 1 << 30

// Sort returns the int32 positions of the count least keys along the last axis, the least first, and
// the earlier of equals first. The keys are uint32 or uint64: every other order is a map to those,
// and the sorted values are a [Gather].
func Sort(keys *Node, count int) *Node {
	operands, last := []*Node{keys}, len(keys.shape)-1
	switch {
	case Failed(keys) != nil:
		return keys
	case keys.dtype != dtype.Uint32 && keys.dtype != dtype.Uint64:
		return Failf(ErrDType, operands, "the keys are %v, not uint32 or uint64", keys.dtype)
	case last < 0:
		return Failf(ErrShape, operands, "there is no axis to sort along")
	case keys.shape[last] > longestSort:
		return Failf(ErrShape, operands, "cannot sort more than %d elements along an axis", longestSort)
	case count < 0 || count > keys.shape[last]:
		return Failf(ErrArgument, operands, "cannot take %d of %d elements", count, keys.shape[last])
	}
	return derive(dtype.Int32, keys.shape.With(last, count), &Expr{Op: OpSort}, keys)
}
