package program_test

import (
	"math"
	"sync/atomic"
	"unsafe"

	"github.com/weft/weft/internal/dtype"
	. "github.com/weft/weft/internal/program"
	"github.com/weft/weft/internal/spmd"
)

// launch is a run of a random program. It has the bits of each argument; a scalar has one element.
type launch struct {
	p               *Program
	blocks, threads [3]int
	args            [][]uint64
}

func (l launch) scalars() (bits []uint64) {
	for _, arg := range l.args {
		bits = append(bits, arg[0])
	}
	return bits
}

// evaluate runs each thread by itself, straight from the tree, and reports whether an index was bad.
// It knows only what random programs use.
func (l launch) evaluate(subgroup int) (bad bool, err error) {
	lens, err := l.p.ArrayLens(l.scalars(), l.threads)
	if err != nil {
		return false, err
	}
	var fault atomic.Bool
	err = spmd.Run(l.blocks, l.threads, subgroup, func(t *spmd.Thread) {
		m := machine{t, append([][]uint64{}, l.args...), make([]uint64, len(l.p.Locals)), &fault}
		for i, a := range l.p.Arrays {
			cells := make([]uint64, lens[i])
			if a.Shared {
				cells = unsafe.Slice((*uint64)(t.Shared(8*lens[i])), lens[i])
			}
			m.memory = append(m.memory, cells)
		}
		m.run(l.p.Body)
	})
	return fault.Load(), err
}

type machine struct {
	*spmd.Thread
	memory [][]uint64
	locals []uint64
	fault  *atomic.Bool
}

func (m machine) at(memory int, i uint64) *uint64 {
	if i >= uint64(len(m.memory[memory])) {
		m.fault.Store(true)
		return new(uint64)
	}
	return &m.memory[memory][i]
}

// run returns how many Blocks and Loops are still to be left.
func (m machine) run(body []Stmt) (leaving uint64) {
	for _, s := range body {
		args := m.values(s.Args)
		switch s.Kind {
		case Set:
			m.locals[s.Local] = args[0]
		case Store:
			*m.at(s.Memory, args[0]) = args[1]
		case Clear:
			clear(m.memory[s.Memory])
		case If:
			if args[0] != 0 {
				leaving = m.run(s.Body)
			} else {
				leaving = m.run(s.Else)
			}
		case Block:
			leaving = max(m.run(s.Body), 1) - 1
		case Loop:
			for leaving == 0 && m.value(s.Args[0]) != 0 {
				if leaving = m.run(s.Body); leaving == 0 {
					m.run(s.Else)
				}
			}
			leaving = max(leaving, 1) - 1
		case Leave:
			return s.Imm + 1
		case Barrier:
			m.Barrier()
		case Atomic:
			spmd.Update(m.at(s.Memory, args[0]), func(old uint64) uint64 { return combine(s, s.Args[1])(old, args[1]) })
		case Shuffle:
			m.locals[s.Local] = m.Shuffle(args[0], int(args[1]%uint64(m.SubgroupSize())))
		case Reduce:
			m.locals[s.Local] = m.Reduce(Combine(s.Imm).String(), args[0], combine(s, s.Args[0]))
		}
		if leaving > 0 {
			return leaving
		}
	}
	return 0
}

func combine(s Stmt, like *Expr) func(x, y uint64) uint64 {
	e := apply([]Op{Add, Min, Max, And, Or, Xor}[s.Imm], like, like)
	return func(x, y uint64) uint64 { return Integer(e, x, y, 0) }
}

func (m machine) values(args []*Expr) (bits [3]uint64) {
	for i, arg := range args {
		bits[i] = m.value(arg)
	}
	return bits
}

func (m machine) value(e *Expr) uint64 {
	args := m.values(e.Args)
	switch e.Op {
	case Literal:
		return e.Imm
	case Argument:
		return m.memory[e.Imm][0]
	case Local:
		return m.locals[e.Imm]
	case Len:
		return uint64(len(m.memory[e.Imm]))
	case Load:
		return *m.at(int(e.Imm), args[0])
	case Within:
		if int64(args[0]) < 0 || int64(args[0]) >= int64(args[1]) {
			m.fault.Store(true)
			return math.MaxUint64
		}
		return args[0]
	case ThreadIndex, BlockIndex, BlockSize, GridSize:
		return uint64([...][3]int{m.Index(), m.Block(), m.BlockSize(), m.GridSize()}[e.Op-ThreadIndex][e.Imm])
	case SubgroupSize:
		return uint64(m.SubgroupSize())
	case Select:
		return args[2-args[0]]
	}
	if from := e.Args[0].Type; from == f32 || e.Type == f32 {
		return float(e, from, args)
	}
	return Integer(e, args[0], args[1], args[2])
}

func float(e *Expr, from dtype.DType, args [3]uint64) uint64 {
	x, y := math.Float32frombits(uint32(args[0])), math.Float32frombits(uint32(args[1]))
	switch {
	case e.Op == Bitcast:
		return args[0]
	case e.Type == dtype.Bool:
		if [...]bool{x == y, x != y, x < y, x <= y}[e.Op-Eq] {
			return 1
		}
		return 0
	case e.Type != f32:
		bits, ok := dtype.FromFloat(e.Type, math.Trunc(float64(x)))
		least, greatest := dtype.Limits(e.Type)
		switch {
		case ok:
			return bits
		case x < 0:
			return least
		case x > 0:
			return greatest
		}
		return 0
	case from.IsSigned():
		x = float32(int64(args[0]))
	case from.IsInteger():
		x = float32(args[0])
	default:
		x = [...]float32{Convert: x, Neg: -x, Abs: float32(math.Abs(float64(x))), Add: x + y, Sub: x - y, Mul: x * y, Min: min(x, y), Max: max(x, y)}[e.Op]
	}
	return uint64(math.Float32bits(x))
}
