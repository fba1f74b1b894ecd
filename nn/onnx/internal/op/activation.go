package op

import (
	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/compose"
	"github.com/weft/weft/tensor"
)

// formula is a function of each element.
type formula = func(x *graph.Node) *graph.Node

// activation is a formula with up to two settings. Recurrent operators name these too.
type activation struct {
	alpha, beta float64 // the defaults
	settings    int     // how many of the two it takes
	apply       func(x *graph.Node, alpha, beta float64) *graph.Node
}

var activations = map[string]activation{
	"Sigmoid":     plainActivation(compose.Sigmoid),
	"Softplus":    plainActivation(compose.Softplus),
	"Softsign":    plainActivation(func(x *graph.Node) *graph.Node { return compose.Div(x, compose.Add(compose.Abs(x), 1)) }),
	"HardSwish":   plainActivation(func(x *graph.Node) *graph.Node { return compose.Mul(x, hardSigmoid(x, 1.0/6, 0.5)) }),
	"Mish":        plainActivation(mish),
	"LeakyRelu":   alphaActivation(0.01, compose.LeakyRelu[float64]),
	"Elu":         alphaActivation(1, compose.Elu),
	"Swish":       alphaActivation(1, swish),
	"Celu":        alphaActivation(1, celu),
	"HardSigmoid": {alpha: 0.2, beta: 0.5, settings: 2, apply: hardSigmoid},
	"ThresholdedRelu": alphaActivation(1, func(x *graph.Node, alpha float64) *graph.Node {
		return orElse(compose.Lt(graph.FullLike(x, alpha), x), x, 0)
	}),
}

func plainActivation(f formula) activation {
	return activation{apply: func(x *graph.Node, _, _ float64) *graph.Node { return f(x) }}
}

func alphaActivation(fallback float64, f func(*graph.Node, float64) *graph.Node) activation {
	return activation{alpha: fallback, settings: 1, apply: func(x *graph.Node, alpha, _ float64) *graph.Node { return f(x, alpha) }}
}

func init() {
	for name, a := range activations {
		add(table{name: func(c *Call) { c.activate(a.of(c)) }})
	}
	add(table{
		"Relu":    func(c *Call) { c.ReturnNodes(compose.Relu(c.Node(0))) },
		"Gelu":    func(c *Call) { c.activate(geluForm(c)) },
		"GeGLU":   func(c *Call) { c.gate(geluForm(c)) },
		"SwiGLU":  func(c *Call) { c.gate(activations["Swish"].of(c)) },
		"Selu":    selu,
		"PRelu":   prelu,
		"Shrink":  shrink,
		"Dropout": dropout,
	})
}

// of returns the formula with the settings in a node's attributes.
func (a activation) of(c *Call) formula {
	return a.with(Attribute(c, "alpha", a.alpha), Attribute(c, "beta", a.beta))
}

func (a activation) with(alpha, beta float64) formula {
	return func(x *graph.Node) *graph.Node { return a.apply(x, alpha, beta) }
}

// activate returns f of the first input, computed in at least float32.
func (c *Call) activate(f formula) { c.ReturnNodes(compose.Widened(c.floatInput(0, 0), f)) }

// gate returns f of the first input, times the second.
func (c *Call) gate(f formula) {
	c.activate(func(x *graph.Node) *graph.Node { return compose.Mul(f(x), compose.Widen(c.shaped(1, x.Shape()...))) })
}

func geluForm(c *Call) formula {
	if c.oneOf("approximate", "none", "tanh") == "tanh" {
		return compose.GeluTanh
	}
	return compose.Gelu
}

func hardSigmoid(x *graph.Node, alpha, beta float64) *graph.Node {
	return clamped(compose.Add(compose.Mul(x, alpha), beta), 0, 1)
}

func mish(x *graph.Node) *graph.Node {
	return compose.Mul(x, graph.Apply(graph.OpTanh, compose.Softplus(x)))
}

func swish(x *graph.Node, alpha float64) *graph.Node {
	return compose.Mul(x, compose.Sigmoid(compose.Mul(x, alpha)))
}

func celu(x *graph.Node, alpha float64) *graph.Node {
	return graph.Select(compose.Lt(x, 0), compose.Mul(graph.Apply(graph.OpExpm1, compose.Div(x, alpha)), alpha), x)
}

func selu(c *Call) {
	alpha, gamma := Attribute(c, "alpha", 1.67326319217681884765625), Attribute(c, "gamma", 1.05070102214813232421875)
	c.activate(func(x *graph.Node) *graph.Node { return compose.Mul(compose.Elu(x, alpha), gamma) })
}

func prelu(c *Call) {
	x := c.Node(0)
	c.ReturnNodes(compose.LeakyRelu(x, graph.Broadcast(compose.Widen(c.Node(1)), x.Shape())))
}

func shrink(c *Call) {
	given, lambda, bias := c.Node(0), Attribute(c, "lambd", 0.5), Attribute(c, "bias", 0.0)
	x := wideFloat(given)
	above := orElse(compose.Lt(graph.FullLike(x, lambda), x), compose.Sub(x, bias), 0)
	c.ReturnNodes(graph.Cast(graph.Select(compose.Lt(x, -lambda), compose.Add(x, bias), above), given.DType()))
}

func dropout(c *Call) {
	x, mask := c.floatInput(0, 0), tensor.Bool
	if Value(c, 2, 0) != 0 && Value(c, 1, 0.5) != 0 {
		c.Unsupported("Dropout in training mode")
	}
	if c.Opset < 10 {
		mask = x.DType()
	}
	c.ReturnNodes(x, graph.Full(mask, 1, x.Shape()))
}
