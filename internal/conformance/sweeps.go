package conformance

import (
	"fmt"
	"math"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/compose"
	"github.com/weft/weft/internal/dtype"
)

// sweepCases has the transforms that take a GPU one stage, several, and several launches, with
// workgroups and turns that are left part full.
func sweepCases() []Case {
	var cases []Case
	add := func(t dtype.DType, rows, n int) {
		// The results have a deviation of about √n.
		limit := absolute(map[dtype.DType]float64{dtype.Float32: 2e-6, dtype.Float64: 1e-14}[t] * math.Sqrt(float64(n)))
		one := newCase(fmt.Sprintf("template/fft/sweeps/%v/%dx%d", t, rows, n), func(c *checker) {
			c.agree("alone", limit, graph.FFT(c.normal(t, 0, rows, n), c.normal(t, 0, rows, n)))
			padded := graph.Pad(c.normal(t, 0, rows, n-3), graph.Full(t, 0, nil), []int{0, 1}, []int{0, 2})
			woven := graph.Reshape(transposed(c.normal(t, 0, rows, 2, n/2)), graph.Shape{rows, n})
			spectra := graph.FFT(padded, compose.Mul(woven, 0.5))
			c.agree("between maps", limit, graph.Permute(biased(c, spectra), []int{1, 2, 0}))
		})
		one.Large = n > 1<<16
		cases = append(cases, one)
	}
	for _, size := range [][2]int{{301, 6}, {37, 64}, {7, 400}, {3, 1470}, {3, 12600}, {1, 1 << 14}, {1, 1 << 21}} {
		add(dtype.Float32, size[0], size[1])
	}
	add(dtype.Float64, 5, 360)
	add(dtype.Float64, 2, 6144)
	return cases
}
