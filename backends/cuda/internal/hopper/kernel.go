package hopper

import (
	"github.com/weft/weft/backends/cuda/internal/sm90"
	"github.com/weft/weft/backends/cuda/internal/target"
	"github.com/weft/weft/internal/emit"
	"github.com/weft/weft/internal/fusion"
	"github.com/weft/weft/internal/ints"
	"github.com/weft/weft/internal/ir"
)

const (
	warpsPerGroup = sm90.WarpgroupThreads / sm90.WarpThreads
	warpRows      = sm90.MMARows / warpsPerGroup
	// bandColumns is the width of the bands that the result is walked in. The tiles in work at one time
	// then make a rough square, which needs the fewest lines of the factors in the cache.
	bandColumns = 2048
)

// kernel is the launch under construction. Its last warpgroup is the producer's.
type kernel struct {
	*fusion.Kernel
	tiling
	group   *fusion.Group
	problem *problem
	factors factors

	lefts, rights sm90.Tile // the first stage's
	staging       sm90.Tile // the first warp's
	ring          sm90.Ring
	turns         sm90.Barrier // for each team, when it may start to multiply

	tiles, clusters *ir.Value // a cluster counts its workgroups' tiles as one
	locate          func(tile *ir.Value) place
}

// place is the corner of a tile.
type place struct{ batch, row, column *ir.Value }

func launch(g *fusion.Group, l *fusion.Lowering, device target.Target, p *problem, t tiling) {
	k := kernel{tiling: t, group: g, problem: p, factors: p.open()}
	k.Kernel = l.Kernel(p.name, t.threads(), ir.I32)
	b, stages, teamWarps := k.Builder, t.stages(device), t.warpgroups*warpsPerGroup
	k.lefts, k.rights = k.factors.left.tiles(b, stages, t.rows, t.depth), k.factors.right.tiles(b, stages, t.columns, t.depth)
	k.staging = sm90.NewTiles(b, t.teams*teamWarps, warpRows, t.stagedColumns())
	k.ring, k.turns = sm90.NewRing(b, stages, t.cluster*teamWarps), sm90.NewBarriers(b, t.teams, teamWarps)

	clusters := min(t.count(p), device.ComputeUnits/t.cluster)
	k.tiles, k.clusters, k.locate = k.Size(t.count(p)), k.Size(clusters), k.walk()
	produce := k.factors.producer(k.Kernel, t)

	if t.cluster > 1 {
		sm90.SyncCluster(b)
	} else {
		k.Barrier()
	}
	warp, consumers := sm90.Warp(b), t.teams*teamWarps
	k.IfElse(warp.Ge(consumers), func() {
		if t.trades() {
			sm90.ShrinkRegisters(b, producerRegisters)
		}
		k.If(warp.Eq(consumers), func() { k.If(sm90.Elect(b), func() { k.produce(produce) }) })
	}, func() {
		if t.trades() {
			sm90.GrowRegisters(b, t.registers())
		}
		k.consume(warp)
	})
	if t.cluster > 1 { // the others may still arrive at this workgroup's barriers
		sm90.SyncCluster(b)
	}
	finished := k.Launch(clusters * t.cluster).Kernel
	finished.Cluster, finished.Resident = t.cluster, 1
}

// walk numbers the tiles band by band, and within a band row by row. A cluster's lie one below another.
func (k *kernel) walk() func(tile *ir.Value) place {
	p, bandWidth := k.problem, bandColumns/k.columns
	down, across := ints.CeilDiv(p.m, k.cluster*k.rows), k.Size(ints.CeilDiv(p.n, k.columns))
	bands, batches := emit.NewDivisor(k.Kernel, p.batches*down*bandWidth), emit.NewDivisor(k.Kernel, down)
	return func(tile *ir.Value) place {
		band, within := bands.DivMod(tile)
		first := band.Mul(bandWidth)
		width := across.Sub(first).Min(bandWidth)
		line := within.Div(width)
		batch, row := batches.DivMod(line)
		row = row.Mul(k.cluster).Add(k.Group().And(k.cluster - 1))
		return place{batch, row.Mul(k.rows), first.Add(within.Sub(line.Mul(width))).Mul(k.columns)}
	}
}

