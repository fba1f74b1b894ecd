package compile

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"math"

	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/program"
)

func (c *compiler) value(e ast.Expr) *value {
	defer c.enter(e)()
	v := c.lazily(e)
	if c.early[e] && v.kind == scalarKind {
		return c.snapshot(v)
	}
	return v
}

func (c *compiler) lazily(e ast.Expr) *value {
	if known := c.pkg.Info.Types[e]; known.Value != nil {
		return c.number(c.shape(known.Type), known.Value)
	}
	switch e := e.(type) {
	case *ast.ParenExpr:
		return c.value(e.X)
	case *ast.Ident:
		return c.lookUp(e)
	case *ast.SelectorExpr:
		selection := c.pkg.Info.Selections[e]
		if selection == nil {
			return c.lookUp(e.Sel)
		}
		if selection.Kind() == types.FieldVal {
			return c.descend(c.value(e.X), selection.Index())
		}
	case *ast.IndexExpr:
		c.shapeOf(e.X)
		v := c.follow(c.value(e.X))
		return c.element(v, c.index(e.Index))
	case *ast.SliceExpr:
		return c.subSlice(e)
	case *ast.StarExpr:
		return c.follow(c.value(e.X))
	case *ast.UnaryExpr:
		return c.unary(e)
	case *ast.BinaryExpr:
		return c.binary(e)
	case *ast.CompositeLit:
		return c.composite(e)
	case *ast.CallExpr:
		return c.call(e)[0]
	case *ast.TypeAssertExpr:
		c.refuse("a kernel cannot use a type assertion")
	}
	c.refuse("a kernel cannot use a function as a value")
	return nil
}

// valueFor is value, where e may be nil.
func (c *compiler) valueFor(s *shape, e ast.Expr) *value {
	if c.pkg.Info.Types[e].IsNil() {
		return c.zero(s)
	}
	return c.value(e).as(s)
}

// values evaluates a list, or a call with several results.
func (c *compiler) values(list []ast.Expr) []*value {
	if len(list) == 1 {
		if call, ok := ast.Unparen(list[0]).(*ast.CallExpr); ok && c.pkg.Info.Types[call].Value == nil {
			return c.call(call)
		}
	}
	all, failed := make([]*value, len(list)), false
	for i, e := range list {
		c.try(func() { all[i] = c.value(e) })
		failed = failed || all[i] == nil
	}
	if failed {
		panic(errRefused)
	}
	return all
}

// index evaluates an integer of any type as an int64. A uint64 that does not fit is negative, and so
// still out of range.
func (c *compiler) index(e ast.Expr) expr {
	x := c.value(e).x
	c.arithmetic(x)
	return convert(dtype.Int64, x)
}

func (c *compiler) number(s *shape, v constant.Value) *value {
	var bits uint64
	switch t := s.dtype; {
	case t == dtype.Bool:
		bits = truth(constant.BoolVal(v)).Imm
	case t == dtype.Float64:
		f, _ := constant.Float64Val(constant.ToFloat(v))
		bits = math.Float64bits(f + 0) // a constant is never -0
	case t == dtype.Float32:
		f, _ := constant.Float32Val(constant.ToFloat(v))
		bits = uint64(math.Float32bits(f + 0))
	case t.IsSigned():
		n, _ := constant.Int64Val(constant.ToInt(v))
		bits = uint64(n)
	default:
		bits, _ = constant.Uint64Val(constant.ToInt(v))
		if isHalf(t) {
			bits = dtype.Load(t, dtype.Bytes([]uint16{uint16(bits)}), 0)
		}
	}
	return &value{shape: s, x: literal(s.dtype, bits)}
}

func (c *compiler) lookUp(name *ast.Ident) *value {
	object := c.pkg.Info.ObjectOf(name)
	if v := c.variables[object]; v != nil {
		return v
	}
	switch object.(type) {
	case *types.Nil:
		c.refuse("a kernel cannot use nil here")
	case *types.Func:
		c.refuse("a kernel cannot use a function as a value")
	case nil:
		c.refuse("%s is not known", name.Name)
	}
	if object.Parent() == object.Pkg().Scope() {
		c.refuse("a kernel cannot use the package's variable %s: make it a constant or a parameter", name.Name)
	}
	panic(errRefused) // its declaration was refused
}

