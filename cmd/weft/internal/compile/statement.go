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
	if c.changes(object) {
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

// changes reports whether the present function may change a variable after declaring it.
func (c *compiler) changes(object types.Object) bool {
	if c.changed[c.function] == nil {
		c.changed[c.function] = changedIn(c.function, c.pkg.Info)
	}
	return c.changed[c.function][object]
}

func changedIn(function *ast.FuncDecl, info *types.Info) map[types.Object]bool {
	changed := map[types.Object]bool{}
	mark := func(places ...ast.Expr) {
		for _, e := range places {
			changed[holder(e, info)] = true
		}
	}
	ast.Inspect(function, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.AssignStmt:
			mark(node.Lhs...)
		case *ast.IncDecStmt:
			mark(node.X)
		case *ast.RangeStmt:
			mark(node.Key, node.Value)
		case *ast.UnaryExpr:
			if node.Op == token.AND {
				mark(node.X)
			}
		case *ast.SliceExpr:
			if !refers(info.TypeOf(node.X)) {
				mark(node.X)
			}
		case *ast.SelectorExpr:
			if s := info.Selections[node]; s != nil && s.Kind() == types.MethodVal && wantsPointer(s.Obj().(*types.Func)) && !isPointer(s.Recv()) {
				mark(node.X)
			}
		}
		return true
	})
	return changed
}

// holder returns the variable, declared earlier, that e is a part of, or nil.
func holder(e ast.Expr, info *types.Info) types.Object {
	var whole ast.Expr
	switch e := e.(type) {
	case *ast.Ident:
		return info.Uses[e]
	case *ast.ParenExpr:
		return holder(e.X, info)
	case *ast.SelectorExpr:
		whole = e.X
	case *ast.IndexExpr:
		whole = e.X
	}
	if whole == nil || refers(info.TypeOf(whole)) {
		return nil
	}
	return holder(whole, info)
}

// refers reports whether the parts of a t are surely outside it.
func refers(t types.Type) bool {
	if t == nil {
		return false
	}
	_, isSlice := t.Underlying().(*types.Slice)
	return isSlice || isPointer(t)
}

func isPointer(t types.Type) bool {
	_, ok := t.Underlying().(*types.Pointer)
	return ok
}

func wantsPointer(method *types.Func) bool { return isPointer(method.Signature().Recv().Type()) }
