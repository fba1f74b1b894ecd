package compile

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/program"
)

// expr may have several parents until the program is finished, and so is never changed.
type expr = *program.Expr

func literal(t dtype.DType, bits uint64) expr {
	return &program.Expr{Op: program.Literal, Type: t, Imm: bits}
}

func integer(n int64) expr { return literal(dtype.Int64, uint64(n)) }

func float(t dtype.DType, v float64) expr {
	bits, _ := dtype.FromFloat(t, v)
	return literal(t, bits)
}

func truth(b bool) expr {
	if b {
		return literal(dtype.Bool, 1)
	}
	return literal(dtype.Bool, 0)
}

func known(x expr) (n int64, ok bool) { return int64(x.Imm), x.Op == program.Literal }

func is(x expr, n int64) bool { return x.Op == program.Literal && int64(x.Imm) == n }

// op returns an operation whose type is that of its first argument.
func op(o program.Op, args ...expr) expr { return &program.Expr{Op: o, Type: args[0].Type, Args: args} }

func compare(o program.Op, x, y expr) expr {
	return &program.Expr{Op: o, Type: dtype.Bool, Args: []expr{x, y}}
}

func choose(condition, x, y expr) expr {
	return &program.Expr{Op: program.Select, Type: x.Type, Args: []expr{condition, x, y}}
}

func not(x expr) expr {
	ordered := (x.Op == program.Lt || x.Op == program.Le) && x.Args[0].Type.IsInteger() // NaN has no order
	switch {
	case x.Op == program.Not:
		return x.Args[0]
	case x.Op == program.Eq:
		return compare(program.Ne, x.Args[0], x.Args[1])
	case x.Op == program.Ne:
		return compare(program.Eq, x.Args[0], x.Args[1])
	case ordered && x.Op == program.Lt:
		return compare(program.Le, x.Args[1], x.Args[0])
	case ordered:
		return compare(program.Lt, x.Args[1], x.Args[0])
	}
	return op(program.Not, x)
}

// plus, minus and times fold the arithmetic of indices.
func plus(x, y expr) expr {
	switch {
	case is(x, 0):
		return y
	case is(y, 0):
		return x
	case x.Op == program.Literal && y.Op == program.Literal:
		return literal(dtype.Int64, x.Imm+y.Imm)
	}
	return op(program.Add, x, y)
}

func minus(x, y expr) expr {
	if n, ok := known(y); ok && (n == 0 || x.Op == program.Literal) {
		return plus(x, integer(-n))
	}
	return op(program.Sub, x, y)
}

func times(x expr, n int64) expr {
	if m, ok := known(x); ok {
		return integer(m * n)
	}
	if n == 1 {
		return x
	}
	return op(program.Mul, x, integer(n))
}

func bitcast(t dtype.DType, x expr) expr {
	return &program.Expr{Op: program.Bitcast, Type: t, Args: []expr{x}}
}

func convert(t dtype.DType, x expr) expr {
	switch {
	case x.Type == t:
		return x
	case x.Op == program.Literal && t.IsInteger() && x.Type.IsInteger():
		return literal(t, dtype.Wrap(t, x.Imm))
	case x.Op == program.Literal && t.IsFloat() && x.Type.IsFloat() && !math.IsNaN(dtype.ToFloat(x.Type, x.Imm)):
		return float(t, dtype.ToFloat(x.Type, x.Imm))
	case t == dtype.Float32 && narrows(x):
		narrow := *x
		narrow.Type, narrow.Args = t, x.Args[0].Args
		return &narrow
	}
	return &program.Expr{Op: program.Convert, Type: t, Args: []expr{x}}
}

// narrows reports whether x is like math.Sqrt(float64(f)), and rounds to exactly what float32 arithmetic
// gives. That spares a device float64, which it may lack.
func narrows(x expr) bool {
	exact := x.Op == program.Abs ||
		x.Op == program.Maths && slices.Contains([]string{"sqrt", "floor", "ceil", "trunc", "round"}, program.Functions[x.Imm])
	return exact && x.Args[0].Op == program.Convert && x.Args[0].Args[0].Type == dtype.Float32
}

// contains reports whether any part of x passes the test.
func contains(x expr, test func(expr) bool) bool {
	return test(x) || slices.ContainsFunc(x.Args, func(arg expr) bool { return contains(arg, test) })
}

// faults reports whether x may report an index as out of range.
func faults(x expr) bool {
	return contains(x, func(x expr) bool { return x.Op == program.Load || x.Op == program.Within })
}

// fixedAtLaunch reports whether x is known when the kernel is lowered, and short enough to repeat.
func (c *compiler) fixedAtLaunch(x expr) bool {
	budget := 256
	return !contains(x, func(x expr) bool {
		budget--
		switch x.Op {
		case program.Literal, program.BlockSize:
			return budget < 0
		case program.Argument:
			return budget < 0 || c.program.Params[x.Imm].Kind != program.Constant
		}
		return budget < 0 || len(x.Args) == 0 || x.Op == program.Load || x.Op == program.Within
	})
}

func (c *compiler) local(t dtype.DType) expr {
	c.program.Locals = append(c.program.Locals, t)
	return &program.Expr{Op: program.Local, Type: t, Imm: uint64(len(c.program.Locals) - 1)}
}

func (c *compiler) set(local, x expr) {
	c.emit(program.Stmt{Kind: program.Set, Local: int(local.Imm), Args: []expr{x}})
}

// keep returns an expression that may be repeated, and that keeps the value which x has now.
func (c *compiler) keep(x expr) expr {
	if len(x.Args) == 0 && (x.Op != program.Local || c.settled[int(x.Imm)]) || c.fixedAtLaunch(x) {
		return x
	}
	local := c.local(x.Type)
	c.settled[int(local.Imm)] = true
	c.set(local, x)
	return local
}

// result emits a statement that gives a value, and returns that.
func (c *compiler) result(t dtype.DType, s program.Stmt) expr {
	local := c.local(t)
	s.Local = int(local.Imm)
	c.settled[s.Local] = true
	c.emit(s)
	return local
}

// within returns i, checked to be from 0 to below n.
func (c *compiler) within(i, n expr) expr {
	if at, ok := known(i); ok && n.Op == program.Literal && 0 <= at && at < int64(n.Imm) {
		return i
	}
	return &program.Expr{Op: program.Within, Type: dtype.Int64, Args: []expr{i, n}, Place: c.place()}
}

// count emits a loop from 0 to below n, which must be kept.
func (c *compiler) count(n expr, label uint64, body func(i expr)) {
	i := c.local(n.Type)
	c.settled[int(i.Imm)] = true
	c.set(i, literal(n.Type, 0))
	c.emit(program.Stmt{
		Kind: program.Loop, Imm: label, Args: []expr{compare(program.Lt, i, n)},
		Body: c.repeated(func() { body(i) }),
		Else: c.collect(func() { c.set(i, op(program.Add, i, literal(n.Type, 1))) }),
	})
}

// repeated is collect for a part of a loop.
func (c *compiler) repeated(f func()) []program.Stmt {
	return c.branch(func() {
		c.loops++
		f()
	})
}

// each visits the indices of an array. A short one gets no loop, so that it can stay in registers.
func (c *compiler) each(s *shape, visit func(i expr)) {
	const unrolled = 4
	if s.length > unrolled {
		c.count(integer(s.length), c.label(), visit)
		return
	}
	if c.steps += unrolled; c.steps > maxSteps {
		panic(errRefused)
	}
	for i := range s.length {
		visit(integer(i))
	}
}
