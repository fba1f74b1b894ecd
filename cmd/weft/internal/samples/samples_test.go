package samples

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/backends"
	"github.com/weft/weft/ops/custom"
	"github.com/weft/weft/tensor"
)

var one = backends.Grid{Groups: []int{1}, Threads: []int{1}}

const room = 24

type launcher interface {
	Go(backends.Grid, []int, int, ...custom.Option) error
	Apply(backends.Grid, tensor.Tensor[int], int, ...custom.Option) tensor.Tensor[int]
}

func same[T tensor.Element](t *testing.T, want []T, result tensor.Tensor[T], x int) {
	t.Helper()
	got, err := result.Data()
	require.NoError(t, err)
	assert.Equal(t, want, got, "for %d", x)
}

func TestKernelsDoWhatGoDoes(t *testing.T) {
	for name, k := range map[string]launcher{"order": orderKernel, "copies": copiesKernel, "views": viewsKernel, "jumps": jumpsKernel} {
		t.Run(name, func(t *testing.T) {
			for x := range 9 {
				want := make([]int, room)
				require.NoError(t, k.Go(one, want, x))
				same(t, want, k.Apply(one, tensor.From(make([]int, room)), x), x)
			}
		})
	}
}

func TestNamedTypesAndOtherPackages(t *testing.T) {
	for x := range 9 {
		want := make([]int, room)
		require.NoError(t, namedKernel.Go(one, want, x, level(25*x), 7))
		same(t, want, namedKernel.Apply(one, tensor.From(make([]int, room)), x, level(25*x), 7), x)
	}
}

func TestEachPairOfTypesHasItsProgram(t *testing.T) {
	same(t, []float64{0.4, -10.5}, mixedKernel[int8, float64]().Apply(one, tensor.From(make([]float64, 2)), tensor.From([]int8{1, 50}), 1), 0)
	same(t, []float32{0.4, 16}, mixedKernel[float32, float32]().Apply(one, tensor.From(make([]float32, 2)), tensor.From([]float32{1, 53}), 1), 1)
}

func TestABadIndexInASubSliceWritesNothing(t *testing.T) {
	device, err := backends.Open("cpu")
	require.NoError(t, err)
	buffer, err := backends.NewBuffer[int](device, 8)
	require.NoError(t, err)
	got := make([]int, 8)
	require.NoError(t, buffer.Write(0, got))
	for _, c := range []struct{ from, at int }{{2, 3}, {2, -1}, {7, 0}, {6, 0}, {-1, 1}} {
		require.ErrorIs(t, innerKernel.Go(one, make([]int, 8), c.from, c.at), tensor.ErrIndex)
		done, err := innerKernel.Launch(device.Queue(), one, buffer, c.from, c.at)
		require.NoError(t, err)
		require.ErrorIs(t, done.Wait(t.Context()), tensor.ErrIndex)
		require.NoError(t, buffer.Read(0, got))
		assert.Equal(t, make([]int, 8), got, "for %v", c)
	}
}
