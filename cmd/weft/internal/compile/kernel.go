package compile

import (
	"errors"
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strings"

	"github.com/weft/weft/cmd/weft/internal/load"
	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/program"
)

// Marker is the directive that makes a function a kernel.
const Marker = "//weft:kernel"

const maxInstances = 256 // of a generic kernel

// Kernel is a compiled function.
type Kernel struct {
	Func      *types.Func
	Choices   [][]types.Type // for each type parameter, the types that it may be
	Instances []Instance
	Sources   []load.Declaration // those of the user's module that it was made from

	sound map[ast.Decl]bool // whether each declaration that it uses is free of type errors
}

// Instance is a kernel with one choice of type arguments.
type Instance struct {
	Types   []types.Type
	Program *program.Program
}

func (u *unit) kernels() (all []*Kernel) {
	for _, file := range u.home.Files {
		functions := map[*ast.CommentGroup]*ast.FuncDecl{}
		for _, d := range file.Decls {
			if function, ok := d.(*ast.FuncDecl); ok {
				functions[function.Doc] = function
			}
		}
		for _, group := range file.Comments {
			function := functions[group]
			for _, comment := range group.List {
				words := strings.Fields(comment.Text)
				switch {
				case !strings.HasPrefix(comment.Text, "//weft:"):
				case words[0] != Marker:
					u.report(comment.Pos(), "unknown directive %s", words[0])
				case function == nil:
					u.report(comment.Pos(), "%s must be on a line of its own directly above a function, and only once", Marker)
				default:
					all = append(all, u.kernel(load.Declaration{Package: u.home, File: file, Node: function}, comment.Pos(), words[1:]))
					function = nil
				}
			}
		}
	}
	return all
}

func (u *unit) kernel(d load.Declaration, directive token.Pos, options []string) *Kernel {
	function := d.Node.(*ast.FuncDecl)
	k := &Kernel{sound: map[ast.Decl]bool{}}
	if !(&compiler{unit: u, kernel: k}).use(d) {
		return k
	}
	k.Func = u.home.Info.Defs[function.Name].(*types.Func)
	signature := k.Func.Signature()
	switch params := signature.Params(); {
	case function.Recv != nil:
		u.report(function.Pos(), "a kernel must be a function, not a method")
	case function.Body == nil || function.Name.Name == "_":
		u.report(function.Pos(), "a kernel needs a name and a body")
	case params.Len() == 0 || fullName(params.At(0).Type()) != kernelsPath+".Thread":
		u.report(function.Pos(), "a kernel's first parameter must be a kernels.Thread")
	case signature.Results().Len() > 0:
		u.report(function.Pos(), "a kernel cannot have results: write them to a slice")
	case signature.Variadic():
		u.report(function.Pos(), "a kernel cannot be variadic")
	default:
		constants := u.constants(signature, directive, options)
		for _, typeArgs := range u.instances(k) {
			k.Instances = append(k.Instances, Instance{typeArgs, u.instance(k, d, typeArgs, constants)})
		}
	}
	return k
}

// constants returns the parameters that a directive's options fix at launch.
func (u *unit) constants(signature *types.Signature, directive token.Pos, options []string) []*types.Var {
	var fixed []*types.Var
	params := slices.Collect(signature.Params().Variables())[1:]
	for _, option := range options {
		names, ok := strings.CutPrefix(option, "const=")
		if !ok {
			u.report(directive, "unknown option %q: the only one is const=a,b", option)
			continue
		}
		for name := range strings.SplitSeq(names, ",") {
			if i := slices.IndexFunc(params, func(p *types.Var) bool { return p.Name() == name }); i < 0 || refers(params[i].Type()) {
				u.report(directive, "const=%s does not name a scalar parameter", name)
			} else {
				fixed = append(fixed, params[i])
			}
		}
	}
	return fixed
}

// instances returns every choice of k's type arguments.
func (u *unit) instances(k *Kernel) [][]types.Type {
	all := [][]types.Type{nil}
	for param := range k.Func.Signature().TypeParams().TypeParams() {
		choices := choices(param.Constraint())
		if len(choices) == 0 {
			u.report(param.Obj().Pos(), "the constraint of %s must allow some of a tensor's element types", param)
		}
		var longer [][]types.Type
		for _, head := range all {
			for _, t := range choices {
				longer = append(longer, append(slices.Clip(head), t))
			}
		}
		if all, k.Choices = longer, append(k.Choices, choices); len(all) > maxInstances {
			u.report(param.Obj().Pos(), "a kernel can have at most %d combinations of type arguments", maxInstances)
			return nil
		}
	}
	return all
}

