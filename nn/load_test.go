package nn_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/nn"
	"github.com/weft/weft/tensor"
)

func weightsOf(t *testing.T, model any) weights {
	t.Helper()
	w, err := nn.Weights(model)
	require.NoError(t, err)
	return w
}

func TestAWeightIsNamedByItsPath(t *testing.T) {
	type leaf struct{ W nn.Param }
	type embedded struct{ Promoted nn.Param }
	type model struct {
		embedded
		RunningMean, BN1, QKVProj, Layer2Norm, Absent nn.Param

		Renamed leaf     `nn:"a.LayerNorm"`
		Inline  leaf     `nn:""`
		Hidden  nn.Param `nn:"-"`
		private nn.Param
		Slice   []leaf
		Array   [1]*leaf
		Map     map[string]any
		Nil     *leaf
		Cycle   *model
		Cache   *cache
		Tensor  floats
	}
	p := func() nn.Param { return nn.NewParam() }
	m := &model{
		embedded: embedded{p()}, RunningMean: p(), BN1: p(), QKVProj: p(), Layer2Norm: p(), Renamed: leaf{p()}, Inline: leaf{p()},
		Hidden: p(), private: p(), Slice: []leaf{{}, {p()}}, Array: [1]*leaf{{p()}}, Cache: nn.NewCache[float32](1, 1, 1, 1),
		Map: map[string]any{"Key": leaf{p()}, "inner": map[int]nn.Param{7: p()}, "nil": nil},
	}
	m.Cycle, m.Map["cycle"] = m, m.Map
	given := weights{}
	for i, name := range []string{
		"promoted", "running_mean", "bn1", "qkv_proj", "layer2_norm", "a.LayerNorm.w", "w", "slice.1.w", "array.0.w", "map.Key.w", "map.inner.7",
	} {
		given[name] = tensor.Scalar(int64(i))
	}
	require.NoError(t, nn.Load(m, given))
	assert.Equal(t, given, weightsOf(t, m))
	assert.Equal(t, []float32{9}, elements(t, nn.Value[float32](m.Map["Key"].(leaf).W)))
}

type pair struct{ A, B nn.Linear[float32] }

func newPair() *pair {
	return &pair{nn.NewLinear[float32](2, 3), nn.NewLinear[float32](3, 1, nn.NoBias)}
}

func pairWeights() weights {
	return weights{"a.weight": tensor.Full[float32](0.1, 3, 2), "a.bias": ones(3), "b.weight": tensor.Ones[int8](1, 3)}
}

func TestLoadNamesEveryMisfitAndChangesNothing(t *testing.T) {
	m := newPair()
	err := nn.Load(m, weights{"a.weight": ones(2, 3), "b.weight": ones(1, 3), "b.bias": ones(1), "c": ones(1)})
	for _, kind := range []error{tensor.ErrShape, nn.ErrMissing, nn.ErrExtra} {
		assert.ErrorIs(t, err, kind)
	}
	assert.EqualError(t, err, "bad shape: a.weight is (2, 3), but the model needs (3, 2)\nmissing weights: a.bias\nextra weights: b.bias, c")
	_, err = nn.Weights(m)
	assert.EqualError(t, err, "weight not loaded: a.weight, a.bias, b.weight")
}

func TestLoadStripsAPrefixAndIgnoresExtras(t *testing.T) {
	given := weights{"head.0.weight": ones(1), "model.a.num_batches_tracked": ones()}
	for name, w := range pairWeights() {
		given["model."+name] = w
	}
	m := newPair()
	assert.EqualError(t, nn.Load(m, given, nn.StripPrefix("model.")), "extra weights: head.0.weight")
	require.NoError(t, nn.Load(m, given, nn.StripPrefix("model."), nn.Ignore("head.*", "a.*")))
	assert.Len(t, weightsOf(t, m), 3)
}

func TestBadArgumentsOfLoadMoveAndConvert(t *testing.T) {
	with := func(name string, w tensor.Any) weights {
		given := pairWeights()
		given[name] = w
		return given
	}
	twice := struct {
		A nn.Param
		B nn.Param `nn:"a"`
	}{nn.NewParam(), nn.NewParam()}
	m := newPair()
	require.NoError(t, nn.Load(m, pairWeights()))
	before := *m
	for want, err := range map[string]error{
		"the model is nil":             nn.Load(nil, nil),
		"argument: the model is nil":   nn.Move((*pair)(nil), cpu()),
		"must be a pointer":            nn.Load(*m, pairWeights()),
		`two weights are named "a"`:    nn.Load(&twice, weights{"a": ones()}),
		"a.bias: nn.Load":              nn.Load(m, with("a.bias", nil)),
		"a.bias is complex64":          nn.Load(m, with("a.bias", tensor.Ones[complex64](3))),
		"with and without the prefix":  nn.Load(m, with("x.a.bias", ones(3)), nn.StripPrefix("x.")),
		`Ignore("[")`:                  nn.Load(m, pairWeights(), nn.Ignore("[")),
		"option NoBias does not apply": nn.Load(m, pairWeights(), nn.NoBias),
		"the device is not open":       nn.Move(m, nil),
		"not to int8":                  nn.Convert(m, tensor.Int8),
		"weight not loaded: a.weight":  nn.Convert(newPair(), tensor.Float16),
	} {
		assert.ErrorContains(t, err, want)
	}
	assert.True(t, before.A.Weight == m.A.Weight && before.B.Weight == m.B.Weight)
}

func TestMoveAndConvert(t *testing.T) {
	m, gpu := newPair(), simulatedGPU()
	require.NoError(t, nn.Load(m, pairWeights()))
	forward := tensor.Compile(func(m *pair, x floats) floats { return m.B.Forward(m.A.Forward(x)) })
	near(t, tensor.From([]float64{3.6}), forward(m, ones(2)), 1e-6)

	require.NoError(t, nn.Convert(m, tensor.BF16))
	require.NoError(t, nn.Move(m, gpu))
	stored := weightsOf(t, m)
	assert.Equal(t, tensor.BF16, stored["a.weight"].DType())
	assert.Equal(t, tensor.Int8, stored["b.weight"].DType())
	y := forward(m, ones(2)) // an argument's new weights get a new plan
	near(t, tensor.From([]float32{3 + 6*tensor.NewBFloat16(0.1).Float32()}), y, 1e-6)
	assert.Same(t, gpu, y.Device())
}

func TestTiedWeightsStayTied(t *testing.T) {
	type model struct{ Head, Table nn.Param }
	tied, w := nn.NewParam(2), tensor.From([]float32{1, 2})
	for _, given := range []weights{{"head": w}, {"table": w}, {"head": w, "table": w}} {
		m := model{tied, tied}
		require.NoError(t, nn.Load(&m, given))
		require.NoError(t, nn.Convert(&m, tensor.Float16))
		assert.True(t, m.Head == m.Table)
		assert.Equal(t, []float32{1, 2}, elements(t, nn.Value[float32](m.Head)))
		assert.ElementsMatch(t, []string{"head", "table"}, slices.Collect(maps.Keys(weightsOf(t, m))))
	}
	m := model{tied, tied}
	require.NoError(t, nn.Load(&m, weights{"head": w, "table": w.Neg()}))
	assert.Equal(t, []float32{1, 2}, elements(t, nn.Value[float32](m.Head)))
	assert.Equal(t, []float32{-1, -2}, elements(t, nn.Value[float32](m.Table)))
}
