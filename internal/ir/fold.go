package ir

import (
	"math/bits"

	"github.com/weft/weft/internal/dtype"
)

func (x *Value) isBits(bits uint64) bool { return x.Op == OpConst && x.Imm == bits }

// SplitConstant returns x as base + offset, for a constant offset. The builder keeps the constant
// part of an integer sum outermost, so that it ends up as the displacement of an address and an
// unrolled loop needs one index, not one for each copy.
func (x *Value) SplitConstant() (base *Value, offset int64) {
	switch {
	case x.Op == OpConst:
		return x.Like(0), int64(x.Imm)
	case x.Op == OpAdd && x.Args[1].Op == OpConst:
		return x.Args[0], int64(x.Args[1].Imm)
	}
	return x, 0
}

// foldInteger returns a simpler form of x op y on integers or bools, or nil.
func foldInteger(op Op, x, y *Value) *Value {
	if x.Op == OpConst && y.Op == OpConst {
		return foldConstants(op, x, y)
	}
	commutes := op == OpAdd || op == OpMul || op == OpAnd || op == OpOr || op == OpXor
	if commutes && x.Op == OpConst {
		return y.Binary(op, x)
	}
	if y.Op == OpConst {
		return foldConstantRight(op, x, y)
	}
	if op == OpAdd && x.Type.Lanes == 1 {
		xBase, xOffset := x.SplitConstant()
		yBase, yOffset := y.SplitConstant()
		if xOffset != 0 || yOffset != 0 {
			return xBase.Add(yBase).Add(uint64(xOffset + yOffset))
		}
	}
	return nil
}

func foldConstantRight(op Op, x, y *Value) *Value {
	c := y.Imm
	base, offset := x.SplitConstant()
	unsignedPower := !x.Type.Elem.IsSigned() && bits.OnesCount64(c) == 1
	switch {
	case c == 0 && (op == OpAdd || op == OpOr || op == OpXor || op == OpShl || op == OpShr),
		c == 1 && (op == OpMul || op == OpDiv),
		c == 1 && op == OpAnd && x.Type.Elem == dtype.Bool:
		return x
	case c == 0 && (op == OpMul || op == OpAnd), c == 1 && op == OpRem:
		return x.Like(0)
	case op == OpSub:
		return x.Add(-c)
	case op == OpAdd && offset != 0:
		return base.Add(uint64(offset) + c)
	case op == OpMul && offset != 0 && x.Type.Lanes == 1:
		return base.Mul(y).Add(uint64(offset) * c)
	case op == OpDiv && unsignedPower:
		return x.Shr(bits.TrailingZeros64(c))
	case op == OpRem && unsignedPower:
		return x.And(c - 1)
	}
	return nil
}

func foldConstants(op Op, x, y *Value) *Value {
	b, l, r := x.builder, x.Imm, y.Imm
	less := l < r
	if x.Type.Elem.IsSigned() {
		less = int64(l) < int64(r)
	}
	truth := x.Type.Of(dtype.Bool)
	switch op {
	case OpAdd:
		return b.Bits(x.Type, l+r)
	case OpSub:
		return b.Bits(x.Type, l-r)
	case OpMul:
		return b.Bits(x.Type, l*r)
	case OpAnd:
		return b.Bits(x.Type, l&r)
	case OpOr:
		return b.Bits(x.Type, l|r)
	case OpMin:
		return b.Const(truth, less).Select(x, y)
	case OpMax:
		return b.Const(truth, less).Select(y, x)
	case OpEq:
		return b.Const(truth, l == r)
	case OpLt:
		return b.Const(truth, less)
	case OpLe:
		return b.Const(truth, less || l == r)
	}
	return nil
}
