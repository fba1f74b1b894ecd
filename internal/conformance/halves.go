package conformance

import (
	"fmt"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/dtype"
)

// halfCases has 16-bit products that are ragged in every size, but whose lines start at multiples of 16
// bytes, which is what a GPU's copy engine can read in place.
func halfCases() []Case {
	var cases []Case
	for _, t := range []dtype.DType{dtype.Float16, dtype.BFloat16} {
		cases = append(cases, newCase(fmt.Sprint("template/aligned/", t), func(c *checker) {
			c.agree("as stored", sameNumber, biased(c, graph.MatMul(c.small(t, 67, 72), c.small(t, 72, 40))))
			c.agree("transposed batches", sameNumber, graph.MatMul(transposed(c.small(t, 2, 1, 24, 72)), transposed(c.small(t, 1, 3, 9, 24))))
			w := graph.Window{Stride: [2]int{2, 3}, Dilation: [2]int{3, 2}, Before: [2]int{2, 0}, After: [2]int{1, 5}, Groups: 1}
			c.agree("an uneven window", sameNumber, biased(c, graph.Conv(c.small(t, 2, 11, 13, 24), c.small(t, 2, 3, 24, 16), w)))
		}))
	}
	return cases
}
