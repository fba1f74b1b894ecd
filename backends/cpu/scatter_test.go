package cpu_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weft/weft/backends"
	"github.com/weft/weft/ops"
	"github.com/weft/weft/tensor"
)

func TestScatter(t *testing.T) {
	onEachTarget(t, func(t *testing.T, d *backends.Device) {
		for _, c := range []struct {
			to, index, updates []int
			axis               int
		}{
			{[]int{50}, []int{1}, []int{1}, 0},
			{[]int{50}, []int{70001}, []int{70001}, 0},
			{[]int{50, 5}, []int{90, 1}, []int{90, 5}, 0},
			{[]int{50, 333}, []int{900, 1}, []int{900, 333}, 0},
			{[]int{700, 50}, []int{700, 9}, []int{700, 9}, 1},
			{[]int{3, 50, 19}, []int{3, 60, 19}, []int{3, 60, 19}, 1},
		} {
			to, updates := random(c.to...), random(c.updates...)
			index := random(c.index...).with(random(c.index...), func(i, _ float64) float64 { return i - 50 })
			replaced, added := random(c.to...), random(c.to...)
			generate(c.updates, func(at []int) float64 {
				place := slices.Clone(at)
				place[c.axis] = int(*index.at(at...)) + 50
				*replaced.at(place...) = *updates.at(at...)
				*added.at(place...) += *updates.at(at...)
				return 0
			})
			requireNear(t, replaced, ops.Scatter(upload[uint8](to, d), upload[int32](index, d), upload[uint8](updates, d), c.axis), 0)
			requireNear(t, added, ops.ScatterAdd(upload[float32](to, d), upload[int64](index, d), upload[float32](updates, d), c.axis), 0)
		}
	})
}

func TestScatterOutOfRange(t *testing.T) {
	onEachTarget(t, func(t *testing.T, d *backends.Device) {
		for _, bad := range []int64{3, -4, 1 << 40} {
			index := tensor.From([]int64{0, bad}, 2, 1)
			_, err := ops.Scatter(upload[float32](random(3, 40), d), index, upload[float32](random(2, 40), d), 0).Data()
			assert.ErrorIs(t, err, tensor.ErrIndex)
		}
	})
}
