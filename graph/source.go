package graph

import (
	"slices"

	"github.com/weft/weft/internal/dtype"
)

func source(t DType, shape Shape, device Device, e *Expr) *Node {
	if err := shape.check(t); err != nil {
		return Fail(err)
	}
	return newNode(t, slices.Clone(shape), device, e)
}

// Data returns an evaluated node, whose elements are in storage.
func Data(t DType, shape Shape, device Device, storage any) *Node {
	return source(t, shape, device, &Expr{Op: OpData, Ref: storage})
}

// Param returns the input of a trace that has the given index.
func Param(trace *Trace, index int, t DType, shape Shape, device Device) *Node {
	n := source(t, shape, device, &Expr{Op: OpParam, Bits: uint64(index)})
	n.trace = trace
	return n
}

// Call returns one result of a call of a compiled function. It keeps args and shape.
func Call(call any, result int, t DType, shape Shape, device Device, args []*Node) *Node {
	return newNode(t, shape, device, &Expr{Op: OpCall, Ref: call, Bits: uint64(result), Inputs: args}).inherit()
}

// Const returns a node whose elements all have the given bits. Its value is an argument of the
// kernels that use it, so another value compiles nothing.
func Const(t DType, bits uint64, shape Shape) *Node {
	return source(t, shape, nil, &Expr{Op: OpConst, Bits: bits})
}

// Full is Const with the value v, which a type that is not a float must hold exactly.
func Full(t DType, v float64, shape Shape) *Node {
	bits, ok := dtype.FromFloat(t, v)
	if !ok {
		return Failf(ErrArgument, nil, "%v cannot hold %v", t, v)
	}
	return Const(t, bits, shape)
}

// FullLike returns Full with the dtype and the shape of x.
func FullLike(x *Node, v float64) *Node {
	if Failed(x) != nil {
		return x
	}
	return Full(x.dtype, v, x.shape)
}

// Iota returns the integers 0, 1, 2, … in row-major order. They wrap if t is too narrow.
func Iota(t DType, shape Shape) *Node {
	if !t.IsInteger() {
		return Failf(ErrDType, nil, "iota of %v", t)
	}
	return source(t, shape, nil, &Expr{Op: OpIota})
}

// To returns x on a device. A node of the default CPU remembers its transfer, so that it is
// uploaded once, unless its storage is borrowed.
func To(x *Node, device Device) *Node {
	if Failed(x) != nil || x.device == device {
		return x
	}
	if known := x.upload.Load(); known != nil && known.device == device && !released(known) {
		return known
	}
	e := &Expr{Op: OpTransfer}
	e.Inputs = append(e.inputs[:0], x)
	n := newNode(x.dtype, x.shape, device, e).inherit()
	if x.device != nil && x.device.IsDefault() && !borrowed(x) {
		x.upload.Store(n)
	}
	return n
}

func borrowed(x *Node) bool {
	storage, ok := x.Expr().Ref.(interface{ Borrowed() bool })
	return ok && storage.Borrowed()
}

func released(x *Node) bool {
	storage, ok := x.Expr().Ref.(interface{ Released() bool })
	return ok && storage.Released()
}
