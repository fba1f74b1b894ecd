package ops_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/x448/float16"

	"github.com/weft/weft/ops"
	"github.com/weft/weft/tensor"
)

func data[T tensor.Element](t *testing.T, x tensor.Tensor[T]) []T {
	t.Helper()
	values, err := x.Data()
	require.NoError(t, err)
	return values
}

func ones(shape ...int) tensor.Tensor[float32] { return tensor.Ones[float32](shape...) }

type mistake struct {
	got  tensor.Any
	kind error
	text string
}

// checkMistakes also makes sure that each error names the file that made it.
func checkMistakes(t *testing.T, file string, mistakes []mistake) {
	t.Helper()
	for _, c := range mistakes {
		assert.ErrorIs(t, c.got.Err(), c.kind, c.text)
		assert.ErrorContains(t, c.got.Err(), c.text)
		assert.ErrorContains(t, c.got.Err(), file)
	}
}

func TestMistakes(t *testing.T) {
	x, image, filters := ones(2, 3), ones(1, 4, 5, 5), ones(2, 4, 3, 3)
	index := tensor.Zeros[int](2)
	checkMistakes(t, "ops_test.go:", []mistake{
		{ops.Sum(x, ops.Axes(2)), tensor.ErrShape, "ops.Sum of (2, 3): bad shape: axis 2 is out of range"},
		{ops.Mean(x, ops.Axes(1, -1)), tensor.ErrShape, "[1 -1] names an axis twice"},
		{ops.Sum(x, ops.DDof(1)), tensor.ErrArgument, "the option DDof does not apply; this op takes Axes, Keep"},
		{ops.Softmax(x, ops.Keep), tensor.ErrArgument, "ops.Softmax of (2, 3): bad argument: the option Keep"},
		{ops.Gelu(x, ops.Alpha(1)), tensor.ErrArgument, "the option Alpha"},
		{ops.Elu(x, ops.Approximate), tensor.ErrArgument, "the option Approximate"},
		{ops.Max(ones(0, 3), ops.Axes(0)), tensor.ErrShape, "axis 0 is empty"},
		{ops.ArgMax(ones(0)), tensor.ErrShape, "ops.ArgMax of (0)"},
		{ops.Clamp(x, 1, 0), tensor.ErrArgument, "nothing lies between 1 and 0"},
		{ops.Clamp(index, 0, 0.5), tensor.ErrArgument, "cannot hold 0.5"},
		{ops.PowScalar(index, 0.5), tensor.ErrArgument, "cannot hold 0.5"},
		{ops.Mod(x, ones(2)), tensor.ErrShape, "ops.Mod of (2, 3) and (2)"},
		{ops.FloorDiv(x, ones(2)), tensor.ErrShape, "ops.FloorDiv of (2, 3) and (2)"},
		{ops.LayerNorm(x, ops.Scale(ones(2))), tensor.ErrShape, "Scale has shape (2), not (3)"},
		{ops.LayerNorm(x, ops.Bias(tensor.Ones[float16.Float16](3))), tensor.ErrDType, "Bias is float16, not float32"},
		{ops.LayerNorm(x, ops.Epsilon(math.NaN())), tensor.ErrArgument, "Epsilon is NaN"},
		{ops.MatMul(x, x), tensor.ErrShape, "ops.MatMul of (2, 3) and (2, 3): bad shape: the inner lengths 3 and 2 differ"},
		{ops.MatMul(x, ones(2)), tensor.ErrShape, "ops.MatMul of (2, 3) and (2):"},
		{ops.MatMul(ones(), ones(2)), tensor.ErrShape, "ops.MatMul of () and (2):"},
		{ops.Conv2D(x, filters), tensor.ErrShape, "must be [N, C, H, W]"},
		{ops.Conv2D(image, filters, ops.Groups(2)), tensor.ErrShape, "ops.Conv2D of (1, 4, 5, 5) and (2, 4, 3, 3)"},
		{ops.Conv2D(image, filters, ops.Stride(0)), tensor.ErrArgument, "Stride is [0], and must be from 1"},
		{ops.Conv2D(image, filters, ops.Padding(1, 2, 3)), tensor.ErrArgument, "Padding has 3 values, and takes one of [1 2 4]"},
		{ops.Conv2D(image, filters, ops.Dilation()), tensor.ErrArgument, "Dilation has 0 values"},
		{ops.Conv2D(image, filters, ops.Bias(ones(1))), tensor.ErrShape, "Bias has shape (1), not (2)"},
		{ops.Pad(x, -1, 0), tensor.ErrArgument, "negative"},
		{ops.Flip(x, ops.Axes(5)), tensor.ErrShape, "axis 5"},
		{ops.Concat[float32](0), tensor.ErrArgument, "nothing to join"},
		{ops.Concat(0, x, ones(2, 4)), tensor.ErrShape, "all axes but 0 must agree"},
		{ops.Stack(0, x, ones(3)), tensor.ErrShape, "ops.Stack of (2, 3) and (3)"},
		{ops.Split(x, 1, 1, 1)[1], tensor.ErrShape, "cannot split a length of 3 into [1 1]"},
		{ops.Split(x, 1, -1, -1)[0], tensor.ErrShape, "cannot split"},
		{ops.Split(x, 1, -1, 4)[0], tensor.ErrShape, "cannot split"},
		{ops.Split(x, 1)[0], tensor.ErrShape, "cannot split"},
		{ops.Take(ones(), index, 0), tensor.ErrShape, "axis 0 is out of range"},
		{ops.Take(ones(0, 3), index, 0), tensor.ErrIndex, "ops.Take of (0, 3) and (2)"},
		{ops.Gather(x, index, 0), tensor.ErrShape, "must have 2 axes"},
	})
}

