package ptx

import (
	"fmt"

	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/ir"
)

// opcodes holds the ops that are one instruction on floats or on integers, less its type. An
// explicit .rn is what stops the assembler from contracting a multiplication and an addition.
var opcodes = map[ir.Op]struct{ float, integer string }{
	ir.OpAdd:   {"add.rn.", "add."},
	ir.OpSub:   {"sub.rn.", "sub."},
	ir.OpMul:   {"mul.rn.", "mul.lo."},
	ir.OpDiv:   {float: "div.rn."},
	ir.OpMulHi: {integer: "mul.hi."},
	ir.OpFMA:   {float: "fma.rn."},
	ir.OpMin:   {integer: "min."},
	ir.OpMax:   {integer: "max."},
	ir.OpNeg:   {float: "neg."},
	ir.OpAbs:   {"abs.", "abs."},
	ir.OpSqrt:  {float: "sqrt.rn."},
	ir.OpEq:    {"setp.eq.", "setp.eq."},
	ir.OpNe:    {"setp.neu.", "setp.ne."},
	ir.OpLt:    {"setp.lt.", "setp.lt."},
	ir.OpLe:    {"setp.le.", "setp.le."},
}

var roundings = map[ir.Op]string{ir.OpFloor: "rmi", ir.OpCeil: "rpi", ir.OpTrunc: "rzi", ir.OpRound: "rni"}

// arithmetic computes one lane of v from that lane of its arguments.
func (e *emitter) arithmetic(v *ir.Value, args []reg) reg {
	if len(args) == 0 {
		return e.unknown(v)
	}
	c, elem := classOf(v.Type.Elem), v.Args[0].Type.Elem
	t := typeName(elem)
	opcode := opcodes[v.Op].integer
	if elem.IsFloat() {
		opcode = opcodes[v.Op].float
	}
	if opcode != "" {
		return e.def(c, opcode+t, args...)
	}

	switch v.Op {
	case ir.OpDiv, ir.OpRem:
		return e.divide(v, args[0], args[1])
	case ir.OpMin, ir.OpMax:
		return e.floatExtreme(v.Op.String(), elem, args[0], args[1])
	case ir.OpNeg:
		return e.def(c, "sub."+t, "0", args[0])
	case ir.OpFloor, ir.OpCeil, ir.OpTrunc, ir.OpRound:
		return e.def(c, "cvt."+roundings[v.Op]+"."+t+"."+t, args[0])
	case ir.OpAnd, ir.OpOr, ir.OpXor, ir.OpNot:
		return e.def(c, v.Op.String()+"."+c.String(), args...)
	case ir.OpShl:
		return e.def(c, "shl."+c.String(), args[0], e.convert(dtype.Uint32, elem, args[1]))
	case ir.OpShr:
		return e.def(c, "shr."+t, args[0], e.convert(dtype.Uint32, elem, args[1]))
	case ir.OpSelect:
		if capsMagnitude(v) && e.use(nanMinMax) {
			return e.floatExtreme("min", dtype.Float32, args[1], args[2])
		}
		return e.choose(c, args[0], args[1], args[2])
	case ir.OpConvert:
		return e.convert(v.Type.Elem, elem, args[0])
	case ir.OpNarrow:
		to := dtype.DType(v.Imm)
		return e.unpack(to, e.pack(to, args), 0)
	}
	return e.unknown(v)
}

func (e *emitter) unknown(v *ir.Value) reg {
	e.err = fmt.Errorf("no translation for %v", v.Op)
	return ""
}

// capsMagnitude reports whether a select is |x|.AtMost(limit), for a positive float32 constant.
func capsMagnitude(v *ir.Value) bool {
	over, limit, x := v.Args[0], v.Args[1], v.Args[2]
	return v.Type.Elem == dtype.Float32 && x.Op == ir.OpAbs && limit.Op == ir.OpConst && dtype.ToFloat(dtype.Float32, limit.Imm) > 0 &&
		over.Op == ir.OpLt && over.Args[0] == limit && over.Args[1] == x
}

// floatExtreme is a min or max that passes NaN on, which the plain instructions do not.
func (e *emitter) floatExtreme(opcode string, elem dtype.DType, x, y reg) reg {
	c, t := classOf(elem), typeName(elem)
	if elem == dtype.Float32 && e.use(nanMinMax) {
		return e.def(c, opcode+".NaN.f32", x, y)
	}
	nan := "0x7fc00000"
	if c == b64 {
		nan = "0x7ff8000000000000"
	}
	return e.choose(c, e.def(pred, "setp.nan."+t, x, y), nan, e.def(c, opcode+"."+t, x, y))
}

func (e *emitter) choose(c class, condition reg, yes, no string) reg {
	if c == pred {
		otherwise := e.def(pred, "and.pred", e.def(pred, "not.pred", condition), no)
		return e.def(pred, "or.pred", e.def(pred, "and.pred", condition, yes), otherwise)
	}
	return e.def(c, "selp."+c.String(), yes, no, condition)
}

func (e *emitter) convert(to, from dtype.DType, x reg) reg {
	rounding := ""
	switch {
	case to.IsInteger() && from.IsInteger() && to.Size() == from.Size():
		return x
	case to.IsInteger() && from.IsFloat():
		rounding = "rzi."
	case to.IsFloat() && (from.IsInteger() || to.Size() < from.Size()):
		rounding = "rn."
	}
	return e.def(classOf(to), "cvt."+rounding+typeName(to)+"."+typeName(from), x)
}
