package nn_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/x448/float16"

	"github.com/weft/weft/backends"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/ops"
	"github.com/weft/weft/tensor"
)

// layerCase is a layer, and how to call it with the inputs of its fixture.
type layerCase[T tensor.Float] struct {
	Layer any `nn:""`
	run   func(layer any, in []tensor.Tensor[T]) []tensor.Tensor[T]
}

func calling[T tensor.Float, L any](layer L, run func(L, []tensor.Tensor[T]) []tensor.Tensor[T]) layerCase[T] {
	return layerCase[T]{layer, func(layer any, in []tensor.Tensor[T]) []tensor.Tensor[T] { return run(layer.(L), in) }}
}

func decoder[T tensor.Float](opts ...nn.Option) nn.MultiheadAttention[T] {
	return nn.NewMultiheadAttention[T](16, 4, append(opts, nn.NoBias, nn.Rotary(100), ops.Causal, ops.ScoreScale(0.25))...)
}

func layerCases[T tensor.Float]() map[string]layerCase[T] {
	type list = []tensor.Tensor[T]
	oblong, wide := nn.NewConv2D[T](4, 2, 1, ops.Stride(2, 1)), ops.Epsilon(0.25)
	oblong.Weight = nn.NewParam(2, 4, 1, 3)
	start := func(in list) []nn.Option {
		if len(in) == 1 {
			return nil
		}
		return []nn.Option{nn.Lengths(tensor.Cast[int32](in[1])), nn.State(in[2:]...)}
	}
	lstm := func(opts ...nn.Option) layerCase[T] {
		return calling(nn.NewLSTM[T](5, 3, opts...), func(l nn.LSTM[T], in list) list {
			y, h, c := l.Run(in[0], start(in)...)
			return list{y, h, c}
		})
	}
	gru := func(opts ...nn.Option) layerCase[T] {
		return calling(nn.NewGRU[T](5, 3, opts...), func(g nn.GRU[T], in list) list {
			y, h := g.Run(in[0], start(in)...)
			return list{y, h}
		})
	}
	cases := map[string]layerCase[T]{
		"embedding": calling(nn.NewEmbedding[T](5, 3), func(e nn.Embedding[T], in list) list {
			return list{e.Forward(tensor.Cast[uint8](in[0]))}
		}),
		"attention_cross": calling(nn.NewMultiheadAttention[T](8, 2), func(m nn.MultiheadAttention[T], in list) list {
			return list{m.Attend(in[0], in[1], in[2], ops.Mask(tensor.Cast[bool](in[3]).Unsqueeze(1, 2)))}
		}),
		"lstm": lstm(), "lstm_deep": lstm(nn.Layers(2), nn.Bidirectional), "lstm_packed": lstm(nn.NoBias, nn.Bidirectional),
		"gru": gru(), "gru_deep": gru(nn.Layers(2), nn.Bidirectional), "gru_packed": gru(nn.NoBias, nn.Bidirectional),
	}
	for name, layer := range map[string]nn.Layer[T]{
		"linear":             nn.NewLinear[T](7, 3),
		"linear_vector":      nn.NewLinear[T](7, 3, nn.NoBias),
		"conv1d":             nn.NewConv1D[T](4, 3, 3, ops.Stride(2), ops.Padding(1)),
		"conv2d":             nn.NewConv2D[T](4, 3, 3, ops.Stride(2), ops.Padding(1)),
		"conv2d_groups":      nn.NewConv2D[T](4, 2, 2, ops.Dilation(2), ops.Groups(2), nn.NoBias),
		"conv2d_oblong":      oblong,
		"max_pool":           nn.NewMaxPool[T]([]int{3, 3}, ops.Stride(2), ops.Padding(1)),
		"avg_pool":           nn.NewAvgPool[T]([]int{2}, ops.CeilMode),
		"batch_norm":         nn.NewBatchNorm[T](4),
		"batch_norm_bare":    nn.NewBatchNorm[T](4, wide, nn.NoAffine),
		"layer_norm":         nn.NewLayerNorm[T](7),
		"layer_norm_no_bias": nn.NewLayerNorm[T](7, wide, nn.NoBias),
		"layer_norm_bare":    nn.NewLayerNorm[T](7, nn.NoAffine),
		"rms_norm":           nn.NewRMSNorm[T](7),
		"rms_norm_bare":      nn.NewRMSNorm[T](7, wide, nn.NoAffine),
		"group_norm":         nn.NewGroupNorm[T](2, 4),
		"group_norm_bare":    nn.NewGroupNorm[T](2, 6, wide, nn.NoAffine),
		"sequential": nn.Sequential[T]{
			nn.Sequential[T]{nn.NewConv2D[T](4, 2, 3, nn.NoBias), new(nn.NewBatchNorm[T](2))},
			nn.Func[T](ops.Relu[T]), nn.Func[T](ops.GlobalAvgPool[T]),
		},
		"attention":             nn.NewMultiheadAttention[T](8, 2),
		"attention_causal":      nn.NewMultiheadAttention[T](8, 2, ops.Causal),
		"attention_rotary":      decoder[T](nn.KeyHeads(2)),
		"attention_interleaved": decoder[T](nn.KeyHeads(1), nn.Interleaved),
	} {
		cases[name] = calling(layer, func(l nn.Layer[T], in list) list { return list{l.Forward(in[0])} })
	}
	return cases
}

