package limit

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRatesAreFinite(t *testing.T) {
	rates := []float64{Copy(0, 1), Copy(100_003, 3), Read(100_003, 2)}
	if loop, _ := multiplyAdds(); loop != nil {
		rates = append(rates, Arithmetic(4, 2))
	}
	for _, rate := range rates {
		assert.Positive(t, rate)
		assert.Less(t, rate, math.Inf(1))
	}
}
