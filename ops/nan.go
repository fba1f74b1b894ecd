package ops

import (
	"math"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/compose"
	"github.com/weft/weft/internal/option"
	"github.com/weft/weft/tensor"
)

const optSkipNaN option.Name = "SkipNaN"

// SkipNaN makes a statistic leave out the elements that are NaN, as NumPy's nansum and its kin do.
// If that leaves none, a sum is 0, a product 1, a position -1, and anything else NaN.
var SkipNaN = option.Flag(optSkipNaN)

// skipsNaN reports whether x may have NaNs to leave out.
func skipsNaN(o options, x *graph.Node) bool { return o.Has(optSkipNaN) && x.DType().Part().IsFloat() }

// neutralNaN replaces each NaN by the value that changes no reduction by op.
func neutralNaN(op graph.Op, x *graph.Node) *graph.Node {
	identity := map[graph.Op]float64{graph.OpProd: 1, graph.OpReduceMin: math.Inf(1), graph.OpReduceMax: math.Inf(-1)}[op]
	return graph.Select(compose.Eq(x, x), x, graph.FullLike(x, identity))
}

// numbers counts the elements that are not NaN.
func numbers(x *graph.Node, axes []int) *graph.Node { return countTrue(compose.Eq(x, x), axes) }

// statistic reduces x with op, and takes SkipNaN.
func statistic(op graph.Op, x *graph.Node, o options) *graph.Node {
	if !skipsNaN(o, x) {
		return reduce(x, o, primitive(op), optSkipNaN)
	}
	return reduce(x, o, func(x *graph.Node, axes []int) *graph.Node {
		if op == graph.OpMean {
			return graph.Cast(meanOfNumbers(compose.Widen(x), axes), x.DType())
		}
		result := graph.Reduce(op, neutralNaN(op, x), axes)
		if op == graph.OpSum || op == graph.OpProd {
			return result
		}
		return graph.Select(compose.Eq(numbers(x, axes), 0), graph.FullLike(result, math.NaN()), result)
	}, optSkipNaN)
}

func meanOfNumbers(x *graph.Node, axes []int) *graph.Node {
	return compose.Div(graph.Reduce(graph.OpSum, neutralNaN(graph.OpSum, x), axes), graph.Cast(numbers(x, axes), x.DType()))
}

func varianceOfNumbers(x *graph.Node, axes []int, ddof float64) *graph.Node {
	d := graph.Select(compose.Eq(x, x), compose.Sub(x, meanOfNumbers(x, axes)), graph.FullLike(x, 0))
	count := graph.Cast(numbers(x, axes), x.DType())
	variance := compose.Div(graph.Reduce(graph.OpSum, compose.Mul(d, d), axes), compose.Sub(count, ddof))
	return graph.Select(compose.Binary(graph.OpLe, count, max(ddof, 0)), graph.FullLike(variance, math.NaN()), variance)
}

// argExtreme finds the first position of a minimum or a maximum, and takes SkipNaN.
func argExtreme(extreme graph.Op, x *graph.Node, o options) *graph.Node {
	if !skipsNaN(o, x) {
		return reduce(x, o, func(x *graph.Node, axes []int) *graph.Node { return compose.PositionOf(extreme, x, axes) }, optSkipNaN)
	}
	return reduce(x, o, func(x *graph.Node, axes []int) *graph.Node {
		first := compose.FirstTrue(compose.Eq(x, graph.Reduce(extreme, neutralNaN(extreme, x), axes)), axes)
		return graph.Select(compose.Lt(first, compose.Extent(x, axes).Size()), first, graph.Full(tensor.Int64, -1, nil))
	}, optSkipNaN)
}
