package cpu_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/backends"
	"github.com/weft/weft/internal/debug"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/ops"
	"github.com/weft/weft/tensor"
)

func TestMapLengths(t *testing.T) {
	onEachTarget(t, func(t *testing.T, d *backends.Device) {
		for _, n := range []int{1, 2, 7, 8, 15, 16, 17, 63, 64, 65, 1000, 65537, 100003} {
			a := random(n)
			want := a.with(a, func(x, y float64) float64 { return x + y + 1 })
			x, bytes := upload[float32](a, d), upload[uint8](a, d)
			requireNear(t, want, x.Add(x).AddScalar(1), 0)
			requireNear(t, want, tensor.Cast[int64](bytes.Add(bytes)).AddScalar(1), 0)
		}
	})
}

func TestLengthsShareKernels(t *testing.T) {
	d := open(t, 1)
	for n := 1; n <= 1000; n += 1 + n/20 {
		a := random(n)
		requireNear(t, a, upload[float32](a, d).Neg().Neg(), 0)
	}
	assert.LessOrEqual(t, (*device.Device)(d).Stats().Compiled, int64(3))
}

func TestTransposes(t *testing.T) {
	onEachTarget(t, func(t *testing.T, d *backends.Device) {
		for _, shape := range [][]int{
			{16, 16}, {17, 35}, {300, 517}, {12, 700}, {700, 12}, {5, 3},
			{1001, 2}, {3, 1001}, {1001, 3}, {4, 99}, {99, 7}, {8, 99}, {19, 5, 33},
		} {
			testTranspose[float32](t, d, shape)
			testTranspose[float64](t, d, shape)
			testTranspose[uint8](t, d, shape)
		}
	})
}

func testTranspose[T number](t *testing.T, d *backends.Device, shape []int) {
	t.Helper()
	a, reversed := random(shape...), slices.Clone(shape)
	slices.Reverse(reversed)
	from := make([]int, len(shape))
	want := generate(reversed, func(at []int) float64 {
		copy(from, at)
		slices.Reverse(from)
		return *a.at(from...)
	})
	x := upload[T](a, d).Transpose()
	requireNear(t, want, x.AddScalar(0), 0)
	// Three transposed inputs outweigh the output, which is then the one to be shuffled.
	requireNear(t, want, x.Sub(upload[T](a, d).Transpose()).Add(upload[T](a, d).Transpose()), 0)
}

func TestShortInnerAxis(t *testing.T) {
	onEachTarget(t, func(t *testing.T, d *backends.Device) {
		for channels := 2; channels <= 17; channels++ {
			a, scale := random(203, channels), random(1, channels).with(random(1, 1), func(x, _ float64) float64 { return x + 1 })
			want := a.with(scale, func(x, y float64) float64 { return x / y })
			requireNear(t, want, upload[float32](a, d).Div(upload[float32](scale, d)), 1e-7)
			requireNear(t, want, upload[float64](a, d).Div(upload[float64](scale, d)), 0)
		}
	})
}

func TestSteps(t *testing.T) {
	onEachTarget(t, func(t *testing.T, d *backends.Device) {
		for _, step := range []int{-2, -1, 2, 3, 5, 8, 9} {
			for _, n := range []int{5, 16, 77} {
				a := random(3, (n-1)*max(step, -step)+1) // the last lane is the last element
				want := generate([]int{3, n}, func(at []int) float64 { return *a.at(at[0], at[1]*step-min(step, 0)*(n-1)) })
				requireNear(t, want, upload[float32](a, d).Slice(tensor.All, tensor.All.Step(step)).AddScalar(0), 0)
				requireNear(t, want, upload[int64](a, d).Slice(tensor.All, tensor.All.Step(step)).AddScalar(0), 0)
			}
		}
	})
}

// A result this large is written past the cache, from wherever its first aligned vector is.
func TestLargeResultsAtAnyAlignment(t *testing.T) {
	const side = 1776
	a := random(side, side)
	negated := a.with(a, func(x, _ float64) float64 { return -x })
	transposed := generate(a.shape, func(at []int) float64 { return *negated.at(at[1], at[0]) })
	sums := a.sum([]int{1})
	scaled := a.with(sums, func(x, sum float64) float64 { return float64(float32(x) / float32(sum)) })
	memory := make([]float32, side*side+32)

	onEachTarget(t, func(t *testing.T, d *backends.Device) {
		if debug.On(debug.NoJIT) {
			t.Skip("the interpreter has no such stores")
		}
		x := upload[float32](a, d)
		for _, offset := range []int{16, 5} {
			for want, y := range map[*array]tensor.Tensor[float32]{
				&negated: x.Neg(), &transposed: x.Transpose().Neg(), &scaled: x.Div(ops.Sum(x, ops.Axes(1), ops.Keep)),
			} {
				clear(memory)
				end := offset + side*side
				require.NoError(t, y.Into(memory[offset:end]))
				requireNear(t, *want, tensor.Wrap(memory[offset:end], side, side), 0)
				assert.Equal(t, make([]float32, 32), slices.Concat(memory[:offset], memory[end:]))
			}
		}
	})
}

func TestAStepTooLongFor32BitOffsets(t *testing.T) {
	const step = 1<<27 + 1
	data := make([]uint8, step+1)
	data[0], data[step] = 3, 5
	requireNear(t, array{[]int{2}, []float64{4, 6}}, tensor.Wrap(data, len(data)).Slice(tensor.All.Step(step)).AddScalar(1), 0)
}
