package program

import (
	"fmt"
	"strings"

	"github.com/weft/weft/internal/dtype"
)

// The names are in the order of the stored numbers.
var (
	opNames = strings.Fields(`literal argument local len load within threadindex blockindex blocksize gridsize subgroupsize
		convert bitcast select neg not abs add sub mul div rem min max and or xor shl shr eq ne lt le fma maths`)
	kindNames    = strings.Fields("set store clear if block loop leave barrier atomic shuffle reduce tilefill tileload tilestore tileproduct")
	combineNames = strings.Fields("add min max and or xor swap compareandswap")
	roleNames    = strings.Fields("left right sum")
)

func name[T ~uint8](names []string, i T) string {
	if int(i) < len(names) {
		return names[i]
	}
	return fmt.Sprintf("unknown(%d)", uint8(i))
}

func (op Op) String() string      { return name(opNames, op) }
func (k Kind) String() string     { return name(kindNames, k) }
func (c Combine) String() string  { return name(combineNames, c) }
func (r TileRole) String() string { return name(roleNames, r) }

// String lists a verified program, for people to read.
func (p *Program) String() string {
	w := &printer{p: p}
	params := make([]string, len(p.Params))
	for i, x := range p.Params {
		params[i] = x.Name + " " + [...]string{Constant: "const ", Slice: "[]"}[x.Kind] + x.Type.String()
	}
	fmt.Fprintf(w, "kernel %s(%s)\n", p.Name, strings.Join(params, ", "))
	for i, a := range p.Arrays {
		owner := "private"
		if a.Shared {
			owner = "shared"
		}
		fmt.Fprintf(w, "  %s %s [%s]%v\n", owner, w.memory(len(p.Params)+i), w.expr(a.Len), a.Type)
	}
	for i, role := range p.Tiles {
		fmt.Fprintf(w, "  tile t%d %v\n", i, role)
	}
	w.stmts(p.Body, "  ")
	return w.String()
}

type printer struct {
	strings.Builder
	p *Program
}

func (w *printer) memory(i int) string {
	if i < len(w.p.Params) {
		return w.p.Params[i].Name
	}
	return fmt.Sprint("a", i-len(w.p.Params))
}

func (w *printer) exprs(args []*Expr) []string {
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = w.expr(arg)
	}
	return words
}

func (w *printer) expr(e *Expr) string {
	head, args := e.Op.String(), strings.Join(w.exprs(e.Args), ", ")
	switch e.Op {
	case Literal:
		if e.Type.IsFloat() {
			return fmt.Sprintf("%v(%g)", e.Type, dtype.ToFloat(e.Type, e.Imm))
		}
		if e.Type == dtype.Int64 {
			return fmt.Sprint(int64(e.Imm))
		}
		if e.Type.IsSigned() {
			return fmt.Sprintf("%v(%d)", e.Type, int64(e.Imm))
		}
		return fmt.Sprintf("%v(%d)", e.Type, e.Imm)
	case Argument:
		return w.p.Params[e.Imm].Name
	case Local:
		return fmt.Sprint("v", e.Imm)
	case Load:
		return w.memory(int(e.Imm)) + "[" + args + "]"
	case ThreadIndex, BlockIndex, BlockSize, GridSize:
		return head + "." + "xyz"[e.Imm:e.Imm+1]
	case SubgroupSize:
		return head
	case Len:
		args = w.memory(int(e.Imm))
	case Convert, Bitcast:
		head += "." + e.Type.String()
	case Maths:
		head = Functions[e.Imm]
	}
	return head + "(" + args + ")"
}

func (w *printer) stmts(body []Stmt, indent string) {
	for _, s := range body {
		fmt.Fprintf(w, "%s%s  // %s\n", indent, w.stmt(s), w.p.Places[s.Place])
		w.stmts(s.Body, indent+"  ")
		if len(s.Else) > 0 {
			word := "else"
			if s.Kind == Loop {
				word = "next"
			}
			fmt.Fprintln(w, indent+word)
			w.stmts(s.Else, indent+"  ")
		}
	}
}

func (w *printer) stmt(s Stmt) string {
	head := s.Kind.String()
	var words []string
	for _, tile := range s.Tiles {
		words = append(words, fmt.Sprint("t", tile))
	}
	switch s.Kind {
	case Set:
		return fmt.Sprintf("v%d %v = %s", s.Local, w.p.Locals[s.Local], w.expr(s.Args[0]))
	case Store:
		return fmt.Sprintf("%s[%s] = %s", w.memory(s.Memory), w.expr(s.Args[0]), w.expr(s.Args[1]))
	case Leave:
		words = append(words, fmt.Sprint(s.Imm))
	case Clear, Atomic, TileLoad, TileStore:
		words = append(words, w.memory(s.Memory))
	}
	if s.Kind == Atomic || s.Kind == Reduce {
		head += "." + Combine(s.Imm).String()
	}
	if Atomic <= s.Kind && s.Kind <= Reduce && s.Local >= 0 {
		head = fmt.Sprintf("v%d %v = %s", s.Local, w.p.Locals[s.Local], head)
	}
	return strings.TrimSpace(head + " " + strings.Join(append(words, w.exprs(s.Args)...), ", "))
}
