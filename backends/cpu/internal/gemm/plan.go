package gemm

import "github.com/weft/weft/internal/dtype"

// method is how a product's tiles read the right operand.
type method string

const (
	packed   method = "packed"   // in panels, from a copy
	inPlace  method = "in_place" // in panels, where it is: it is small, or already a panel
	streamed method = "streamed" // where it is, a few long rows at a time: it is large and hardly reused
	dotted   method = "dotted"   // in vectors along the depth, where both operands are contiguous
)

const (
	longestRun   = 256 // the most terms that a register sums; longer sums are sums of runs
	streamedRun  = 16  // the rows that are streamed at once, which the prefetchers must all follow
	streamedRows = 24  // the most rows for which streaming beats packing
	dotRows      = 4   // the most rows for which dot products beat packing
	reuseRows    = 96  // the rows that repay fetching a panel into the cache

	pageBytes  = 4 << 10
	smallBytes = 64 << 10  // a right operand that is not worth packing
	cacheBytes = 256 << 10 // the part of the second-level cache that the right operand may take
	sumsBytes  = 128 << 10 // a task's scratch for unfinished sums

	// A task's length in cycles. Generated code cannot be preempted, so none may be much longer.
	shortTask, usualTask, longTask = 12_000, 300_000, 800_000
	// enoughTasks is how many a launch should have for threads to finish together.
	enoughTasks = 32
)

// plan is how a product is cut up. It depends on the product and the target alone, and so does the
// order of every sum.
type plan struct {
	method      method
	rows, width int // of a tile
	panelStride int // the distance between panels in the right operand

	// The last axis of the depth is cut into pieces, of piece steps at most. The rest are counted in
	// pieces: a run is summed in registers, all a task's tiles do one block before the next, and
	// each split of the depth has its own tasks.
	piece, pieces, run, block, split int

	taskBatch, taskRows, taskColumns int
}

func (j *job) plan(p *product) *plan {
	pl := &plan{method: j.method(p)}
	j.chooseTile(p, pl)
	if pl.method == packed {
		pl.panelStride = j.packPanels(p, pl.width)
	} else {
		pl.panelStride = pl.width * p.columns.stride[right]
	}
	if j.packsLeft(p, pl) {
		j.packDepthLast(p, left)
	}
	p.simplify()
	j.cutDepth(p, pl)
	j.cutTasks(p, pl)
	return pl
}

func (j *job) method(p *product) method {
	rows, depth, columns := size(p.rows), last(p.depth), p.columns
	bytes := j.elem.Size()
	switch {
	case len(p.depth) == 1 && depth.stride[right] == 1 && depth.stride[left] != 0 && depth.len >= 2*j.lanes && (rows <= dotRows || columns.len == 1):
		return dotted
	case columns.len == 1:
		return inPlace
	case columns.stride[right] != 1:
		return packed
	case p.transposed && len(p.depth) > 1: // an image, whose windows overlap
		return inPlace
	case p.buffers[right].Constant:
		return packed
	case p.buffers[right].DType != j.elem && rows > streamedRows:
		return packed
	case size(p.depth)*columns.len*bytes <= smallBytes || depth.stride[right] == columns.len && columns.len <= 4*j.lanes:
		return inPlace
	case rows <= streamedRows:
		return streamed
	}
	return packed
}

// chooseTile picks the widest tile that wastes few lanes on the last panel.
func (j *job) chooseTile(p *product, pl *plan) {
	rows := size(p.rows)
	if pl.method == dotted {
		pl.rows, pl.width = min(rows, dotRows), j.lanes
		return
	}
	best := 0.0
	for vectors := j.target.Registers / 8; vectors > 0; vectors-- {
		// Beside the sums, a step holds a vector for each column, and a row's factor or two. More than
		// 8 rows would run out of registers for their addresses.
		height := min(8, (j.target.Registers-vectors-2)/vectors)
		width := vectors * j.lanes
		loadsPerSum := float64(height+vectors) / float64(height*vectors)
		if cost := float64(roundUp(p.columns.len, width)) * (1 + loadsPerSum/2); best == 0 || cost < best {
			best, pl.rows, pl.width = cost, min(height, shortTile(rows)), width
		}
	}
}

// shortTile returns the height of a tile for the given rows. Heights are even, to make fewer kernels.
func shortTile(rows int) int {
	if rows == 1 {
		return 1
	}
	return roundUp(rows, 2)
}

