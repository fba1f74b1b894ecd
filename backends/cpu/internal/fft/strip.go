package fft

import (
	"github.com/weft/weft/internal/emit/fourier"
	"github.com/weft/weft/internal/fusion"
	"github.com/weft/weft/internal/ir"
)

// strip is an array of complex vectors. The imaginary parts of each follow its real parts, so that
// an element is whole cache lines, and no stride wastes any.
type strip struct {
	memory *ir.Memory
	start  *ir.Value
	lanes  int
}

// from returns the strip that starts at element i.
func (s strip) from(i *ir.Value) strip {
	s.start = s.start.Add(i.Mul(2 * s.lanes))
	return s
}

// at returns the place of a part of element i, from a lane on.
func (s strip) at(i *ir.Value, part, lane int) ir.Place {
	return s.memory.At(s.from(i).start.Add(part*s.lanes + lane)).Lanes(s.lanes)
}

func (s strip) load(i *ir.Value) fourier.Complex {
	return fourier.Complex{Re: s.at(i, 0, 0).Load(), Im: s.at(i, 1, 0).Load()}
}

func (s strip) store(i *ir.Value, x fourier.Complex) {
	s.at(i, 0, 0).Store(x.Re)
	s.at(i, 1, 0).Store(x.Im)
}

// A source gives the elements of a transform's input, and a sink takes those of its result.
type (
	source = func(j *ir.Value) fourier.Complex
	sink   = func(k *ir.Value, y fourier.Complex)
)

// transform emits a transform of n points in each lane. It decimates in frequency, depth first and in
// place in work, which may be what in reads.
func (k *kernel) transform(n int, in source, work strip, out sink) {
	k.passes(n, radices(n), in, work, out)
}

func (k *kernel) passes(n int, radices []int, in source, work strip, out sink) {
	radix, rest := radices[0], n/radices[0]
	if rest == 1 {
		fourier.Butterfly(n, func(j int) fourier.Complex { return in(k.Int(j)) }, func(i int, y fourier.Complex) { out(k.Int(i), y) })
		return
	}
	twiddles := k.table(n, n, 1, func(k *fusion.Kernel, entry *ir.Value) *ir.Value {
		radix := k.Size(radix)
		return entry.Div(radix).Mul(entry.Rem(radix))
	})
	k.times(rest, func(column *ir.Value) {
		fourier.Butterfly(radix, func(j int) fourier.Complex { return in(column.Add(j * rest)) }, func(i int, y fourier.Complex) {
			if i > 0 {
				y = y.Mul(twiddles.load(column.Mul(radix).Add(i)))
			}
			work.store(column.Add(i*rest), y)
		})
	})
	k.times(radix, func(low *ir.Value) {
		part := work.from(low.Mul(rest))
		k.passes(rest, radices[1:], part.load, part, func(high *ir.Value, y fourier.Complex) { out(low.Add(high.Mul(radix)), y) })
	})
}

// table returns a strip of so many powers of ωₙ, counting each lane.
func (k *kernel) table(n, entries, lanes int, exponent func(k *fusion.Kernel, entry *ir.Value) *ir.Value) strip {
	table := fourier.Table{DType: k.elem, N: n, Entries: entries, Width: lanes, Exponent: exponent}
	return strip{k.Memory(table.Fill(k.lowering, 1)), k.Int(0), lanes}
}

// scratch returns a strip of n elements that is the task's own.
func (k *kernel) scratch(n int) strip { return strip{k.Shared(k.elem, 2*k.lanes*n), k.Int(0), k.lanes} }
