package tensor_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/tensor"
)

func TestIntegerRangesAreExact(t *testing.T) {
	assert.Equal(t, []int{0, 1, 2}, elements(t, tensor.Arange[int](0, 2.5, 1)))
	assert.Equal(t, []uint8{255, 155, 55}, elements(t, tensor.Arange[uint8](255, -1, -100)))
	assert.Equal(t, []int8{-128, 72}, elements(t, tensor.Arange[int8](-128, 128, 200)))
	assert.Equal(t, []int64{1, 1<<60 + 1, 1<<61 + 1}, elements(t, tensor.Arange[int64](1, 3<<60, 1<<60)))
	assert.Equal(t, []int64{-1, 1<<60 - 1}, elements(t, tensor.Arange[int64](-1, 1<<60, 1<<60)))
	assert.Equal(t, []uint64{1<<64 - 1}, elements(t, tensor.Arange[uint64](1<<64-2048, 1<<64, 1).Slice(tensor.At(-1))))
	assert.Empty(t, elements(t, tensor.Arange[int](3, 3, 1)))
	assert.Empty(t, elements(t, tensor.Arange[int](3, 0, 1)))
}

func TestFloat32RangesAreTheFloat64OnesRounded(t *testing.T) {
	for _, c := range []struct{ start, stop, step float64 }{
		{0, 1, 0.1}, {-1, 1, 0.01}, {1e-30, 5, 1}, {1000, -1000, -0.0137}, {1e-20, 1e-19, 3e-22}, {-3e38, 3e38, 1e37},
	} {
		got := elements(t, tensor.Arange[float32](c.start, c.stop, c.step))
		require.Len(t, got, int(math.Ceil((c.stop-c.start)/c.step)))
		for i, v := range got {
			if want := c.start + float64(float64(i)*c.step); math.Abs(float64(v)-want) > 0.51*0x1p-23*math.Abs(want) {
				require.Failf(t, "inaccurate", "element %d of %v is %v, not %v", i, c, v, want)
			}
		}
	}
}

func TestALongRangeDoesNotDrift(t *testing.T) {
	x := tensor.Arange[float32](0, 1e8, 0.1)
	assert.Equal(t, []float32{98765432.1}, elements(t, x.Slice(tensor.At(987654321))))
}

func TestLinspaceHitsBothEnds(t *testing.T) {
	ends := tensor.All.Step(49)
	assert.Equal(t, []float64{0, 1}, elements(t, tensor.Linspace[float64](0, 1, 50).Slice(ends)))
	assert.Equal(t, []float32{1, 1e-30}, elements(t, tensor.Linspace[float32](1, 1e-30, 50).Slice(ends)))
	assert.Equal(t, []float32{2, 2, 2}, elements(t, tensor.Linspace[float32](2, 2, 3)))
	assert.Equal(t, []float32{2}, elements(t, tensor.Linspace[float32](2, 3, 1)))
	assert.Empty(t, elements(t, tensor.Linspace[float32](2, 3, 0)))
}
