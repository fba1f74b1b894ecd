package op

import (
	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/compose"
	"github.com/weft/weft/tensor"
)

func init() {
	add(table{
		"Softmax":    alongRows(compose.Softmax),
		"LogSoftmax": alongRows(compose.LogSoftmax),
		"Hardmax":    alongRows(hardmax),
	})
}

// alongRows applies f along one axis. Before opset 13 a row is that axis and all that follow it.
func alongRows(f func(x *graph.Node, axes []int) *graph.Node) func(*Call) {
	return func(c *Call) {
		x := c.floatInput(0, 1)
		if c.Opset < 13 {
			c.ReturnNodes(f(x, axesFrom(x, c.axisOf(x, 1))))
		} else {
			c.ReturnNodes(f(x, []int{c.axisOf(x, -1)}))
		}
	}
}

func hardmax(x *graph.Node, axes []int) *graph.Node {
	if x.Shape().Size() == 0 {
		return x
	}
	first := compose.PositionOf(graph.OpReduceMax, x, axes)
	return graph.Cast(compose.Eq(graph.Iota(tensor.Int64, compose.Extent(x, axes)), first), x.DType())
}
