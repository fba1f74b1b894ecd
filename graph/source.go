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

// To returns x on a device.
func To(x *Node, device Device) *Node {
	if Failed(x) != nil || x.device == device {
		return x
	}
	e := &Expr{Op: OpTransfer}
	e.Inputs = append(e.inputs[:0], x)
	return newNode(x.dtype, x.shape, device, e).inherit()
}

// Join is To for an operand that meets another device. A node of the default CPU remembers the
// transfer, so that it is uploaded once, unless its storage is borrowed.
func Join(x *Node, device Device) *Node {
	if known := x.upload.Load(); known != nil && known.device == device {
		return known
	}
	n := To(x, device)
	storage, evaluated := x.Expr().Ref.(interface{ Borrowed() bool })
	onDefault := x.device != nil && x.device.IsDefault() || x.device == nil && evaluated
	if n != x && onDefault && (!evaluated || !storage.Borrowed()) {
		x.upload.Store(n)
	}
	return n
}
