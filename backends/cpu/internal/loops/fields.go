package loops

import (
	"slices"

	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/emit"
	"github.com/weft/weft/internal/fusion"
	"github.com/weft/weft/internal/ir"
)

// loadedRecords is a vector for each element of the records that start at an index.
type loadedRecords struct {
	buffer *fusion.Buffer
	index  fusion.Affine
	fields []*ir.Value
}

// load reads e, if its lanes are a few elements apart, as a field of whole vectors of records, which its
// neighbours share. Otherwise it returns nil.
func (r *Records) load(p *emit.Point, e *fusion.Expr) *ir.Value {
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

	least, greatest := e.Index.Offset, e.Index.Offset
	for axis, step := range e.Index.Strides {
		span := step * (r.Group.Shape[axis] - 1)
		least, greatest = least+min(span, 0), greatest+max(span, 0)
	}
	field := (least%stride + stride) % stride
	index := fusion.Affine{Offset: e.Index.Offset - field, Strides: e.Index.Strides}
	r.prefetch(p, e.Buffer, &index)
	read := r.readWithin
	if least < 0 || greatest-field+stride > e.Buffer.Len {
		read = r.readAnywhere
	}
	fields := read(p, e.Buffer, &index)
	r.loaded = append(r.loaded, loadedRecords{e.Buffer, index, fields})
	return fields[field]
}

// readWithin returns the fields of records that lie within their buffer.
func (r *Records) readWithin(p *emit.Point, buffer *fusion.Buffer, index *fusion.Affine) []*ir.Value {
	memory, count := r.Kernel.Memory(buffer), index.Strides[r.axis]
	word, ok := map[int]dtype.DType{2: dtype.Uint16, 4: dtype.Uint32}[count]
	unaligned := slices.ContainsFunc(index.Strides, func(stride int) bool { return stride%count != 0 })
	if !ok || unaligned || buffer.DType != dtype.Uint8 || r.interpreted {
		return loadFields(memory, p.Index(index), count, p.Lanes)
	}
	// Shifts are cheaper than shuffles.
	words, fields := memory.At(p.Index(index)).As(word).Lanes(p.Lanes).Load(), make([]*ir.Value, count)
	for f := range fields {
		if fields[f] = words.Shr(8 * f); f < count-1 {
			fields[f] = fields[f].And(0xff)
		}
	}
	return fields
}

// readAnywhere is readWithin for records that may lie beyond the buffer, as those of a pad do. Elements
// there have any value. It needs no mask, since reading outside a region is harmless within the buffer.
func (r *Records) readAnywhere(p *emit.Point, buffer *fusion.Buffer, index *fusion.Affine) []*ir.Value {
	k, count := r.Kernel, index.Strides[r.axis]
	first, n, length := p.Index(index), count*p.Lanes, k.Size(buffer.Len)
	vars := make([]*ir.Var, count)
	for f := range vars {
		vars[f] = k.Var(k.Const(ir.TypeOf(buffer.DType).Vec(p.Lanes), 0))
	}
	set := func(fields []*ir.Value) {
		for f, v := range fields {
			vars[f].Set(v)
		}
	}
	k.IfElse(emit.Within(first, length.Sub(n-1).Max(0)), func() { set(r.readWithin(p, buffer, index)) }, func() {
		lo, hi := first.Neg().Max(0), length.Sub(first).Min(n)
		k.If(lo.Lt(hi), func() {
			part := k.Shared(dtype.Compute(buffer.DType), n)
			k.For(0, k.Int(n), 1, func(i *ir.Value) {
				part.At(i).Store(k.Memory(buffer).At(first.Add(i.Max(lo).Min(hi.Sub(1)))).Load())
			})
			set(loadFields(part, k.Int(0), count, p.Lanes))
		})
	})
	fields := make([]*ir.Value, count)
	for f, v := range vars {
		fields[f] = v.Get()
	}
	return fields
}

// loadFields returns a vector for each of the count fields of the records that lie end to end from an index on.
func loadFields(memory *ir.Memory, index *ir.Value, count, lanes int) []*ir.Value {
	vectors := make([]*ir.Value, count)
	for i := range vectors {
		vectors[i] = memory.At(index.Add(i * lanes)).Lanes(lanes).Load()
	}
	if lanes == 1 {
		return vectors
	}
	return deinterleave(vectors)
}
