package ops_test

import (
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/x448/float16"

	"github.com/weft/weft/ops"
	"github.com/weft/weft/tensor"
	"github.com/weft/weft/tensor/npy"
)

// The rows here are those of testdata/make_heavy_fixtures.py.

var (
	every = tensor.All
	first = tensor.At(0)
)

func attentionRows[T tensor.Float](f fixtures) rows {
	q, k, v, scores := input[T](f, "q"), input[T](f, "k"), input[T](f, "v"), input[T](f, "scores")
	mask, two := input[bool](f, "mask"), tensor.Stop(2)
	return rows{
		"attention":          ops.Attention(q, k, v),
		"attention_scale":    ops.Attention(q, k, v, ops.ScoreScale(0.75)),
		"attention_causal":   ops.Attention(q, k, v, ops.Causal),
		"attention_position": ops.Attention(q, k, v, ops.Causal, ops.Position(tensor.Scalar(1))),
		"attention_mask":     ops.Attention(q, k, v, ops.Mask(mask)),
		"attention_key_mask": ops.Attention(q, k, v, ops.Mask(mask.Slice(first, first, first))),
		"attention_bias":     ops.Attention(q, k, v, ops.Bias(scores)),
		"attention_everything": ops.Attention(q, k, v,
			ops.Bias(scores), ops.Mask(mask), ops.Causal, ops.Position(tensor.Scalar[uint8](1))),
		"attention_grouped": ops.Attention(q, k.Slice(every, two), v.Slice(every, two)),
		"attention_matrices": ops.Attention(q.Slice(first, first), k.Slice(first, first), v.Slice(first, first),
			ops.Bias(scores.Slice(first))),
		"attention_no_batch":  ops.Attention(q.Slice(first), k.Slice(first), v.Slice(first), ops.Bias(scores)),
		"attention_broadcast": ops.Attention(q.Slice(every, tensor.Stop(1)), k.Slice(first), v.Slice(first, first)),
		"attention_five_axes": ops.Attention(q.Unsqueeze(1), k, v, ops.Mask(mask)),
	}
}

func convolutionRows[T tensor.Float](f fixtures) rows {
	image, filters, bias := input[T](f, "image"), input[T](f, "filters"), input[T](f, "bias")
	line, taps, short := image.Slice(every, every, first), filters.Slice(every, every, first), ops.Bias(bias.Slice(tensor.Stop(2)))
	var sweep []tensor.Tensor[T]
	for i := range 3 * 2 * 4 * 3 {
		stride, dilation, n, padding := 1+i/24, 1+i/12%2, 1+i/3%4, i%3
		sweep = append(sweep, ops.ConvTranspose1D(line.Slice(tensor.Stop(1)), taps.Slice(every, every, tensor.Stop(n)),
			ops.Stride(stride), ops.Dilation(dilation), ops.Padding(padding), ops.OutputPadding(stride-1)).Slice(first))
	}
	return rows{
		"conv1d":                      ops.Conv1D(line, taps, ops.Groups(2)),
		"conv1d_options":              ops.Conv1D(line, taps, ops.Bias(bias), ops.Stride(2), ops.Padding(3, 1), ops.Dilation(2), ops.Groups(2)),
		"conv_transpose1d":            ops.Concat(1, sweep...),
		"conv_transpose1d_asymmetric": ops.ConvTranspose1D(line, taps, short, ops.Stride(3), ops.Padding(8, 1)),
		"conv_transpose2d":            ops.ConvTranspose2D(image, filters),
		"conv_transpose2d_doubling": ops.ConvTranspose2D(image, filters.Slice(tensor.Ellipsis, tensor.Stop(3)),
			short, ops.Stride(2), ops.Padding(1), ops.OutputPadding(1)),
		"conv_transpose2d_options": ops.ConvTranspose2D(image, filters,
			ops.Bias(bias), ops.Stride(3, 2), ops.Padding(2, 1), ops.OutputPadding(1, 0), ops.Groups(2), ops.Dilation(2, 1)),
		"conv_transpose2d_dilated":    ops.ConvTranspose2D(image, filters, ops.Stride(1, 2), ops.OutputPadding(0, 1), ops.Dilation(3, 2)),
		"conv_transpose2d_asymmetric": ops.ConvTranspose2D(image, filters, ops.Stride(2), ops.Padding(1, 0, 3, 2)),
		"conv_transpose2d_depthwise": ops.ConvTranspose2D(image, filters.Slice(every, tensor.Stop(1)),
			ops.Bias(bias), ops.Stride(2), ops.Padding(1), ops.Groups(4)),
	}
}

