package irtest

import (
	"fmt"

	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/ir"
)

// far is an index that faults if it is used.
const far = 1 << 30

func (s *suite) memory() {
	for _, elem := range dtype.All {
		for _, t := range s.types(dtype.Compute(elem)) {
			add := func(family string, build func(d *draft)) {
				s.add(fmt.Sprintf("memory/%s/%v", family, t.Of(elem)), t.Lanes, build)
			}
			add("plain", func(d *draft) { d.plain(elem, t) })
			add("masked", func(d *draft) { d.masked(elem, t) })
			add("shared", func(d *draft) { d.staged(elem, t, s.Threads) })
			if t.Lanes == 1 || t.Lanes == 4 {
				add("private", func(d *draft) { d.private(elem, t) })
			}
			for _, offset := range []dtype.DType{dtype.Int32, dtype.Int64} {
				if t.Lanes > 1 && s.fits(offset, t.Lanes) {
					add("offsets/"+offset.String(), func(d *draft) { d.scattered(elem, t, offset) })
				}
			}
		}
	}
	s.each("memory/alias", s.types(dtype.Uint32), func(d *draft, t ir.Type) {
		words, at := d.buffer(dtype.Uint32, d.workers*t.Lanes), d.worker.Mul(t.Lanes)
		before := words.At(at).Lanes(t.Lanes).Load()
		words.As(dtype.Uint8).At(at.Mul(4).Add(1)).Store(before)
		d.output(before, words.At(at).Lanes(t.Lanes).Load())
	})
}

// private fills two arrays of each thread, and reads them at other indices.
func (d *draft) private(elem dtype.DType, t ir.Type) {
	const n = 3
	shared := d.Shared(elem, 1).At(0).Masked(d.Thread().Eq(0)) // which must not overlap them
	shared.Store(d.input(t.Vec(1)))
	arrays := []*ir.Memory{d.Private(elem, n*t.Lanes), d.Private(elem, n*t.Lanes)}
	for _, array := range arrays {
		for i := range n {
			array.At(i * t.Lanes).Aligned(true).Store(d.input(t))
		}
		array.At(d.below(ir.I64, n*t.Lanes)).Masked(d.input(ir.Bool)).Store(d.input(t.Vec(1)))
	}
	for _, array := range arrays {
		d.output(array.At(d.below(ir.I32, (n-1)*t.Lanes+1)).Lanes(t.Lanes).Load())
	}
	d.output(shared.Load())
}

func (d *draft) plain(elem dtype.DType, t ir.Type) {
	n, at := d.workers*t.Lanes, d.worker.Mul(t.Lanes)
	src, dst := d.buffer(elem, n+3), d.buffer(elem, 2*n+2)
	src.At(at.Add(far)).Prefetch()
	d.output(
		src.At(at).Lanes(t.Lanes).Aligned(true).Load(),
		src.At(at).Lanes(t.Lanes).Aligned(true).Streaming(true).Load(),
		src.At(at.Convert(dtype.Int64).Add(3)).Lanes(t.Lanes).Load(),
		src.At(d.worker.Neg().Add(d.workers)).Lanes(t.Lanes).Load(), // a negative index, made good by its displacement
	)
	x, y := d.pair(t)
	dst.At(at).Aligned(true).Streaming(true).Store(x)
	dst.At(at.Add(n + 1)).Streaming(true).Store(y)
}

func (d *draft) masked(elem dtype.DType, t ir.Type) {
	n, at := d.workers*t.Lanes, d.worker.Mul(t.Lanes)
	for _, mask := range []*ir.Value{d.input(t.Of(dtype.Bool)), d.input(ir.Bool)} {
		place := d.buffer(elem, n).At(mask.Any().Select(at, far)).Lanes(t.Lanes).Masked(mask)
		d.output(place.Load())
		place.Store(d.input(t))
	}
	// The lanes that are off hang over both ends of the buffer.
	index := d.Iota(t.Of(dtype.Int32)).Add(at.Sub(1))
	ragged := d.buffer(elem, n-2).At(at.Sub(1)).Lanes(t.Lanes).Masked(index.Ge(0).And(index.Lt(n - 2)))
	d.output(ragged.Load())
	ragged.Store(d.input(t))
}

// scattered has negative offsets, and equal ones, of which the last lane must win.
func (d *draft) scattered(elem dtype.DType, t ir.Type, offset dtype.DType) {
	offsets, mask := d.below(t.Of(offset), 2*t.Lanes).Sub(t.Lanes), d.input(t.Of(dtype.Bool))
	middle := func() ir.Place {
		return d.buffer(elem, 2*d.workers*t.Lanes).At(d.worker.Mul(2 * t.Lanes).Add(t.Lanes))
	}
	for _, place := range []ir.Place{
		middle().Offsets(offsets),
		middle().Offsets(mask.Select(offsets, far)).Masked(mask),
		middle().Offsets(offsets).Masked(d.input(ir.Bool)),
	} {
		d.output(place.Load())
		place.Store(d.input(t))
	}
}

// staged passes values through shared memory, to the next thread if there is one.
func (d *draft) staged(elem dtype.DType, t ir.Type, threads int) {
	me := d.worker.Rem(threads)
	first, second := d.Shared(elem, threads*t.Lanes), d.Shared(elem, threads*t.Lanes+1)
	first.At(me.Mul(t.Lanes)).Aligned(true).Store(d.input(t))
	second.At(me.Mul(t.Lanes).Add(1)).Store(d.input(t))
	if threads > 1 {
		d.Barrier()
	}
	next := me.Add(1).Rem(threads).Mul(t.Lanes)
	d.output(first.At(next).Lanes(t.Lanes).Aligned(true).Load(), second.At(next.Add(1)).Lanes(t.Lanes).Load())
}
