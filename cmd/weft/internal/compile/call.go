package compile

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/weft/weft/cmd/weft/internal/load"
	"github.com/weft/weft/internal/program"
)

// call returns the results of a call or a conversion.
func (c *compiler) call(e *ast.CallExpr) []*value {
	defer c.enter(e)()
	info := c.pkg.Info
	if info.Types[e.Fun].IsType() {
		return []*value{c.conversion(c.shapeOf(e.Fun), e.Args[0])}
	}
	name, selection := callee(e.Fun, info)
	if _, ok := info.Uses[name].(*types.Builtin); ok {
		return []*value{c.builtin(name.Name, e)}
	}
	f, ok := info.Uses[name].(*types.Func)
	switch {
	case !ok:
		c.refuse("a kernel can call only declared functions and methods, by their names")
	case f.Signature().Variadic():
		c.refuse("a kernel cannot call %s, which is variadic", types.ExprString(e.Fun))
	case selection != nil && selection.Kind() != types.MethodVal:
		c.refuse("a kernel cannot use a method expression")
	}
	var args []*value
	var typeArgs []*shape
	if selection != nil {
		var receiver *value
		f, receiver = c.method(f, selection, ast.Unparen(e.Fun).(*ast.SelectorExpr).X)
		args, typeArgs = []*value{receiver}, c.follow(receiver).args
	}
	for t := range info.Instances[name].TypeArgs.Types() {
		typeArgs = append(typeArgs, c.shape(t))
	}
	args = append(args, c.values(e.Args)...)
	if x, ok := c.intrinsic(f, args, typeArgs); ok {
		if x == nil {
			return nil
		}
		return []*value{x.as(c.shapeOf(e))}
	}
	d, err := c.loader.Find(f)
	if err != nil {
		c.refuse("%v", err)
	}
	return c.inline(d, args, typeArgs)
}

// callee returns the name that is called, or nil, and how it was selected if it is a method.
func callee(e ast.Expr, info *types.Info) (*ast.Ident, *types.Selection) {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		return e, nil
	case *ast.SelectorExpr:
		return e.Sel, info.Selections[e]
	case *ast.IndexExpr:
		return callee(e.X, info)
	case *ast.IndexListExpr:
		return callee(e.X, info)
	}
	return nil, nil
}

// method returns the method that is meant, which for a type parameter is its argument's, and its receiver.
func (c *compiler) method(f *types.Func, selection *types.Selection, x ast.Expr) (*types.Func, *value) {
	receiver, path := c.value(x), selection.Index()
	if types.IsInterface(f.Signature().Recv().Type()) {
		var actual types.Object
		actual, path, _ = types.LookupFieldOrMethod(c.follow(receiver).named, true, f.Pkg(), f.Name())
		f = actual.(*types.Func)
	}
	receiver = c.descend(receiver, path[:len(path)-1])
	switch {
	case !wantsPointer(f):
		receiver = c.follow(receiver)
	case receiver.kind != pointerKind:
		receiver = c.pointerTo(receiver)
	}
	return f, receiver
}

func (c *compiler) builtin(name string, e *ast.CallExpr) *value {
	var x expr
	switch name {
	case "len":
		x = c.follow(c.value(e.Args[0])).span.length
	case "cap":
		x = c.follow(c.value(e.Args[0])).span.capacity
	case "min", "max":
		o := map[string]program.Op{"min": program.Min, "max": program.Max}[name]
		args := c.values(e.Args)
		x = args[0].x
		c.arithmetic(x)
		for _, arg := range args[1:] {
			x = op(o, x, arg.x)
		}
	case "make", "new", "append":
		c.refuse("a kernel cannot allocate with %s: use an array, or kernels.Shared", name)
	default:
		c.refuse("a kernel cannot call %s", name)
	}
	return &value{shape: c.shapeOf(e), x: x}
}

// inline compiles a function's body in place, and returns its results.
func (c *compiler) inline(d load.Declaration, args []*value, typeArgs []*shape) []*value {
	function := d.Node.(*ast.FuncDecl)
	for f := c.frame; f != nil; f = f.caller {
		if f.function == function {
			c.refuse("a kernel cannot be recursive, and this calls %s again", function.Name.Name)
		}
	}
	if !c.use(d) {
		panic(errRefused)
	}
	if function.Body == nil {
		c.refuse("a kernel cannot call %s, which is not written in Go", function.Name.Name)
	}
	signature := d.Package.Info.Defs[function.Name].(*types.Func).Signature()
	caller, site := c.frame, c.pos
	c.frame = c.newFrame(d, signature, typeArgs)
	defer func() { c.frame, c.pos = caller, site }()
	c.pos = function.Pos()
	return c.body(signature, args)
}

func (c *compiler) newFrame(d load.Declaration, signature *types.Signature, typeArgs []*shape) *frame {
	f := &frame{
		caller: c.frame, site: c.pos, pkg: d.Package, function: d.Node.(*ast.FuncDecl), exit: c.label(),
		types: map[*types.TypeParam]*shape{}, variables: map[types.Object]*value{},
	}
	f.survey = c.unit.survey(f.function, d.Package.Info)
	params := slices.AppendSeq(slices.Collect(signature.RecvTypeParams().TypeParams()), signature.TypeParams().TypeParams())
	for i, param := range params {
		f.types[param] = typeArgs[i]
	}
	return f
}

// body compiles the function of the present frame.
func (c *compiler) body(signature *types.Signature, args []*value) []*value {
	params := slices.Collect(signature.Params().Variables())
	if signature.Recv() != nil {
		params = slices.Insert(params, 0, signature.Recv())
	}
	for i, param := range params {
		if args[i] != nil { // a kernel's parameter may have been refused
			c.define(param, args[i])
		}
	}
	results, list := slices.Collect(signature.Results().Variables()), c.function.Body.List
	if len(results) > 0 && results[0].Name() == "" && returnsOnlyAtEnd(list) {
		c.statements(list[:len(list)-1])
		last := list[len(list)-1].(*ast.ReturnStmt)
		c.enter(last)
		values := c.values(last.Results)
		for i, v := range values {
			values[i] = c.snapshot(v.as(c.shape(results[i].Type())))
		}
		return values
	}
	for _, result := range results {
		if s := c.shape(result.Type()); result.Name() == "" {
			c.variables[result] = c.allocate(s)
		} else {
			c.variables[result] = c.variable(c.zero(s))
		}
		c.results = append(c.results, c.variables[result])
	}
	c.block(c.exit, func() { c.statements(list) })
	for _, result := range c.results {
		result.owned()
	}
	return c.results
}

func returnsOnlyAtEnd(list []ast.Stmt) bool {
	_, only := list[len(list)-1].(*ast.ReturnStmt)
	for _, s := range list[:len(list)-1] {
		for node := range ast.Preorder(s) {
			if _, ok := node.(*ast.ReturnStmt); ok {
				return false
			}
		}
	}
	return only
}