func poolingRows[T tensor.Float](f fixtures) rows {
	image, uneven := input[T](f, "image"), ops.Padding(1, 0, 2, 1)
	line := image.Slice(every, every, first)
	sweep := func(pool func(tensor.Tensor[T], []int, ...ops.Option) tensor.Tensor[T], more ops.Option) tensor.Tensor[T] {
		var results []tensor.Tensor[T]
		for i := range 3 * 3 * 2 * 2 {
			ceil := []ops.Option{{}, ops.CeilMode}[i%2]
			results = append(results, pool(line, []int{2 + i/12}, ops.Stride(1+i/4%3), ops.Padding(i/2%2), ceil, more))
		}
		return ops.Concat(2, results...)
	}
	return rows{
		"max_pool1d":            sweep(ops.MaxPool[T], ops.Option{}),
		"max_pool2d":            ops.MaxPool(image, []int{2, 2}),
		"max_pool2d_options":    ops.MaxPool(image, []int{3, 2}, ops.Stride(2, 3), ops.Padding(1, 0), ops.Dilation(1, 2), ops.CeilMode),
		"max_pool2d_asymmetric": ops.MaxPool(image, []int{3, 3}, ops.Stride(2), uneven),
		"max_pool2d_holes":      ops.MaxPool(input[T](f, "holes"), []int{2, 2}, ops.Stride(1), ops.Padding(1)),
		"max_pool2d_overhang":   ops.MaxPool(image, []int{8, 8}, ops.Stride(4), ops.CeilMode),
		"max_pool3d":            ops.MaxPool(image, []int{2, 3, 2}, ops.Stride(2), ops.Padding(1)),
		"avg_pool1d":            sweep(ops.AvgPool[T], ops.Option{}),
		"avg_pool1d_exclude":    sweep(ops.AvgPool[T], ops.ExcludePadding),
		"avg_pool2d":            ops.AvgPool(image, []int{2, 3}),
		"avg_pool2d_options":    ops.AvgPool(image, []int{4, 3}, ops.Stride(2), ops.Padding(1), ops.CeilMode),
		"avg_pool2d_asymmetric": ops.AvgPool(image, []int{3, 3}, ops.Stride(2), uneven),
		"avg_pool2d_exclude":    ops.AvgPool(image, []int{3, 3}, ops.Stride(2), uneven, ops.ExcludePadding),
		"global_max_pool":       ops.GlobalMaxPool(image),
		"global_avg_pool":       ops.GlobalAvgPool(image),
		"global_avg_pool1d":     ops.GlobalAvgPool(line),
	}
}

func TestHeavyOpsMatchFixtures(t *testing.T) {
	t.Run("float32", checkHeavy[float32](4*0x1p-23))
	t.Run("float64", checkHeavy[float64](4*0x1p-52))
	t.Run("float16", checkHeavy[float16.Float16](0x1p-10))
	t.Run("bfloat16", checkHeavy[tensor.BFloat16](0x1p-7))
}

func checkHeavy[T tensor.Float](relative float64) func(*testing.T) {
	return func(t *testing.T) {
		f, err := npy.LoadNPZ("testdata/heavy.npz")
		require.NoError(t, err)
		table := attentionRows[T](f)
		maps.Copy(table, convolutionRows[T](f))
		maps.Copy(table, poolingRows[T](f))
		fixtures(f).check(t, table, tolerance{relative, 4})
		for name := range f {
			assert.True(t, table[name] != nil || strings.HasPrefix(name, "in_"), "%s has no row", name)
		}
	}
}

func TestMaxPoolPadsWithTheLeastValue(t *testing.T) {
	opts := []ops.Option{ops.Stride(1), ops.Padding(1)}
	assert.Equal(t, []float32{-3, -1, -1}, data(t, ops.MaxPool(tensor.From([]float32{-3, -1}), []int{2}, opts...)))
	assert.Equal(t, []int8{-3, -1, -1}, data(t, ops.MaxPool(tensor.From([]int8{-3, -1}), []int{2}, opts...)))
	assert.Equal(t, []bool{false, true, true}, data(t, ops.MaxPool(tensor.From([]bool{false, true}), []int{2}, opts...)))
}

func TestAPositionSaturates(t *testing.T) {
	q, k, v := ones(1, 1), ones(2, 1), tensor.From([]float32{2, 4}, 2, 1)
	for position, want := range map[int64]float32{0: 2, 1: 3, 1 << 32: 3, -1: 0, -1 << 32: 0} {
		assert.Equal(t, []float32{want}, data(t, ops.Attention(q, k, v, ops.Causal, ops.Position(tensor.Scalar(position)))), position)
	}
}

