package compile

import (
	"go/ast"
	"go/constant"
	"go/token"
	"slices"

	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/program"
)

// target is a loop or a switch. Until the program is finished, the Imm of a Block, a Loop and a Leave is a label.
type target struct {
	name       string
	exit, next uint64 // what break and continue leave; a switch has no next
}

func (c *compiler) label() uint64 {
	c.labels++
	return c.labels
}

func (c *compiler) leave(label uint64) { c.emit(program.Stmt{Kind: program.Leave, Imm: label}) }

// block emits what f does, in a Block only if something has to leave it.
func (c *compiler) block(label uint64, f func()) {
	if body := withoutLastLeaves(c.collect(f), label, 0); leaves(body, label) {
		c.emit(program.Stmt{Kind: program.Block, Imm: label, Body: body})
	} else {
		*c.out = append(*c.out, body...)
	}
}

// condition gives false for one that is refused, so that what it guards is still read.
func (c *compiler) condition(e ast.Expr) expr {
	x := truth(false)
	c.try(func() { x = c.value(e).x })
	return x
}

func (c *compiler) ifStatement(s *ast.IfStmt) {
	c.statement(s.Init, "")
	// What a constant rules out need not be in the language, so `if debug { fmt.Println(x) }` can stay.
	if known := c.pkg.Info.Types[s.Cond].Value; known != nil {
		if constant.BoolVal(known) {
			c.statement(s.Body, "")
		} else {
			c.statement(s.Else, "")
		}
		return
	}
	c.emit(program.Stmt{
		Kind: program.If, Args: []expr{c.condition(s.Cond)},
		Body: c.branch(func() { c.statements(s.Body.List) }),
		Else: c.branch(func() { c.statement(s.Else, "") }),
	})
}

func (c *compiler) switchStatement(s *ast.SwitchStmt, name string) {
	c.statement(s.Init, "")
	var tag *value
	if s.Tag != nil {
		c.try(func() { tag = c.constant(c.value(s.Tag)) })
	}
	matches := func(e ast.Expr) expr {
		x := truth(false)
		if s.Tag == nil {
			x = c.condition(e)
		} else if tag != nil {
			c.try(func() { x = c.equal(tag, c.value(e)) })
		}
		return x
	}
	clauses := s.Body.List
	var from func(i int)
	from = func(i int) {
		if i == len(clauses) {
			if i = slices.IndexFunc(clauses, func(s ast.Stmt) bool { return s.(*ast.CaseClause).List == nil }); i >= 0 {
				c.clause(clauses[i:])
			}
			return
		}
		list := clauses[i].(*ast.CaseClause).List
		if list == nil {
			from(i + 1)
			return
		}
		c.enter(clauses[i])
		chosen := matches(list[0])
		for _, e := range list[1:] {
			chosen = c.either(token.LOR, chosen, func() expr { return matches(e) })
		}
		c.emit(program.Stmt{
			Kind: program.If, Args: []expr{chosen},
			Body: c.branch(func() { c.clause(clauses[i:]) }), Else: c.branch(func() { from(i + 1) }),
		})
	}
	t := target{name: name, exit: c.label()}
	c.targets = append(c.targets, t)
	c.block(t.exit, func() { from(0) })
}

// clause compiles the first clause, and those that it falls through to.
func (c *compiler) clause(clauses []ast.Stmt) {
	body := clauses[0].(*ast.CaseClause).Body
	c.statements(body)
	for _, s := range body {
		for labelled, ok := s.(*ast.LabeledStmt); ok; labelled, ok = s.(*ast.LabeledStmt) {
			s = labelled.Stmt
		}
		if jump, ok := s.(*ast.BranchStmt); ok && jump.Tok == token.FALLTHROUGH {
			c.clause(clauses[1:])
		}
	}
}

func (c *compiler) forStatement(s *ast.ForStmt, name string) {
	c.statement(s.Init, "")
	t, condition := target{name, c.label(), c.label()}, truth(true)
	// A condition that takes statements moves into the body.
	head := c.repeated(func() {
		if s.Cond != nil {
			condition = c.condition(s.Cond)
		}
		if len(*c.out) > 0 {
			c.emit(program.Stmt{Kind: program.If, Args: []expr{not(condition)}, Body: c.collect(func() { c.leave(t.exit) })})
			condition = truth(true)
		}
	})
	c.emit(program.Stmt{
		Kind: program.Loop, Imm: t.exit, Args: []expr{condition},
		Body: append(head, c.repeated(func() { c.turn(t, s.Body) })...),
		Else: c.repeated(func() { c.statement(s.Post, "") }),
	})
}

// turn compiles a loop's body.
func (c *compiler) turn(t target, body *ast.BlockStmt) {
	c.block(t.next, func() {
		c.targets = append(c.targets, t)
		c.statements(body.List)
	})
}

func (c *compiler) rangeStatement(s *ast.RangeStmt, name string) {
	var over *value
	n := integer(0)
	c.try(func() {
		v := c.value(s.X)
		if blank, ok := s.Value.(*ast.Ident); v.kind == sliceKind || s.Value != nil && (!ok || blank.Name != "_") {
			v = c.constant(v)
		}
		if v = c.follow(v); v.kind == scalarKind {
			c.arithmetic(v.x)
			n = c.keep(v.x)
		} else {
			n = v.span.length
		}
		over = v
	})
	t := target{name, c.label(), c.label()}
	c.count(n, t.exit, func(i expr) {
		c.try(func() {
			switch {
			case over == nil || s.Key == nil:
			case s.Value == nil:
				c.assignAll([]ast.Expr{s.Key}, func() []*value { return []*value{scalar(i)} })
			default:
				c.assignAll([]ast.Expr{s.Key, s.Value}, func() []*value { return []*value{scalar(i), c.item(over, convert(dtype.Int64, i))} })
			}
		})
		c.turn(t, s.Body)
	})
}

func (c *compiler) jump(s *ast.BranchStmt) {
	if s.Tok == token.GOTO {
		c.refuse("a kernel cannot use goto")
	}
	for _, t := range slices.Backward(c.targets) {
		switch {
		case s.Label != nil && s.Label.Name != t.name:
		case s.Tok == token.BREAK:
			c.leave(t.exit)
			return
		case s.Tok == token.CONTINUE && t.next != 0:
			c.leave(t.next)
			return
		}
	}
}

func (c *compiler) returnStatement(s *ast.ReturnStmt) {
	values := c.values(s.Results)
	if len(values) > 1 {
		for i, v := range values {
			values[i] = c.snapshot(v)
		}
	}
	for i, v := range values {
		c.assign(c.results[i], v)
	}
	c.leave(c.exit)
}
