package portable

import (
	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/emit"
	"github.com/weft/weft/internal/fusion"
	"github.com/weft/weft/internal/ints"
	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/internal/product"
)

// tiling cuts a product into tiles. A workgroup is a square of threads, each of which keeps a block
// of sums in registers.
type tiling struct {
	side          int // of the square
	rows, columns int // of a thread's block
	depth         int // how much of each line is in shared memory at a time
}

// linePadding keeps the threads that fill shared memory along the depth off each other's banks.
const linePadding = 4

func (t tiling) count(p product.Product) []int {
	return []int{p.Batches, ints.CeilDiv(p.M, t.side*t.rows), ints.CeilDiv(p.N, t.side*t.columns)}
}

func (t tiling) tiles(p product.Product) int {
	count := t.count(p)
	return count[0] * count[1] * count[2]
}

func (d device) planTiling(g *fusion.Group, p product.Product) tiling {
	size := dtype.Compute(g.Anchor.DType).Size()
	t := tiling{side: 16, rows: 8, columns: 8, depth: 8}
	for t.side*t.side > d.MaxThreads {
		t.side /= 2
	}
	if size > 4 || min(p.M, p.N) <= 4*t.side || t.tiles(p) < d.ComputeUnits || 64*g.Cost() > 2*unrolledCost {
		t.rows, t.columns, t.depth = 4, 4, 16
	}
	if p.M <= t.side {
		t.rows, t.depth = 1, 32
	}
	if p.N <= t.side {
		t.columns, t.depth = 1, 32
	}
	// Each of the two arrays is rounded up to 64 bytes.
	for t.depth*(t.side*(t.rows+t.columns)+2*linePadding)*size+128 > d.SharedBytes {
		t.depth /= 2
	}
	return t
}

// lowerProduct computes a matmul or a convolution.
func (d device) lowerProduct(g *fusion.Group, p product.Product) {
	const shortestPart, longestPart = 256, 1 << 16
	switch {
	case isDepthwise(g.Anchor, p):
		d.depthwise(g)
	case p.Depth <= shortestPart && (p.M*p.N <= 16 || p.N < 4 && p.SideBySide):
		d.direct(g, p)
	case p.Thin() && !p.SideBySide:
		d.lowerThin(g, p)
	default:
		t := d.planTiling(g, p)
		parts := max(min(4*d.ComputeUnits/t.tiles(p), p.Depth/shortestPart), ints.CeilDiv(p.Depth, longestPart))
		d.inParts(g, p, p.Name, t.side*t.side, parts, t.depth, func(k kernel, s spans) { k.tiled(p, t, s) })
	}
}

// spans cuts a product's depth into parts, each of which has workgroups and a sink of its own.
type spans struct {
	depth, length, count int
	sum                  ir.Type
	sinkOf               func(part *ir.Value) sink
}

func (s spans) bounds(k kernel, part *ir.Value) (start, end *ir.Value) {
	length := k.Size(s.length)
	start = part.Mul(length)
	return start, start.Add(length).Min(k.Size(s.depth))
}

// inParts has build launch a product with its depth cut into about so many parts, at multiples of
// unit. That fills a device which has too few tiles. The parts are added afterwards, in a fixed order.
func (d device) inParts(g *fusion.Group, p product.Product, name string, threads, parts, unit int, build func(kernel, spans)) {
	s := spans{depth: p.Depth, length: ints.CeilDiv(ints.CeilDiv(p.Depth, parts), unit) * unit, sum: ir.TypeOf(g.Anchor.DType)}
	if s.count = ints.CeilDiv(p.Depth, s.length); s.count == 1 {
		k := d.kernel(name, threads, product.Extent(g))
		finish := epilogue(k, g)
		s.sinkOf = func(*ir.Value) sink { return finish }
		build(k, s)
		return
	}
	partial := d.lowering.Scratch(s.sum.Elem, s.count*g.Rows())
	k := d.kernel(name, threads, max(product.Extent(g), partial.Len))
	size, width := k.Size(g.Rows()), k.Size(g.Anchor.Shape[len(g.Anchor.Shape)-1])
	s.sinkOf = func(part *ir.Value) sink {
		return func(row, column, guard, sums *ir.Value) {
			k.Memory(partial).At(part.Mul(size).Add(row.Mul(width)).Add(column)).Masked(guard).Aligned(true).Store(sums)
		}
	}
	build(k, s)
	d.lowerRows(product.SumOfParts(g, partial, s.count))
}

