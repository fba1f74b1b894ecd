package nn_test

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/backends"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/ops"
	"github.com/weft/weft/tensor"
)

type (
	cache      = nn.Cache[float32]
	decodeStep = func(floats, *cache) floats
)

// decoding is a layer, five tokens of two sequences, and PyTorch's results for them.
type decoding struct {
	layer   nn.MultiheadAttention[float32]
	x, want floats
	traces  int
}

func newDecoding(t *testing.T, d *backends.Device) *decoding {
	f := fixtureOf(t, "attention_rotary")
	return &decoding{
		layer: loaded(t, decoder[float32](nn.KeyHeads(2)), f, d),
		x:     tensor.Cast[float32](f.in[0]).To(d), want: tensor.Cast[float32](f.out[0]),
	}
}

func (d *decoding) step(x floats, c *cache) floats {
	d.traces++
	return d.layer.Decode(x, c)
}

func tokens(x floats, first, end int) floats { return x.Slice(tensor.All, tensor.Range(first, end)) }

// check decodes runs of tokens that have the given lengths.
func (d *decoding) check(t *testing.T, step decodeStep, c *cache, lengths ...int) {
	t.Helper()
	at := 0
	for _, n := range lengths {
		near(t, tokens(d.want, at, at+n), step(tokens(d.x, at, at+n), c), 1e-5)
		at += n
	}
}

func eagerAndCompiled(t *testing.T, test func(t *testing.T, d *decoding, step decodeStep)) {
	onCPUAndGPU(t, func(t *testing.T, device *backends.Device) {
		d := newDecoding(t, device)
		t.Run("eager", func(t *testing.T) { test(t, d, d.step) })
		t.Run("compiled", func(t *testing.T) { test(t, d, tensor.Compile(d.step)) })
	})
}

func TestDecodingEqualsAttendingAtOnce(t *testing.T) {
	eagerAndCompiled(t, func(t *testing.T, d *decoding, step decodeStep) {
		c := d.layer.NewCache(2, 7)
		d.check(t, step, c, 2, 1, 0, 2)
		assert.Equal(t, []int{5}, elements(t, c.Position()))
		d.check(t, step, nil, 5)
		d.check(t, step, nn.NewCache[float32](2, 2, 7, 4), 2, 1, 2) // it follows its keys
	})
}

func TestAFullCacheIsAnErrorUntilItIsReset(t *testing.T) {
	eagerAndCompiled(t, func(t *testing.T, d *decoding, step decodeStep) {
		c := d.layer.NewCache(2, 3)
		assert.ErrorIs(t, step(d.x, c).Err(), nn.ErrCacheFull)
		d.check(t, step, c, 2, 1)
		for _, n := range []int{1, 2} {
			_, err := step(tokens(d.x, 0, n), c).Data()
			assert.ErrorIs(t, err, nn.ErrCacheFull)
			assert.ErrorContains(t, err, "the cache is full: its capacity is 3")
		}
		c.Reset()
		d.check(t, step, c, 2, 1)
	})
}

func TestAFullCacheIsReportedBeforeThePositionThatItCauses(t *testing.T) {
	positions := nn.Embedding[float32]{Weight: nn.ParamOf(tensor.From([]float32{1, 2}, 2, 1))}
	step := tensor.Compile(func(c *cache) floats {
		x := positions.Forward(c.Position()).Reshape(1, 1, 1, 1)
		return c.Attend(x, x, x, ops.ScoreScale(0))
	})
	c := nn.NewCache[float32](1, 1, 2, 1)
	assert.Equal(t, []float32{1}, elements(t, step(c)))
	assert.Equal(t, []float32{1.5}, elements(t, step(c)))
	_, err := step(c).Data()
	assert.ErrorIs(t, err, nn.ErrCacheFull)
}

func TestADecodeStepNeitherCopiesNorCompiles(t *testing.T) {
	onCPUAndGPU(t, func(t *testing.T, device *backends.Device) {
		const capacity, cacheBytes = 256, 2 * 2 * 256 * 4 * 4
		d := newDecoding(t, device)
		c, step := d.layer.NewCache(2, capacity), tensor.Compile(d.step)
		x := tokens(d.x, 0, 1)
		require.NoError(t, tensor.Eval(t.Context(), x))
		for range 2 {
			elements(t, step(x, c)) // the first step gives the cache memory of its own
			before := statsOf(device)
			for range 10 {
				elements(t, step(x, c))
			}
			after := statsOf(device)
			assert.Less(t, after.AllocatedBytes-before.AllocatedBytes, int64(cacheBytes), "ten steps allocate less than one copy")
			assert.Equal(t, before.Compiled, after.Compiled)
			assert.Equal(t, before.Plans, after.Plans)
			c.Reset()
		}
		assert.Equal(t, 1, d.traces)
	})
}

func TestGoroutinesShareAModelAndItsPlan(t *testing.T) {
	d := newDecoding(t, cpu())
	step, results := tensor.Compile(d.step), make([][]floats, 8)
	var wg sync.WaitGroup
	for g := range results {
		wg.Go(func() {
			c, x := d.layer.NewCache(1, 8), d.x.Slice(tensor.Range(g%2, g%2+1))
			for i := range 5 {
				results[g] = append(results[g], step(tokens(x, i, i+1), c))
			}
		})
	}
	wg.Wait()
	for g, ys := range results {
		near(t, d.want.Slice(tensor.Range(g%2, g%2+1)), ops.Concat(1, ys...), 1e-5)
	}
	assert.Equal(t, 1, d.traces)
}
