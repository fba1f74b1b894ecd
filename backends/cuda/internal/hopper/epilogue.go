package hopper

import (
	"github.com/weft/weft/backends/cuda/internal/sm90"
	"github.com/weft/weft/internal/emit"
	"github.com/weft/weft/internal/fusion"
	"github.com/weft/weft/internal/ir"
)

// unrolledCost is roughly the most instructions for each lane in one turn of the epilogue's loop.
const unrolledCost = 32

// epilogue finishes a warp's 16 rows of sums. They pass through shared memory, rounded, so that a thread
// gets neighbouring columns, and so that the group's expressions can be a loop.
type epilogue struct {
	*kernel
	emitter *emit.Emitter
	own     sm90.Tile
	grid    emit.Grid // of the rows of the result
	m, n    *ir.Value

	lanes        int // the columns of a thread
	down, across int // how the warp's threads are spread
	row, column  *ir.Value
}

// epilogue returns the function that finishes the sums of a warp whose first element is at a place.
func (k *kernel) epilogue(own sm90.Tile) func(at place, sums *ir.Value) {
	g, lane := k.group, sm90.Lane(k.Builder)
	e := epilogue{
		kernel: k, emitter: emit.New(k.Kernel, g), own: own, grid: emit.NewGrid(k.Kernel, g.Shape[:g.Anchor.RowAxes]),
		m: k.Size(k.problem.m), n: k.Size(k.problem.n), lanes: min(k.problem.n&-k.problem.n, 32/g.Widest()),
	}
	e.emitter.Aligned = true
	if g.Inner() == g.Anchor.RowAxes {
		e.across = min(own.Columns/e.lanes, sm90.WarpThreads)
		e.row, e.column = lane.Div(e.across), lane.Rem(e.across).Mul(e.lanes)
	} else { // the result is stored transposed
		e.across = sm90.WarpThreads / warpRows
		e.row, e.column = lane.Rem(warpRows), lane.Div(warpRows).Mul(e.lanes)
	}
	e.down = sm90.WarpThreads / e.across
	return e.finish
}

func (e epilogue) finish(at place, sums *ir.Value) {
	for first := 0; first < e.columns; first += e.own.Columns {
		for column := 0; column < e.own.Columns; column += 16 {
			e.own.StoreFragment(0, column, sm90.NewFragment(e.group.Anchor.DType, sums, (first+column)/2))
		}
		sm90.SyncWarp(e.Builder)
		left := at.column.Add(first)
		e.For(e.column, e.n.Sub(left).Min(e.own.Columns), e.across*e.lanes, func(column *ir.Value) {
			e.finishColumns(place{at.batch, at.row, left}, column)
		})
		sm90.SyncWarp(e.Builder)
	}
}

// finishColumns runs down a thread's columns of the staged block, whose corner is at.
func (e epilogue) finishColumns(at place, column *ir.Value) {
	g := e.group
	axis, roots := g.Anchor.RowAxes, emit.Roots(g.Stores)
	where := emit.Where{Coords: append(make([]*ir.Value, axis), at.column.Add(column)), Axis: axis, Lanes: e.lanes}
	shared := e.emitter.At(where)
	shared.Hoist(1<<axis-1, roots...)

	points := make([]*emit.Point, warpRows/e.down)
	for len(points) > 4 || len(points) > 1 && len(points)*g.Cost() > unrolledCost {
		points = points[:len(points)/2]
	}
	e.For(0, warpRows, len(points)*e.down, func(first *ir.Value) {
		for i := range points {
			row := first.Add(e.row).Add(i * e.down)
			where.Guard = at.row.Add(row).Lt(e.m)
			copy(where.Coords, e.grid.Coords(at.batch.Mul(e.m).Add(at.row).Add(row)))
			points[i] = shared.Move(where)
			e.load(points[i], e.own.Load(g.Anchor.DType, row, column, e.lanes), len(points) > 1)
		}
		for _, p := range points {
			p.Store(g.Stores)
		}
	})
}

// load gives a point its result, which is already rounded. If early is set it starts the point's loads too,
// which the assembler would not move up past another point's stores.
func (e epilogue) load(p *emit.Point, result *ir.Value, early bool) {
	for i, expr := range e.group.Exprs {
		if expr.Kind == fusion.Result {
			p.Set(i, result)
		} else if early && expr.Kind == fusion.Load {
			p.Value(i)
		}
	}
}
