package ampere

import (
	"github.com/weft/weft/backends/cuda/internal/sm80"
	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/ir"
)

// tensorCore covers a warp's share with a grid of matrix instructions.
type tensorCore struct {
	mma  sm80.MMA
	a, b *slab
	lane *ir.Value
	sums [][]*ir.Var
}

func newTensorCore(k *kernel, mma sm80.MMA, a, b *slab) core {
	c := &tensorCore{mma, a, b, k.Thread().And(sm80.Warp - 1), make([][]*ir.Var, a.share/mma.M)}
	for i := range c.sums {
		for range b.share / sm80.N {
			c.sums[i] = append(c.sums[i], mma.Sums(k.Builder))
		}
	}
	return c
}

func (c *tensorCore) step() int { return c.mma.K }

// load returns each A of the grid, and then each B.
func (c *tensorCore) load(stage *ir.Value, depth int) (operands []*ir.Value) {
	if c.mma.PerRegister() == 1 {
		return c.loadElements(stage, depth)
	}
	block := func(s *slab, first int, down bool) *ir.Value {
		line, deep := sm80.Quadrants(c.lane, down)
		if !s.alongDepth {
			line, deep = deep, line
		}
		return sm80.LoadMatrices(s.at(stage, s.own.Add(line).Add(first), deep.Add(depth)), 4, !s.alongDepth)
	}
	for first := 0; first < c.a.share; first += 16 {
		operands = append(operands, block(c.a, first, c.a.alongDepth))
	}
	for first := 0; first < c.b.share; first += 16 {
		two := block(c.b, first, !c.b.alongDepth)
		operands = append(operands, c.b.k.Pack(two.Lane(0), two.Lane(1)), c.b.k.Pack(two.Lane(2), two.Lane(3)))
	}
	return operands
}

// loadElements is load for the types of which a register holds one.
func (c *tensorCore) loadElements(stage *ir.Value, depth int) (operands []*ir.Value) {
	fragments := func(s *slab, lines, registers int, locate func(register int) (line, deep *ir.Value)) {
		for first := 0; first < s.share; first += lines {
			lanes := make([]*ir.Value, registers)
			for i := range lanes {
				line, deep := locate(i)
				if lanes[i] = s.at(stage, s.own.Add(line).Add(first), deep.Add(depth)).Load(); c.mma.Elem == dtype.Float32 {
					lanes[i] = sm80.RoundTF32(lanes[i])
				}
			}
			operands = append(operands, s.k.Pack(lanes...))
		}
	}
	inA, inB, _ := c.mma.Registers()
	fragments(c.a, c.mma.M, inA, func(i int) (line, deep *ir.Value) { return c.mma.AtA(c.lane, i) })
	fragments(c.b, sm80.N, inB, func(i int) (line, deep *ir.Value) {
		deep, line = c.mma.AtB(c.lane, i)
		return line, deep
	})
	return operands
}

func (c *tensorCore) add(operands []*ir.Value) {
	zigzag(len(c.sums), len(c.sums[0]), func(i, j int) { c.mma.Add(c.sums[i][j], operands[i], operands[len(c.sums)+j]) })
}

func (c *tensorCore) visit(f func(row, column, sums *ir.Value)) {
	for i, line := range c.sums {
		for j, v := range line {
			sums := v.Get()
			for r := 0; r < sums.Type.Lanes; r += 2 {
				row, column := sm80.AtSum(c.lane, r)
				f(c.a.own.Add(row).Add(i*c.mma.M), c.b.own.Add(column).Add(j*sm80.N), c.a.k.Pack(sums.Lane(r), sums.Lane(r+1)))
			}
		}
	}
}

// zigzag visits a grid so that each cell shares a row or a column with the last, whose operand the
// hardware then need not fetch again.
func zigzag(rows, columns int, visit func(i, j int)) {
	for i := range rows {
		for j := range columns {
			if i%2 == 1 {
				j = columns - 1 - j
			}
			visit(i, j)
		}
	}
}

// runLen is how many neighbouring lines of float32 a thread reads at once.
const runLen = vectorBytes / 4

// plainCore gives each thread a block of float32 sums, to which each step adds an outer product. The
// thread's lines come in runs, between which lie those of the warp's other threads.
type plainCore struct {
	a, b          *slab
	rows, columns []*ir.Value // where each of the thread's runs starts in the tile
	sums          [][]*ir.Var
}

func newPlainCore(k *kernel, a, b *slab) core {
	across := 8
	if a.share > b.share {
		across = 4
	}
	// Each four threads make a square, for shared memory serves a warp's vectors in half the time
	// when neighbours ask for the same one.
	lane := k.Thread().And(sm80.Warp - 1)
	pair, x := divMod(lane.Shr(1), across)
	y := pair.Mul(2).Add(lane.And(1))
	runs := func(s *slab, position *ir.Value, threads int) (starts []*ir.Value) {
		for first := 0; first < s.share; first += threads * runLen {
			starts = append(starts, s.own.Add(position.Mul(runLen)).Add(first))
		}
		return starts
	}
	c := &plainCore{a: a, b: b, rows: runs(a, y, sm80.Warp/across), columns: runs(b, x, across)}
	c.sums = make([][]*ir.Var, len(c.rows)*runLen)
	for i := range c.sums {
		for range len(c.columns) * runLen {
			c.sums[i] = append(c.sums[i], k.Var(k.Const(ir.F32, 0)))
		}
	}
	return c
}

func (c *plainCore) step() int { return 1 }

// load returns the runs of rows, and then those of columns.
func (c *plainCore) load(stage *ir.Value, depth int) (operands []*ir.Value) {
	read := func(s *slab, starts []*ir.Value) {
		for _, start := range starts {
			operands = append(operands, s.at(stage, start, s.k.Int(depth)).Lanes(runLen).Aligned(true).Load())
		}
	}
	read(c.a, c.rows)
	read(c.b, c.columns)
	return operands
}

func (c *plainCore) add(operands []*ir.Value) {
	zigzag(len(c.sums), len(c.sums[0]), func(i, j int) {
		row, column := operands[i/runLen].Lane(i%runLen), operands[len(c.rows)+j/runLen].Lane(j%runLen)
		c.sums[i][j].Set(row.FMA(column, c.sums[i][j].Get()))
	})
}

func (c *plainCore) visit(f func(row, column, sums *ir.Value)) {
	for i, line := range c.sums {
		for j, column := range c.columns {
			var run [runLen]*ir.Value
			for lane := range run {
				run[lane] = line[j*runLen+lane].Get()
			}
			f(c.rows[i/runLen].Add(i%runLen), column, c.a.k.Pack(run[:]...))
		}
	}
}