// packsLeft reports whether the left operand needs a copy, or is read often enough to repay one.
func (j *job) packsLeft(p *product, pl *plan) bool {
	depth := last(p.depth)
	scattered := depth.len > 1 && depth.stride[left] != 1 && depth.stride[left] != 0
	switch {
	case pl.method == dotted:
		return scattered
	case len(p.depth) > 1 || p.columns.len <= pl.width:
		return false
	}
	return p.buffers[left].DType != j.elem && j.elem.IsFloat() ||
		scattered && size(p.rows)*depth.len*j.elem.Size() > smallBytes/2
}

func (j *job) cutDepth(p *product, pl *plan) {
	run, unit := longestRun, unroll
	switch pl.method {
	case streamed:
		run = streamedRun
	case dotted:
		run, unit = longestRun*j.lanes, unroll*j.lanes
	}
	inner := last(p.depth).len
	pl.piece = min(inner, share(inner, run, unit))
	pl.pieces = size(p.depth) / inner * ceilDiv(inner, pl.piece)
	pl.run = share(pl.pieces, run/pl.piece, 1)

	// Splitting the depth costs a copy of the result for each split, so only a small one is split
	// to make tasks of the usual length.
	rows, columns, limit := min(size(p.rows), reuseRows), pl.width, longTask
	if pl.method == streamed {
		columns = min(p.columns.len, pageBytes/j.elem.Size())
	}
	if size(p.rows)*p.columns.len*j.elem.Size() <= smallBytes {
		limit = usualTask
	}
	pl.split = pl.pieces
	cycles := j.stepCycles(rows, min(columns, p.columns.len)) * float64(pl.piece)
	if cycles*float64(pl.pieces) > longTask || pl.pieces > longestRun*pl.run {
		pl.split = share(pl.pieces, min(int(float64(limit)/cycles), longestRun*pl.run), pl.run)
	}

	switch {
	case pl.method == streamed:
		pl.block = pl.run
	case size(p.rows) <= pl.rows: // nothing would be reused
		pl.block = pl.split
	default:
		pl.block = share(pl.split, cacheBytes/(pl.piece*pl.width*j.elem.Size()), pl.run)
	}
}

func (j *job) cutTasks(p *product, pl *plan) {
	batch, rows, columns, bytes := size(p.batch), size(p.rows), p.columns.len, j.elem.Size()
	depth, splits := min(pl.split*pl.piece, size(p.depth)), ceilDiv(pl.pieces, pl.split)
	cycles := func(rows, columns int) float64 {
		finishing := ceilDiv(columns, j.lanes)*(4+j.group.Cost()) + 16
		return float64(depth)*j.stepCycles(rows, columns) + float64(rows)*float64(finishing)
	}
	budget := taskBudget(float64(batch*splits) * cycles(rows, columns))
	fit := func(rows, columns int) int { return int(budget / cycles(rows, columns)) }

	least := min(rows, reuseRows)
	panels := min(fit(least, pl.width), cacheBytes/(min(depth, pl.block*pl.piece)*pl.width*bytes))
	if pl.method == streamed {
		panels = pageBytes / (pl.width * bytes)
	}
	room := rows + pl.rows // for rows of unfinished sums
	if pl.block < pl.split {
		panels = min(panels, sumsBytes/(roundUp(least, pl.rows)*pl.width*bytes))
	}
	pl.taskColumns = share(columns, max(1, panels)*pl.width, pl.width)
	if pl.block < pl.split {
		room = sumsBytes / (pl.taskColumns * bytes) / pl.rows * pl.rows
	}

	most := int(budget * float64(least) / cycles(least, min(columns, pl.taskColumns)))
	if batch*splits*ceilDiv(columns, pl.taskColumns) >= enoughTasks/4 || pl.block < pl.split {
		most = max(most, least)
	}
	pl.taskRows = share(rows, min(most, room), pl.rows)

	pl.taskBatch = 1
	if pl.taskRows >= rows && pl.taskColumns >= columns {
		pl.taskBatch = share(batch, fit(rows, columns), 1)
	}
}

// taskBudget returns the cycles that each task of a launch should take.
func taskBudget(total float64) float64 { return min(max(total/enoughTasks, shortTask), usualTask) }

// stepCycles estimates one step of depth over a part of the result: two vectors of arithmetic a
// cycle, or four bytes of operands that are not in the cache.
func (j *job) stepCycles(rows, columns int) float64 {
	arithmetic := float64(rows) * float64(ceilDiv(columns, j.lanes)) / 2
	switch j.elem {
	case dtype.Int32, dtype.Uint32:
		arithmetic *= 4
	case dtype.Int64, dtype.Uint64:
		arithmetic *= 8
	}
	return max(arithmetic, float64(rows+columns)*float64(j.elem.Size())/4)
}
