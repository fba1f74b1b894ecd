package hopper

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weft/weft/backends/cuda/internal/sm90"
	"github.com/weft/weft/backends/cuda/internal/target"
	"github.com/weft/weft/internal/fusion"
	"github.com/weft/weft/internal/ints"
)

const (
	elementBytes      = 2
	registerFile      = 64 << 10
	producerRegisters = 40
	maxStages         = 16
	briefStages       = 4    // the fewest that keep a brief kernel fed
	spareBytes        = 1024 // for the barriers
)

// tiling is how a kernel divides its work.
type tiling struct {
	rows, columns int // of a tile
	warpgroups    int // in a team, which computes a tile
	teams         int
	cluster       int  // the workgroups that share each slice of the right factor: 1 or 2
	depth         int  // of a slice
	brief         bool // each workgroup has one tile, and leaves room for the next kernel to start beside it
}

var shapes = []tiling{
	{rows: 128, columns: 256, warpgroups: 2, teams: 1, cluster: 2},
	{rows: 128, columns: 256, warpgroups: 2, teams: 1, cluster: 1},
	{rows: 128, columns: 192, warpgroups: 2, teams: 1, cluster: 1},
	{rows: 128, columns: 128, warpgroups: 1, teams: 2, cluster: 2},
	{rows: 128, columns: 128, warpgroups: 1, teams: 2, cluster: 1},
	{rows: 128, columns: 128, warpgroups: 2, teams: 2, cluster: 1},
	{rows: 256, columns: 64, warpgroups: 2, teams: 2, cluster: 1},
	{rows: 128, columns: 64, warpgroups: 2, teams: 2, cluster: 1},
	{rows: 64, columns: 128, warpgroups: 1, teams: 3, cluster: 1},
	{rows: 64, columns: 64, warpgroups: 1, teams: 3, cluster: 1},
	{rows: 64, columns: 32, warpgroups: 1, teams: 3, cluster: 1},
}

func (t tiling) String() string {
	return fmt.Sprintf("%dx%d/%dx%d/c%d", t.rows, t.columns, t.teams, t.warpgroups, t.cluster)
}

// tilings returns those that fit the device, the best guess first.
func tilings(p *problem, g *fusion.Group, device target.Target) []tiling {
	var fit []tiling
	for _, t := range shapes {
		t.depth = sliceDepth(p.runDepth)
		if t.stages(device) >= 3 && t.cluster <= device.ComputeUnits {
			fit = append(fit, t)
		}
	}
	slices.SortStableFunc(fit, func(a, b tiling) int { return cmp.Compare(a.cycles(p, g, device), b.cycles(p, g, device)) })
	for i, t := range fit {
		t.teams, t.brief = 1, true
		if t.count(p)*t.cluster <= device.ComputeUnits && t.stages(device) >= briefStages {
			fit[i] = t
		}
	}
	return fit
}

// sliceDepth returns the depth of the slices for a run. A line takes as long to copy however short it is.
func sliceDepth(run int) int {
	switch {
	case run <= 16:
		return 16
	case run <= 32:
		return 32
	}
	return 64
}

// cycles estimates the time of the busiest multiprocessor. The rates are fitted to an H100's times.
func (t tiling) cycles(p *problem, g *fusion.Group, device target.Target) float64 {
	const (
		multiplyRate = 1.0 / 1650 // cycles for each product of two elements
		copyRate     = 2.7        // for each line of a slice, however short
		handover     = 16         // for each warpgroup that takes a slice
		pointRate    = 0.01       // for each instruction of the epilogue at a point
		clusterStart = 2000
	)
	points := float64(t.rows * t.columns)
	slice := max(points*float64(t.depth)*multiplyRate, float64(t.rows+t.columns)*copyRate) + float64(t.warpgroups*handover)
	products, finish := float64(t.slices(p))*slice, points*float64(g.Cost()+6)*pointRate
	if t.warpgroups == 1 { // a lone warp cannot keep its scheduler busy
		finish *= 1.5
	}
	turns, start := float64(ints.CeilDiv(t.count(p), device.ComputeUnits/t.cluster)), float64((t.cluster-1)*clusterStart)
	switch {
	case t.teams > 1: // taking turns hides about half of the shorter phase
		return start + turns*max(products, finish) + (turns+1)*min(products, finish)/2
	case t.cluster > 1: // the largest tiles are held back by the power that they draw, and sharing saves some
		products *= 0.97
	}
	return start + turns*(products+finish)
}

// count returns the tiles of a problem, those of a cluster as one.
func (t tiling) count(p *problem) int {
	return p.batches * ints.CeilDiv(p.m, t.cluster*t.rows) * ints.CeilDiv(p.n, t.columns)
}

// slices returns how many make up the depth.
func (t tiling) slices(p *problem) int { return p.runs * ints.CeilDiv(p.runDepth, t.depth) }

// blocks returns the accumulators of a warpgroup.
func (t tiling) blocks() int { return t.rows / t.warpgroups / sm90.MMARows }

func (t tiling) threads() int { return (t.teams*t.warpgroups + 1) * sm90.WarpgroupThreads }

// stagedColumns returns how many columns pass through shared memory at a time on their way out.
func (t tiling) stagedColumns() int { return min(t.columns&-t.columns, 128) }

// stages returns how many fit in the shared memory that the epilogue leaves.
func (t tiling) stages(device target.Target) int {
	staging := t.teams * t.warpgroups * sm90.MMARows * t.stagedColumns() * elementBytes
	room := device.SharedBytes
	if t.brief {
		room = room/2 - spareBytes
	}
	return min((room-spareBytes-staging)/((t.rows+t.columns)*t.depth*elementBytes), maxStages)
}

// evenShare returns the registers that every thread starts with.
func (t tiling) evenShare() int { return registerFile / t.threads() &^ 7 }

// registers returns those of a consumer that has its part of what the producer's warpgroup can spare.
func (t tiling) registers() int {
	return (t.evenShare() + (t.evenShare()-producerRegisters)/(t.teams*t.warpgroups)) &^ 7
}

// trades reports whether the consumers have use for more than an even share of the registers.
func (t tiling) trades() bool { return t.blocks()*t.columns/2+64 > t.evenShare() }
