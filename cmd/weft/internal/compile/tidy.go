package compile

import (
	"slices"

	"github.com/weft/weft/internal/program"
)

func leaves(body []program.Stmt, label uint64) (found bool) {
	program.Walk(body, func(s *program.Stmt) { found = found || s.Kind == program.Leave && s.Imm == label })
	return found
}

// withoutLastLeaves rewrites a Block's body so that it need not be left early: what follows
// `if c { return }` becomes the else. It gives up where that would nest deeply.
func withoutLastLeaves(body []program.Stmt, label uint64, depth int) []program.Stmt {
	const maxDepth = 8
	ends := func(body []program.Stmt) bool {
		return len(body) > 0 && body[len(body)-1].Kind == program.Leave && body[len(body)-1].Imm == label
	}
	for i, s := range body {
		if s.Kind == program.Leave && s.Imm == label {
			return body[:i]
		}
		rest := body[i+1:]
		switch {
		case s.Kind != program.If || len(rest) > 0 && depth >= maxDepth:
			continue
		case ends(s.Body):
			s.Else = slices.Concat(s.Else, rest)
		case ends(s.Else):
			s.Body = slices.Concat(s.Body, rest)
		case len(rest) > 0:
			continue
		}
		s.Body, s.Else = withoutLastLeaves(s.Body, label, depth+1), withoutLastLeaves(s.Else, label, depth+1)
		if len(s.Body) == 0 {
			s.Args, s.Body, s.Else = []expr{not(s.Args[0])}, s.Else, nil
		}
		return append(body[:i:i], s)
	}
	return body
}

// finish makes p what package program defines: a tree, with depths for labels. It drops unused locals.
func finish(p *program.Program) {
	for dropUnread(p) {
	}
	locals, numbers := p.Locals, map[int]int{}
	p.Locals = nil
	renumber := func(local int) int {
		if _, ok := numbers[local]; !ok {
			numbers[local], p.Locals = len(p.Locals), append(p.Locals, locals[local])
		}
		return numbers[local]
	}
	var clone func(args []expr) []expr
	clone = func(args []expr) (copies []expr) {
		for _, arg := range args {
			x := *arg
			if x.Args = clone(x.Args); x.Op == program.Local {
				x.Imm = uint64(renumber(int(x.Imm)))
			}
			copies = append(copies, &x)
		}
		return copies
	}
	for i, array := range p.Arrays {
		p.Arrays[i].Len = clone([]expr{array.Len})[0]
	}
	program.Walk(p.Body, func(s *program.Stmt) {
		if s.Args = clone(s.Args); setsLocal(s) {
			s.Local = renumber(s.Local)
		}
	})
	resolve(p.Body, nil)
}

func setsLocal(s *program.Stmt) bool {
	return s.Local >= 0 && slices.Contains([]program.Kind{program.Set, program.Atomic, program.Shuffle, program.Reduce}, s.Kind)
}

// dropUnread removes the settings of locals that nothing reads, and reports whether there were any.
func dropUnread(p *program.Program) (dropped bool) {
	read := make([]bool, len(p.Locals))
	program.Walk(p.Body, func(s *program.Stmt) {
		for _, arg := range s.Args {
			contains(arg, func(x expr) bool {
				if x.Op == program.Local {
					read[x.Imm] = true
				}
				return false
			})
		}
	})
	unread := func(s program.Stmt) bool {
		useless := s.Kind == program.Set && !read[s.Local] && !faults(s.Args[0])
		dropped = dropped || useless
		return useless
	}
	p.Body = slices.DeleteFunc(p.Body, unread)
	program.Walk(p.Body, func(s *program.Stmt) {
		s.Body, s.Else = slices.DeleteFunc(s.Body, unread), slices.DeleteFunc(s.Else, unread)
		if s.Kind == program.Atomic && s.Local >= 0 && !read[s.Local] {
			s.Local = -1
		}
	})
	return dropped
}

// resolve replaces labels with depths, given the labels of what is around body.
func resolve(body []program.Stmt, around []uint64) {
	for i := range body {
		s, inside := &body[i], around
		switch s.Kind {
		case program.Leave:
			s.Imm = uint64(len(around) - 1 - slices.Index(around, s.Imm))
		case program.Block, program.Loop:
			inside, s.Imm = append(around, s.Imm), 0
		}
		resolve(s.Body, inside)
		resolve(s.Else, inside)
	}
}
