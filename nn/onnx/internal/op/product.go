package op

import (
	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/compose"
	"github.com/weft/weft/internal/einsum"
)

func init() {
	add(table{
		"MatMul": func(c *Call) { c.ReturnNodes(compose.MatMul(c.Node(0), c.Node(1))) },
		"Gemm":   gemm,
		"Einsum": func(c *Call) { c.ReturnNodes(einsum.Build(Required[string](c, "equation"), c.nodes())) },
	})
}

func gemm(c *Call) {
	a, b := c.Node(0), c.Node(1)
	rank := len(a.Shape())
	c.Require(len(b.Shape()) == 2 && (rank == 2 || c.Opset >= 29), "%v and %v are not both matrices", a.Shape(), b.Shape())
	if c.Flag("transA", false) && rank > 1 {
		a = compose.MoveLast(a, rank-2)
	}
	if c.Flag("transB", false) {
		b = compose.MoveLast(b, 0)
	}
	product := c.sound(compose.MatMul(a, b))
	alpha, beta := Attribute(c, "alpha", 1.0), Attribute(c, "beta", 1.0)
	widen := func(x *graph.Node) *graph.Node { return x }
	if a.DType().IsInteger() && (alpha != 1 || beta != 1) {
		widen = wideFloat
	}
	y := compose.Scaled(widen(product), alpha)
	if c.Has(2) && beta != 0 {
		y = compose.Add(y, graph.Broadcast(compose.Scaled(widen(c.Node(2)), beta), product.Shape()))
	}
	c.ReturnNodes(graph.Cast(y, a.DType()))
}
