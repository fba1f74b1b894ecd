package conformance

import (
	"fmt"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/dtype"
)

// templateCases has the ragged shapes that send a back end down each of its paths. The data are
// small whole numbers, so every order of summation gives the same result.
func templateCases() []Case {
	var cases []Case
	add := func(name string, run func(c *checker)) { cases = append(cases, newCase("template/"+name, run)) }
	for _, t := range []dtype.DType{dtype.Uint8, dtype.Float16, dtype.Float32, dtype.Float64} {
		add(fmt.Sprint("transpose/", t), func(c *checker) {
			for _, shape := range [][]int{{1, 131, 67}, {3, 64, 128}, {1, 1001, 3}, {2, 3, 333}} {
				x := transposed(c.small(t, shape...))
				c.agree("alone and in a map", nil, x)
				c.agree("in a map", nil, graph.Apply(graph.OpAdd, transposed(c.small(t, shape...)), c.small(t, x.Shape()...)))
			}
		})
	}
	for _, shape := range [][]int{{1, 70001, 1}, {3, 20011, 1}, {1, 20011, 3}, {1, 4099, 16}, {1031, 3, 1}, {67, 127, 1}, {9, 1024, 1}, {5, 129, 67}, {1, 37, 1028}} {
		add(fmt.Sprint("rows/", graph.Shape(shape)), func(c *checker) {
			x, axis := c.small(dtype.Float32, shape...), []int{1}
			c.agree("sum", sameNumber, graph.Reduce(graph.OpSum, x, axis))
			shifted := graph.Apply(graph.OpSub, x, graph.Reduce(graph.OpReduceMax, x, axis))
			c.agree("two passes", sameNumber, graph.Apply(graph.OpMul, shifted, graph.Reduce(graph.OpSum, shifted, axis)))
			centred := graph.Apply(graph.OpSub, x, graph.Reduce(graph.OpMean, x, axis))
			c.agree("variance", absolute(2e-5), graph.Reduce(graph.OpMean, graph.Apply(graph.OpMul, centred, centred), axis))
		})
	}
	for _, t := range []dtype.DType{dtype.Float16, dtype.Float32, dtype.Float64} {
		for _, size := range [][3]int{{131, 67, 45}, {72, 136, 64}, {1, 301, 515}, {301, 1, 515}, {5, 200, 300}, {200, 5, 300}, {9, 11, 3001}} {
			add(fmt.Sprintf("matmul/%v/%dx%dx%d", t, size[0], size[1], size[2]), func(c *checker) {
				m, n, k := size[0], size[1], size[2]
				c.agree("with an epilogue", sameNumber, biased(c, graph.MatMul(c.small(t, m, k), c.small(t, k, n))))
				c.agree("transposed", sameNumber, transposed(graph.MatMul(transposed(c.small(t, k, m)), transposed(c.small(t, n, k)))))
			})
		}
	}
	convolutions := []struct{ size, channels, filters, taps, stride, groups int }{
		{13, 3, 20, 7, 2, 1}, {9, 40, 24, 1, 1, 1}, {11, 35, 35, 3, 1, 35}, {10, 16, 32, 3, 1, 1}, {9, 17, 33, 3, 2, 1},
		{22, 3, 5, 3, 1, 1},
	}
	for _, t := range []dtype.DType{dtype.Float16, dtype.Float32} {
		for _, v := range convolutions {
			add(fmt.Sprintf("conv/%v/%v", t, v), func(c *checker) {
				pad := [2]int{v.taps / 2, v.taps / 2}
				w := graph.Window{Stride: [2]int{v.stride, v.stride}, Dilation: [2]int{1, 1}, Before: pad, After: pad, Groups: v.groups}
				filter := c.small(t, v.taps, v.taps, v.channels/v.groups, v.filters)
				c.agree("channels last", sameNumber, biased(c, graph.Conv(c.small(t, 2, v.size, v.size+1, v.channels), filter, w)))
				x := graph.Permute(c.small(t, 2, v.channels, v.size, v.size+1), []int{0, 2, 3, 1})
				c.agree("channels first", sameNumber, graph.Permute(biased(c, graph.Conv(x, filter, w)), []int{0, 3, 1, 2}))
			})
		}
	}
	return cases
}

// biased returns relu(x + b), for a b along the last axis.
func biased(c *checker, x *graph.Node) *graph.Node {
	sum := graph.Apply(graph.OpAdd, x, c.small(x.DType(), x.Shape()[len(x.Shape())-1]))
	return graph.Apply(graph.OpMax, sum, graph.FullLike(sum, 0))
}