// agree checks the cases whose names hold part.
func agree[T tensor.Float](t *testing.T, d *backends.Device, part string, compiled bool, tolerance float64) {
	for name, c := range layerCases[T]() {
		if !strings.Contains(name, part) {
			continue
		}
		t.Run(name, func(t *testing.T) {
			f := fixtureOf(t, name)
			c := loaded(t, c, f, d)
			run := func(in []tensor.Tensor[T]) []tensor.Tensor[T] { return c.run(c.Layer, in) }
			if compiled {
				run = tensor.Compile(run)
			}
			var in []tensor.Tensor[T]
			for _, x := range f.in {
				in = append(in, tensor.From(elements(t, tensor.Cast[T](x)), x.Shape()...).To(d))
			}
			out := run(in)
			require.Len(t, out, len(f.out))
			for i, y := range out {
				near(t, f.out[i], y, tolerance)
				assert.Equal(t, in[0].DType(), y.DType())
			}
		})
	}
}

func TestLayersAgreeWithPyTorch(t *testing.T) {
	t.Run("float32", func(t *testing.T) { agree[float32](t, cpu(), "", false, 1e-5) })
	t.Run("compiled", func(t *testing.T) { agree[float32](t, cpu(), "", true, 1e-5) })
	t.Run("float64", func(t *testing.T) { agree[float64](t, cpu(), "", false, 1e-12) })
	t.Run("float16", func(t *testing.T) { agree[float16.Float16](t, cpu(), "", true, 1e-2) })
	t.Run("GPU", func(t *testing.T) { agree[float32](t, simulatedGPU(), "", true, 1e-5) })
}

func TestEveryFixtureHasACase(t *testing.T) {
	all, err := archive()
	require.NoError(t, err)
	var names []string
	for key := range all {
		if name, ok := strings.CutSuffix(key, "/out/0"); ok {
			names = append(names, name)
		}
	}
	assert.ElementsMatch(t, names, slices.Collect(maps.Keys(layerCases[float32]())))
}

func TestNormsOf16BitsRoundOnce(t *testing.T) {
	agree[float16.Float16](t, cpu(), "norm", false, 0x1p-11+1e-6)
	agree[tensor.BFloat16](t, cpu(), "norm", false, 0x1p-8+1e-6)

	x := tensor.Cast[float16.Float16](tensor.From([]float32{-60000, 60000}, 1, 2)) // whose squares overflow
	for _, norm := range []nn.Layer[float16.Float16]{
		nn.NewLayerNorm[float16.Float16](2, nn.NoAffine), nn.NewRMSNorm[float16.Float16](2, nn.NoAffine),
		nn.NewGroupNorm[float16.Float16](1, 2, nn.NoAffine),
	} {
		near(t, tensor.From([]float32{-1, 1}, 1, 2), norm.Forward(x), 0)
	}
}