// sink takes a vector of finished sums, from the given column on, where guard is true.
type sink func(row, column, guard, sums *ir.Value)

// epilogue returns the sink that evaluates g's expressions and does its stores.
func epilogue(k kernel, g *fusion.Group) sink { return newEmitter(k, g).Epilogue() }

// direct gives each sum a thread. It suits products too thin to share anything through a tile, such
// as those of a depthwise convolution whose channels are not contiguous.
func (d device) direct(g *fusion.Group, p product.Product) {
	k := d.kernel(p.Name+"_direct", d.threads(), product.Extent(g))
	left, right, results, finish := p.Left.In(k.Kernel), p.Right.In(k.Kernel), p.ResultsIn(k.Kernel), epilogue(k, g)
	t, shape := ir.TypeOf(g.Anchor.DType), []int{p.Batches, p.M, p.N}
	if p.SideBySide {
		shape[0], shape[1] = shape[1], shape[0]
	}
	k.launchEach(g.Rows(), func(point *ir.Value) {
		at := emit.NewGrid(k.Kernel, shape).Coords(point)
		batch, i, j := at[0], at[1], at[2]
		if p.SideBySide {
			batch, i = i, batch
		}
		sum := k.Var(k.Const(t, 0))
		k.For(0, k.Size(p.Depth), 1, func(step *ir.Value) {
			a, b := left(batch, i, step).Load(), right(batch, j, step).Load()
			sum.Set(a.Convert(t.Elem).FMA(b.Convert(t.Elem), sum.Get()))
		})
		row, column := results(batch, i, j)
		finish(row, column, nil, sum.Get())
	})
}

// tiled launches a workgroup for each tile and each span of the depth.
func (k kernel) tiled(p product.Product, t tiling, s spans) {
	parts, sum := s.count, s.sum
	grid, results := emit.NewGrid(k.Kernel, append([]int{parts}, t.count(p)...)), p.ResultsIn(k.Kernel)
	k.launch(parts*t.tiles(p), func(group *ir.Value) {
		at := grid.Coords(group)
		part, batch := at[0], at[1]
		start, end := s.bounds(k, part)
		y, x := divMod(k.Thread(), t.side)
		a := k.newSlab(t, sum, p.Left, t.rows, at[2].Mul(t.rows*t.side), y)
		b := k.newSlab(t, sum, p.Right, t.columns, at[3].Mul(t.columns*t.side), x)

		vectors := t.columns / b.lanes
		sums := make([]*ir.Var, t.rows*vectors)
		for i := range sums {
			sums[i] = k.Var(k.Const(sum.Vec(b.lanes), 0))
		}
		k.multiply(sums, a, b, batch, start, end)

		finish := s.sinkOf(part)
		for n, vector := range sums {
			pieces := []*ir.Value{vector.Get()}
			if p.N%b.lanes != 0 {
				pieces = lanesOf(pieces[0])
			}
			for lane, piece := range pieces {
				i, j := a.line(n/vectors), b.line(n%vectors*b.lanes+lane)
				row, column := results(batch, i, j)
				finish(row, column, i.Lt(a.lines).And(j.Lt(b.lines)), piece)
			}
		}
	})
}

// multiply adds the product of two factors, from depth start up to end, to sums. While it works on
// one slab of each in shared memory, the next is on its way to registers.
func (k kernel) multiply(sums []*ir.Var, a, b *slab, batch, start, end *ir.Value) {
	a.fetch(batch, start, end)
	b.fetch(batch, start, end)
	k.For(start, end, a.depth, func(from *ir.Value) {
		a.publish()
		b.publish()
		k.Barrier()
		a.fetch(batch, from.Add(a.depth), end)
		b.fetch(batch, from.Add(a.depth), end)
		accumulate(sums, a, b)
		k.Barrier()
	})
}

