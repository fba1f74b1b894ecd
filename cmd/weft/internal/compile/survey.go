package compile

import (
	"go/ast"
	"go/token"
	"go/types"
	"strings"
)

// survey is what must be known of a whole function before any of it is compiled.
type survey struct {
	changed map[types.Object]bool // the variables that may change after their declarations
	early   map[ast.Expr]bool     // what Go evaluates before a later call of its statement, which may have effects
}

func (u *unit) survey(function *ast.FuncDecl, info *types.Info) *survey {
	if u.surveys[function] == nil {
		u.surveys[function] = &survey{changedIn(function, info), earlyIn(function, info)}
	}
	return u.surveys[function]
}

// earlyIn follows the rule that calls, && and || happen from left to right.
func earlyIn(function *ast.FuncDecl, info *types.Info) map[ast.Expr]bool {
	early, ordered := map[ast.Expr]bool{}, map[ast.Node][]ast.Expr{}
	ast.PreorderStack(function, nil, func(node ast.Node, around []ast.Node) bool {
		call, _ := node.(*ast.CallExpr)
		binary, _ := node.(*ast.BinaryExpr)
		if (call == nil || info.Types[call.Fun].IsType()) && (binary == nil || binary.Op != token.LAND && binary.Op != token.LOR) {
			return true
		}
		var statement ast.Node
		for _, outer := range around {
			if _, ok := outer.(ast.Stmt); ok {
				statement = outer
			}
		}
		if call != nil && mayWrite(call, info) {
			for _, e := range ordered[statement] {
				early[e] = early[e] || e.End() <= call.Pos()
			}
		}
		ordered[statement] = append(ordered[statement], node.(ast.Expr))
		return true
	})
	return early
}

// mayWrite reports whether a call with a result may change a variable.
func mayWrite(call *ast.CallExpr, info *types.Info) bool {
	name, _ := callee(call.Fun, info)
	f, ok := info.Uses[name].(*types.Func)
	if !ok || f.Pkg() == nil || f.Pkg().Path() == "math" {
		return false
	}
	return f.Pkg().Path() != kernelsPath || strings.HasPrefix(f.Name(), "Atomic")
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
