package amd64

import (
	"fmt"
	"strings"

	"github.com/weft/weft/backends/cpu/internal/regalloc"
)

// listing is the allocated machine IR as text, with loops and branches indented. What the allocator
// added reads "move", "spill" or "reload". Vector registers are v0 to v31, whatever their width.
type listing struct {
	strings.Builder
	depth int
}

var generalNames = [...]string{"rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "scratch"}

func (l location) text(class, indexClass regalloc.Class) string {
	switch {
	case l.mode == relative:
		return fmt.Sprintf("[constants+%d]", l.disp)
	case l.mode == based:
		return fmt.Sprintf("[%s%+d]", registerName(generalClass, l.base), l.disp)
	case l.mode == indexed:
		return fmt.Sprintf("[%s+%s*%d%+d]", registerName(generalClass, l.base), registerName(indexClass, l.index), l.scale, l.disp)
	}
	return registerName(class, l.base)
}

func registerName(class regalloc.Class, r uint8) string {
	if class == generalClass && int(r) < len(generalNames) {
		return generalNames[r]
	}
	return fmt.Sprintf("%c%d", "rvk"[class], r)
}

func (l *listing) line(name string, operands ...string) {
	fmt.Fprintf(l, "%*s%s\n", 2*l.depth, "", strings.TrimSpace(name+" "+strings.Join(operands, ", ")))
}

func (l *listing) transfer(name string, class regalloc.Class, r uint8, other location) {
	if l != nil {
		l.line(name, registerName(class, r), other.text(class, generalClass))
	}
}

func (l *listing) instruction(e *emitter, in *inst, p *regalloc.Placement) {
	var operands []string
	if in.Def != none {
		operands = append(operands, registerName(e.Classes[in.Def], p.Def))
	}
	for slot, v := range in.Uses[:slotBase] {
		if slot == slotRM && in.Op.scale != 0 {
			operands = append(operands, addressOf(in, p).text(0, e.Classes[in.Uses[slotIndex]])+strings.Repeat("{all}", int(bit(in.Op.broadcast))))
		} else if v != none && (slot != slotReg || !in.Tied) {
			operands = append(operands, e.operand(in, p, slot).text(e.Classes[v], generalClass))
		}
	}
	if op := in.Op.opcode; op != nil && op != vblendv && op.is(imm8|imm32) || in.Op.compareWidth != 0 && in.Uses[slotMask] == none {
		operands = append(operands, fmt.Sprint(in.Op.imm))
	}
	if in.Kind == regalloc.EndLoop || in.Kind == regalloc.Else || in.Kind == regalloc.EndIf {
		l.depth--
	}
	l.line(mnemonic(in), operands...)
	if in.Kind == regalloc.Loop || in.Kind == regalloc.If || in.Kind == regalloc.Else {
		l.depth++
	}
}

func mnemonic(in *inst) string {
	if in.Kind >= regalloc.Loop {
		name := [...]string{"loop", "repeat", "if", "else", "end"}[in.Kind-regalloc.Loop]
		if in.Op.compareWidth != 0 {
			name += "." + ccNames[in.Op.cc]
		}
		return name
	}
	prefix := [...]string{takeRDX: "rdx.", locked: "lock.", swapIfEqual: "lock.", swapUnless: "retry."}[in.Op.macro]
	return fmt.Sprintf("%s%s.%d", prefix, in.Op.opcode.name, 8*int(in.Op.width))
}
