package program_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/weft/weft/internal/dtype"
	. "github.com/weft/weft/internal/program"
)

// The parameters and arrays of a random program. It has no races: a thread writes only its own row of
// results, each total has one way to combine, and the exchange is written between two barriers.
const (
	results = iota
	totals
	wideInput
	narrowInput
	scalar
	constant
	scratch
	exchange
)

const (
	inputLen = 256
	nesting  = 4
	rowLen   = 32 // the first four are for Stores, and the rest for the locals at the end
)

// valueTypes are those of the first locals. Each level of loops then has its counter.
var valueTypes = []dtype.DType{
	i64, i64, i64, i32, i32, dtype.Int8, dtype.Int16, dtype.Uint8, dtype.Uint16, dtype.Uint32, u64, f32, dtype.Bool, dtype.Bool,
}

type generator struct {
	*rand.Rand
	scratch   dtype.DType
	subgroups bool
	careless  bool // some indices may be out of range
	uniform   bool // for now, leave out the thread's index
}

func pick[T any](g *generator, from ...T) T { return from[g.IntN(len(from))] }

func randomLaunch(seed uint64, subgroup int) launch {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 7)), subgroups: seed%2 == 0, careless: seed%7 == 6}
	g.scratch = pick(g, i32, i64, dtype.Uint8)
	l := launch{blocks: pick(g, [3]int{1, 1, 1}, [3]int{3, 1, 1}, [3]int{1, 2, 1})}
	l.threads = pick(g, [3]int{1, 1, 1}, [3]int{5, 1, 1}, [3]int{37, 1, 1}, [3]int{16, 2, 1}, [3]int{3, 3, 2})
	if g.subgroups {
		l.threads = pick(g, [3]int{subgroup, 1, 1}, [3]int{2 * subgroup, 1, 1}, [3]int{subgroup, 2, 1})
	}
	body := []Stmt{{Kind: Clear, Memory: scratch}, block(g.stmts(14, 0, 1)...)}
	for i, t := range valueTypes {
		body = append(body, store(results, row(number(4+i)), widen(leaf(Local, t, i))))
	}
	l.p = placed(&Program{
		Name: "random",
		Params: []Param{
			{"results", Slice, i64}, {"totals", Slice, i32}, {"wide", Slice, i64}, {"narrow", Slice, dtype.Int8},
			{"scalar", Scalar, i32}, {"constant", Constant, i64},
		},
		Arrays: []Array{{g.scratch, number(4), false}, {i32, blockLen(), true}},
		Locals: append(slices.Clone(valueTypes), slices.Repeat([]dtype.DType{i64}, nesting)...),
		Body:   body,
	})
	// What stays is what the analysis accepts, so the evaluator is a test of that too.
	for fault := new(DivergenceError); errors.As(Verify(l.p), &fault); {
		Walk(l.p.Body, func(s *Stmt) {
			if l.p.Places[s.Place] == fault.Place || slices.ContainsFunc(s.Body, func(inner Stmt) bool {
				return isExchange(*s) && l.p.Places[inner.Place] == fault.Place
			}) {
				*s = Stmt{Kind: Block}
			}
		})
	}
	threads := l.blocks[0] * l.blocks[1] * l.threads[0] * l.threads[1] * l.threads[2]
	l.args = [][]uint64{make([]uint64, threads*rowLen), make([]uint64, Swap), nil, nil, {g.bits(i32)}, {g.bits(i64)}}
	for range inputLen {
		l.args[wideInput] = append(l.args[wideInput], g.bits(i64))
		l.args[narrowInput] = append(l.args[narrowInput], g.bits(dtype.Int8))
	}
	return l
}

func isExchange(s Stmt) bool {
	return s.Kind == Block && len(s.Body) > 0 && s.Body[0].Kind == Store && s.Body[0].Memory == exchange
}

func blockLen() *Expr {
	return apply(Mul, leaf(BlockSize, i64, 0), apply(Mul, leaf(BlockSize, i64, 1), leaf(BlockSize, i64, 2)))
}

func flatten(index, size Op) *Expr {
	flat := leaf(index, i64, 2)
	for axis := 1; axis >= 0; axis-- {
		flat = apply(Add, apply(Mul, flat, leaf(size, i64, axis)), leaf(index, i64, axis))
	}
	return flat
}

