package ampere

import (
	"github.com/weft/weft/backends/cuda/internal/sm80"
	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/emit"
	"github.com/weft/weft/internal/fusion"
	"github.com/weft/weft/internal/ints"
	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/internal/product"
)

// core is the arithmetic by which a warp multiplies its share of two slabs. It holds the sums.
type core interface {
	// step returns the depth that one call of add covers.
	step() int
	// load reads this thread's operands for the step at a depth of the slabs in a stage.
	load(stage *ir.Value, depth int) []*ir.Value
	add(operands []*ir.Value)
	// visit passes on this thread's sums, as vectors along the rows of the tile.
	visit(f func(row, column, sums *ir.Value))
}

// kernel is a launch under construction.
type kernel struct {
	*fusion.Kernel
	plan
	elem    dtype.DType
	windows bool       // the lines of the left factor overlap, as a convolution's do
	shared  *ir.Memory // holds the slabs, and then the sums
}

// pipeline launches a workgroup for each tile and each span of the depth. With several spans their
// sums go to partial, and otherwise through g's epilogue.
func (d device) pipeline(g *fusion.Group, p product.Product, t plan, span int, partial *fusion.Buffer) {
	k := &kernel{Kernel: d.lowering.Kernel(p.Name+"_pipeline", t.threads(), ir.I32), plan: t, elem: g.Anchor.DType, windows: p.SideBySide}
	a, b := k.newSlab(p.Left, t.rows, t.warpRows), k.newSlab(p.Right, t.columns, t.warpColumns)
	b.start = t.stages * a.size
	k.shared = k.Shared(k.elem, max(b.start+t.stages*b.size, t.sumBytes(k.elem)/k.elem.Size()))

	// Neighbouring workgroups go down a band of rows before they move across, and so share more
	// of what they read.
	rows, columns := t.count(p)
	parts, band := ints.CeilDiv(p.Depth, span), evenPart(rows, 8)
	at := emit.NewGrid(k.Kernel, []int{parts, p.Batches, rows / band, columns, band}).Coords(k.Group())
	part, batch := at[0], at[1]
	a.first, b.first = at[2].Mul(k.Size(band)).Add(at[4]).Mul(t.rows), at[3].Mul(t.columns)
	warpRow, warpColumn := divMod(k.Thread().Shr(5), t.columns/t.warpColumns)
	a.own, b.own = warpRow.Mul(t.warpRows), warpColumn.Mul(t.warpColumns)

	var c core
	if t.tensor {
		c = newTensorCore(k, sm80.For(k.elem, d.Arch), a, b)
	} else {
		c = newPlainCore(k, a, b)
	}
	start := part.Mul(k.Size(span))
	end := start.Add(k.Size(span)).Min(k.Size(p.Depth))
	k.stream(c, start, end, func(stage, from *ir.Value) {
		a.fetch(stage, batch, from, end)
		b.fetch(stage, batch, from, end)
		sm80.Commit(k.Builder)
	})

	if partial != nil {
		results{k, p, batch, a.first, b.first, k.gather(c, partial.DType)}.storePart(g, partial, part)
	} else {
		results{k, p, batch, a.first, b.first, k.gather(c, k.elem)}.finish(g)
	}
	k.Launch(parts * p.Batches * rows * columns).Kernel.Resident = t.resident
}

// stream runs c over the depth from start to end. fetch starts one batch of copies, of the slabs
// at a depth to a stage; past the end, they are zeros.
//
// While one slab is multiplied, the stage of the one before it is refilled. Each step's operands are
// loaded during the one before, so the only barrier comes before a slab's last step, when nothing
// more will be read from it.
func (k *kernel) stream(c core, start, end *ir.Value, fetch func(stage, from *ir.Value)) {
	k.For(0, k.stages-1, 1, func(stage *ir.Value) { fetch(stage, start.Add(stage.Mul(k.depth))) })
	awaitSlab := func() {
		sm80.Wait(k.Builder, k.stages-2)
		k.Barrier()
	}
	awaitSlab()
	reading, filling := k.Var(k.Int(0)), k.Var(k.Int(k.stages-1))
	var carried []*ir.Var
	for _, operand := range c.load(k.Int(0), 0) {
		carried = append(carried, k.Var(operand))
	}

	last := k.depth/c.step() - 1
	k.For(start, end, k.depth, func(from *ir.Value) {
		stage, operands := reading.Get(), make([]*ir.Value, len(carried))
		for i, v := range carried {
			operands[i] = v.Get()
		}
		for step := range last {
			next := c.load(stage, (step+1)*c.step())
			if step == 0 {
				fetch(filling.Get(), from.Add((k.stages-1)*k.depth))
			}
			c.add(operands)
			operands = next
		}
		awaitSlab()
		filling.Set(stage)
		stage = stage.Eq(k.stages-1).Select(0, stage.Add(1))
		reading.Set(stage)
		next := c.load(stage, 0)
		c.add(operands)
		for i, v := range carried {
			v.Set(next[i])
		}
	})
	sm80.Wait(k.Builder, 0)
	k.Barrier()
}

// divMod divides an int32 that is not negative by a constant.
func divMod(x *ir.Value, n int) (quotient, remainder *ir.Value) {
	u := x.Bitcast(dtype.Uint32)
	return u.Div(n).Bitcast(dtype.Int32), u.Rem(n).Bitcast(dtype.Int32)
}
