// Package compose is the vocabulary in which packages tensor and ops write formulas over graph
// nodes. As in package graph, a node that carries an error passes through every function.
package compose

import (
	"math"
	"slices"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/dtype"
)

// Operand is the second operand of a binary op: a node, or a number that takes the first's dtype.
type Operand interface{ *graph.Node | float64 | int }

// Binary applies an elementwise op to x and y.
func Binary[Y Operand](op graph.Op, x *graph.Node, y Y) *graph.Node {
	switch y := any(y).(type) {
	case *graph.Node:
		return graph.Apply(op, x, y)
	case int:
		return graph.Apply(op, x, graph.FullLike(x, float64(y)))
	}
	return graph.Apply(op, x, graph.FullLike(x, any(y).(float64)))
}

// Add returns x+y.
func Add[Y Operand](x *graph.Node, y Y) *graph.Node { return Binary(graph.OpAdd, x, y) }

// Sub returns x-y.
func Sub[Y Operand](x *graph.Node, y Y) *graph.Node { return Binary(graph.OpSub, x, y) }

// Mul returns x*y.
func Mul[Y Operand](x *graph.Node, y Y) *graph.Node { return Binary(graph.OpMul, x, y) }

// Div returns x/y.
func Div[Y Operand](x *graph.Node, y Y) *graph.Node { return Binary(graph.OpDiv, x, y) }

// Eq returns x == y.
func Eq[Y Operand](x *graph.Node, y Y) *graph.Node { return Binary(graph.OpEq, x, y) }

// Ne returns x != y.
func Ne[Y Operand](x *graph.Node, y Y) *graph.Node { return Binary(graph.OpNe, x, y) }

// Lt returns x < y.
func Lt[Y Operand](x *graph.Node, y Y) *graph.Node { return Binary(graph.OpLt, x, y) }

// Neg returns -x.
func Neg(x *graph.Node) *graph.Node { return graph.Apply(graph.OpNeg, x) }

// Abs returns |x|.
func Abs(x *graph.Node) *graph.Node { return graph.Apply(graph.OpAbs, x) }

// Sqrt returns √x.
func Sqrt(x *graph.Node) *graph.Node { return graph.Apply(graph.OpSqrt, x) }

// Exp returns eˣ.
func Exp(x *graph.Node) *graph.Node { return graph.Apply(graph.OpExp, x) }

// Log returns the natural logarithm of x.
func Log(x *graph.Node) *graph.Node { return graph.Apply(graph.OpLog, x) }

// Reciprocal returns 1/x.
func Reciprocal(x *graph.Node) *graph.Node { return Div(graph.FullLike(x, 1), x) }

// Widen returns a 16-bit float x as float32, and any other x as it is.
func Widen(x *graph.Node) *graph.Node {
	if !x.DType().IsFloat() {
		return x
	}
	return graph.Cast(x, dtype.Compute(x.DType()))
}

// Widened returns f(x), computed in float32 and rounded once if x is a 16-bit float.
func Widened(x *graph.Node, f func(*graph.Node) *graph.Node) *graph.Node {
	return graph.Cast(f(Widen(x)), x.DType())
}

// IndexType returns the narrower of int32 and int64 that holds n.
func IndexType(n int) graph.DType {
	if n <= math.MaxInt32 {
		return dtype.Int32
	}
	return dtype.Int64
}

// Positions numbers the elements of shape in row-major order, in a type that holds their count.
func Positions(shape graph.Shape) *graph.Node { return graph.Iota(IndexType(shape.Size()), shape) }

// Along returns the elements of x in one line along the given axis of rank axes.
func Along(x *graph.Node, axis, rank int) *graph.Node {
	return graph.Reshape(x, slices.Repeat(graph.Shape{1}, rank).With(axis, x.Shape().Size()))
}