func (k *kernel) firstTile() *ir.Value { return k.Group().Div(k.cluster) }

// produce fills the ring for all the workgroup's tiles in turn.
func (k *kernel) produce(produce producer) {
	cursor := k.ring.Cursor()
	k.For(k.firstTile(), k.tiles, k.clusters, func(tile *ir.Value) {
		produce(k.locate(tile), func() stage {
			i, full := cursor.Fill(k.lefts.Bytes() + k.rights.Bytes())
			return stage{k.lefts.At(i), k.rights.At(i), full}
		})
	})
}

// consume computes the tiles of a warp's team. Teams take turns to multiply, so that the epilogue of one
// hides behind the products of the next.
func (k *kernel) consume(warp *ir.Value) {
	b, teamWarps := k.Builder, k.warpgroups*warpsPerGroup
	team, top := warp.Div(teamWarps), warp.Rem(teamWarps).Div(warpsPerGroup).Mul(k.rows/k.warpgroups)
	slices, cursor, finish := k.Size(k.slices(k.problem)), k.ring.Cursor(), k.epilogue(k.staging.At(warp))
	parity := k.Var(team.Eq(0).Select(k.Int(1), 0))
	cursor.Skip(team.Mul(slices))

	k.For(team.Mul(k.clusters).Add(k.firstTile()), k.tiles, k.clusters.Mul(k.teams), func(tile *ir.Value) {
		sums := make([]sm90.Accumulator, k.blocks())
		for i := range sums {
			sums[i] = sm90.NewAccumulator(b, k.group.Anchor.DType, k.columns)
		}
		if k.teams > 1 {
			k.turns.At(team).Wait(parity.Get())
			parity.Set(parity.Get().Xor(1))
		}
		inUse := k.Var(k.Int(0))
		k.For(0, slices, 1, func(slice *ir.Value) {
			stage := cursor.Take()
			k.multiply(sums, stage, top)
			sm90.WaitMMA(b, 1)
			k.release(inUse.Get(), slice.Gt(0))
			inUse.Set(stage)
		})
		if k.teams > 1 {
			k.If(sm90.Lane(b).Eq(0), k.turns.At(team.Add(1).Rem(k.teams)).Arrive)
			cursor.Skip(slices.Mul(k.teams - 1))
		}
		sm90.WaitMMA(b, 0)
		k.release(inUse.Get(), nil)

		at := k.locate(tile)
		at.row = at.row.Add(top).Add(warp.Rem(warpsPerGroup).Mul(warpRows))
		for _, sum := range sums {
			finish(at, sum.Get())
			at.row = at.row.Add(sm90.MMARows)
		}
	})
}

// multiply starts to add the product of a stage's slices to a warpgroup's rows, which are those from top on.
func (k *kernel) multiply(sums []sm90.Accumulator, stage, top *ir.Value) {
	sm90.FenceMMA(k.Builder)
	for depth := 0; depth < k.depth; depth += sm90.MMADepth {
		right := k.factors.right.factor(k.rights.At(stage), 0, depth)
		for i, sum := range sums {
			sum.Multiply(k.factors.left.factor(k.lefts.At(stage), top.Add(i*sm90.MMARows), depth), right, true)
		}
	}
	sm90.CommitMMA(k.Builder)
}

// release tells each producer that writes to a stage that this warp has done with it, if cond is true or nil.
func (k *kernel) release(stage, cond *ir.Value) {
	lane, empty := sm90.Lane(k.Builder), k.ring.Empty.At(stage)
	k.If(ir.Both(cond, lane.Lt(k.cluster)), func() {
		if k.cluster > 1 {
			empty.ArriveAt(lane)
		} else {
			empty.Arrive()
		}
	})
}
