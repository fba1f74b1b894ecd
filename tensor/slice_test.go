package tensor_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weft/weft/tensor"
)

func TestRangesSelectAndReplaceWhatNumPysDo(t *testing.T) {
	x := tensor.From([]int{0, 1, 2, 3, 4})
	for numpy, c := range map[string]struct {
		index tensor.Index
		want  []int
	}{
		":":           {tensor.Index{}, []int{0, 1, 2, 3, 4}},
		"-2":          {tensor.At(-2), []int{3}},
		"1:3":         {tensor.Range(1, 3), []int{1, 2}},
		"-9:9":        {tensor.Range(-9, 9), []int{0, 1, 2, 3, 4}},
		"3:1":         {tensor.Range(3, 1), []int{}},
		"5:":          {tensor.Start(5), []int{}},
		":-1":         {tensor.Stop(-1), []int{0, 1, 2, 3}},
		"1::2":        {tensor.Start(1).Step(2), []int{1, 3}},
		"::-1":        {tensor.All.Step(-1), []int{4, 3, 2, 1, 0}},
		"9::-3":       {tensor.Start(9).Step(-3), []int{4, 1}},
		"-9::-1":      {tensor.Start(-9).Step(-1), []int{}},
		":0:-2":       {tensor.Stop(0).Step(-2), []int{4, 2}},
		":-1:-1":      {tensor.Stop(-1).Step(-1), []int{}},
		"2:-9:-1":     {tensor.Range(2, -9).Step(-1), []int{2, 1, 0}},
		"min:max:max": {tensor.Range(math.MinInt, math.MaxInt).Step(math.MaxInt), []int{0}},
		"max:min:min": {tensor.Range(math.MaxInt, math.MinInt).Step(math.MinInt), []int{4}},
		"n:n+2":       {tensor.Offset(tensor.Scalar[uint8](3), 2), []int{3, 4}},
		"n:n":         {tensor.Offset(tensor.Scalar(5), 0), []int{}},
	} {
		t.Run(numpy, func(t *testing.T) {
			part := x.Slice(c.index)
			assert.Equal(t, c.want, append([]int{}, elements(t, part)...))

			replaced := []int{0, 1, 2, 3, 4}
			for _, i := range c.want {
				replaced[i] += 10
			}
			assert.Equal(t, replaced, elements(t, x.Replace(part.AddScalar(10), c.index)))
		})
	}
	assert.Equal(t, []int{0, 1, 2, 3, 4}, elements(t, x))
}

func TestTwoOffsetsSelectABlock(t *testing.T) {
	x, one := tensor.Arange[int](0, 9, 1).Reshape(3, 3), tensor.Scalar(1)
	block := []tensor.Index{tensor.Offset(one, 1), tensor.Offset(one, 2)}
	assert.Equal(t, []int{4, 5}, elements(t, x.Slice(block...)))
	assert.Equal(t, []int{0, 1, 2, 3, -1, -1, 6, 7, 8}, elements(t, x.Replace(one.Neg(), block...)))
}

func TestAnOffsetOutsideTheAxisIsAnErrorWhenRead(t *testing.T) {
	x := tensor.From([]int{0, 1, 2, 3, 4})
	for _, start := range []int64{-1, 4, 1 << 32, math.MaxInt64, math.MinInt64} {
		window := tensor.Offset(tensor.Scalar(start), 2)
		for _, y := range []tensor.Tensor[int]{x.Slice(window), x.Replace(tensor.Scalar(7), window)} {
			assert.NoError(t, y.Err())
			_, err := y.Data()
			assert.ErrorIs(t, err, tensor.ErrIndex, "offset %d", start)
		}
	}
}

func TestACompiledFunctionMovesThroughAVarByOffset(t *testing.T) {
	cache := tensor.NewVar(tensor.Zeros[int](2, 3))
	step := tensor.Compile(func(position, value tensor.Tensor[int]) tensor.Tensor[int] {
		cache.Store(cache.Load().Replace(value, tensor.All, tensor.Offset(position, 1)))
		return cache.Load().Slice(tensor.At(1), tensor.Offset(position, 1))
	})
	for i := range 3 {
		assert.Equal(t, []int{i + 7}, elements(t, step(tensor.Scalar(i), tensor.Scalar(i+7))))
	}
	assert.Equal(t, []int{7, 8, 9, 7, 8, 9}, elements(t, cache.Load()))
}
