package op

import (
	"math"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/compose"
	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/ints"
	"github.com/weft/weft/tensor"
)

func init() {
	add(table{
		"QuantizeLinear":        quantizeLinear,
		"DequantizeLinear":      dequantizeLinear,
		"DynamicQuantizeLinear": dynamicQuantize,
		"MatMulInteger":         func(c *Call) { c.ReturnNodes(integerProduct(c, 0, 2, 1, 3)) },
		"ConvInteger":           func(c *Call) { c.ReturnNodes(integerConv(c, 0, 2, 1, 3)) },
		"QLinearMatMul":         quantizedProduct,
		"QLinearConv":           quantizedConv,
	})
}

// quantized rounds x, adds a zero point, and saturates to the type of that.
func quantized(c *Call, x, zero *graph.Node) *graph.Node {
	if t := c.sound(zero).DType(); !t.IsInteger() {
		c.Unsupported("quantizing to %v", t)
	}
	x = c.sound(graph.Apply(graph.OpRound, compose.Widen(x)))
	return graph.Cast(compose.Add(x, graph.Cast(zero, x.DType())), zero.DType())
}

// granular returns a scale or a zero point so that it broadcasts to x. It has one value, one for each place along an
// axis, or one for each block along it.
func granular(c *Call, input int, x *graph.Node) *graph.Node {
	given, block := c.Node(input), Attribute(c, "block_size", 0)
	c.Require(block >= 0, "block_size is %d", block)
	if block == 0 && given.Shape().Size() == 1 {
		return c.scalar(input)
	}
	shape, axis := x.Shape(), c.axisOf(x, 1)
	if block == 0 {
		return compose.Along(c.shaped(input, shape[axis]), axis, len(shape))
	}
	block = max(1, min(block, shape[axis]))
	blocks := ints.CeilDiv(shape[axis], block)
	return stretchOf(c.sound(repeatEach(c.shaped(input, shape.With(axis, blocks)...), axis, block)), axis, 0, shape[axis])
}

func quantizeLinear(c *Call) {
	x := c.Node(0)
	scale, zero := granular(c, 1, x), graph.Full(c.typeOr("output_dtype", tensor.Uint8), 0, nil)
	if c.Has(2) {
		zero = granular(c, 2, x)
	}
	precision := c.typeOr("precision", scale.DType())
	if !precision.IsFloat() {
		precision = tensor.Float64
	}
	c.ReturnNodes(quantized(c, compose.Div(graph.Cast(x, precision), graph.Cast(scale, precision)), zero))
}

func dequantizeLinear(c *Call) {
	x, t := c.Node(0), c.typeOr("output_dtype", c.floatInput(1, 0).DType())
	c.Require(x.DType().IsInteger() && t.IsFloat(), "cannot dequantize %v to %v", x.DType(), t)
	wide := dtype.Compute(t)
	y := graph.Cast(x, wide)
	if c.Has(2) {
		y = compose.Sub(y, graph.Cast(granular(c, 2, x), wide))
	}
	c.ReturnNodes(graph.Cast(compose.Mul(y, graph.Cast(granular(c, 1, x), wide)), t))
}

func dynamicQuantize(c *Call) {
	given := c.floatInput(0, 0)
	x := compose.Widen(given)
	furthest := func(x *graph.Node) *graph.Node {
		return graph.Reshape(compose.Relu(compose.Peak(x, axesFrom(x, 0))), nil)
	}
	below := furthest(compose.Neg(x))
	span := compose.Add(furthest(x), below)
	scale := orElse(compose.Ne(span, 0), compose.Div(span, math.MaxUint8), 1)
	zero := quantized(c, compose.Div(below, scale), graph.Full(tensor.Uint8, 0, nil))
	c.ReturnNodes(quantized(c, compose.Div(x, scale), zero), graph.Cast(scale, given.DType()), zero)
}

// alongAxis returns a scale or a zero point so that it broadcasts to x. A vector lies along the axis.
func alongAxis(c *Call, input int, x *graph.Node, axis int) *graph.Node {
	given, rank := c.Node(input), len(x.Shape())
	switch {
	case given.Shape().Size() == 1:
		return c.scalar(input)
	case len(given.Shape()) == 1:
		given = compose.Along(given, c.Axis(axis, rank), rank)
	}
	c.sound(graph.Broadcast(given, x.Shape()))
	return given
}

// lessZero returns an input of 8 bits less its zero point, which may be left out, in a type that holds that.
func lessZero(c *Call, input, zero, axis int, t tensor.DType) *graph.Node {
	x := c.Node(input)
	c.Require(x.DType() == tensor.Int8 || x.DType() == tensor.Uint8, "input %d is %v, not an 8-bit integer", input, x.DType())
	if !c.Has(zero) {
		return graph.Cast(x, t)
	}
	c.Require(c.Node(zero).DType() == x.DType(), "input %d is %v, but its zero point %v", input, x.DType(), c.Node(zero).DType())
	return c.sound(compose.Sub(graph.Cast(x, t), graph.Cast(alongAxis(c, zero, x, axis), t)))
}

// integerProduct takes the indices of inputs.
func integerProduct(c *Call, a, aZero, b, bZero int) *graph.Node {
	return c.sound(compose.MatMul(lessZero(c, a, aZero, -2, tensor.Int32), lessZero(c, b, bZero, -1, tensor.Int32)))
}

// integerConv takes the indices of inputs. The primitive is for floats, so it takes the narrower that holds every sum exactly.
func integerConv(c *Call, x, xZero, filters, filtersZero int) *graph.Node {
	t, shape := tensor.Float32, c.Node(filters).Shape()
	if len(shape) > 0 && shape[1:].Size() > 1<<24/(math.MaxUint8*math.MaxUint8) {
		t = tensor.Float64
	}
	return c.sound(graph.Cast(convolve(c, lessZero(c, x, xZero, 1, t), lessZero(c, filters, filtersZero, 0, t), nil), tensor.Int32))
}

// requantize scales the sums y of a QLinear operator, whose inputs 1, 4 and 6 are scales along the given axes of y.
func requantize(c *Call, y *graph.Node, first, second int) {
	scale := func(input, axis int) *graph.Node { return graph.Cast(alongAxis(c, input, y, axis), tensor.Float32) }
	factor := compose.Div(compose.Mul(scale(1, first), scale(4, second)), scale(6, first))
	c.ReturnNodes(quantized(c, compose.Mul(graph.Cast(y, tensor.Float32), factor), alongAxis(c, 7, y, first)))
}

func quantizedProduct(c *Call) { requantize(c, integerProduct(c, 0, 2, 3, 5), -2, -1) }

func quantizedConv(c *Call) {
	y := integerConv(c, 0, 2, 3, 5)
	if c.Has(8) {
		y = c.sound(compose.Add(y, c.perChannel(8, y)))
	}
	requantize(c, y, 1, 1)
}