// accumulate adds the product of two slabs to sums, which has the runs of b for each line of a.
func accumulate(sums []*ir.Var, a, b *slab) {
	block, vectors := make([]*ir.Value, len(sums)), b.own/b.lanes
	for i := range block {
		block[i] = sums[i].Get()
	}
	for step := range a.depth {
		rows, columns := a.read(step), b.read(step)
		for i := range block {
			row := i / vectors
			block[i] = columns[i%vectors].FMA(rows[row/a.lanes].Lane(row%a.lanes), block[i])
		}
	}
	for i := range block {
		sums[i].Set(block[i])
	}
}

// slab is a tile's lines of one factor, a few steps deep. In shared memory the lines are side by
// side. A thread's own lines come in runs of one vector, so that neighbours read neighbouring ones.
type slab struct {
	k kernel
	tiling
	alongDepth   bool
	reader       product.Reader
	first, lines *ir.Value // the tile's first line, and the factor's number of lines
	own, lanes   int       // how many lines are this thread's, and how many of them make a run
	position     *ir.Value // this thread's, along the side of the square
	shared       *ir.Memory
	fetched      []*ir.Var
}

func (k kernel) newSlab(t tiling, elem ir.Type, f product.Factor, own int, first, position *ir.Value) *slab {
	s := &slab{
		k: k, tiling: t, alongDepth: f.AlongDepth, reader: f.In(k.Kernel),
		first: first, lines: k.Size(f.Lines), own: own, lanes: min(own, vectorBytes/elem.Elem.Size()), position: position,
	}
	s.shared = k.Shared(elem.Elem, t.depth*s.pitch())
	for range ints.CeilDiv(t.depth*own*t.side, k.threads) {
		s.fetched = append(s.fetched, k.Var(k.Const(elem, 0)))
	}
	return s
}

func (s *slab) pitch() int { return s.own*s.side + linePadding }

// cell returns the element that this thread moves in the given turn.
func (s *slab) cell(turn int) (line, step, ok *ir.Value) {
	if s.alongDepth {
		return s.k.dealt(turn, s.own*s.side, s.depth)
	}
	step, line, ok = s.k.dealt(turn, s.depth, s.own*s.side)
	return line, step, ok
}

// fetch loads this thread's part of the slab that starts at depth from. What lies outside is zero.
func (s *slab) fetch(batch, from, end *ir.Value) {
	for turn, v := range s.fetched {
		line, step, ok := s.cell(turn)
		line, step = s.first.Add(s.k.index(line)), from.Add(s.k.index(step))
		v.Set(s.reader(batch, line, step).Masked(ir.Both(ok, line.Lt(s.lines)).And(step.Lt(end))).Load().Convert(s.shared.Elem))
	}
}

// publish moves what was fetched to shared memory.
func (s *slab) publish() {
	for turn, v := range s.fetched {
		line, step, ok := s.cell(turn)
		s.shared.At(step.Mul(s.pitch()).Add(line)).Masked(ok).Store(v.Get())
	}
}

// offset returns where the i-th of this thread's lines is in the tile.
func (s *slab) offset(i int) *ir.Value {
	return s.position.Mul(s.lanes).Add(i/s.lanes*s.lanes*s.side + i%s.lanes)
}

// line returns the i-th of this thread's lines.
func (s *slab) line(i int) *ir.Value { return s.first.Add(s.k.index(s.offset(i))) }

// read returns this thread's runs at one step.
func (s *slab) read(step int) []*ir.Value {
	runs := make([]*ir.Value, s.own/s.lanes)
	for i := range runs {
		runs[i] = s.shared.At(s.offset(i * s.lanes).Add(step * s.pitch())).Lanes(s.lanes).Aligned(true).Load()
	}
	return runs
}
