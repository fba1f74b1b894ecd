package program_test

import (
	"fmt"

	"github.com/weft/weft/internal/dtype"
	. "github.com/weft/weft/internal/program"
)

const (
	i32, i64, u64 = dtype.Int32, dtype.Int64, dtype.Uint64
	f16, f32      = dtype.Float16, dtype.Float32
)

func leaf(op Op, t dtype.DType, imm int) *Expr { return &Expr{Op: op, Type: t, Imm: uint64(imm)} }
func number(n int) *Expr                       { return leaf(Literal, i64, n) }
func local(i int) *Expr                        { return leaf(Local, i64, i) }
func thread(axis int) *Expr                    { return leaf(ThreadIndex, i64, axis) }
func convert(t dtype.DType, x *Expr) *Expr     { return &Expr{Op: Convert, Type: t, Args: []*Expr{x}} }

func load(t dtype.DType, memory int, i *Expr) *Expr {
	return &Expr{Op: Load, Type: t, Imm: uint64(memory), Args: []*Expr{i}}
}

// apply works out the type of the result.
func apply(op Op, args ...*Expr) *Expr {
	t := args[0].Type
	if op == Select {
		t = args[1].Type
	} else if Eq <= op && op <= Le {
		t = dtype.Bool
	}
	return &Expr{Op: op, Type: t, Args: args}
}

func set(local int, x *Expr) Stmt { return Stmt{Kind: Set, Local: local, Args: []*Expr{x}} }
func store(memory int, i, x *Expr) Stmt {
	return Stmt{Kind: Store, Memory: memory, Args: []*Expr{i, x}}
}
func when(c *Expr, body ...Stmt) Stmt { return Stmt{Kind: If, Args: []*Expr{c}, Body: body} }
func loop(c *Expr, body ...Stmt) Stmt { return Stmt{Kind: Loop, Args: []*Expr{c}, Body: body} }
func block(body ...Stmt) Stmt         { return Stmt{Kind: Block, Body: body} }
func leave(others int) Stmt           { return Stmt{Kind: Leave, Imm: uint64(others)} }
func barrier() Stmt                   { return Stmt{Kind: Barrier} }

func otherwise(s Stmt, body ...Stmt) Stmt {
	s.Else = body
	return s
}

// count is "for ; i < limit; i++".
func count(i int, limit *Expr, body ...Stmt) Stmt {
	return otherwise(loop(apply(Lt, local(i), limit), body...), set(i, apply(Add, local(i), number(1))))
}

// placed puts p's statements on lines 1, 2 and so on, in the order that they are written.
func placed(p *Program) *Program {
	p.Places = []string{"k.go:0"}
	Walk(p.Body, func(s *Stmt) {
		s.Place = len(p.Places)
		p.Places = append(p.Places, fmt.Sprint("k.go:", s.Place))
	})
	return p
}

// The parameters and arrays of a kernel made by small.
const (
	data = iota
	size
	tile
	own
	common
)

// small returns a kernel with four int64 locals.
func small(body ...Stmt) *Program {
	return placed(&Program{
		Name:   "small",
		Params: []Param{{"data", Slice, i64}, {"size", Scalar, i64}, {"tile", Constant, i64}},
		Arrays: []Array{{i64, number(4), false}, {i64, leaf(BlockSize, i64, 0), true}},
		Locals: []dtype.DType{i64, i64, i64, i64},
		Tiles:  []TileRole{Left, Right, Sum},
		Body:   body,
	})
}

// everything builds what testdata/v1.bin holds. It must not change.
func everything() *Program {
	const ints, floats, halves, n, k, private, shared = 0, 1, 2, 3, 4, 5, 6
	x := func() *Expr { return leaf(Local, f32, 1) }
	less := func() *Expr { return apply(Lt, local(0), leaf(Argument, i64, n)) }
	body := []Stmt{
		set(0, apply(Within, thread(0), leaf(Len, i64, ints))),
		set(1, load(f32, floats, apply(Add, leaf(BlockIndex, i64, 1), leaf(GridSize, i64, 2)))),
		set(1, apply(FMA, x(), leaf(Literal, f32, 0x3fc00000), &Expr{Op: Bitcast, Type: f32, Args: []*Expr{convert(i32, local(0))}})),
		{Kind: Clear, Memory: private},
		store(private, number(1), convert(dtype.Int8, number(-300))),
		store(shared, thread(0), x()),
		barrier(),
		otherwise(when(less(), block(count(0, number(3), when(less(), leave(1))))), set(0, leaf(SubgroupSize, i64, 0))),
		{Kind: Shuffle, Local: 1, Args: []*Expr{x(), number(1)}},
		{Kind: TileFill, Tiles: []int{2}, Args: []*Expr{leaf(Literal, f32, 0)}},
		{Kind: TileLoad, Tiles: []int{0}, Memory: halves, Args: []*Expr{number(0), number(16)}},
		{Kind: TileLoad, Tiles: []int{1}, Memory: halves, Args: []*Expr{number(256), number(16)}},
		{Kind: TileProduct, Tiles: []int{0, 1, 2}},
		{Kind: TileStore, Tiles: []int{2}, Memory: floats, Args: []*Expr{number(0), number(16)}},
		{Kind: Atomic, Local: -1, Memory: ints, Imm: uint64(CompareAndSwap), Args: []*Expr{number(0), number(1), local(0)}},
	}
	for _, op := range []Op{Neg, Not, Abs} {
		body = append(body, set(0, apply(op, local(0))))
	}
	for _, op := range []Op{Add, Sub, Mul, Div, Rem, Min, Max, And, Or, Xor} {
		body = append(body, set(0, apply(op, local(0), leaf(Argument, i64, k))))
	}
	for _, op := range []Op{Shl, Shr} {
		body = append(body, set(0, apply(op, local(0), leaf(Literal, u64, 3))))
	}
	for _, op := range []Op{Eq, Ne, Lt, Le} {
		body = append(body, set(0, apply(Select, apply(op, x(), x()), local(0), number(-1))))
	}
	for i, name := range Functions[:28] {
		call := &Expr{Op: Maths, Type: f32, Imm: uint64(i), Args: []*Expr{x()}}
		if name == "pow" || name == "atan2" {
			call.Args = append(call.Args, x())
		}
		body = append(body, set(1, call))
	}
	for _, c := range []Combine{Adding, Least, Greatest, Anding, Oring, Xoring, Swap} {
		body = append(body, Stmt{Kind: Atomic, Memory: ints, Imm: uint64(c), Args: []*Expr{number(0), local(0)}})
		if c != Swap {
			body = append(body, Stmt{Kind: Reduce, Imm: uint64(c), Args: []*Expr{local(0)}})
		}
	}
	return placed(&Program{
		Name:   "everything",
		Params: []Param{{"ints", Slice, i64}, {"floats", Slice, f32}, {"halves", Slice, f16}, {"n", Scalar, i64}, {"k", Constant, i64}},
		Arrays: []Array{{dtype.Int8, number(2), false}, {f32, apply(Add, leaf(BlockSize, i64, 0), leaf(Argument, i64, k)), true}},
		Locals: append([]dtype.DType{i64, f32}, dtype.All[:13]...),
		Tiles:  []TileRole{Left, Right, Sum},
		Body:   append(body, store(floats, local(0), x())),
	})
}
