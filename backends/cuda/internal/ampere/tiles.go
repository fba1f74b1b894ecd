package ampere

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weft/weft/backends/cuda/internal/sm80"
	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/ints"
	"github.com/weft/weft/internal/product"
)

// tile is a workgroup's share of a product.
type tile struct {
	rows, columns         int
	warpRows, warpColumns int     // a warp's share of that
	depth, stages         int     // of a slab, and how many slabs shared memory holds
	resident              int     // how many workgroups a multiprocessor should run at once
	speed                 float64 // on large products, as a fraction of the family's rate
}

func (t tile) threads() int { return t.rows / t.warpRows * (t.columns / t.warpColumns) * sm80.Warp }

// count returns the number of tiles along each axis of p.
func (t tile) count(p product.Product) (rows, columns int) {
	return ints.CeilDiv(p.M, t.rows), ints.CeilDiv(p.N, t.columns)
}

// family is the tiles of one kind of arithmetic.
type family struct {
	name   string
	tensor bool    // it runs on tensor cores
	rate   float64 // multiply-adds of a multiprocessor in a cycle
	tiles  []tile
}

// The speeds were measured on an H100 and an H200. Other devices get the same tiles, as fit adapts them.
var (
	halves = family{"half", true, 1000, []tile{
		{128, 256, 64, 64, 64, 3, 1, 0.95},
		{128, 128, 64, 64, 64, 3, 2, 0.89},
		{128, 128, 64, 64, 32, 4, 2, 0.84},
		{256, 64, 64, 64, 32, 4, 2, 0.79},
		{128, 64, 64, 32, 64, 3, 2, 0.78},
		{128, 64, 64, 32, 32, 4, 3, 0.72},
		{128, 48, 32, 48, 32, 4, 3, 0.65},
		{64, 64, 32, 32, 64, 3, 4, 0.65},
		{128, 32, 32, 32, 32, 4, 4, 0.5},
		{16, 128, 16, 32, 64, 4, 2, 0.25},
	}}
	singles = family{"float32", false, 128, []tile{
		{128, 256, 64, 64, 8, 4, 1, 0.8},
		{128, 128, 64, 64, 8, 4, 2, 0.79},
		{128, 64, 32, 64, 16, 3, 3, 0.78},
		{128, 128, 32, 64, 8, 4, 2, 0.75},
		{64, 64, 32, 32, 16, 3, 4, 0.68},
		{32, 32, 16, 32, 16, 3, 12, 0.48},
		{128, 16, 32, 16, 32, 3, 4, 0.4},
		{16, 128, 16, 32, 32, 3, 4, 0.4},
	}}
	tensorSingles = family{"tf32", true, 500, []tile{
		{128, 128, 64, 64, 16, 4, 2, 0.75},
		{128, 64, 64, 32, 16, 4, 2, 0.55},
		{64, 64, 32, 32, 32, 3, 3, 0.45},
	}}
	doubles = family{"float64", true, 128, []tile{
		{128, 64, 32, 32, 16, 4, 1, 0.93},
		{64, 64, 32, 32, 16, 4, 2, 0.92},
		{32, 32, 16, 16, 16, 4, 5, 0.5},
	}}
)

func (d device) familyOf(elem dtype.DType) family {
	switch {
	case elem.Size() == 2:
		return halves
	case elem == dtype.Float64:
		return doubles
	case d.TF32:
		return tensorSingles
	}
	return singles
}

// plan is a tile, and how many parts the depth is cut into.
type plan struct {
	tile
	tensor bool
	parts  int
	cycles float64 // estimated
}

func (t plan) String() string {
	return fmt.Sprintf("%dx%dx%d/%dx%d", t.rows, t.columns, t.depth, t.warpRows, t.warpColumns)
}

// crowded reports whether a thread's sums take half of its registers.
func (t tile) crowded(elem dtype.DType) bool {
	const registerFile = 1 << 16
	return 2*t.resident*t.rows*t.columns*dtype.Compute(elem).Size()/4 >= registerFile
}

// plans returns a plan for each tile that fits the device, the likeliest first. If a thread must keep
// the places of many small copies, crowded tiles would spill, and are left out.
func (d device) plans(p product.Product, elem dtype.DType, manyCopies bool) []plan {
	const longestPart = 1 << 16 // bounds the rounding error of a serial sum
	f := d.familyOf(elem)
	var plans []plan
	for _, t := range f.tiles {
		t, ok := d.fit(t, elem)
		if !ok || manyCopies && t.crowded(elem) {
			continue
		}
		rows, columns := t.count(p)
		whole := plan{tile: t, tensor: f.tensor, parts: ints.CeilDiv(p.Depth, longestPart)}
		cut := whole
		cut.parts = max(whole.parts, min(d.ComputeUnits*t.resident/(p.Batches*rows*columns), p.Depth/(4*t.depth)))
		whole.cycles, cut.cycles = d.estimate(p, elem, f, whole), d.estimate(p, elem, f, cut)
		plans = append(plans, slices.MinFunc([]plan{whole, cut}, sooner))
	}
	slices.SortStableFunc(plans, sooner)
	return plans
}

func sooner(a, b plan) int { return cmp.Compare(a.cycles, b.cycles) }

// fit adapts a tile to the device's shared memory, of which sm_86 and sm_89 have under half of what
// sm_90 has. It gives up stages first, and then resident workgroups.
func (d device) fit(t tile, elem dtype.DType) (tile, bool) {
	const reserved = 1024 // the driver's, in each workgroup
	for {
		// A slab is largest when it is stored along its depth, and padded.
		slabs := t.stages * (t.rows + t.columns) * (t.depth + padding(elem, true)) * elem.Size()
		if !d.familyOf(elem).tensor {
			slabs = t.stages * t.depth * (t.rows + t.columns + 8) * elem.Size()
		}
		bytes := max(slabs, t.sumBytes(elem))
		switch {
		case t.resident*(bytes+reserved) <= d.SharedBytes+reserved:
			return t, true
		case bytes == slabs && t.stages > 2:
			t.stages--
		case t.resident > 1:
			t.resident--
		default:
			return t, false
		}
	}
}

// estimate returns roughly the cycles that a plan takes: those of the busiest multiprocessor, which
// is bound by its arithmetic or by what the second-level cache can feed it.
func (d device) estimate(p product.Product, elem dtype.DType, f family, t plan) float64 {
	const (
		bytesPerCycle = 32
		latency       = 2000 // of filling and draining the pipeline
		launch        = 5000
	)
	rows, columns := t.count(p)
	turns := float64(ints.CeilDiv(p.Batches*rows*columns*t.parts, d.ComputeUnits))
	span, area := float64(ints.RoundUp(ints.CeilDiv(p.Depth, t.parts), t.depth)), float64(t.rows*t.columns)
	warps := min(turns, float64(t.resident)) * float64(t.threads()/sm80.Warp)
	busy := min(warps/4, 0.6+warps/20, 1) // there are four schedulers, and each likes a choice of warps
	step := max(area/(f.rate*t.speed*busy), float64((t.rows+t.columns)*elem.Size())/bytesPerCycle)
	cycles := turns*(span*step+2*area/min(warps, 16)) + max(turns/float64(t.resident), 1)*latency
	if t.parts > 1 {
		cycles += launch + turns*area/2
	}
	return cycles
}