func row(column *Expr) *Expr {
	id := apply(Add, apply(Mul, flatten(BlockIndex, GridSize), blockLen()), flatten(ThreadIndex, BlockSize))
	return apply(Add, apply(Mul, id, number(rowLen)), column)
}

// widen makes an int64 of anything, and the same one of every NaN.
func widen(x *Expr) *Expr {
	switch x.Type {
	case dtype.Bool:
		return apply(Select, x, number(1), number(0))
	case f32:
		return apply(Select, apply(Eq, x, x), convert(i64, &Expr{Op: Bitcast, Type: dtype.Uint32, Args: []*Expr{x}}), number(-1))
	}
	return convert(i64, x)
}

func (g *generator) bits(t dtype.DType) uint64 {
	least, greatest := dtype.Limits(t)
	switch t {
	case dtype.Bool:
		return g.Uint64N(2)
	case f32:
		return pick(g, least, greatest, 0, 1<<31, uint64(math.Float32bits(float32(g.IntN(600)-300)/4)), uint64(math.Float32bits(2.5)))
	}
	return dtype.Wrap(t, pick(g, least, greatest, g.Uint64(), math.MaxUint64, g.Uint64N(4), g.Uint64N(8), g.Uint64N(40), g.Uint64N(70)))
}

// index returns an index below n, a power of two.
func (g *generator) index(n, depth int) *Expr {
	if g.careless && g.IntN(6) == 0 {
		return apply(Rem, g.expr(i64, depth), number(n+1))
	}
	return apply(And, g.expr(i64, depth), number(n-1))
}

func (g *generator) local(t dtype.DType) int {
	for {
		if i := g.IntN(len(valueTypes)); valueTypes[i] == t {
			return i
		}
	}
}

func (g *generator) leaf(t dtype.DType) *Expr {
	switch n := g.IntN(8); {
	case n < 2 && t != dtype.Bool:
		return &Expr{Op: Literal, Type: t, Imm: g.bits(t)}
	case n < 5 && (!g.uniform || n == 2):
		return leaf(Local, t, g.local(t))
	case t == dtype.Bool:
		return apply(Lt, g.leaf(i64), g.leaf(i64))
	case n < 7 && !g.uniform:
		return convert(t, pick(g, thread(0), thread(0), thread(1), flatten(ThreadIndex, BlockSize), global()))
	case n == 7 && g.subgroups:
		return convert(t, warp(pick(g, thread(0), global())))
	}
	return convert(t, pick(g, leaf(Argument, i32, scalar), leaf(Argument, i64, constant), leaf(BlockIndex, i64, g.IntN(2)),
		leaf(Len, i64, pick(g, wideInput, exchange)), local(len(valueTypes)+g.IntN(nesting))))
}

func (g *generator) numeric() dtype.DType { return pick(g, valueTypes[:12]...) }

func (g *generator) expr(t dtype.DType, depth int) *Expr {
	if depth == 0 {
		return g.leaf(t)
	}
	of := func(t dtype.DType) *Expr { return g.expr(t, g.IntN(depth)) }
	switch n := g.IntN(12); {
	case n == 0:
		return apply(Select, of(dtype.Bool), of(t), of(t))
	case t == dtype.Bool && n < 3:
		return apply(pick(g, And, Or, Xor, Eq, Ne), of(t), apply(Not, of(t)))
	case t == dtype.Bool && n < 8: // which splits threads more often than the next
		return apply(pick(g, Ne, Lt), apply(And, of(i64), number(3)), number(2))
	case t == dtype.Bool:
		from := g.numeric()
		return apply(pick(g, Eq, Ne, Lt, Le), of(from), of(from))
	case n == 1:
		return convert(t, of(g.numeric()))
	case n == 2:
		return convert(t, pick(g, load(i64, wideInput, g.index(inputLen, depth-1)), load(dtype.Int8, narrowInput, g.index(inputLen, depth-1))))
	case n == 3:
		return convert(t, load(g.scratch, scratch, apply(Within, g.index(4, depth-1), number(4))))
	case t == f32:
		return apply(pick(g, Add, Sub, Mul, Min, Max), of(t), pick(g, of(t), apply(pick(g, Neg, Abs), of(t))))
	case n == 4:
		return apply(pick(g, Neg, Not, Abs), of(t))
	case n == 5:
		return apply(pick(g, Shl, Shr), of(t), of(u64))
	}
	return apply(pick(g, Add, Add, Sub, Mul, Div, Rem, Min, Max, And, Or, Xor), of(t), of(t))
}