func TestHeavyOpsOfAnEmptyBatch(t *testing.T) {
	x := ones(0, 2, 4, 4)
	for want, y := range map[string]tensor.Tensor[float32]{
		"(0, 2, 4, 4)": ops.Attention(x, x, x),
		"(0, 3, 9, 9)": ops.ConvTranspose2D(x, ones(2, 3, 3, 3), ops.Stride(2)),
		"(0, 2, 2, 2)": ops.MaxPool(x, []int{2, 2}),
		"(0, 2, 4, 3)": ops.AvgPool(x, []int{2}, ops.Padding(1), ops.ExcludePadding),
	} {
		assert.Equal(t, want, y.Shape().String())
		assert.Empty(t, data(t, y))
	}
}

// stored returns zeros that a kernel must read from memory.
func stored(shape ...int) tensor.Tensor[float32] {
	return tensor.From(make([]float32, tensor.Shape(shape).Size()), shape...)
}

func TestHeavyOpsTakeTheirEpilogue(t *testing.T) {
	image, line, bias := stored(2, 16, 12, 12), stored(2, 16, 30), ops.Bias(stored(16))
	a, b, tokens := stored(3, 40, 24), stored(3, 40, 48), stored(2, 20, 4, 16)
	heads, window := tokens.Transpose(0, 2, 1, 3), []int{3, 3}
	for name, c := range map[string]struct {
		y       tensor.Tensor[float32]
		kernels int
	}{
		"max pool":             {ops.MaxPool(image, window, ops.Stride(2), ops.Padding(1)), 1},
		"max pool of a line":   {ops.MaxPool(line, window[:1], ops.Dilation(2), ops.CeilMode), 1},
		"average pool":         {ops.AvgPool(image, window, ops.Padding(1)), 1},
		"uneven average pool":  {ops.AvgPool(image, window, ops.Stride(2), ops.Padding(1), ops.CeilMode, ops.ExcludePadding), 1},
		"global pool":          {ops.GlobalAvgPool(image), 1},
		"conv1d":               {ops.Conv1D(line, stored(16, 16, 3), bias, ops.Padding(1)), 1},
		"conv2d":               {ops.Conv2D(image, stored(16, 16, 3, 3), bias, ops.Stride(2)), 1},
		"transposed operand":   {ops.MatMul(a.Transpose(0, 2, 1), b), 1},
		"sliced operands":      {ops.MatMul(a.Slice(every, tensor.Start(3), every.Step(2)), b.Slice(every, tensor.Range(5, 17), tensor.Start(1))), 1},
		"broadcast operand":    {ops.MatMul(b.Slice(first).Transpose(), a), 1},
		"attention":            {ops.Attention(heads, heads, heads, ops.Causal).Transpose(0, 2, 1, 3).Reshape(2, 20, 64), 1},
		"einsum":               {ops.Einsum("bqhd,bkhd->bhqk", tokens, tokens), 1},
		"einsum of a diagonal": {ops.Einsum("bcii,bcij->bj", image, image), 2},
		"diagonal":             {ops.Einsum("bcii->bic", image), 1},
		"row products":         {ops.Einsum("bij,bij->bi", a, a), 1},
		"transposed conv":      {ops.ConvTranspose2D(image, stored(16, 16, 3, 3), bias, ops.Padding(1)), 1},
	} {
		plan := tensor.Explain(ops.Relu(c.y))
		if assert.NoError(t, plan.Err(), name) {
			assert.Equal(t, c.kernels, plan.Kernels(), "%s:\n%v", name, plan)
		}
	}
}

func TestAStridedTransposedConvSpreadsNoPixels(t *testing.T) {
	x, w := stored(2, 16, 12, 12), stored(16, 8, 3, 3)
	opts := []ops.Option{ops.Stride(2), ops.Padding(1), ops.OutputPadding(1)}
	bare := tensor.Explain(ops.ConvTranspose2D(x, w, opts...))
	full := tensor.Explain(ops.Relu(ops.ConvTranspose2D(x, w, append(opts, ops.Bias(stored(8)))...)))
	assert.Contains(t, full.String(), "conv (2, 12, 12, 32)", "the input's pixels, with four phases of each filter")
	assert.Equal(t, bare.Kernels(), full.Kernels(), "the epilogue joins the kernel that interleaves them")
}

