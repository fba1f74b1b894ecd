package conformance

import (
	"fmt"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/debug"
	"github.com/weft/weft/internal/dtype"
)

// productCases has the operands that a GPU's products must copy first or read in a way of their
// own: widened, sliced, broadcast, thin, and with few channels.
func productCases() []Case {
	var cases []Case
	add := func(name string, t dtype.DType, run func(c *checker)) {
		cases = append(cases, newCase(fmt.Sprintf("template/product/%s/%v", name, t), func(c *checker) {
			with(debug.NoWgmma, func() { run(c) })
		}))
	}
	for _, t := range []dtype.DType{dtype.Float16, dtype.BFloat16, dtype.Float32, dtype.Float64} {
		add("views", t, func(c *checker) {
			const m, n, k = 24, 40, 32
			c.agree("a shared right operand", sameNumber, graph.MatMul(transposed(c.small(t, 3, k, m+1)), c.small(t, k, n)))
			c.agree("a shared left operand", sameNumber, graph.MatMul(c.small(t, m, k+1), c.small(t, 3, k+1, n)))
			c.agree("equal rows", sameNumber, graph.MatMul(graph.Broadcast(c.small(t, 1, k), graph.Shape{m, k}), c.small(t, k, n)))
			for _, r := range []graph.Range{{Start: 1, Step: 1, Len: k}, {Start: 0, Step: 2, Len: k}, {Start: k - 1, Step: -1, Len: k}} {
				sliced := graph.Slice(c.small(t, m, 2*k), []graph.Range{{Step: 1, Len: m}, r})
				c.agree(fmt.Sprint("sliced by ", r), sameNumber, graph.MatMul(sliced, transposed(sliced)))
			}
		})
		add("thin", t, func(c *checker) {
			for _, few := range []int{1, 3, 8} {
				c.agree("across", sameNumber, biased(c, graph.MatMul(c.small(t, few, 264), c.small(t, 264, 72))))
				c.agree("along", sameNumber, biased(c, graph.MatMul(c.small(t, few, 264), transposed(c.small(t, 72, 264)))))
				c.agree("on the right", sameNumber, graph.MatMul(c.small(t, 2, 50, 136), c.small(t, 2, 136, few)))
			}
		})
		add("channels", t, func(c *checker) {
			for _, v := range []struct{ channels, filters, groups int }{{1, 16, 1}, {5, 3, 1}, {16, 24, 2}, {24, 24, 24}} {
				w := graph.Window{Stride: [2]int{1, 2}, Dilation: [2]int{2, 1}, Before: [2]int{2, 0}, After: [2]int{1, 1}, Groups: v.groups}
				filter := graph.Permute(c.small(t, v.filters, v.channels/v.groups, 3, 3), []int{2, 3, 1, 0})
				c.agree(fmt.Sprintf("%+v", v), sameNumber, biased(c, graph.Conv(c.small(t, 2, 9, 13, v.channels), filter, w)))
			}
		})
	}
	for _, t := range []dtype.DType{dtype.Float32, dtype.Float64} {
		add("widened", t, func(c *checker) {
			for _, m := range []int{1, 20} {
				c.agree("across", sameNumber, graph.MatMul(c.small(t, m, 67), graph.Cast(c.small(dtype.Float16, 67, 40), t)))
				c.agree("along", sameNumber, graph.MatMul(c.small(t, m, 72), transposed(graph.Cast(c.small(dtype.BFloat16, 33, 72), t))))
			}
		})
	}
	return cases
}
