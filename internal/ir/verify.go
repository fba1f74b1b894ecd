package ir

import (
	"fmt"
	"slices"

	"github.com/weft/weft/internal/dtype"
)

// Verify checks that k is well typed and uses each value only where it is visible.
func Verify(k *Kernel) error {
	if k.Threads < 1 {
		return fmt.Errorf("ir: kernel %s has %d threads", k.Name, k.Threads)
	}
	return (&verifier{kernel: k, visible: make([]*Value, k.NumValues)}).block(k.Body, 0)
}

type verifier struct {
	kernel  *Kernel
	visible []*Value // by ID
}

// block checks b, which must have the given number of OpTests.
func (c *verifier) block(b *Block, tests int) error {
	if b == nil {
		return nil
	}
	for _, v := range b.Values {
		if problem := c.problem(v); problem != "" {
			return fmt.Errorf("ir: kernel %s: %s: %v", c.kernel.Name, problem, v)
		}
		c.visible[v.ID] = v
		inner := 0
		switch v.Op {
		case OpWhile:
			inner = 1
		case OpTest:
			tests--
		}
		if err := c.block(v.Body, inner); err != nil {
			return err
		}
		if err := c.block(v.Else, 0); err != nil {
			return err
		}
		if v.Op == OpFor {
			c.visible[v.ID] = nil
		}
	}
	for _, v := range b.Values {
		c.visible[v.ID] = nil
	}
	if tests != 0 {
		return fmt.Errorf("ir: kernel %s: a loop's test is missing or out of place", c.kernel.Name)
	}
	return nil
}

func (c *verifier) problem(v *Value) string {
	if v.Op == OpInvalid || v.Op >= numOps || v.ID >= len(c.visible) {
		return "malformed instruction"
	}
	for i, arg := range v.Args {
		if arg == nil && v.Access != nil && (i == 1 || i == 2) {
			continue
		}
		if arg == nil || arg.ID >= len(c.visible) || c.visible[arg.ID] != arg {
			return "an argument is not visible"
		}
	}
	if v.Type != (Type{}) && (v.Type.Lanes < 1 || dtype.Compute(v.Type.Elem) != v.Type.Elem) {
		return "no register has the type"
	}
	if !c.wellTyped(v) {
		return "wrong types"
	}
	return ""
}

func (t Type) is(k kinds) bool {
	switch {
	case t.Elem == dtype.Bool:
		return k&bools != 0
	case t.Elem.IsFloat():
		return k&floats != 0
	case t.Elem.IsSigned():
		return k&signed != 0
	}
	return t.Elem.IsInteger() && k&unsigned != 0
}

func (x *Value) takes(types ...Type) bool {
	return slices.EqualFunc(x.Args, types, func(arg *Value, t Type) bool { return arg.Type == t })
}

func (c *verifier) wellTyped(v *Value) bool {
	t := v.Type
	var first Type
	if len(v.Args) > 0 {
		first = v.Args[0].Type
	}
	if info := opTable[v.Op]; info.uniform > 0 {
		return first.is(info.takes) && v.takes(slices.Repeat([]Type{first}, info.uniform)...) && uniformResultFits(v, first)
	}
	switch v.Op {
	case OpConst:
		return v.takes() && t.is(anything)
	case OpParam:
		params := c.kernel.Params
		return v.takes() && v.Imm < uint64(len(params)) && params[v.Imm].Type == t && t.Lanes == 1
	case OpGroup, OpThread:
		return v.takes() && t == I32
	case OpSelect:
		return v.takes(t.Of(dtype.Bool), t, t)
	case OpConvert:
		return v.takes(t.Of(first.Elem)) && t.is(numbers) && first.is(numbers)
	case OpBitcast:
		return v.takes(t.Of(first.Elem)) && t.is(numbers) && first.Elem.Size() == t.Elem.Size()
	case OpSplat:
		return v.takes(t.Vec(1))
	case OpIota:
		return v.takes() && t.is(integers)
	case OpExtract:
		return v.takes(first) && t == first.Vec(1) && v.Imm < uint64(first.Lanes)
	case OpPack:
		return v.takes(slices.Repeat([]Type{t.Vec(1)}, t.Lanes)...)
	case OpAny:
		return v.takes(first) && first.is(bools) && t == Bool
	case OpGet:
		return v.takes() && v.Var != nil && v.Var.Type == t
	case OpSet:
		return v.Var != nil && v.takes(v.Var.Type)
	case OpFor:
		return v.takes(t, t, t) && (t == I32 || t == I64) && v.Body != nil
	case OpWhile:
		return v.takes() && v.Body != nil
	case OpTest:
		return v.takes(Bool)
	case OpAtomic:
		return atomicFits(v)
	case OpShuffleFrom:
		return v.takes(t, I32) && t.is(numbers) && t.Lanes == 1 && v.Imm&(v.Imm+1) == 0
	case OpIf:
		return v.takes(Bool) && v.Body != nil
	case OpIntrinsic:
		return v.Intrinsic != nil
	case OpAddress:
		return v.Access != nil && len(v.Args) == 3 && v.Offsets() == nil && v.Mask() == nil && !v.Access.Memory.Private
	case OpMatrixFill, OpMatrixLoad, OpMatrixStore, OpMatrixProduct:
		return matricesFit(c.kernel, v)
	case OpBarrier:
		return v.takes()
	}
	return accessFits(v)
}

func uniformResultFits(v *Value, arg Type) bool {
	switch {
	case v.Op.IsComparison():
		return v.Type == arg.Of(dtype.Bool)
	case v.Type != arg:
		return false
	case v.Op == OpNarrow:
		to := dtype.DType(v.Imm)
		return arg.Elem == dtype.Float32 && (to == dtype.Float16 || to == dtype.BFloat16)
	case v.Op == OpShuffle:
		return len(v.Pattern) == arg.Lanes && slices.Min(v.Pattern) >= 0 && slices.Max(v.Pattern) < 2*arg.Lanes
	case v.Op == OpExchange:
		return arg.Lanes == 1
	}
	return true
}

func accessFits(v *Value) bool {
	writes := v.Op != OpLoad && v.Op != OpPrefetch
	if v.Access == nil || len(v.Args) < 3 || writes != (len(v.Args) == 4) {
		return false
	}
	elem, data := v.Access.Memory.Elem, v.Type
	switch {
	case writes:
		data = v.Stored().Type
	case v.Op == OpPrefetch:
		data = TypeOf(elem)
	}
	return placeFits(v, data)
}

// placeFits reports whether the access v can move a value of the given type.
func placeFits(v *Value, data Type) bool {
	index, offsets, mask := v.Index().Type, v.Offsets(), v.Mask()
	return data.Elem == dtype.Compute(v.Access.Memory.Elem) && (index == I32 || index == I64) &&
		(offsets == nil || offsets.Type.is(signed) && offsets.Type.Lanes == data.Lanes) &&
		(mask == nil || mask.Type == Bool || mask.Type == data.Of(dtype.Bool))
}
