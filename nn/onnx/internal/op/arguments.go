package op

import (
	"slices"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/compose"
	"github.com/weft/weft/nn/onnx/internal/proto"
	"github.com/weft/weft/tensor"
)

// The ways in which the array operators read their inputs and attributes.

// nodes returns all the inputs of an operator that takes any number, but at least one.
func (c *Call) nodes() []*graph.Node {
	all := make([]*graph.Node, max(len(c.Inputs), 1))
	for i := range all {
		all[i] = c.Node(i)
	}
	return all
}

// scalar returns an input of one element with no axes, and does not evaluate it.
func (c *Call) scalar(input int) *graph.Node {
	x := c.Node(input)
	c.Require(x.Shape().Size() == 1, "input %d has %d elements, not one", input, x.Shape().Size())
	return graph.Reshape(x, nil)
}

// number is [Value] for an input that must be given.
func number[T int | float64](c *Call, input int) T {
	c.Any(input)
	return Value[T](c, input, 0)
}

// list returns integers that were an attribute in early opsets and are an input in later ones.
func (c *Call) list(name string, input int) (values []int, given bool) {
	if c.Has(input) {
		return Values[int](c, input), true
	}
	return Attribute[[]int](c, name, nil), c.Attributes[name] != nil
}

// requiredList is [Call.list] for integers that have no default.
func (c *Call) requiredList(name string, input int) []int {
	values, given := c.list(name, input)
	c.Require(given, "%s is missing", name)
	return values
}

// axisOf returns the attribute "axis" as an axis of x.
func (c *Call) axisOf(x *graph.Node, fallback int) int {
	return c.Axis(Attribute(c, "axis", fallback), len(x.Shape()))
}

// axesOf returns distinct axes of x, counted from the front but in their order. None stands for all.
func (c *Call) axesOf(x *graph.Node, axes []int) []int {
	if len(axes) == 0 {
		return compose.AllAxes(len(x.Shape()))
	}
	var counted []int
	for _, a := range axes {
		axis := c.Axis(a, len(x.Shape()))
		c.Require(!slices.Contains(counted, axis), "%v names an axis twice", axes)
		counted = append(counted, axis)
	}
	return counted
}

// ElementType returns the type that has a number of ONNX's.
func (c *Call) ElementType(code int) tensor.DType {
	t := proto.Type(code).DType()
	if t == tensor.Invalid {
		c.Unsupported("elements of %v", proto.Type(code))
	}
	return t
}

// typeOr returns the element type that an attribute names, or fallback if there is no such attribute.
func (c *Call) typeOr(name string, fallback tensor.DType) tensor.DType {
	if c.Attributes[name] == nil {
		return fallback
	}
	return c.ElementType(Required[int](c, name))
}

func (c *Call) jointShape(a, b graph.Shape) graph.Shape {
	shape, err := graph.BroadcastShapes(a, b)
	c.Check(err)
	return shape
}

// sound returns x, which must carry no error, for an operator that goes on to use its shape.
func (c *Call) sound(x *graph.Node) *graph.Node {
	c.Check(x.Err())
	return x
}