func TestLayersFuse(t *testing.T) {
	for _, name := range []string{"linear", "embedding", "batch_norm", "layer_norm", "rms_norm", "group_norm"} {
		f := fixtureOf(t, name)
		c := loaded(t, layerCases[float32]()[name], f, cpu())
		forward := tensor.NewCompiled(func(x floats) floats { return ops.Relu(c.run(c.Layer, []floats{x})[0]) })
		elements(t, forward.Func(tensor.Cast[float32](f.in[0])))
		assert.Equal(t, 1, forward.Explain().Kernels(), "%s: %v", name, forward.Explain())
	}
}

func TestAnEmbeddingWidensOnlyTheRowsThatItPicks(t *testing.T) {
	const count, size = 4096, 64
	e := nn.Embedding[float32]{Weight: nn.ParamOf(tensor.Arange[float32](0, count, 1).Unsqueeze(1).Broadcast(count, size))}
	require.NoError(t, nn.Convert(&e, tensor.Float16))
	before, compiled := statsOf(cpu()).AllocatedBytes, tensor.Compile(e.Forward)
	for range 3 {
		for _, forward := range []func(tensor.Any) floats{e.Forward, compiled} {
			assert.Equal(t, slices.Repeat([]float32{7}, size), elements(t, forward(tensor.From([]int{7}))))
		}
	}
	assert.Less(t, statsOf(cpu()).AllocatedBytes-before, int64(count*size))
}

func TestAnIDOutsideTheTableIsAnError(t *testing.T) {
	e := loaded(t, nn.NewEmbedding[float32](5, 3), fixtureOf(t, "embedding"), cpu())
	for _, ids := range []tensor.Any{tensor.Scalar(5), tensor.Scalar[int8](-1), tensor.Scalar[int64](1 << 32)} {
		_, err := e.Forward(ids).Data()
		assert.ErrorIs(t, err, tensor.ErrIndex, ids)
	}
}

func TestALongSequenceEqualsItsParts(t *testing.T) {
	lstm := loaded(t, nn.NewLSTM[float32](5, 3), fixtureOf(t, "lstm"), cpu())
	x := tensor.From(elements(t, tensor.Normal[float32](tensor.NewRand(1), 2, 150, 5)), 2, 150, 5)
	var parts []floats
	var state nn.Option
	for first := 0; first < x.Dim(1); first += 10 {
		y, h, c := lstm.Run(x.Slice(tensor.All, tensor.Range(first, first+10)), state)
		require.NoError(t, tensor.Eval(t.Context(), y, h, c))
		parts, state = append(parts, y), nn.State(h, c)
	}
	near(t, ops.Concat(1, parts...), lstm.Forward(x), 1e-5)
	near(t, ops.Concat(1, parts...), tensor.Compile(lstm.Forward)(x), 1e-5)
}

func TestEmptyInputsGiveEmptyResults(t *testing.T) {
	for name, c := range layerCases[float32]() {
		if f := fixtureOf(t, name); len(f.in) == 1 && name != "linear_vector" {
			c = loaded(t, c, f, cpu())
			y := c.run(c.Layer, []floats{tensor.Cast[float32](f.in[0]).Slice(tensor.Stop(0))})[0]
			assert.Empty(t, elements(t, y), name)
			assert.Equal(t, f.out[0].Shape().With(0, 0), y.Shape(), name)
		}
	}
	first := tensor.Ones[float32](1, 2, 3)
	y, h := loaded(t, nn.NewGRU[float32](5, 3), fixtureOf(t, "gru"), cpu()).Run(tensor.Zeros[float32](2, 0, 5), nn.State(first))
	near(t, tensor.Zeros[float32](2, 0, 3), y, 0)
	near(t, first, h, 0)
}
