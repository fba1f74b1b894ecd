package ir

import (
	"fmt"
	"strings"

	"github.com/weft/weft/internal/dtype"
)

// String lists the kernel, one instruction a line.
func (k *Kernel) String() string {
	var out strings.Builder
	params := make([]string, len(k.Params))
	for i, p := range k.Params {
		params[i] = fmt.Sprintf("p%d %v", i, p.Type)
		if p.Memory != nil {
			params[i] = fmt.Sprintf("p%d []%v", i, p.Memory.Elem)
		}
	}
	fmt.Fprintf(&out, "kernel %s(%s) threads=%d shared=%d", k.Name, strings.Join(params, ", "), k.Threads, k.SharedBytes)
	if k.PrivateBytes > 0 {
		fmt.Fprintf(&out, " private=%d", k.PrivateBytes)
	}
	out.WriteByte('\n')
	printBlock(&out, k.Body, "  ")
	return out.String()
}

func printBlock(out *strings.Builder, b *Block, indent string) {
	for _, v := range b.Values {
		fmt.Fprintf(out, "%s%v\n", indent, v)
		if v.Body != nil {
			printBlock(out, v.Body, indent+"  ")
		}
		if v.Else != nil {
			fmt.Fprintf(out, "%selse\n", indent)
			printBlock(out, v.Else, indent+"  ")
		}
	}
}

// String describes the instruction, without its body.
func (x *Value) String() string {
	var words []string
	if x.Type != (Type{}) {
		words = append(words, fmt.Sprintf("v%d %v =", x.ID, x.Type))
	}
	words = append(words, x.Op.String())
	if a := x.Access; a != nil {
		place := fmt.Sprintf("p%d", a.Memory.Param)
		if a.Memory.Shared {
			place = fmt.Sprintf("shared@%d", a.Memory.Offset)
		} else if a.Memory.Private {
			place = fmt.Sprintf("private@%d", a.Memory.Offset)
		}
		words = append(words, fmt.Sprintf("%s.%v%+d", place, a.Memory.Elem, a.Disp))
	}
	if x.Var != nil {
		words = append(words, fmt.Sprintf("r%d", x.Var.ID))
	}
	for _, m := range x.Matrices {
		words = append(words, fmt.Sprintf("m%d", m.ID))
	}
	for _, arg := range x.Args {
		if arg == nil {
			words = append(words, "_")
		} else {
			words = append(words, fmt.Sprintf("v%d", arg.ID))
		}
	}
	switch x.Op {
	case OpConst:
		words = append(words, fmt.Sprint(dtype.ToFloat(x.Type.Elem, x.Imm)))
	case OpParam, OpExtract, OpExchange, OpShuffleFrom, OpMatrixLoad, OpMatrixStore:
		words = append(words, fmt.Sprint(x.Imm))
	case OpAtomic:
		words = append(words, x.Atomic().String())
	case OpBarrier:
		if x.Imm == 1 {
			words = append(words, "full")
		}
	case OpNarrow:
		words = append(words, dtype.DType(x.Imm).String())
	case OpIntrinsic:
		words = append(words, fmt.Sprintf("%q", x.Intrinsic.Text))
	case OpShuffle:
		words = append(words, fmt.Sprint(x.Pattern))
	}
	return strings.Join(words, " ")
}
