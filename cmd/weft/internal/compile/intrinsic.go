package compile

import (
	"go/types"
	"math"
	"slices"
	"strings"

	"github.com/weft/weft/cmd/weft/internal/load"
	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/program"
)

// intrinsic compiles a call of a function that is a part of the language, and reports whether f is one.
// A method's receiver is the first argument. The result is nil if there is none.
func (c *compiler) intrinsic(f *types.Func, args []*value, typeArgs []*shape) (*value, bool) {
	name := f.Name()
	if owner := load.Receiver(f); owner != nil {
		name = owner.Name() + "." + name
	}
	var x expr
	switch path := f.Pkg().Path(); path + "." + name {
	case "github.com/x448/float16.Float16.Float32", Module + "/tensor.BFloat16.Float32":
		x = convert(dtype.Float32, args[0].x)
	case "github.com/x448/float16.Fromfloat32":
		x = convert(dtype.Float16, args[0].x)
	case Module + "/tensor.NewBFloat16":
		x = convert(dtype.BFloat16, args[0].x)
	default:
		if path == kernelsPath {
			return c.language(name, args, typeArgs), true
		}
		if path == "math" {
			x = c.standardMaths(name, scalars(args))
		}
	}
	if x == nil {
		return nil, false
	}
	return scalar(x), true
}

func scalars(args []*value) (all []expr) {
	for _, arg := range args {
		all = append(all, arg.x)
	}
	return all
}

// maths returns a function that packages math and kernels both have, or nil.
func maths(name string, args []expr) expr {
	switch name {
	case "Abs":
		return op(program.Abs, args...)
	case "FMA":
		return op(program.FMA, args...)
	}
	i := slices.Index(program.Functions[:], strings.ToLower(name))
	if i < 0 {
		return nil
	}
	return &program.Expr{Op: program.Maths, Type: args[0].Type, Args: args, Imm: uint64(i)}
}

// standardMaths returns nil for a function of package math that is to be compiled from its source.
func (c *compiler) standardMaths(name string, args []expr) expr {
	const f64 = dtype.Float64
	switch name {
	case "Round": // unlike a program's, it takes halves away from zero
		return nil
	case "RoundToEven":
		return maths("Round", args)
	case "Float32bits":
		return bitcast(dtype.Uint32, args[0])
	case "Float64bits":
		return bitcast(dtype.Uint64, args[0])
	case "Float32frombits":
		return bitcast(dtype.Float32, args[0])
	case "Float64frombits":
		return bitcast(f64, args[0])
	case "NaN":
		return float(f64, math.NaN())
	case "Inf":
		if sign, ok := known(args[0]); ok {
			return float(f64, math.Inf(int(max(min(sign, 0), -1))))
		}
		return choose(compare(program.Lt, args[0], integer(0)), float(f64, math.Inf(-1)), float(f64, math.Inf(1)))
	case "IsNaN":
		x := args[0]
		if x.Op == program.Convert && x.Args[0].Type == dtype.Float32 {
			x = x.Args[0]
		}
		x = c.keep(x)
		return compare(program.Ne, x, x)
	case "Max", "Min": // unlike the built-in ones, they prefer their infinity to NaN
		o, end := program.Max, float(f64, math.Inf(1))
		if name == "Min" {
			o, end = program.Min, float(f64, math.Inf(-1))
		}
		x, y := c.keep(args[0]), c.keep(args[1])
		return choose(op(program.Or, compare(program.Eq, x, end), compare(program.Eq, y, end)), end, op(o, x, y))
	}
	return maths(name, args)
}

var (
	axes = map[string]program.Op{
		"Thread.Index": program.ThreadIndex, "Thread.Block": program.BlockIndex,
		"Thread.BlockSize": program.BlockSize, "Thread.GridSize": program.GridSize,
	}
	atomics = map[string]program.Combine{
		"AtomicAdd": program.Adding, "AtomicMin": program.Least, "AtomicMax": program.Greatest,
		"AtomicAnd": program.Anding, "AtomicOr": program.Oring, "AtomicXor": program.Xoring,
		"AtomicSwap": program.Swap, "AtomicCompareAndSwap": program.CompareAndSwap,
	}
	reductions = map[string]program.Combine{
		"SubgroupSum": program.Adding, "SubgroupMin": program.Least, "SubgroupMax": program.Greatest,
		"SubgroupAny": program.Oring, "SubgroupAll": program.Anding,
	}
)

func along(o program.Op, axis uint64) expr { return &program.Expr{Op: o, Type: dtype.Int64, Imm: axis} }