func TestAnErrorPassesThroughEveryComposition(t *testing.T) {
	bad, x, index := ones(2).Reshape(3), ones(2, 2), tensor.Zeros[int](2, 2)
	for i, got := range []tensor.Any{
		ops.Sign(bad), ops.Clamp(bad, 1, 0), ops.Mod(x, bad), ops.FloorDiv(bad, x), ops.FloorDiv(x, bad),
		ops.PowScalar(bad, 0.5), ops.Asinh(bad), ops.Acosh(bad), ops.IsInf(bad), ops.Gelu(bad), ops.Elu(bad, ops.Keep),
		ops.Sum(bad, ops.Axes(1)), ops.Std(bad), ops.ArgMax(bad), ops.Count(bad), ops.All(bad), ops.LogSumExp(bad),
		ops.Softmax(bad), ops.LayerNorm(bad), ops.LayerNorm(x, ops.Scale(bad)), ops.MatMul(ones(2), bad),
		ops.Conv2D(x, bad), ops.Conv2D(ones(1, 1, 1, 1), ones(1, 1, 1, 1), ops.Bias(bad)),
		ops.Flip(bad), ops.Pad(bad, 1, 1), ops.Concat(0, x, bad), ops.Stack(0, x, bad), ops.Stack(0, bad), ops.Split(bad, 0, 1)[0],
		ops.Take(bad, index, 0), ops.Take(x, tensor.Cast[int](bad), 0), ops.ScatterAdd(x, index, bad, 0),
	} {
		assert.Same(t, bad.Err(), got.Err(), "case %d", i)
	}
}

func TestEmptyAxes(t *testing.T) {
	x, rows := ones(0, 2), ops.Axes(0)
	assert.Equal(t, []float32{0, 0}, data(t, ops.Sum(x, rows)))
	assert.Equal(t, []float32{1, 1}, data(t, ops.Prod(x, rows)))
	assert.Equal(t, []bool{false, false}, data(t, ops.Any(x, rows)))
	assert.Equal(t, []bool{true, true}, data(t, ops.All(x, rows)))
	assert.Equal(t, []int64{0, 0}, data(t, ops.Count(x, rows)))
	assert.Equal(t, "[nan nan]", ops.Var(x, rows).String())
	assert.Equal(t, "[-inf -inf]", ops.LogSumExp(x, rows).String())
	for _, y := range []tensor.Tensor[float32]{ops.Softmax(x, rows), ops.LayerNorm(x, rows), ops.Flip(x), ops.Take(ones(3, 2), tensor.Zeros[int](0), 0)} {
		assert.Equal(t, tensor.Shape{0, 2}, y.Shape())
		assert.Empty(t, data(t, y))
	}
}

func TestOptions(t *testing.T) {
	assert.Equal(t, tensor.Shape{2}, ops.Sum(ones(2, 3), ops.Axes(0), ops.Option{}, ops.Axes(1)).Shape(), "the last wins")

	axes := []int{0}
	option := ops.Axes(axes...)
	axes[0] = 1
	assert.Equal(t, tensor.Shape{3}, ops.Sum(ones(2, 3), option).Shape(), "an option keeps its own copy")
}

func TestSixteenBitStatisticsDoNotOverflowOnTheWay(t *testing.T) {
	x := tensor.Cast[float16.Float16](tensor.From([]float32{-1000, 1000}))
	assert.Equal(t, "1000.0", ops.Std(x).String())
	assert.Equal(t, "[-1.  1.]", ops.LayerNorm(x).String())
}

func TestInverseHyperbolicsHoldFourULPOverTheirRange(t *testing.T) {
	var all, aboveOne, belowOne []float32
	for e := -100.0; e < 127; e += 0.0137 {
		v := math.Exp2(e)
		all, aboveOne = append(all, float32(v)), append(aboveOne, float32(1+v))
		if v < 0.5 {
			belowOne = append(belowOne, float32(v), float32(1-max(v, 0x1p-24)))
		}
	}
	for name, c := range map[string]struct {
		op     func(tensor.Tensor[float32]) tensor.Tensor[float32]
		want   func(float64) float64
		inputs []float32
	}{
		"asinh": {ops.Asinh[float32], math.Asinh, all},
		"acosh": {ops.Acosh[float32], math.Acosh, aboveOne},
		"atanh": {ops.Atanh[float32], math.Atanh, belowOne},
	} {
		worst := 0.0
		for i, got := range data(t, c.op(tensor.From(c.inputs))) {
			want := c.want(float64(c.inputs[i]))
			_, exponent := math.Frexp(want)
			worst = max(worst, math.Ldexp(math.Abs(float64(got)-want), 24-exponent))
		}
		t.Logf("%s: %.2f ULP", name, worst)
		assert.LessOrEqual(t, worst, 4.0, name)
	}
}
