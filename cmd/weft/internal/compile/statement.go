package compile

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/weft/weft/internal/program"
)

func (c *compiler) statements(list []ast.Stmt) {
	for _, s := range list {
		c.statement(s, "")
	}
}

// statement compiles s, which may be nil, and may have a label.
func (c *compiler) statement(s ast.Stmt, label string) {
	if s == nil {
		return
	}
	c.try(func() {
		c.enter(s)
		switch s := s.(type) {
		case *ast.EmptyStmt:
		case *ast.BlockStmt:
			c.statements(s.List)
		case *ast.LabeledStmt:
			c.statement(s.Stmt, s.Label.Name)
		case *ast.ExprStmt:
			c.values([]ast.Expr{s.X})
		case *ast.DeclStmt:
			c.declaration(s.Decl.(*ast.GenDecl))
		case *ast.AssignStmt:
			c.assignment(s)
		case *ast.IncDecStmt:
			o := map[token.Token]token.Token{token.INC: token.ADD, token.DEC: token.SUB}[s.Tok]
			c.update(s.X, o, func(x expr) expr { return float(x.Type, 1) })
		case *ast.IfStmt:
			c.ifStatement(s)
		case *ast.SwitchStmt:
			c.switchStatement(s, label)
		case *ast.ForStmt:
			c.forStatement(s, label)
		case *ast.RangeStmt:
			c.rangeStatement(s, label)
		case *ast.BranchStmt:
			c.jump(s)
		case *ast.ReturnStmt:
			c.returnStatement(s)
		case *ast.GoStmt:
			c.refuse("a kernel cannot start a goroutine")
		case *ast.DeferStmt:
			c.refuse("a kernel cannot use defer")
		case *ast.TypeSwitchStmt:
			c.refuse("a kernel cannot use a type switch")
		default:
			c.refuse("a kernel cannot use channels")
		}
	})
}

func (c *compiler) declaration(d *ast.GenDecl) {
	for _, spec := range d.Specs {
		spec, ok := spec.(*ast.ValueSpec)
		if !ok || d.Tok != token.VAR {
			continue
		}
		c.try(func() {
			c.enter(spec)
			values := c.values(spec.Values)
			for i, name := range spec.Names {
				if len(values) == 0 {
					c.define(c.pkg.Info.Defs[name], c.zero(c.shapeOf(name)))
				} else {
					c.define(c.pkg.Info.Defs[name], values[i])
				}
			}
		})
	}
}

// define declares a variable. One that never changes is only a name for its value.
func (c *compiler) define(object types.Object, v *value) {
	v = v.as(c.shape(object.Type()))
	if c.changed[object] {
		c.variables[object] = c.variable(v)
	} else {
		c.variables[object] = c.constant(v)
	}
}

func (c *compiler) assignment(s *ast.AssignStmt) {
	if s.Tok != token.ASSIGN && s.Tok != token.DEFINE {
		c.update(s.Lhs[0], s.Tok-token.ADD_ASSIGN+token.ADD, func(expr) expr { return c.value(s.Rhs[0]).x })
		return
	}
	c.assignAll(s.Lhs, func() []*value { return c.values(s.Rhs) })
}

// assignAll finds all the places and all the values before it changes anything.
func (c *compiler) assignAll(left []ast.Expr, right func() []*value) {
	places, objects, failed := make([]*value, len(left)), make([]types.Object, len(left)), false
	for i, e := range left {
		if name, ok := ast.Unparen(e).(*ast.Ident); ok {
			if objects[i] = c.pkg.Info.Defs[name]; objects[i] != nil || name.Name == "_" {
				continue
			}
		}
		c.try(func() { places[i] = c.value(e) })
		failed = failed || places[i] == nil
	}
	values := right()
	if failed {
		panic(errRefused)
	}
	several := len(left) > 1 && slices.ContainsFunc(places, func(place *value) bool { return place != nil })
	for i, place := range places {
		if several && place != nil {
			places[i] = c.pin(place)
		}
		if blank := place == nil && objects[i] == nil; several || blank {
			values[i] = c.snapshot(values[i])
		}
	}
	for i, place := range places {
		if place != nil {
			c.assign(place, values[i])
		} else if objects[i] != nil {
			c.define(objects[i], values[i])
		}
	}
}

// update compiles e op= operand.
func (c *compiler) update(e ast.Expr, o token.Token, operand func(x expr) expr) {
	place := c.value(e)
	if place.x.Op == program.Load && faults(place.x.Args[0]) {
		place = c.pin(place)
	}
	c.assign(place, scalar(c.operate(o, place.x, operand(place.x))))
}
