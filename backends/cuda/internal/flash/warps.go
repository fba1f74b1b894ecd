package flash

import (
	"fmt"

	"github.com/weft/weft/backends/cuda/internal/sm80"
	"github.com/weft/weft/backends/cuda/internal/target"
	"github.com/weft/weft/internal/emit/attend"
	"github.com/weft/weft/internal/fusion"
	"github.com/weft/weft/internal/ints"
	"github.com/weft/weft/internal/ir"
)

// warpTiling is a tiling for mma.sync. Each warp has strips of its own, and all copy the next keys
// and values to shared memory while they work on the present ones.
type warpTiling struct{ warps, strips, keys int }

// warpTilings gives each shape of workgroup the longest step that its registers and shared memory allow.
func warpTilings(p attend.Problem, device target.Target) []tiling {
	var fitting []warpTiling
	shared := p.Small() && p.Batch*p.Heads <= device.ComputeUnits // idle warps keep no other tile waiting
	for _, t := range []warpTiling{{4, 2, 64}, {4, 1, 64}, {2, 1, 64}, {1, 1, 64}} {
		if t.warps > 1 && t.cut(p).Rows >= 2*p.Sharing*p.Queries && (t.strips > 1 || !shared) {
			continue
		}
		for ; t.keys >= 32; t.keys /= 2 {
			if t.strips*(p.Width+t.keys) <= 320 && t.sharedBytes(p) <= device.SharedBytes {
				fitting = append(fitting, t)
				break
			}
		}
	}
	// Fewer warps do not finish a tile sooner, since they must copy as many keys and values.
	return ranked(p, device, fitting, func(t warpTiling) float64 { return float64(t.strips) + 0.5 })
}

func (t warpTiling) String() string {
	return fmt.Sprintf("mma %dx%dx%d", t.warps, t.strips*stripRows, t.keys)
}

func (t warpTiling) cut(p attend.Problem) attend.Cut {
	return attend.Cut{Stack: p.Sharing, Rows: t.warps * t.strips * stripRows, Columns: p.Width, Keys: t.keys, Parts: 1}
}

func (t warpTiling) sharedBytes(p attend.Problem) int {
	return ((t.cut(p).Rows+2*t.keys)*pitch(p.Depth) + 2*t.keys*pitch(p.Width)) * elementBytes
}

func (t warpTiling) lower(p attend.Problem, l *fusion.Lowering, device target.Target) {
	// A multiprocessor is busy once each of its four schedulers has a warp, if that many fit.
	cut := p.Spread(t.cut(p), min(4/t.warps, device.SharedBytes/t.sharedBytes(p))*device.ComputeUnits)
	k := l.Kernel("attention_mma", t.warps*sm80.Warp, ir.I32)
	e := p.Emitter(l, k, cut)
	w := &warp{
		k: k, warpTiling: t, problem: e, tile: e.Tile(k.Group()), mma: sm80.For(p.Group.Anchor.DType, device.Arch),
		lane: k.Thread().And(sm80.Warp - 1), first: k.Thread().Shr(5).Mul(t.strips * stripRows),
	}
	w.run()
	if launch := k.Launch(p.Tiles(cut)); t.warps < 4 {
		launch.Kernel.Resident = 1 // shared memory runs out first, so sparing registers gains nothing
	}
	e.Merge(l, mergeThreads, device.MaxWorkgroups)
}

// warp is one warp's part in a tile.
type warp struct {
	k *fusion.Kernel
	warpTiling
	problem     *attend.Emitter
	tile        *attend.Tile
	mma         sm80.MMA
	lane, first *ir.Value // the thread's in the warp, and the warp's first row
}

func (w *warp) run() {
	k, p, tile := w.k, w.problem, w.tile
	queries, keys, values := w.staged(p.Q, p.Cut.Rows), w.staged(p.K, 2*w.keys), w.staged(p.V, 2*w.keys)
	fetch := func(stage, first *ir.Value) {
		for _, s := range []staged{keys, values} {
			w.copy(s, stage, w.keys, func(row *ir.Value) (head, at, ok *ir.Value) {
				return tile.Shared, first.Add(row), row.Lt(tile.To.Sub(first))
			})
		}
	}
	w.copy(queries, k.Int(0), p.Cut.Rows, func(i *ir.Value) (head, at, ok *ir.Value) {
		row := tile.At(i)
		return row.Head, row.Query, nil
	})
	fetch(k.Int(0), tile.From)
	w.await()

	strips, sums := make([]*strip, w.strips), w.zeros(ints.RoundUp(p.Width, stripRows))
	for i := range strips {
		strips[i] = newStrip(k, p, tile, w.first.Add(i*stripRows))
	}
	query, stage := w.queries(queries), k.Var(k.Int(0))
	k.For(tile.From, tile.To, w.keys, func(first *ir.Value) {
		present, next := stage.Get(), first.Add(w.keys)
		stage.Set(present.Xor(w.keys))
		k.If(next.Lt(tile.To), func() { fetch(present.Xor(w.keys), next) })

		dots := w.zeros(w.keys)
		w.multiply(dots, query, p.Depth, func(depth, key int) *ir.Value { return w.block(keys, present.Add(key), depth, false, false) })
		weights := make([]*ir.Value, w.strips)
		for i, s := range strips {
			var shrink [2]*ir.Value
			weights[i], shrink = s.weigh(w.joined(dots[i]), s.bias(first), first)
			for _, sum := range sums[i] {
				s.rescale(sum, shrink)
			}
		}
		w.multiply(sums, func(i, key int) *ir.Value { return w.rounded(weights[i], key) }, w.keys,
			func(key, column int) *ir.Value { return w.block(values, present.Add(key), column, true, true) })
		w.await()
	})
	for i, s := range strips {
		s.finish(w.joined(sums[i]))
	}
}