func TestMistakesInHeavyOps(t *testing.T) {
	x, filters, window, position := ones(1, 4, 5, 5), ones(4, 2, 3, 3), []int{2, 2}, ops.Position(tensor.Scalar(1))
	deep := ones(slices.Repeat([]int{1}, 64)...)
	checkMistakes(t, "heavy_test.go:", []mistake{
		{ops.Attention(ones(5), x, x), tensor.ErrShape, "need two axes or more"},
		{ops.Attention(x, ones(5, 4), x), tensor.ErrShape, "ops.Attention of (1, 4, 5, 5) and (5, 4) and (1, 4, 5, 5)"},
		{ops.Attention(x, ones(3, 5, 5), ones(3, 5, 5)), tensor.ErrShape, "must divide"},
		{ops.Attention(ones(2, 4, 5, 5), ones(3, 4, 5, 5), x), tensor.ErrShape, "broadcast"},
		{ops.Attention(ones(2, 0), ones(2, 0), ones(2, 2)), tensor.ErrShape, "must not be empty"},
		{ops.Attention(x, x, x, ops.Mask(tensor.Ones[bool](4))), tensor.ErrShape, "Mask does not broadcast to the scores, (1, 4, 5, 5)"},
		{ops.Attention(x, x, x, ops.Bias(tensor.Ones[float64](5))), tensor.ErrDType, "Bias is float64, not float32"},
		{ops.Attention(x, x, x, ops.ScoreScale(math.NaN())), tensor.ErrArgument, "the scale is NaN"},
		{ops.Attention(x, x, x, position), tensor.ErrArgument, "needs Causal"},
		{ops.Attention(x, x, x, ops.Causal, ops.Position(tensor.Ones[int](1))), tensor.ErrArgument, "0-d"},
		{ops.Conv1D(x, filters), tensor.ErrShape, "must be [N, C, L]"},
		{ops.Conv1D(ones(1, 2, 2), ones(1, 2, 3)), tensor.ErrShape, "ops.Conv1D of (1, 2, 2) and (1, 2, 3): bad shape: 3 taps"},
		{ops.Conv2D(x, filters, ops.OutputPadding(1)), tensor.ErrArgument, "the option OutputPadding"},
		{ops.ConvTranspose2D(x, ones(2, 4, 3, 3)), tensor.ErrShape, "4 channels in 1 groups do not fit filters for 2"},
		{ops.ConvTranspose2D(x, filters, ops.Groups(0)), tensor.ErrShape, "in 0 groups"},
		{ops.ConvTranspose2D(x, filters, ops.Padding(4)), tensor.ErrShape, "Padding leaves nothing of a length of 7"},
		{ops.ConvTranspose2D(x, filters, ops.OutputPadding(-1)), tensor.ErrArgument, "OutputPadding is [-1]"},
		{ops.ConvTranspose2D(x, filters, ops.Stride(math.MaxInt)), tensor.ErrArgument, "must be from 1 to"},
		{ops.ConvTranspose2D(ones(1, 4, 999, 999), filters, ops.Stride(1<<24), ops.OutputPadding(1<<24)), tensor.ErrShape, "ops.ConvTranspose2D of (1, 4, 999, 999) and"},
		{ops.ConvTranspose2D(x, ones(4, 2, 0, 3)), tensor.ErrShape, "by 0 taps"},
		{ops.ConvTranspose2D(x, filters, ops.Bias(ones(4))), tensor.ErrShape, "Bias has shape (4), not (2)"},
		{ops.MaxPool(x, nil), tensor.ErrShape, "the window has 0 axes"},
		{ops.MaxPool(ones(3), window), tensor.ErrShape, "the window has 2 axes, and needs from 1 to 1"},
		{ops.MaxPool(x, []int{2, 0}), tensor.ErrArgument, "the window is [2 0]"},
		{ops.MaxPool(x, window, ops.Dilation(5)), tensor.ErrShape, "2 taps, 5 apart, do not fit a padded length of 5"},
		{ops.MaxPool(x, []int{2, 2, 2}, ops.Padding(1, 1)), tensor.ErrArgument, "Padding has 2 values"},
		{ops.MaxPool(deep, []int{1}), tensor.ErrShape, "ops.MaxPool of (1, 1,"},
		{ops.AvgPool(x, window, ops.Dilation(2)), tensor.ErrArgument, "the option Dilation"},
		{ops.GlobalMaxPool(ones(2, 3)), tensor.ErrShape, "a spatial axis"},
	})
}

func TestAnErrorPassesThroughHeavyOps(t *testing.T) {
	bad, x := ones(2).Reshape(3), ones(1, 1, 2, 2)
	for i, got := range []tensor.Any{
		ops.Attention(x, x, bad), ops.Attention(x, x, x, ops.Bias(bad)), ops.Attention(x, x, x, ops.Mask(bad.LtScalar(0))),
		ops.Attention(x, x, x, ops.Causal, ops.Position(tensor.Cast[int](bad))), ops.Einsum("?", x, bad),
		ops.Conv1D(bad, x), ops.ConvTranspose2D(x, bad), ops.ConvTranspose2D(x, x, ops.Bias(bad)),
		ops.MaxPool(bad, []int{1}), ops.AvgPool(bad, nil), ops.GlobalAvgPool(bad),
	} {
		assert.Same(t, bad.Err(), got.Err(), "case %d", i)
	}
}
