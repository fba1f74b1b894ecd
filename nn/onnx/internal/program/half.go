package program

import (
	"math"
	"slices"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/nn/onnx/internal/op"
)

// With the float16 setting the matrices and filters are narrowed when they are read, and any other float32
// when it meets a narrowed value. So shapes, scales and masks are computed in float32, as the model has them.

// largest is what finite values are clamped to. It leaves room below the largest float16, so that a
// score plus a mask of float32's lowest value is finite still.
const largest = 57344

// widened are the operators that compute in float32, since their results outgrow float16: the squares of
// a norm that is written out, for one. A cast gives the type that it names.
var widened = []string{"Cast", "Pow", "Exp", "ReduceSum", "ReduceSumSquare", "ReduceProd", "CumSum", "Range", "NonMaxSuppression"}

// mixed are the operators whose inputs after the first, such as scales and statistics, may stay float32.
var mixed = []string{
	"Resize", "Upsample", "GridSample", "RoiAlign", "OneHot", "Dropout", "BatchNormalization", "LayerNormalization", "QuantizeLinear",
}

func narrow(x *graph.Node) *graph.Node {
	clamped := graph.Apply(graph.OpMin, graph.Apply(graph.OpMax, x, graph.FullLike(x, -largest)), graph.FullLike(x, largest))
	infinite := graph.Apply(graph.OpEq, graph.Apply(graph.OpAbs, x), graph.FullLike(x, math.Inf(1)))
	return graph.Cast(graph.Select(infinite, x, clamped), dtype.Float16)
}

// narrow returns a float32 value as a float16, the same one each time, and any other as it is.
func (v *value) narrow() *value {
	if v == nil || v.node.DType() != dtype.Float32 {
		return v
	}
	if v.half.Load() == nil {
		v.half.CompareAndSwap(nil, &value{node: op.Fold(narrow(v.node)), fixed: v.fixed, narrowed: true})
	}
	return v.half.Load()
}

// widen returns v in the type that the model takes it for.
func (v *value) widen() *value {
	if !v.isNarrowed() {
		return v
	}
	return &value{node: graph.Cast(v.node, dtype.Float32), fixed: v.fixed}
}

func (v *value) isNarrowed() bool { return v != nil && v.narrowed }

// agree returns the inputs of an operator in one precision, and reports whether that is the narrow one.
func agree(name string, inputs []*value) (_ []*value, narrowed bool) {
	if !slices.ContainsFunc(inputs, (*value).isNarrowed) {
		return inputs, false
	}
	inputs = slices.Clone(inputs)
	for i, v := range inputs {
		if slices.Contains(widened, name) || slices.Contains(mixed, name) && (i > 0 || !v.isNarrowed()) {
			inputs[i] = v.widen()
		} else {
			inputs[i] = v.narrow()
		}
	}
	return inputs, slices.ContainsFunc(inputs, (*value).isNarrowed)
}