// queries returns a function from a strip and a depth to its queries there. If they are few, they
// stay in registers.
func (w *warp) queries(s staged) func(strip, depth int) *ir.Value {
	load := func(strip, depth int) *ir.Value { return w.block(s, w.first.Add(strip*stripRows), depth, true, false) }
	if w.strips*max(w.problem.Depth, w.problem.Width) > 128 {
		return load
	}
	held := make([][]*ir.Value, w.strips)
	for strip := range held {
		for depth := 0; depth < w.problem.Depth; depth += stripRows {
			held[strip] = append(held[strip], load(strip, depth))
		}
	}
	return func(strip, depth int) *ir.Value { return held[strip][depth/stripRows] }
}

// multiply adds a product to the sums of each strip. left gives 16 steps of a strip's factor, and
// right those of 16 columns of the factor that all share.
func (w *warp) multiply(sums [][]*ir.Var, left func(strip, step int) *ir.Value, depth int, right func(step, column int) *ir.Value) {
	for step := 0; step < depth; step += w.mma.K {
		a := make([]*ir.Value, len(sums))
		for strip := range a {
			a[strip] = left(strip, step)
		}
		for n := 0; n < len(sums[0]); n += 2 {
			b := right(step, n*sm80.N)
			for strip := range a {
				w.mma.Add(sums[strip][n], a[strip], w.k.Pack(b.Lane(0), b.Lane(1)))
				w.mma.Add(sums[strip][n+1], a[strip], w.k.Pack(b.Lane(2), b.Lane(3)))
			}
		}
	}
}

// zeros returns sums with the given columns for each strip.
func (w *warp) zeros(columns int) [][]*ir.Var {
	sums := make([][]*ir.Var, w.strips)
	for strip := range sums {
		for range columns / sm80.N {
			sums[strip] = append(sums[strip], w.mma.Sums(w.k.Builder))
		}
	}
	return sums
}

// joined returns a strip's sums as one vector.
func (w *warp) joined(sums []*ir.Var) *ir.Value {
	var lanes []*ir.Value
	for _, sum := range sums {
		v := sum.Get()
		lanes = append(lanes, v.Lane(0), v.Lane(1), v.Lane(2), v.Lane(3))
	}
	return w.k.Pack(lanes...)
}

// rounded returns the weights of 16 keys as a left factor.
func (w *warp) rounded(weights *ir.Value, key int) *ir.Value {
	words := make([]*ir.Value, 4)
	for i := range words {
		words[i] = sm80.Pair(w.mma.Elem, weights.Lane(key/2+2*i), weights.Lane(key/2+2*i+1))
	}
	return w.k.Pack(words...)
}

// staged is rows of an operand in shared memory, filled out with zeros.
type staged struct {
	source, shared *ir.Memory
	index          func(coords ...*ir.Value) *ir.Value
	size           int // of a row of the operand
}

// pitch returns the distance between rows in shared memory. The extra chunk spreads a column over
// all the banks.
func pitch(size int) int { return padded(size) + chunk }

func (w *warp) staged(v fusion.View, rows int) staged {
	size := v.Shape[3]
	return staged{w.k.Memory(v.Buffer), w.k.Shared(v.Buffer.DType, rows*pitch(size)), w.problem.Index(v), size}
}

// copy starts to fill some rows of s, from row first on. source says where each comes from, and
// gives a false ok for zeros.
func (w *warp) copy(s staged, first *ir.Value, rows int, source func(row *ir.Value) (head, at, ok *ir.Value)) {
	chunks, thread := padded(s.size)/chunk, w.k.Thread().Bitcast(ir.U32.Elem)
	row, column := thread.Div(chunks).Bitcast(ir.I32.Elem), thread.Rem(chunks).Bitcast(ir.I32.Elem).Mul(chunk)
	var inside *ir.Value
	if s.size < padded(s.size) {
		inside = column.Lt(s.size)
	}
	for turn := 0; turn < rows; turn += w.warps * sm80.Warp / chunks {
		head, at, ok := source(row.Add(turn))
		to := s.shared.At(first.Add(row).Add(turn).Mul(pitch(s.size)).Add(column))
		sm80.Copy(to, s.source.At(s.index(w.tile.Batch, head, at, column)), chunk*elementBytes, ir.Both(inside, ok))
	}
}

// await waits for the copies of the whole workgroup.
func (w *warp) await() {
	sm80.Commit(w.k.Builder)
	sm80.Wait(w.k.Builder, 0)
	w.k.Barrier()
}

// block reads 16×16 elements of s as a factor; see sm80.Quadrants.
func (w *warp) block(s staged, row *ir.Value, column int, down, transpose bool) *ir.Value {
	i, j := sm80.Quadrants(w.lane, down)
	return sm80.LoadMatrices(s.shared.At(row.Add(i).Mul(pitch(s.size)).Add(j).Add(column)), 4, transpose)
}
