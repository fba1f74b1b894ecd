package ptx

import (
	"fmt"
	"regexp"
	"strconv"

	"github.com/weft/weft/internal/ir"
)

// Level returns the ir.Intrinsic.Level of an instruction that came with a version of PTX, such as 78
// for 7.8, and an architecture. If exact is set, later architectures lack it, as they do wgmma.
func Level(version int, arch Arch, exact bool) int {
	if exact {
		return -Level(version, arch, false)
	}
	return 1000*version + int(arch)
}

var placeholder = regexp.MustCompile(`\$(r|v?[0-9]+)`)

// intrinsic writes v's text in a scope of its own, so that it can declare registers and labels.
func (e *emitter) intrinsic(v *ir.Value) []reg {
	in := v.Intrinsic
	code := max(in.Level, -in.Level)
	l := level{code / 1000, Arch(code % 1000)}
	if !e.use(l) || in.Level < 0 && l.arch != e.device {
		e.err = fmt.Errorf("sm_%d lacks %q", e.device, in.Text)
	}
	e.exact = e.exact || in.Level < 0
	result := lanewise(v.Type.Lanes, func(int) reg { return e.fresh(classOf(v.Type.Elem)) })
	text := placeholder.ReplaceAllStringFunc(in.Text, func(name string) string {
		lanes := result
		if i, err := strconv.Atoi(name[1:]); err == nil {
			lanes = e.lanes(v.Args[i])
		} else if i, err := strconv.Atoi(name[2:]); err == nil {
			lanes = e.vars[in.Vars[i].ID]
		}
		if len(lanes) == 1 {
			return lanes[0]
		}
		return vector(lanes...)
	})
	fmt.Fprintf(&e.text, "\t{ %s }\n", text)
	return result
}

func (e *emitter) addressOf(v *ir.Value) reg {
	m := v.Access.Memory
	bytes := v.Access.Disp * int64(m.Elem.Size())
	if m.Shared {
		return e.def(b32, "add.s32", e.advance(m, e.shared, v.Index(), 0), literal(b32, uint64(bytes+int64(m.Offset))))
	}
	return e.def(b64, "add.s64", e.advance(m, e.buffers[m.Param].address, v.Index(), 0), literal(b64, uint64(bytes)))
}