// descend selects fields, through any pointers.
func (c *compiler) descend(v *value, path []int) *value {
	for _, i := range path {
		if v = c.follow(v); v.kind != structKind {
			c.refuse("a kernel cannot use this field")
		}
		v = v.field(i)
	}
	return v
}

// subSlice checks the bounds from the last to the first. Once one fails, so do the rest, and the result is empty.
func (c *compiler) subSlice(e *ast.SliceExpr) *value {
	s, v := c.shapeOf(e), c.follow(c.value(e.X))
	bounds := [3]expr{}
	for i, bound := range []ast.Expr{e.Low, e.High, e.Max} {
		if bound != nil {
			bounds[i] = c.index(bound)
		}
	}
	from := v.span
	upTo := func(x, limit expr) expr { return c.keep(c.within(x, plus(limit, integer(1)))) }
	low, high, limit := integer(0), from.length, from.capacity
	if e.Max != nil {
		limit = upTo(bounds[2], limit)
	}
	if e.High != nil {
		high = upTo(bounds[1], limit)
	}
	if e.Low != nil && !is(bounds[0], 0) {
		low = upTo(bounds[0], high)
	}
	rest := func(end expr) expr {
		if low.Op == program.Literal {
			return c.keep(minus(end, low))
		}
		return c.keep(choose(compare(program.Lt, low, integer(0)), integer(0), minus(end, low)))
	}
	return &value{shape: s, span: span{
		memories: c.memories(v), offset: c.keep(plus(from.offset, low)), length: rest(high), capacity: rest(limit),
		whole: from.whole && is(low, 0) && e.High == nil, tail: from.whole && e.High == nil,
	}}
}

func (c *compiler) unary(e *ast.UnaryExpr) *value {
	if e.Op == token.ARROW {
		c.refuse("a kernel cannot use channels")
	}
	v := c.value(e.X)
	switch e.Op {
	case token.AND:
		return c.pointerTo(v)
	case token.NOT:
		return &value{shape: v.shape, x: not(v.x)}
	case token.ADD:
		return v
	}
	c.arithmetic(v.x)
	if e.Op == token.XOR {
		return &value{shape: v.shape, x: op(program.Not, v.x)}
	}
	return &value{shape: v.shape, x: op(program.Neg, v.x)}
}

// arithmetic refuses a 16-bit float, which Go's operators would treat as the integer of its bits.
func (c *compiler) arithmetic(x expr) {
	if isHalf(x.Type) {
		c.refuse("Go would treat this %s as the integer of its bits: convert it with its Float32 method", x.Type)
	}
}

func (c *compiler) binary(e *ast.BinaryExpr) *value {
	if e.Op == token.LAND || e.Op == token.LOR {
		return &value{shape: c.shapeOf(e), x: c.either(e.Op, c.value(e.X).x, func() expr { return c.value(e.Y).x })}
	}
	operands := c.values([]ast.Expr{e.X, e.Y})
	x, y := operands[0], operands[1]
	v := &value{shape: c.shapeOf(e)}
	switch e.Op {
	case token.EQL:
		v.x = c.equal(x, y)
	case token.NEQ:
		v.x = not(c.equal(x, y))
	default:
		v.x = c.operate(e.Op, x.x, y.x)
	}
	return v
}

// either returns x && y or x || y. It branches only if evaluating y could be noticed.
func (c *compiler) either(o token.Token, x expr, second func() expr) expr {
	var y expr
	body := c.branch(func() { y = second() })
	if y == nil {
		panic(errRefused)
	}
	join := program.Or
	if o == token.LAND {
		join = program.And
	}
	if len(body) == 0 && !faults(y) {
		return op(join, x, y)
	}
	result := c.local(dtype.Bool)
	c.set(result, x)
	undecided := result
	if o == token.LOR {
		undecided = not(result)
	}
	c.emit(program.Stmt{Kind: program.If, Args: []expr{undecided}, Body: append(body, c.collect(func() { c.set(result, y) })...)})
	return result
}