func dim(coordinate func(axis uint64) expr) *value {
	return &value{parts: []*value{scalar(coordinate(0)), scalar(coordinate(1)), scalar(coordinate(2))}}
}

// language compiles a call into package kernels.
func (c *compiler) language(name string, args []*value, typeArgs []*shape) *value {
	if o, ok := axes[name]; ok {
		return dim(func(axis uint64) expr { return along(o, axis) })
	}
	if how, ok := atomics[name]; ok {
		return scalar(c.atomic(how, c.follow(args[0]), scalars(args[1:])))
	}
	if how, ok := reductions[name]; ok {
		return scalar(c.result(args[1].dtype, program.Stmt{Kind: program.Reduce, Imm: uint64(how), Args: scalars(args[1:])}))
	}
	switch name {
	case "Thread.Global":
		return dim(func(axis uint64) expr {
			return plus(op(program.Mul, along(program.BlockIndex, axis), along(program.BlockSize, axis)), along(program.ThreadIndex, axis))
		})
	case "Thread.SubgroupSize":
		return scalar(along(program.SubgroupSize, 0))
	case "Thread.Lane":
		place := along(program.ThreadIndex, 2)
		for _, axis := range []uint64{1, 0} {
			place = plus(op(program.Mul, place, along(program.BlockSize, axis)), along(program.ThreadIndex, axis))
		}
		return scalar(op(program.Rem, place, along(program.SubgroupSize, 0)))
	case "Thread.Barrier":
		c.emit(program.Stmt{Kind: program.Barrier})
	case "Shared":
		return c.shared(typeArgs[0], args[1].x)
	case "Shuffle":
		return scalar(c.result(args[1].dtype, program.Stmt{Kind: program.Shuffle, Args: scalars(args[1:])}))
	case "SumTile.Fill":
		c.emit(program.Stmt{Kind: program.TileFill, Tiles: c.tiles(args[0]), Args: scalars(args[2:])})
	case "SumTile.Load", "LeftTile.Load", "RightTile.Load":
		c.moveTile(program.TileLoad, args[0], args[2], args[3].x)
	case "SumTile.Store":
		c.moveTile(program.TileStore, args[0], args[2], args[3].x)
	case "SumTile.AddProduct":
		c.emit(program.Stmt{Kind: program.TileProduct, Tiles: c.tiles(args[2], args[3], args[0])})
	default:
		x := maths(name, scalars(args))
		if x == nil {
			c.refuse("this version of weft gen does not know kernels.%s", name)
		}
		return scalar(x)
	}
	return nil
}

func (c *compiler) shared(elem *shape, n expr) *value {
	if c.forks > 0 {
		c.refuse("kernels.Shared cannot be called inside a loop or a branch")
	}
	if !c.fixedAtLaunch(n) || contains(n, func(x expr) bool { return x.Type.IsFloat() }) {
		c.refuse("the length of shared memory must be made of integer constants, kernels.Const parameters and the block's size")
	}
	if length, ok := known(n); ok && length < 0 {
		c.refuse("the length of shared memory is negative")
	}
	return &value{span: c.memory(elem, n, true)}
}

func (c *compiler) atomic(how program.Combine, place *value, operands []expr) expr {
	if place.x.Op != program.Load || c.program.Private(int(place.x.Imm)) {
		c.refuse("an atomic operation needs an element of a slice parameter or of shared memory")
	}
	return c.result(place.dtype, program.Stmt{
		Kind: program.Atomic, Memory: int(place.x.Imm), Imm: uint64(how), Args: append([]expr{c.address(place)}, operands...),
	})
}

func (c *compiler) tiles(pointers ...*value) (numbers []int) {
	for _, p := range pointers {
		numbers = append(numbers, c.follow(p).tile)
	}
	return numbers
}

func (c *compiler) moveTile(kind program.Kind, tile, slice *value, pitch expr) {
	memory, start := c.memories(slice)[0], slice.span.offset
	if c.program.Private(memory) {
		c.refuse("a tile's elements must be in a slice parameter or in shared memory")
	}
	if !slice.span.whole && !slice.span.tail {
		const last = program.TileSide - 1
		pitch = c.keep(pitch)
		fits := c.keep(c.within(plus(times(pitch, last), integer(last)), slice.span.length))
		start = choose(compare(program.Lt, fits, integer(0)), fits, start)
	}
	c.emit(program.Stmt{Kind: kind, Memory: memory, Tiles: c.tiles(tile), Args: []expr{start, pitch}})
}
