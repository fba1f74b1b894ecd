package dtype_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weft/weft/internal/dtype"
)

func TestScalarsRoundOnce(t *testing.T) {
	rounded := func(to dtype.DType, v float64) float64 {
		bits, _ := dtype.FromFloat(to, v)
		return dtype.ToFloat(to, bits)
	}
	assert.InDelta(t, 2050, rounded(dtype.Float16, 2049.00001), 0)
	assert.InDelta(t, 2048, rounded(dtype.Float16, 2049), 0)
	assert.InDelta(t, -258, rounded(dtype.BFloat16, -257.000001), 0)
	assert.True(t, math.IsInf(rounded(dtype.BFloat16, 1e300), 1))
}