var operators = map[token.Token]program.Op{
	token.ADD: program.Add, token.SUB: program.Sub, token.MUL: program.Mul, token.QUO: program.Div, token.REM: program.Rem,
	token.AND: program.And, token.OR: program.Or, token.XOR: program.Xor,
	token.SHL: program.Shl, token.SHR: program.Shr,
	token.LSS: program.Lt, token.LEQ: program.Le, token.GTR: program.Lt, token.GEQ: program.Le,
}

func (c *compiler) operate(o token.Token, x, y expr) expr {
	c.arithmetic(x)
	c.arithmetic(y)
	switch o {
	case token.LSS, token.LEQ:
		return compare(operators[o], x, y)
	case token.GTR, token.GEQ:
		return compare(operators[o], y, x)
	case token.AND_NOT:
		return op(program.And, x, op(program.Not, y))
	case token.SHL, token.SHR:
		if y.Op == program.Literal && y.Type.IsFloat() { // a constant such as 2.0
			y = literal(dtype.Uint64, uint64(dtype.ToFloat(y.Type, y.Imm)))
		}
		y = convert(dtype.Uint64, y)
	}
	return op(operators[o], x, y)
}

func (c *compiler) conversion(s *shape, e ast.Expr) *value {
	if known := c.pkg.Info.Types[e].Value; known != nil && s.kind == scalarKind && !isHalf(s.dtype) {
		if _, plain := types.Unalias(c.pkg.Info.TypeOf(e)).(*types.Basic); plain {
			return c.number(s, known) // to a type parameter, with no rounding on the way
		}
	}
	v := c.value(e)
	switch {
	case v.kind != s.kind || s.kind == pointerKind:
		c.refuse("a kernel cannot convert this %s", spell(c.pkg.Info.TypeOf(e)))
	case s.kind != scalarKind, s.dtype == v.dtype:
		return v.as(s)
	case isHalf(s.dtype):
		c.refuse("Go would take this as the bits of a %s: use float16.Fromfloat32 or tensor.NewBFloat16", s.dtype)
	}
	c.arithmetic(v.x)
	return &value{shape: s, x: convert(s.dtype, v.x)}
}

func (c *compiler) composite(e *ast.CompositeLit) *value {
	s := c.shapeOf(e)
	switch {
	case s.kind == arrayKind:
		return c.arrayLiteral(s, e.Elts)
	case s.kind == structKind:
		return c.structLiteral(s, e.Elts)
	case s.kind == tileKind && len(e.Elts) == 0, s.kind == threadKind:
		return c.zero(s)
	}
	c.refuse("a kernel cannot allocate: use an array")
	return nil
}

func (c *compiler) structLiteral(s *shape, elements []ast.Expr) *value {
	v := &value{shape: s, parts: make([]*value, len(s.fields)), unique: true}
	for i, e := range elements {
		if pair, ok := e.(*ast.KeyValueExpr); ok {
			i, e = s.names[pair.Key.(*ast.Ident).Name], pair.Value
		}
		v.parts[i] = c.valueFor(s.fields[i], e)
	}
	for i, part := range v.parts {
		if part == nil {
			v.parts[i] = c.zero(s.fields[i])
		} else {
			v.parts[i] = c.snapshot(part)
		}
	}
	return v
}

func (c *compiler) arrayLiteral(s *shape, elements []ast.Expr) *value {
	var v *value
	if int64(len(elements)) == s.length {
		v = c.allocate(s)
	} else {
		v = c.zero(s)
	}
	var i int64
	for _, e := range elements {
		if pair, ok := e.(*ast.KeyValueExpr); ok {
			i, _ = constant.Int64Val(constant.ToInt(c.pkg.Info.Types[pair.Key].Value))
			e = pair.Value
		}
		c.assign(c.item(v, integer(i)), c.value(e))
		i++
	}
	return v.owned()
}
