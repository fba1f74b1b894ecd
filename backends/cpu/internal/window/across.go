package window

import (
	"github.com/weft/weft/backends/cpu/internal/loops"
	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/ints"
	"github.com/weft/weft/internal/ir"
)

// fewChannels is the most channels that are unrolled.
const fewChannels = 4

// filterAcross returns a function that filters the first rows of the block of inputs into the outputs.
func (b *kernel) filterAcross() func(rows *ir.Value) {
	if b.method == unchanged {
		return func(*ir.Value) {}
	}
	b.outputs = b.scratchOf(dtype.Float32, b.block*b.width)
	if b.method == sliding {
		return func(rows *ir.Value) { b.k.For(0, rows, 1, b.slide) }
	}
	windows := b.findWindows()
	if b.method == dotted {
		return func(rows *ir.Value) { b.k.For(0, rows, 1, func(row *ir.Value) { b.dot(windows, row) }) }
	}
	return func(*ir.Value) { b.turn(windows) }
}

// slide adds up shifted copies of a row.
func (b *kernel) slide(row *ir.Value) {
	k, weights := b.k, b.k.Size(b.across.weights.Offset)
	k.For(0, b.right.Sub(b.left).Mul(b.depth), chains*b.lanes, func(i *ir.Value) {
		at := k.Var(row.Mul(b.inRow).Add(b.column(b.lo)).Add(i))
		b.put(b.outputs, row.Mul(b.outRow).Add(i), b.weigh(b.cols, weights, b.inputs, func() *ir.Value {
			from := at.Get()
			at.Set(from.Add(b.depth))
			return from
		}))
	})
}

// windows returns where the inputs of the strip's output x start in a row, and the index of its weights.
type windows func(x *ir.Value) (start, weights *ir.Value)

// findWindows makes a table of the strip's windows. The last one repeats, to fill a vector of outputs.
func (b *kernel) findWindows() windows {
	k, n := b.k, b.right.Sub(b.left)
	table, at := b.scratchOf(dtype.Int64, 2*ints.RoundUp(b.strip, b.side)), b.cols.cursor(b.left)
	last := b.column(b.hi.Sub(b.cols.count))
	k.For(0, n.Add(b.side-1).And(-b.side), 1, func(x *ir.Value) {
		first, weights := at.advance()
		table.At(x.Mul(2)).Store(b.column(first).Min(last))
		table.At(x.Mul(2).Add(1)).Store(weights)
	})
	return func(x *ir.Value) (start, weights *ir.Value) {
		return table.At(x.Mul(2)).Load(), table.At(x.Mul(2).Add(1)).Load()
	}
}

// weighted is a window in use.
type weighted struct{ start, weights *ir.Value }

// from returns the n windows from x on.
func (w windows) from(x *ir.Value, n int) []weighted {
	list := make([]weighted, n)
	for i := range list {
		list[i].start, list[i].weights = w(x.Add(i))
	}
	return list
}

// dot takes a dot product for each output, and adds up the lanes of a vector of them at once.
func (b *kernel) dot(windows windows, row *ir.Value) {
	const abreast = 4
	k, cols, side := b.k, b.cols, b.side
	lane, whole := k.Iota(ir.I32.Vec(side)), cols.count.And(-side)
	partial := b.k.Shared(dtype.Float32, side*side)
	k.For(0, b.right.Sub(b.left), side, func(x *ir.Value) {
		k.For(k.Int(0), side, abreast, func(i *ir.Value) {
			group := windows.from(x.Add(i), abreast)
			add := func(tap, mask *ir.Value, sums []*ir.Value) {
				for j, w := range group {
					weights := cols.weight(w.weights, tap).Lanes(side)
					if b.across.weights.Strides[1] != 1 {
						weights = weights.Offsets(lane.Mul(cols.tapStride.Convert(dtype.Int32)))
					}
					sums[j] = b.inputs.At(row.Mul(b.inRow).Add(w.start).Add(tap)).Lanes(side).Masked(mask).Load().MulAdd(weights.Masked(mask).Load(), sums[j])
				}
			}
			sums := cols.sums(abreast, side, side, func(tap *ir.Value, sums []*ir.Value) { add(tap, nil, sums) })
			if b.across.Count%side != 0 {
				add(whole, lane.Lt(cols.count.Sub(whole).Convert(dtype.Int32)), sums)
			}
			for j, sum := range sums {
				partial.At(i.Add(j).Mul(side)).Store(sum)
			}
		})
		parts := b.square(partial, k.Int(0), k.Int(side))
		for ; len(parts) > 1; parts = parts[:len(parts)/2] {
			for i := range len(parts) / 2 {
				parts[i] = parts[2*i].Add(parts[2*i+1])
			}
		}
		b.outputs.At(row.Mul(b.outRow).Add(x)).Store(parts[0])
	})
}

// turn transposes the block, so that a vector holds one element of each row, and all its lanes have the same weight.
func (b *kernel) turn(windows windows) {
	k, side, n := b.k, b.side, b.right.Sub(b.left)
	before, after := b.scratchOf(dtype.Float32, b.pitch*side), b.scratchOf(dtype.Float32, b.width*side)
	k.For(margin, b.length.Add(margin), side, func(i *ir.Value) {
		b.put(before, i.Mul(side), b.square(b.inputs, i, b.inRow))
	})
	channels := min(b.channels, fewChannels)
	abreast := max(fewChannels/channels, 2)
	k.For(0, n, abreast, func(x *ir.Value) {
		group := windows.from(x, abreast)
		b.eachChannel(channels, func(c *ir.Value) {
			sums := b.cols.sums(abreast*channels, side, 1, func(tap *ir.Value, sums []*ir.Value) {
				for j, w := range group {
					weight, from := b.cols.weight(w.weights, tap).Load(), w.start.Add(c).Mul(side).Add(tap.Mul(b.depth.Mul(side)))
					for i := range channels {
						sums[j*channels+i] = before.At(from.Add(i*side)).Lanes(side).Load().MulAdd(weight, sums[j*channels+i])
					}
				}
			})
			for i, sum := range sums {
				after.At(x.Add(i / channels).Mul(b.depth).Add(c).Add(i % channels).Mul(side)).Store(sum)
			}
		})
	})
	k.For(0, n.Mul(b.depth), side, func(i *ir.Value) {
		for row, v := range b.square(after, i.Mul(side), k.Int(side)) {
			b.outputs.At(b.outRow.Mul(row).Add(i)).Store(v)
		}
	})
}

// square returns the transpose of the square in memory whose rows are a pitch apart, from an index on.
func (b *kernel) square(memory *ir.Memory, index, pitch *ir.Value) []*ir.Value {
	rows := make([]*ir.Value, b.side)
	for i := range rows {
		rows[i] = memory.At(pitch.Mul(i).Add(index)).Lanes(b.side).Load()
	}
	return loops.Transpose(rows)
}
