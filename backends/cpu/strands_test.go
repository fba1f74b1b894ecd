package cpu_test

import (
	"fmt"
	"testing"

	"github.com/weft/weft/backends"
	"github.com/weft/weft/internal/debug"
	"github.com/weft/weft/ops"
)

// An input this large is read in strands, whose lengths here do not divide it, or with prefetches.
func TestLargeInputsAreReadWhole(t *testing.T) {
	for _, c := range []struct {
		shape []int
		axis  int
	}{{[]int{400_003, 16}, 0}, {[]int{91, 70_001}, 1}, {[]int{701, 9001}, 1}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			a, along := random(c.shape...), ops.Axes(c.axis)
			sums, count := a.sum([]int{c.axis}), float64(c.shape[c.axis])
			centred := a.with(sums, func(x, sum float64) float64 { return x - sum/count })
			variances := centred.with(centred, func(x, _ float64) float64 { return x * x / count }).sum([]int{c.axis})
			scaled := centred.with(variances, func(x, variance float64) float64 { return x / variance * 100 })
			onEachTarget(t, func(t *testing.T, d *backends.Device) {
				if debug.On(debug.NoJIT) {
					t.Skip("the interpreter has no strands")
				}
				x := upload[float32](a, d)
				requireNear(t, sums, ops.Sum(upload[int32](a, d), along), 0)
				requireNear(t, scaled, x.Sub(ops.Mean(x, along, ops.Keep)).Div(ops.Var(x, along, ops.Keep)).MulScalar(100), 1e-5)
			})
		})
	}
}

// Rows of one cache line may be done whole, with what varies along each axis lifted out of the loops.
func TestLargeMapsOfShortRows(t *testing.T) {
	a, byColumn, byPlane, byRow := random(3, 130_001, 8), random(1, 1, 8), random(3, 1, 8), random(3, 130_001, 1)
	add := func(x, y float64) float64 { return x + y }
	want := a.with(byColumn, func(x, y float64) float64 { return x * y }).with(byPlane, add).with(byRow, add)
	onEachTarget(t, func(t *testing.T, d *backends.Device) {
		scaled := upload[float64](a, d).Mul(upload[float64](byColumn, d))
		requireNear(t, want, scaled.Add(upload[float64](byPlane, d)).Add(upload[float64](byRow, d)), 0)
	})
}
