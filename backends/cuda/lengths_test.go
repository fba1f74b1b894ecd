package cuda

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/x448/float16"

	"github.com/weft/weft/backends"
	"github.com/weft/weft/internal/conformance"
	"github.com/weft/weft/internal/driver"
	"github.com/weft/weft/internal/models"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/tensor"
	"github.com/weft/weft/tensor/npy"
)

func TestEveryLengthOfTextSharesAFewKernels(t *testing.T) {
	t.Run("portable", func(t *testing.T) { testEveryLength[float32](t, pretend(60), 48) })
	t.Run("sm_90/float16", func(t *testing.T) { testEveryLength[float16.Float16](t, pretend(90), 48) })
	t.Run("sm_90/float32", func(t *testing.T) { testEveryLength[float32](t, pretend(90), 60) })
}

// testEveryLength plans two of MiniLM's layers, which need the kernels that all six do.
func testEveryLength[T tensor.Float](t *testing.T, gpu driver.Device, most int) {
	t.Parallel()
	config := models.MiniLM
	config.Layers, config.Vocabulary = 2, 50
	weights, err := npy.LoadNPZ("../../internal/models/testdata/bert.npz")
	require.NoError(t, err)
	grown := map[int]int{2: 2, 50: 50, 16: config.Positions, 24: config.Width, 40: config.Intermediate}
	for name, tiny := range weights {
		shape := tiny.Shape()
		for i, length := range shape {
			shape[i] = grown[length]
		}
		weights[name] = tensor.From(make([]T, shape.Size()), shape...)
	}
	m := models.NewBERT[T](config)
	require.NoError(t, m.Load(weights))

	made := conformance.Kernels(gpu, func(d *backends.Device) {
		require.NoError(t, nn.Move(m, d))
		embed := tensor.Compile(m.Embed)
		for n := 1; n <= config.Positions; n++ {
			ids, mask := tensor.From(make([]int64, n), 1, n), tensor.From(make([]bool, n), 1, n)
			require.NoError(t, tensor.Eval(t.Context(), embed(ids, mask)))
		}
	})
	total, counts := 0, map[string]int{}
	for name, kernels := range made {
		total, counts[name] = total+len(kernels), len(kernels)
	}
	t.Log(total, counts)
	assert.LessOrEqual(t, total, most)
}