var elementKinds = []types.BasicKind{
	types.Bool, types.Int, types.Int8, types.Int16, types.Int32, types.Int64,
	types.Uint8, types.Uint16, types.Uint32, types.Uint64, types.Float32, types.Float64,
}

// isElement reports whether a tensor can hold a t.
func isElement(t types.Type) bool {
	basic, ok := types.Unalias(t).(*types.Basic)
	return ok && slices.Contains(elementKinds, basic.Kind()) || isHalf(builtIn[fullName(t)].dtype)
}

// choices returns the element types that a constraint allows. A 16-bit float counts only if it is named.
func choices(constraint types.Type) (all []types.Type) {
	for _, kind := range elementKinds {
		all = append(all, types.Typ[kind])
	}
	var addNamed func(t types.Type)
	addNamed = func(t types.Type) {
		switch u := t.Underlying().(type) {
		case *types.Interface:
			for embedded := range u.EmbeddedTypes() {
				addNamed(embedded)
			}
		case *types.Union:
			for term := range u.Terms() {
				addNamed(term.Type())
			}
		default:
			if isElement(t) && !slices.ContainsFunc(all, func(other types.Type) bool { return types.Identical(t, other) }) {
				all = append(all, types.Unalias(t))
			}
		}
	}
	addNamed(constraint)
	return slices.DeleteFunc(all, func(t types.Type) bool { return !types.Satisfies(t, constraint.Underlying().(*types.Interface)) })
}

// instance compiles k for one choice of type arguments.
func (u *unit) instance(k *Kernel, d load.Declaration, typeArgs []types.Type, constants []*types.Var) *program.Program {
	p, signature, before := &program.Program{Name: k.Func.Name()}, k.Func.Signature(), len(u.mistakes)
	c := &compiler{
		unit: u, kernel: k, program: p, out: &p.Body, pos: d.Node.Pos(),
		numbers: map[string]int{}, settled: map[int]bool{}, born: map[int]int{},
	}
	var shapes []*shape
	for _, t := range typeArgs {
		shapes = append(shapes, c.shape(t))
	}
	c.frame = c.newFrame(d, signature, shapes)
	args := make([]*value, signature.Params().Len())
	args[0] = &value{} // the Thread
	for i := 1; i < len(args); i++ {
		param := signature.Params().At(i)
		c.try(func() { args[i] = c.parameter(param, slices.Contains(constants, param)) })
	}
	c.try(func() { c.body(signature, args) })
	if c.steps > maxSteps {
		u.report(d.Node.Pos(), "%s is too large once its calls are inlined", p.Name)
	}
	if len(u.mistakes) == before && !slices.Contains(slices.Collect(maps.Values(k.sound)), false) {
		finish(p)
		c.verify()
	}
	return p
}

func (c *compiler) parameter(param *types.Var, constant bool) *value {
	c.pos = param.Pos()
	s, number := c.shape(param.Type()), len(c.program.Params)
	declared := program.Param{Name: param.Name(), Type: s.dtype}
	v := &value{shape: s, x: &program.Expr{Op: program.Argument, Type: s.dtype, Imm: uint64(number)}}
	switch slice, isSlice := param.Type().Underlying().(*types.Slice); {
	case isSlice:
		if _, generic := slice.Elem().(*types.TypeParam); !generic && !isElement(slice.Elem()) {
			c.refuse("a slice parameter's elements must be of a tensor's element type, and %s is not one", spell(slice.Elem()))
		}
		n := &program.Expr{Op: program.Len, Type: dtype.Int64, Imm: uint64(number)}
		v = &value{shape: s, span: span{memories: []int{number}, offset: integer(0), length: n, capacity: n, whole: true}}
		declared.Kind, declared.Type = program.Slice, s.elem.dtype
	case s.kind != scalarKind:
		c.refuse("a kernel's parameters must be slices, numbers or bools, and %s is none of those", spell(param.Type()))
	case constant || fullName(param.Type()) == kernelsPath+".Const":
		declared.Kind = program.Constant
	}
	c.program.Params = append(c.program.Params, declared)
	return v
}

func (c *compiler) verify() {
	err := program.Verify(c.program)
	if divergence := (*program.DivergenceError)(nil); errors.As(err, &divergence) {
		c.report(c.places[c.numbers[divergence.Place]], "%s", divergence.Reason())
	} else if err != nil {
		c.report(c.function.Pos(), "%v", err)
	}
}
