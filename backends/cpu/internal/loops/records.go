package loops

import (
	"slices"

	"github.com/weft/weft/backends/cpu/internal/target"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/emit"
	"github.com/weft/weft/internal/fusion"
	"github.com/weft/weft/internal/ints"
	"github.com/weft/weft/internal/ir"
)

const (
	// MostFields is the most points in a record.
	MostFields = 12
	// mostUnrolled bounds the cost of a record, and so the size of its code.
	mostUnrolled = 1200
)

// Records evaluates a map, or an epilogue, over runs of consecutive points. The short axes at the end of the
// domain, such as channels and the pixels that share their chroma, are unrolled: their points are the
// fields of a record, and a vector has one field of several records.
type Records struct {
	*emit.Emitter
	fields, lanes int
	axis          int // that the lanes run along, the last that is left
	lines         Grid
	outer         Grid
	interpreted   bool
	ahead         []int // how far prefetches run ahead along each axis, or nil

	// clamps are the minima and maxima with a scalar. Vectors take it to be a number, which saves two instructions of three.
	clamps   []int
	loaded   []loadedRecords // at the present point
	repeated bool            // the present point is not the first of its iteration
}

// NewRecords prepares to emit g into k. No record will span a multiple of grain points, unless grain is 0.
func NewRecords(k *fusion.Kernel, g *fusion.Group, t target.Target, grain int) *Records {
	g = flattened(g)
	rank, fields := recordAxes(g, t, grain)
	g = unrolled(g, rank)
	r := &Records{Emitter: emit.New(k, g), fields: fields, axis: rank - 1, interpreted: t.Interpreted}
	r.lanes = t.VectorBytes / max(g.Widest(), offsetBytes(g, r.axis))
	r.lines = NewGrid(k, []int{graph.Shape(g.Shape[:r.axis]).Size(), g.Shape[r.axis]})
	r.outer = NewGrid(k, g.Shape[:r.axis])
	r.Supply = r.supply
	return r
}

// recordAxes returns how many axes of g number its records, and how many fields the others make.
func recordAxes(g *fusion.Group, t target.Target, grain int) (rank, fields int) {
	for rank, fields = len(g.Shape), 1; rank > 1; rank-- {
		more := fields * g.Shape[rank-1]
		if g.Shape[rank-1] >= t.VectorBytes/4 || more > MostFields || grain%more != 0 || more*g.Cost() > mostUnrolled {
			break
		}
		fields = more
	}
	return rank, fields
}

// Prefetch makes each run ask for the memory of the one that is so many points further on.
func (r *Records) Prefetch(points int) {
	if r.interpreted {
		return
	}
	r.ahead = graph.Shape(r.Group.Shape).Strides()
	rest := points / r.fields
	for axis, stride := range r.ahead {
		r.ahead[axis], rest = rest/stride, rest%stride
	}
}

// Fill writes what the group would store at the n points from first on to memory, from an index on. It
// completes the records at both ends, so there must be room for [MostFields] more each way.
func (r *Records) Fill(first, n *ir.Value, memory *ir.Memory, index *ir.Value) {
	r.clamps = nil
	for i, e := range r.Group.Exprs {
		extremum := e.Kind == fusion.Apply && (e.Op == graph.OpMin || e.Op == graph.OpMax)
		if extremum && e.DType.IsFloat() && r.Group.Exprs[e.Args[1]].Kind == fusion.Scalar {
			r.clamps = append(r.clamps, i)
		}
	}
	r.each(first, n, func(p *emit.Point, done *ir.Value) {
		for i, v := range r.interleaved(p, r.Group.Stores) {
			memory.At(index.Add(done).Add(i * p.Lanes)).Store(v)
		}
	})
}

// Store does the group's stores at the n points from first on, which are whole records. An epilogue
// reads its results from memory, from an index on.
func (r *Records) Store(first, n *ir.Value, memory *ir.Memory, index *ir.Value) {
	r.each(first, n, func(p *emit.Point, done *ir.Value) {
		if memory != nil {
			results := loadFields(memory, index.Add(done), r.fields, p.Lanes)
			for i, e := range r.Group.Exprs {
				if e.Kind == fusion.Result {
					p.Set(i, results[e.Slot])
				}
			}
		}
		for _, s := range r.Group.Stores {
			p.Value(s.Value) // so that no load waits behind a store
		}
		for stores := range slices.Chunk(r.Group.Stores, r.fields) {
			r.store(p, stores)
		}
	})
}

// store does the stores of the fields of a record: as whole vectors, if the records lie end to end.
func (r *Records) store(p *emit.Point, stores []fusion.Store) {
	first := &stores[0]
	dense := first.Index.Strides[r.axis] == r.fields && first.Buffer.DType != dtype.Bool
	for field, s := range stores {
		dense = dense && s.Index.Offset == first.Index.Offset+field
	}
	if !dense {
		for i := range stores {
			r.prefetch(p, stores[i].Buffer, &stores[i].Index)
		}
		p.Store(stores)
		return
	}
	r.prefetch(p, first.Buffer, &first.Index)
	for i, v := range r.interleaved(p, stores) {
		r.Kernel.Memory(first.Buffer).At(p.Index(&first.Index).Add(i * p.Lanes)).Store(v)
	}
}

