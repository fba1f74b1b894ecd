package program

import (
	"fmt"

	"github.com/weft/weft/internal/dtype"
)

// maxArrayLen is more than any device has room for, and keeps sizes in bytes far from overflow.
const maxArrayLen = 1 << 24

// Walk calls f for each statement of body, before those inside it.
func Walk(body []Stmt, f func(*Stmt)) {
	for i := range body {
		f(&body[i])
		Walk(body[i].Body, f)
		Walk(body[i].Else, f)
	}
}

// Element returns the type of a memory's elements.
func (p *Program) Element(memory int) dtype.DType {
	if memory < len(p.Params) {
		return p.Params[memory].Type
	}
	return p.Arrays[memory-len(p.Params)].Type
}

// Private reports whether each thread has a memory of its own under this number.
func (p *Program) Private(memory int) bool {
	return memory >= len(p.Params) && !p.Arrays[memory-len(p.Params)].Shared
}

// Writes reports, for each parameter, whether it is a slice that the kernel may write.
func (p *Program) Writes() []bool {
	writes := make([]bool, len(p.Params))
	Walk(p.Body, func(s *Stmt) {
		if (s.Kind == Store || s.Kind == Atomic || s.Kind == TileStore) && s.Memory < len(writes) {
			writes[s.Memory] = true
		}
	})
	return writes
}

// ArrayLens returns the length of each of Arrays, which may be 0, in a launch with blocks of the given
// size. constants has an entry for each of Params: the bits of a Constant, and anything for the others.
func (p *Program) ArrayLens(constants []uint64, threads [3]int) ([]int, error) {
	var value func(e *Expr) uint64
	value = func(e *Expr) uint64 {
		switch e.Op {
		case Literal:
			return e.Imm
		case Argument:
			return constants[e.Imm]
		case BlockSize:
			return uint64(threads[e.Imm])
		}
		var args [3]uint64
		for i, arg := range e.Args {
			args[i] = value(arg)
		}
		return e.Fold(args[0], args[1], args[2])
	}
	lens := make([]int, len(p.Arrays))
	for i, a := range p.Arrays {
		n := int64(value(a.Len))
		if n < 0 || n > maxArrayLen {
			return nil, fmt.Errorf("an array's length is %d, and must be from 0 to %d", n, maxArrayLen)
		}
		lens[i] = int(n)
	}
	return lens, nil
}

// Fold applies an operation on integers or bools, from Convert on, to the bits of its arguments.
func (e *Expr) Fold(x, y, z uint64) uint64 {
	signed := e.Args[0].Type.IsSigned()
	less := x < y
	if signed {
		less = int64(x) < int64(y)
	}
	pick := func(first bool, a, b uint64) uint64 {
		if first {
			return a
		}
		return b
	}
	switch e.Op {
	case Select:
		x = pick(x != 0, y, z)
	case Neg:
		x = -x
	case Not:
		x = ^x
	case Abs:
		x = pick(signed && int64(x) < 0, -x, x)
	case Add:
		x += y
	case Sub:
		x -= y
	case Mul:
		x *= y
	case Div, Rem:
		switch {
		case y == 0:
			x = 0
		case signed:
			x = pick(e.Op == Div, uint64(int64(x)/int64(y)), uint64(int64(x)%int64(y)))
		default:
			x = pick(e.Op == Div, x/y, x%y)
		}
	case Min, Max:
		x = pick(less == (e.Op == Min), x, y)
	case And:
		x &= y
	case Or:
		x |= y
	case Xor:
		x ^= y
	case Shl:
		x <<= y
	case Shr:
		x = pick(signed, uint64(int64(x)>>y), x>>y)
	case Eq, Ne:
		x = pick((x == y) == (e.Op == Eq), 1, 0)
	case Lt, Le:
		x = pick(less || e.Op == Le && x == y, 1, 0)
	}
	if e.Type == dtype.Bool {
		return x & 1
	}
	return dtype.Wrap(e.Type, x)
}
