package loops

import (
	"slices"

	"github.com/weft/weft/backends/cpu/internal/target"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/emit"
	"github.com/weft/weft/internal/fusion"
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

	loaded []loadedRecords // at the present point
}

// loadedRecords is a vector for each element of the records that start at an index.
type loadedRecords struct {
	buffer *fusion.Buffer
	index  fusion.Affine
	fields []*ir.Value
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
			results := r.loadFields(memory, index.Add(done), r.fields, p.Lanes)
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
		loop := func(lanes int) {
			k.For(lo, hi, lanes, func(i *ir.Value) {
				i, r.loaded = i.Min(hi.Sub(lanes)), nil
				p := start.Move(emit.Where{Coords: append(slices.Clone(coords), i), Axis: r.axis, Lanes: lanes})
				visit(p, origin.Mul(r.fields).Sub(first).Add(i.Mul(r.fields)))
			})
		}
		k.IfElse(hi.Sub(lo).Ge(r.lanes), func() { loop(r.lanes) }, func() { loop(1) })
	})
}

// record returns the record that holds a point.
func (r *Records) record(point *ir.Value) *ir.Value {
	if r.fields == 1 {
		return point
	}
	return NewGrid(r.Kernel, []int{graph.Shape(r.Group.Shape).Size(), r.fields}).Coords(point)[0]
}

// supply does the loads whose lanes are a few elements apart as whole vectors, which their neighbours share.
func (r *Records) supply(p *emit.Point, i int) *ir.Value {
	e := &r.Group.Exprs[i]
	if e.Kind != fusion.Load || p.Lanes == 1 || !loadOf(e, i).plain {
		return nil
	}
	stride := e.Index.Strides[r.axis]
	if stride < 1 || stride > MostFields {
		return nil
	}
	for _, l := range r.loaded {
		field := e.Index.Offset - l.index.Offset
		if l.buffer == e.Buffer && slices.Equal(l.index.Strides, e.Index.Strides) && 0 <= field && field < stride {
			return l.fields[field]
		}
	}

	// The records may start anywhere that keeps them all within the buffer.
	least, greatest := e.Index.Offset, e.Index.Offset
	for axis, step := range e.Index.Strides {
		span := step * (r.Group.Shape[axis] - 1)
		least, greatest = least+min(span, 0), greatest+max(span, 0)
	}
	field := max(least%stride, greatest+stride-e.Buffer.Len)
	if field > least {
		return nil
	}
	index := fusion.Affine{Offset: e.Index.Offset - field, Strides: e.Index.Strides}
	r.prefetch(p, e.Buffer, &index)
	fields := r.loadFields(r.Kernel.Memory(e.Buffer), p.Index(&index), stride, p.Lanes)
	if words := map[int]dtype.DType{2: dtype.Uint16, 4: dtype.Uint32}; e.DType == dtype.Uint8 && isMultiple(index, stride) && !r.interpreted {
		if word, ok := words[stride]; ok { // shifts are cheaper than shuffles
			packed := r.Kernel.Memory(e.Buffer).At(p.Index(&index)).As(word).Lanes(p.Lanes).Load()
			for f := range fields {
				fields[f] = packed.Shr(8 * f).And(0xff)
			}
		}
	}
	r.loaded = append(r.loaded, loadedRecords{e.Buffer, index, fields})
	return fields[field]
}

func isMultiple(a fusion.Affine, n int) bool {
	return a.Offset%n == 0 && !slices.ContainsFunc(a.Strides, func(stride int) bool { return stride%n != 0 })
}

// loadFields returns a vector for each of the count fields of the records that lie end to end from an index on.
func (r *Records) loadFields(memory *ir.Memory, index *ir.Value, count, lanes int) []*ir.Value {
	vectors := make([]*ir.Value, count)
	for i := range vectors {
		vectors[i] = memory.At(index.Add(i * lanes)).Lanes(lanes).Load()
	}
	if lanes == 1 {
		return vectors
	}
	return deinterleave(vectors)
}

func (r *Records) prefetch(p *emit.Point, buffer *fusion.Buffer, index *fusion.Affine) {
	if r.ahead == nil || p.Lanes == 1 {
		return
	}
	distance := 0
	for axis, steps := range r.ahead {
		distance += steps * index.Strides[axis]
	}
	r.Kernel.Memory(buffer).At(p.Index(index).Add(r.Kernel.Size(distance))).Prefetch()
}
