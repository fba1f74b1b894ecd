package fusion

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/dtype"
)

func TestSplitComputesARowValueOnce(t *testing.T) {
	const f32 = dtype.Float32
	var l Lowering
	everywhere := Affine{Strides: []int{100, 1}}
	g := &Group{Shape: []int{4, 100}, Reduced: 1, Exprs: []Expr{ // x / √Σx
		{Kind: Load, DType: f32, Buffer: l.Scratch(f32, 400), Index: everywhere},
		{Kind: Reduce, Op: graph.OpSum, DType: f32, Args: []int{0}},
		{Kind: Apply, Op: graph.OpSqrt, DType: f32, Args: []int{1}},
		{Kind: Apply, Op: graph.OpDiv, DType: f32, Args: []int{0, 2}},
	}, Stores: []Store{{l.Scratch(f32, 400), everywhere, 3}}}

	var applied [][]graph.Op
	for _, part := range g.Split(&l, 10) {
		var ops []graph.Op
		for _, e := range part.Exprs {
			if e.Kind == Apply {
				ops = append(ops, e.Op)
			}
		}
		applied = append(applied, ops)
	}
	assert.Equal(t, [][]graph.Op{nil, {graph.OpSqrt}, {graph.OpDiv}}, applied)
}
