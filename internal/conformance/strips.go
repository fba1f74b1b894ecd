package conformance

import (
	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/dtype"
)

// stripCases has the resamplings whose sizes let a GPU's threads read and write whole vectors of a run of
// pixels, and those with enough rows for sums to carry from one band to the next.
func stripCases() []Case {
	named := func(name string, run func(c *checker)) Case { return newCase("template/resample/strips/"+name, run) }
	pixels := func(c *checker, shape ...int) *graph.Node { return asFloat(c.small(dtype.Uint8, shape...)) }
	return []Case{
		named("bytes to bytes", func(c *checker) {
			for _, channels := range []int{1, 3, 4} {
				blurred := c.resampled(pixels(c, 2, 9, 264, channels), along{9, 5, 1}, along{264, 7, 1}, graph.Reflect)
				c.agree("blurred", nil, graph.Cast(blurred, dtype.Uint8))
			}
		}),
		named("shifted and turned", func(c *checker) {
			x := graph.Narrow(pixels(c, 2, 5, 48, 3), 2, graph.Range{Start: 42, Len: 40, Step: -1})
			blurred := c.resampled(x, along{5, 3, 1}, along{40, 4, 1}, graph.Zeros)
			c.agree("planes", sameNumber, graph.Permute(biased(c, blurred), []int{0, 3, 1, 2}))
			c.agree("columns", sameNumber, graph.Permute(blurred, []int{0, 2, 1, 3}))
		}),
		named("subsampled", func(c *checker) {
			const h, w = 22, 280
			x := graph.Apply(graph.OpAdd, pixels(c, 2, h, w, 1), graph.Apply(graph.OpMul, c.subsampled(h, w, 1), c.small(dtype.Float32, 3)))
			c.agree("shrunk", sameNumber, c.resampled(x, along{5, 18, 5}, along{33, 34, 33}, graph.Replicate))
		}),
		named("a map of pixels", func(c *checker) {
			const h, w = 36, 44
			x := graph.Apply(graph.OpAdd, pixels(c, 2, h, w, 1), graph.Apply(graph.OpMul, c.subsampled(h, w, 0), c.small(dtype.Float32, 3)))
			c.agree("two results", nil, graph.Cast(x, dtype.Uint8), graph.Apply(graph.OpLt, x, graph.FullLike(x, 3)))
		}),
		large(named("bands", func(c *checker) {
			c.agree("shrunk", sameNumber, c.resampled(pixels(c, 200, 601, 4, 1), along{250, 9, 250}, along{3, 3, 3}, graph.Replicate))
		})),
	}
}
