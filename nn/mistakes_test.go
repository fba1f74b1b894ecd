package nn_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/nn"
	"github.com/weft/weft/ops"
	"github.com/weft/weft/tensor"
)

func ones(shape ...int) floats { return tensor.Ones[float32](shape...) }

func TestAConstructorsMistakeIsReportedByForwardAndLoad(t *testing.T) {
	for want, layer := range map[string]nn.Layer[float32]{
		"sizes [-1 2] must be positive": nn.NewLinear[float32](-1, 2),
		"option Stride does not apply":  nn.NewLinear[float32](4, 2, ops.Stride(2)),
		"0 groups do not divide":        nn.NewConv1D[float32](4, 2, 1, ops.Groups(0)),
		"4 groups do not divide 4 and":  nn.NewConv2D[float32](4, 2, 1, ops.Groups(4)),
		"Epsilon is NaN":                nn.NewBatchNorm[float32](4, ops.Epsilon(math.NaN())),
		"Epsilon is -1":                 nn.NewLayerNorm[float32](4, nn.NoAffine, ops.Epsilon(-1)),
		"option NoBias does not apply":  nn.NewRMSNorm[float32](4, nn.NoBias),
		"3 groups do not divide":        nn.NewGroupNorm[float32](3, 4),
		"sizes [0 4] must be positive":  nn.NewGroupNorm[float32](0, 4),
		"3 heads do not divide":         nn.NewMultiheadAttention[float32](4, 3),
		"sizes [4 0 0]":                 nn.NewMultiheadAttention[float32](4, 0),
		"3 heads of keys":               nn.NewMultiheadAttention[float32](4, 4, nn.KeyHeads(3)),
		"Interleaved needs Rotary":      nn.NewMultiheadAttention[float32](4, 2, nn.Interleaved),
		"base of rotary positions is 0": nn.NewMultiheadAttention[float32](4, 2, nn.Rotary(0)),
		"heads of even size":            nn.NewMultiheadAttention[float32](4, 4, nn.Rotary(100)),
		"Layers is 0":                   nn.NewLSTM[float32](4, 2, nn.Layers(0)),
		"Layers is 2147483647":          nn.NewGRU[float32](4, 2, nn.Layers(math.MaxInt32)),
	} {
		assert.ErrorContains(t, layer.Forward(ones(1, 4, 4)).Err(), want)
		err := nn.Load(&struct{ Inner any }{layer}, nil)
		assert.ErrorContains(t, err, "inner: bad argument")
		assert.ErrorContains(t, err, want)
	}
}

func TestALayerThatWasNotBuiltIsAnError(t *testing.T) {
	for _, layer := range []nn.Layer[float32]{
		nn.Linear[float32]{}, nn.Conv1D[float32]{}, nn.Conv2D[float32]{}, nn.BatchNorm[float32]{}, nn.GroupNorm[float32]{},
		nn.MaxPool[float32]{}, nn.AvgPool[float32]{}, nn.MultiheadAttention[float32]{}, nn.LSTM[float32]{}, nn.GRU[float32]{},
		nn.Func[float32](nil), nn.Sequential[float32]{nil}, nn.Sequential[float32]{(*nn.Linear[float32])(nil)},
	} {
		assert.Error(t, layer.Forward(ones(1, 4, 4)).Err(), "%T", layer)
	}
	assert.Error(t, nn.Embedding[float32]{}.Forward(tensor.Scalar(0)).Err())
	assert.Error(t, new(nn.Cache[float32]).Attend(ones(1, 1, 1, 1), ones(1, 1, 1, 1), ones(1, 1, 1, 1)).Err())
	assert.NotPanics(t, new(nn.Cache[float32]).Reset)
}

func TestEveryLayerRejectsWhatItCannotUse(t *testing.T) {
	mistake := ones(2).Reshape(3)
	for name, c := range layerCases[float32]() {
		f := fixtureOf(t, name)
		results := func(c layerCase[float32], first floats) []floats {
			in := []floats{first}
			for _, x := range f.in[1:] {
				in = append(in, tensor.Cast[float32](x))
			}
			return c.run(c.Layer, in)
		}
		for _, y := range results(c, tensor.Cast[float32](f.in[0])) {
			assert.Equal(t, len(f.weights) > 0, errors.Is(y.Err(), nn.ErrNotLoaded), "%s: %v", name, y.Err())
		}
		c = loaded(t, c, f, cpu())
		for _, y := range results(c, mistake) {
			assert.Equal(t, mistake.Err(), y.Err(), name)
		}
		if name == "embedding" || strings.HasSuffix(name, "pool") {
			continue
		}
		for _, x := range []floats{ones(), ones(1, 1), ones(2, 1, 1), ones(2, 1, 1, 1)} { // these would broadcast
			for _, y := range results(c, x) {
				assert.ErrorIs(t, y.Err(), tensor.ErrShape, "%s of %v", name, x.Shape())
			}
		}
	}
}

func TestBadArgumentsOfACall(t *testing.T) {
	embedding := loaded(t, nn.NewEmbedding[float32](5, 3), fixtureOf(t, "embedding"), cpu())
	gru := loaded(t, nn.NewGRU[float32](5, 3), fixtureOf(t, "gru"), cpu())
	run := func(opts ...nn.Option) floats {
		_, h := gru.Run(ones(2, 4, 5), opts...)
		return h
	}
	token, cache := ones(1, 2, 1, 4), nn.NewCache[float32](1, 2, 3, 4)
	for want, y := range map[string]floats{
		"the ids are float32":          embedding.Forward(ones(1)),
		"the tensor is nil":            embedding.Forward(nil),
		"State has shape (2, 3)":       run(nn.State(ones(2, 3))),
		"State must have 1":            run(nn.State(ones(1, 2, 3), ones(1, 2, 3))),
		"tensors of float32":           run(nn.State(tensor.Ones[float64](1, 2, 3))),
		"Lengths has shape (1)":        run(nn.Lengths(tensor.Ones[int](1))),
		"option Layers does not apply": run(nn.Layers(2)),
		"an even D":                    nn.Rotate(ones(2, 3), tensor.Scalar(0), 100),
		"position must be 0-d":         nn.Rotate(ones(2, 4), tensor.Zeros[int](2), 100),
		"(1, 1, 1, 4) is not 1 tokens": cache.Attend(token, ones(1, 1, 1, 4), token),
		"(1, 2, 1, 4) is not 2 tokens": cache.Attend(ones(1, 2, 2, 4), token, token),
		"option Stride does not apply": cache.Attend(token, token, token, ops.Stride(1)),
		"must be positive":             nn.NewCache[float32](1, 2, -3, 4).Attend(token, token, token),
		"the device is not open":       nn.NewCache[float32](1, 2, 3, 4, nn.On(nil)).Attend(token, token, token),
	} {
		assert.ErrorContains(t, y.Err(), want)
	}
	assert.Equal(t, []int{0}, elements(t, cache.Position()), "a call that fails appends nothing")
}

func TestAnErrorNamesTheLayerAndItsCaller(t *testing.T) {
	var e *tensor.Error
	require.ErrorAs(t, nn.Linear[float32]{Weight: nn.ParamOf(ones(2, 3))}.Forward(ones(4)).Err(), &e)
	assert.Equal(t, "nn.Linear.Forward", e.Op)
	assert.Contains(t, e.File, "mistakes_test.go")

	token, mistake := ones(1, 1, 1, 1), ones(2).Reshape(3)
	assert.Equal(t, mistake.Err(), nn.NewCache[float32](1, 1, 2, 1).Attend(token, mistake, token).Err())
}