// interleaved returns the values of the stores of a record's fields, in the order of their points.
func (r *Records) interleaved(p *emit.Point, stores []fusion.Store) []*ir.Value {
	values := make([]*ir.Value, len(stores))
	for field, s := range stores {
		values[field] = p.Value(s.Value).Splat(p.Lanes)
	}
	if p.Lanes == 1 {
		return values
	}
	return interleave(values)
}

// each visits the records that hold the n points from first on. done is how far the visited one is from first.
func (r *Records) each(first, n *ir.Value, visit func(p *emit.Point, done *ir.Value)) {
	k, length := r.Kernel, r.Len(r.axis)
	from, to := r.record(first), r.record(first.Add(n).Sub(1))
	k.For(r.lines.Coords(from)[0], r.lines.Coords(to)[0].Add(1), 1, func(line *ir.Value) {
		origin, coords := line.Mul(length), r.outer.Coords(line)
		lo, hi := from.Sub(origin).Max(0), to.Sub(origin).Add(1).Min(length)
		start := r.At(emit.Where{Coords: append(slices.Clone(coords), nil)})
		start.Hoist(1<<r.axis, emit.Roots(r.Group.Stores)...)
		at := func(i *ir.Value, lanes int) {
			r.loaded = nil
			p := start.Move(emit.Where{Coords: append(slices.Clone(coords), i), Axis: r.axis, Lanes: lanes})
			visit(p, origin.Mul(r.fields).Sub(first).Add(i.Mul(r.fields)))
		}
		vectors := hi.Sub(lo).Ge(r.lanes)
		for _, i := range r.clamps {
			limit := start.Value(r.Group.Exprs[i].Args[1])
			vectors = vectors.And(limit.Eq(limit))
		}
		k.IfElse(vectors, func() { r.cover(lo, hi, at) }, func() { k.For(lo, hi, 1, func(i *ir.Value) { at(i, 1) }) })
	})
}

// cover visits the vectors from lo to hi, which are at least one apart. The last is moved back to end at hi.
func (r *Records) cover(lo, hi *ir.Value, visit func(i *ir.Value, lanes int)) {
	const cheap, unroll = 8, 4
	if r.Group.Cost() <= cheap { // the loop itself would cost as much
		end := lo.Add(hi.Sub(lo).And(-unroll * r.lanes))
		r.Kernel.For(lo, end, unroll*r.lanes, func(i *ir.Value) {
			for u := range unroll {
				r.repeated = u > 0
				visit(i.Add(u*r.lanes), r.lanes)
			}
		})
		lo, r.repeated = end, false
	}
	r.Kernel.For(lo, hi, r.lanes, func(i *ir.Value) { visit(i.Min(hi.Sub(r.lanes)), r.lanes) })
}

// record returns the record that holds a point.
func (r *Records) record(point *ir.Value) *ir.Value {
	if r.fields == 1 {
		return point
	}
	return NewGrid(r.Kernel, []int{graph.Shape(r.Group.Shape).Size(), r.fields}).Coords(point)[0]
}

// supply returns expression i if there is a better way to get a vector of it than the usual one.
func (r *Records) supply(p *emit.Point, i int) *ir.Value {
	switch e := &r.Group.Exprs[i]; {
	case p.Lanes == 1:
	case e.Kind == fusion.Load && e.DType != dtype.Bool:
		return r.load(p, e)
	case slices.Contains(r.clamps, i) && e.Op == graph.OpMin:
		return p.Value(e.Args[0]).AtMost(p.Value(e.Args[1]))
	case slices.Contains(r.clamps, i):
		return p.Value(e.Args[0]).AtLeast(p.Value(e.Args[1]))
	}
	return nil
}

func (r *Records) prefetch(p *emit.Point, buffer *fusion.Buffer, index *fusion.Affine) {
	if r.ahead == nil || p.Lanes == 1 || r.repeated && buffer.DType.Size() == 1 {
		return
	}
	distance := 0
	for axis, steps := range r.ahead {
		distance += steps * index.Strides[axis]
	}
	r.Kernel.Memory(buffer).At(p.Index(index).Add(r.Kernel.Size(distance))).Prefetch()
}

// suitsRecords reports whether a map is over pixels, which is to say that narrow elements lie a few apart,
// and that no operand runs across the records.
func suitsRecords(g *fusion.Group, t target.Target) bool {
	if g.Reduced > 0 || t.Interpreted {
		return false
	}
	g = flattened(g)
	rank, fields := recordAxes(g, t, 0)
	pixels := false
	for _, a := range accesses(g) {
		stride := a.index.Strides[rank-1]
		if stride < 0 || stride > MostFields || stride > 1 && (a.buffer.DType == dtype.Bool || a.store && stride != fields) {
			return false
		}
		pixels = pixels || stride > 1 && a.buffer.DType.Size() < 4
	}
	return pixels && g.Shape[rank-1] >= t.VectorBytes/4
}

// buildRecords builds the kernel of a map that [suitsRecords].
func buildRecords(g *fusion.Group, l *fusion.Lowering, t target.Target) {
	k := l.Kernel("map", 1, ir.I64)
	r, points := NewRecords(k, g, t, 0), graph.Shape(g.Shape).Size()
	each := max(4*taskWork/r.Group.Cost(), 1) * r.lanes * r.fields
	share := k.Size(each)
	first := k.Group().Convert(dtype.Int64).Mul(share)
	r.Store(first, k.Size(points).Sub(first).Min(share), nil, nil)
	k.Launch(ints.CeilDiv(points, each))
}