// stmts returns up to n statements, inside that many Blocks and Loops.
func (g *generator) stmts(n, depth, open int) (body []Stmt) {
	for range n/2 + g.IntN(n/2+1) {
		body = append(body, g.stmt(depth, open)...)
	}
	if depth > 0 && g.IntN(8) == 0 {
		body = append(body, leave(g.IntN(open)))
	}
	return body
}

func (g *generator) stmt(depth, open int) []Stmt {
	g.uniform = g.IntN(2) == 0
	t := pick(g, valueTypes...)
	var s Stmt
	switch n := g.IntN(24); {
	case n < 3 && depth < nesting:
		s = otherwise(when(g.expr(dtype.Bool, 2), g.stmts(3, depth+1, open)...), g.stmts(pick(g, 0, 3), depth+1, open)...)
	case n < 6 && depth < nesting:
		i := len(valueTypes) + depth
		return []Stmt{set(i, number(0)), count(i, apply(And, g.expr(i64, 1), number(3)), g.stmts(4, depth+1, open+1)...)}
	case n < 7 && depth < nesting:
		s = block(g.stmts(4, depth+1, open+1)...)
	case n == 7 && depth > 0:
		s = when(g.expr(dtype.Bool, 2), leave(g.IntN(open)))
	case n == 8:
		s = store(scratch, g.index(4, 1), g.expr(g.scratch, 2))
	case n == 9:
		at := row(apply(And, g.expr(i64, 1), number(3)))
		s = store(results, at, apply(Add, apply(Mul, load(i64, results, at), number(3)), widen(g.expr(t, 2))))
	case n == 10:
		how := g.IntN(int(Swap))
		s = Stmt{Kind: Atomic, Local: -1, Memory: totals, Imm: uint64(how), Args: []*Expr{number(how), g.expr(i32, 1)}}
	case n == 11 || n == 12:
		other := apply(Rem, apply(And, g.expr(i64, 1), number(127)), blockLen())
		s = block(store(exchange, flatten(ThreadIndex, BlockSize), g.expr(i32, 2)), barrier(), set(g.local(i32), load(i32, exchange, other)), barrier())
	case n == 13 && g.subgroups:
		s = Stmt{Kind: Shuffle, Local: g.local(t), Args: []*Expr{g.expr(t, 1), g.expr(i64, 1)}}
	case n == 14 && g.subgroups && t != f32:
		how := pick(g, Anding, Oring, Xoring)
		if t != dtype.Bool {
			how = pick(g, how, Adding, Least, Greatest)
		}
		s = Stmt{Kind: Reduce, Local: g.local(t), Imm: uint64(how), Args: []*Expr{g.expr(t, 1)}}
	case n == 15 || n == 16:
		return g.sweep()
	case n == 17:
		i := g.expr(i64, 2)
		inRange := apply(And, apply(Le, number(0), i), apply(Lt, i, leaf(Len, i64, wideInput)))
		s = when(inRange, set(g.local(i64), load(i64, wideInput, i)))
	default:
		s = set(g.local(t), g.expr(t, 3))
	}
	return []Stmt{s}
}

// sweep returns a loop over evenly spaced elements, such as lowerings unroll and turn into pointer steps.
func (g *generator) sweep() []Stmt {
	t := pick(g, i64, i64, i32, dtype.Int8, dtype.Uint32)
	i, sum := g.local(t), g.local(u64)
	counter := leaf(Local, t, i)
	upTo := func(n int) *Expr {
		return convert(t, pick(g, number(g.IntN(n+1)), apply(And, g.expr(i64, 1), number(n)), apply(Min, thread(0), number(n))))
	}
	at := apply(Add, apply(Mul, convert(i64, counter), number(g.IntN(4))), convert(i64, pick(g, upTo(63), leaf(Literal, t, 0))))
	if g.careless {
		at = apply(Add, at, number(pick(g, -1, 0, 200)))
	}
	element := pick(g, load(i64, wideInput, at), load(dtype.Int8, narrowInput, at))
	body := set(sum, apply(Add, apply(Mul, leaf(Local, u64, sum), leaf(Literal, u64, 3)), convert(u64, element)))
	next := set(i, apply(Add, counter, apply(Add, upTo(3), leaf(Literal, t, 1))))
	return []Stmt{set(i, upTo(7)), otherwise(loop(apply(pick(g, Lt, Le), counter, upTo(31)), body), next)}
}
