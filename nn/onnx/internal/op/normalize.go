package op

import (
	"slices"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/compose"
	"github.com/weft/weft/tensor"
)

// The norms compute in at least float32, whatever stash_type says.
func init() {
	add(table{
		"BatchNormalization":        batchNorm,
		"InstanceNormalization":     instanceNorm,
		"GroupNormalization":        groupNorm,
		"LayerNormalization":        layerNorm,
		"RMSNormalization":          rmsNorm,
		"LpNormalization":           lpNormalize,
		"MeanVarianceNormalization": meanVarianceNorm,
		"LRN":                       localResponseNorm,
	})
}

// inverseDeviation returns 1/√(variance+ε).
func inverseDeviation(c *Call, variance *graph.Node) *graph.Node {
	return compose.Rsqrt(compose.Add(variance, Attribute(c, "epsilon", 1e-5)))
}

// standardize returns x with a mean of 0 and a variance of 1 along the axes.
func standardize(c *Call, x *graph.Node, axes []int) *graph.Node {
	d, _, variance := compose.Center(x, axes, 0)
	return c.sound(compose.Mul(d, inverseDeviation(c, variance)))
}

// batchNorm is x·scale + shift, where those depend on the weights alone: so the scheduler computes them once,
// and can fold them into a convolution.
func batchNorm(c *Call) {
	given := c.floatInput(0, 1)
	x := compose.Widen(given)
	if len(x.Shape()) == 1 {
		x = compose.Unsqueeze(x, 1)
	}
	weight := func(input int) *graph.Node {
		if !c.Flag("spatial", true) { // opsets 7 and 8: weights for each element of a sample
			return graph.Cast(c.shaped(input, x.Shape()[1:]...), x.DType())
		}
		return c.perChannel(input, x)
	}
	finish := func(y *graph.Node) { c.ReturnNodes(graph.Reshape(graph.Cast(y, given.DType()), given.Shape())) }
	if !c.Flag("training_mode", false) {
		scale := compose.Mul(weight(1), inverseDeviation(c, weight(4)))
		finish(compose.Add(compose.Mul(x, scale), compose.Sub(weight(2), compose.Mul(weight(3), scale))))
		return
	}
	d, mean, variance := compose.Center(x, append([]int{0}, axesFrom(x, 2)...), 0)
	finish(compose.Add(compose.Mul(d, compose.Mul(weight(1), inverseDeviation(c, variance))), weight(2)))
	momentum := Attribute(c, "momentum", 0.9)
	for i, batch := range []*graph.Node{mean, variance} {
		running := compose.Add(compose.Mul(weight(3+i), momentum), compose.Mul(batch, 1-momentum))
		c.ReturnNodes(graph.Cast(compose.Along(running, 0, 1), c.Node(3+i).DType()))
	}
}

// rescaleChannels multiplies the channels of x by the second input, and adds the third.
func rescaleChannels(c *Call, x *graph.Node) *graph.Node {
	return compose.Add(compose.Mul(x, c.perChannel(1, x)), c.perChannel(2, x))
}

func instanceNorm(c *Call) {
	c.ReturnNodes(compose.Widened(c.floatInput(0, 2), func(x *graph.Node) *graph.Node {
		return rescaleChannels(c, standardize(c, x, axesFrom(x, 2)))
	}))
}

func groupNorm(c *Call) {
	c.ReturnNodes(compose.Widened(c.floatInput(0, 2), func(x *graph.Node) *graph.Node {
		shape, groups := x.Shape(), Required[int](c, "num_groups")
		c.Require(groups > 0 && shape[1]%groups == 0, "%d channels do not make %d groups", shape[1], groups)
		y := c.sound(graph.Reshape(x, slices.Concat(graph.Shape{shape[0], groups, shape[1] / groups}, shape[2:])))
		y = standardize(c, y, axesFrom(y, 2))
		if c.Opset < 21 && c.Node(1).Shape().Size() == groups { // the weights were then those of groups
			return graph.Reshape(rescaleChannels(c, y), shape)
		}
		return rescaleChannels(c, graph.Reshape(y, shape))
	}))
}

// trailingAxes returns the first input, widened, and its axes from the one that the attribute names.
func trailingAxes(c *Call) (x *graph.Node, axes []int) {
	x = compose.Widen(c.floatInput(0, 1))
	return x, axesFrom(x, c.axisOf(x, -1))
}

// spread returns an input in the type and the shape of x.
func (c *Call) spread(input int, x *graph.Node) *graph.Node {
	return graph.Broadcast(graph.Cast(c.Node(input), x.DType()), x.Shape())
}

func layerNorm(c *Call) {
	x, axes := trailingAxes(c)
	d, mean, variance := compose.Center(x, axes, 0)
	inverse := inverseDeviation(c, variance)
	y := compose.Mul(compose.Mul(d, inverse), c.spread(1, x))
	if c.Has(2) {
		y = compose.Add(y, c.spread(2, x))
	}
	stash := tensor.Float32
	if Attribute(c, "stash_type", 1) == 16 {
		stash = tensor.BF16
	}
	c.ReturnNodes(graph.Cast(y, c.Node(0).DType()), graph.Cast(mean, stash), graph.Cast(inverse, stash))
}

func rmsNorm(c *Call) {
	x, axes := trailingAxes(c)
	y := compose.Mul(x, inverseDeviation(c, graph.Reduce(graph.OpMean, compose.Mul(x, x), axes)))
	c.ReturnNodes(graph.Cast(compose.Mul(y, c.spread(1, x)), c.floatInput(1, 0).DType()))
}

// lpNormalize first divides by the greatest magnitude, so that no square overflows or vanishes. Zeros stay zeros.
func lpNormalize(c *Call) {
	c.activate(func(x *graph.Node) *graph.Node {
		axes := []int{c.axisOf(x, -1)}
		peak := compose.Peak(compose.Abs(x), axes)
		some := compose.Ne(peak, 0)
		x = compose.Div(x, orElse(graph.Apply(graph.OpAnd, some, compose.IsFinite(peak)), peak, 1))
		norm := lpNorm(c, func(x *graph.Node) *graph.Node { return graph.Reduce(graph.OpSum, x, axes) })(x)
		return compose.Div(x, orElse(some, norm, 1))
	})
}

func meanVarianceNorm(c *Call) {
	c.activate(func(x *graph.Node) *graph.Node {
		axes := c.axesOf(x, Attribute(c, "axes", []int{0, 2, 3}))
		slices.Sort(axes)
		d, _, variance := compose.Center(x, axes, 0)
		return compose.Div(d, compose.Add(compose.Sqrt(variance), Attribute(c, "epsilon", 1e-9)))
	})
}

func localResponseNorm(c *Call) {
	size := Required[int](c, "size")
	c.checkSteps("size", []int{size}, 1, 1)
	c.ReturnNodes(compose.Widened(c.floatInput(0, 2), func(x *graph.Node) *graph.Node {
		squares := graph.Unfold(c.reframe(compose.Mul(x, x), 1, (size-1)/2, size/2, 0), 1, size, 1, 1)
		sum := compose.Squeeze(graph.Reduce(graph.OpSum, squares, []int{2}), 2)
		base := compose.Add(compose.Mul(sum, Attribute(c, "alpha", 1e-4)/float64(size)), Attribute(c, "bias", 1.0))
		return compose.Mul(x, compose.Power(base, -Attribute(c, "beta", 0.75)))
	}))
}
