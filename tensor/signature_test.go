package tensor_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weft/weft/backends"
	"github.com/weft/weft/tensor"
)

func TestTensorsAreFoundInContainers(t *testing.T) {
	type bundle struct {
		Slice   []floats
		Array   [1]floats
		Map     map[string]floats
		Pointer *floats
		Any     tensor.Any
		Label   string
	}
	traces := 0
	f := tensor.Compile(func(b *bundle, rest ...floats) bundle {
		traces++
		return bundle{
			Slice: []floats{b.Slice[1].Sub(b.Slice[0]), rest[1].Sub(rest[0])}, Array: [1]floats{b.Array[0].Neg()},
			Map:     map[string]floats{"b-a": b.Map["b"].Sub(b.Map["a"]), "a": b.Map["a"]},
			Pointer: new(b.Pointer.Neg()), Any: tensor.As[float32](b.Any).Neg(), Label: b.Label + "!",
		}
	})
	var results []bundle
	for v := float32(1); v < 10; v++ {
		at := func(k float32) floats { return vector(k * v) }
		in := bundle{[]floats{at(1), at(3)}, [1]floats{at(4)}, map[string]floats{"a": at(5), "b": at(11)}, new(at(7)), at(8), "x"}
		results = append(results, f(&in, at(1), at(10)))
		holds(t, in.Slice[0], v) // the arguments are left as they were
		holds(t, in.Map["a"], 5*v)
		holds(t, *in.Pointer, 7*v)
	}
	for i, out := range results {
		v := float32(i + 1)
		holds(t, out.Slice[0], 2*v)
		holds(t, out.Slice[1], 9*v)
		holds(t, out.Array[0], -4*v)
		holds(t, out.Map["b-a"], 6*v)
		holds(t, out.Map["a"], 5*v)
		holds(t, *out.Pointer, -7*v)
		holds(t, tensor.As[float32](out.Any), -8*v)
		assert.Equal(t, "x!", out.Label)
	}
	assert.Equal(t, 1, traces)
}

func TestOtherArgumentsSelectThePlan(t *testing.T) {
	type private struct {
		n int
		w floats
	}
	scale := func(s float64) func(floats) floats { return func(x floats) floats { return x.MulScalar(s) } }
	w := vector(1)
	keys := []any{
		nil, 0, 1, int8(1), uint(1), 1.0, 2.0, 1i, true, false, "", "a", []string{"a", ""}, []string{"", "a"},
		[]int(nil), []int{}, []int{1}, [1]int{1}, map[string]int{"a": 1}, map[string]int{"a": 2}, map[string]int{"b": 1},
		new(1), new(2), (*int)(nil), private{1, w}, private{2, w}, private{1, vector(2)}, &private{}, &private{n: 1},
		scale(2), scale(3), make(chan int), make(chan int), simulatedGPU(), simulatedGPU(), (*backends.Device)(nil),
		floats{}, vector(1), tensor.From([]int32{1}),
	}
	traces := 0
	f := tensor.Compile(func(_ context.Context, _ any) int { traces++; return traces })
	for _, ctx := range []context.Context{context.Background(), t.Context()} {
		for i, key := range keys {
			assert.Equal(t, i+1, f(ctx, key), "%T", key)
		}
	}
	apply := tensor.Compile(func(g func(floats) floats, x floats) floats { return g(x) })
	holds(t, apply(scale(2), w), 2)
	holds(t, apply(scale(3), w), 3)
}

func TestTensorsAreFoundThroughEmbeddedTypes(t *testing.T) {
	type scale struct{ Scale floats }
	type shift struct{ Shift floats }
	type model struct {
		scale
		*shift
	}
	traces := 0
	f := tensor.Compile(func(m model) model {
		traces++
		return model{scale{m.Scale.Mul(m.Shift)}, &shift{m.Shift.Neg()}}
	})
	m := model{shift: new(shift)}
	for _, v := range []float32{2, 3} {
		m.Scale, m.Shift = vector(v), vector(v+1)
		out := f(m)
		holds(t, out.Scale, v*(v+1))
		holds(t, out.Shift, -v-1)
	}
	assert.Equal(t, 1, traces)
}

func TestAnUnsetTensorPassesThrough(t *testing.T) {
	type layer struct{ Weight, Bias floats }
	f := tensor.Compile(func(l layer) layer { return layer{l.Weight.Neg(), l.Bias} })
	for _, v := range []float32{1, 2} {
		out := f(layer{Weight: vector(v)})
		holds(t, out.Weight, -v)
		assert.Zero(t, out.Bias)
	}
	holds(t, f(layer{vector(1), vector(5)}).Bias, 5)
}

func TestArgumentsMayPointBackAtThemselves(t *testing.T) {
	type module struct {
		Weight   floats
		Parent   *module
		Children []*module
	}
	root := new(module)
	for range 50 {
		root.Children = append(root.Children, &module{Weight: vector(2), Parent: root})
	}
	traces := 0
	f := tensor.Compile(func(m *module) floats {
		traces++
		return m.Children[7].Weight.Mul(m.Children[7].Parent.Weight)
	})
	for _, v := range []float32{3, 4} {
		root.Weight = vector(v)
		holds(t, f(root), 2*v)
	}
	assert.Equal(t, 1, traces)

	list, table := []any{nil, vector(1)}, map[int]any{1: vector(2)}
	list[0], table[0] = list, table
	holds(t, tensor.Compile(func(list []any, table map[int]any) floats {
		return list[1].(floats).Add(table[1].(floats))
	})(list, table), 3)
}
