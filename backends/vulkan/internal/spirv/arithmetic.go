package spirv

import (
	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/ir"
)

// forms is one instruction for each kind of argument.
type forms[T any] struct{ float, signed, unsigned, logical T }

func (f forms[T]) of(elem dtype.DType) T {
	switch {
	case elem == dtype.Bool:
		return f.logical
	case elem.IsFloat():
		return f.float
	case elem.IsSigned():
		return f.signed
	}
	return f.unsigned
}

var coreOps = map[ir.Op]forms[opcode]{
	ir.OpAdd: {opFAdd, opIAdd, opIAdd, 0},
	ir.OpSub: {opFSub, opISub, opISub, 0},
	ir.OpMul: {opFMul, opIMul, opIMul, 0},
	ir.OpDiv: {opFDiv, opSDiv, opUDiv, 0},
	ir.OpNeg: {opFNegate, opSNegate, opSNegate, 0},
	ir.OpAnd: {0, opBitwiseAnd, opBitwiseAnd, opLogicalAnd},
	ir.OpOr:  {0, opBitwiseOr, opBitwiseOr, opLogicalOr},
	ir.OpXor: {0, opBitwiseXor, opBitwiseXor, opLogicalNotEqual},
	ir.OpNot: {0, opNot, opNot, opLogicalNot},
	ir.OpShl: {0, opShiftLeftLogical, opShiftLeftLogical, 0},
	ir.OpShr: {0, opShiftRightArithmetic, opShiftRightLogical, 0},
	ir.OpEq:  {opFOrdEqual, opIEqual, opIEqual, 0},
	ir.OpNe:  {opFUnordNotEqual, opINotEqual, opINotEqual, 0},
	ir.OpLt:  {opFOrdLessThan, opSLessThan, opULessThan, 0},
	ir.OpLe:  {opFOrdLessThanEqual, opSLessThanEqual, opULessThanEqual, 0},

	ir.OpSelect: {logical: opSelect},
}

var extendedOps = map[ir.Op]forms[uint32]{
	ir.OpFMA:   {float: glslFma},
	ir.OpSqrt:  {float: glslSqrt},
	ir.OpFloor: {float: glslFloor},
	ir.OpCeil:  {float: glslCeil},
	ir.OpTrunc: {float: glslTrunc},
	ir.OpRound: {float: glslRoundEven},
	ir.OpAbs:   {float: glslFAbs, signed: glslSAbs},
	ir.OpMin:   {signed: glslSMin, unsigned: glslUMin},
	ir.OpMax:   {signed: glslSMax, unsigned: glslUMax},
}

// arithmetic emits an op that works lane by lane.
func (e *emitter) arithmetic(v *ir.Value) []id {
	args := make([][]id, len(v.Args))
	for i, arg := range v.Args {
		args[i] = e.lanes(arg)
	}
	if v.Op == ir.OpNarrow {
		return e.widen(e.narrow(args[0], dtype.DType(v.Imm)), dtype.DType(v.Imm))
	}
	if r := e.routineFor(v); r != nil {
		return e.inline(r, v.Args[0].Type.Elem, args...)
	}
	return each(v.Type.Lanes, func(lane int) id {
		return e.lane(v, each(len(args), func(i int) id { return args[i][lane] }))
	})
}

// routineFor returns the routine that gives v its meaning, or nil if an instruction does. A routine
// gets the device's own division and square root, of which it makes the IR's.
func (e *emitter) routineFor(v *ir.Value) *routine {
	elem := v.Type.Elem
	mend := !e.inRoutine && (!elem.IsFloat() || !e.target.ExactDivision)
	switch {
	case v.Op == ir.OpDiv && mend && elem.IsFloat():
		return &floatQuotient
	case v.Op == ir.OpDiv && mend:
		return &integerQuotient
	case v.Op == ir.OpSqrt && mend:
		return &squareRoot
	case elem == dtype.Float64 && roundings[v.Op] != nil:
		return roundings[v.Op]
	case v.Op == ir.OpRem:
		return &remainder
	case v.Op == ir.OpMulHi && elem == dtype.Uint64:
		return &highProduct
	case v.Op == ir.OpFMA && e.target.SplitFMA && v.Imm == 0:
		if elem == dtype.Float32 && e.target.Float64 {
			return &fmaInFloat64
		}
		return &fmaInIntegers
	}
	return nil
}

func (e *emitter) lane(v *ir.Value, args []id) id {
	elem, from := v.Type.Elem, v.Args[0].Type.Elem
	switch {
	case v.Op == ir.OpConvert && e.target.FoldsZeros && elem.IsFloat() && from.IsInteger():
		return e.convert(e.op(opBitwiseOr, from, args[0], e.convert(e.hiddenZero, dtype.Uint32, from)), from, elem)
	case v.Op == ir.OpConvert:
		return e.convert(args[0], from, elem)
	case v.Op == ir.OpBitcast && elem.IsFloat() == from.IsFloat():
		return args[0]
	case v.Op == ir.OpBitcast:
		return e.op(opBitcast, elem, args[0])
	case v.Op == ir.OpMulHi:
		halves := e.declareType(opTypeStruct, e.scalar(elem), e.scalar(elem))
		return e.op(opCompositeExtract, elem, e.result(opUMulExtended, halves, args...), 1)
	case from.IsFloat() && (v.Op == ir.OpMin || v.Op == ir.OpMax):
		return e.extreme(v.Op, elem, args[0], args[1])
	case from.IsFloat() && v.Op == ir.OpNe && args[0] == args[1]: // which a driver may take for false
		return e.op(opIsNan, elem, args[0])
	case from.IsFloat() && v.Op == ir.OpEq && args[0] == args[1]:
		return e.op(opLogicalNot, elem, e.op(opIsNan, elem, args[0]))
	}
	var result id
	if op := coreOps[v.Op].of(from); op != 0 {
		result = e.op(op, elem, args...)
	} else {
		result = e.op(opExtInst, elem, append([]uint32{e.glsl, extendedOps[v.Op].of(from)}, args...)...)
	}
	if from.IsFloat() {
		e.exact(result)
	}
	return result
}

// exact stops a driver from fusing or rearranging the instruction that gives x.
func (e *emitter) exact(x id) id {
	e.decorations.add(opDecorate, x, decorationNoContraction)
	return x
}

// extreme is a minimum or a maximum that passes on a NaN, as none of SPIR-V's does.
func (e *emitter) extreme(op ir.Op, elem dtype.DType, x, y id) id {
	less, more := x, y
	if op == ir.OpMax {
		less, more = y, x
	}
	wins := e.exact(e.op(opFOrdLessThan, dtype.Bool, less, more))
	return e.op(opSelect, elem, e.op(opLogicalOr, dtype.Bool, wins, e.op(opIsNan, dtype.Bool, x)), x, y)
}

func (e *emitter) convert(x id, from, to dtype.DType) id {
	switch {
	case to.IsFloat():
		return e.exact(e.op(forms[opcode]{opFConvert, opConvertSToF, opConvertUToF, 0}.of(from), to, x))
	case from.IsFloat():
		return e.op(forms[opcode]{signed: opConvertFToS, unsigned: opConvertFToU}.of(to), to, x)
	case from.Size() == to.Size():
		return x
	}
	return e.op(forms[opcode]{signed: opSConvert, unsigned: opUConvert}.of(from), to, x)
}
