package nn_test

import (
	"fmt"
	"math"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weft/weft/backends"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/simgpu"
	"github.com/weft/weft/nn"
	"github.com/weft/weft/tensor"
	"github.com/weft/weft/tensor/npy"
)

type (
	floats  = tensor.Tensor[float32]
	weights = map[string]tensor.Any
)

var archive = sync.OnceValues(func() (weights, error) { return npy.LoadNPZ("testdata/layers.npz") })

// fixture is one case of testdata/make_layer_fixtures.py.
type fixture struct {
	weights weights
	in, out []tensor.Any
}

func fixtureOf(t *testing.T, name string) fixture {
	t.Helper()
	all, err := archive()
	require.NoError(t, err)
	list := func(kind string) (ts []tensor.Any) {
		for x := all[name+kind+"0"]; x != nil; x = all[fmt.Sprint(name, kind, len(ts))] {
			ts = append(ts, x)
		}
		require.NotEmpty(t, ts, name)
		return ts
	}
	f := fixture{weights{}, list("/in/"), list("/out/")}
	for key, w := range all {
		if key, ok := strings.CutPrefix(key, name+"/weight/"); ok {
			f.weights[key] = w
		}
	}
	return f
}

// loaded returns a layer with the weights of a fixture, on a device.
func loaded[L any](t *testing.T, layer L, f fixture, d *backends.Device) L {
	t.Helper()
	require.NoError(t, nn.Load(&layer, f.weights))
	require.NoError(t, nn.Move(&layer, d))
	return layer
}

func elements[T tensor.Element](t *testing.T, x tensor.Tensor[T]) []T {
	t.Helper()
	data, err := x.Data()
	require.NoError(t, err)
	return data
}

// near requires each element to be within a tolerance, which is relative for those above 1.
func near(t *testing.T, want, got tensor.Any, tolerance float64) {
	t.Helper()
	require.NoError(t, got.Err())
	require.Equal(t, want.Shape(), got.Shape())
	_, err := got.Bytes() // so that what is checked is not fused with the cast
	require.NoError(t, err)
	values := elements(t, tensor.Cast[float64](got))
	for i, w := range elements(t, tensor.Cast[float64](want)) {
		require.InDelta(t, w, values[i], tolerance*max(1, math.Abs(w)), "element %d", i)
	}
}

func cpu() *backends.Device { return tensor.Zeros[float32]().Device() }

func simulatedGPU() *backends.Device { return (*backends.Device)(device.New(simgpu.New())) }

func onCPUAndGPU(t *testing.T, test func(t *testing.T, d *backends.Device)) {
	for _, d := range []*backends.Device{cpu(), simulatedGPU()} {
		t.Run(d.String(), func(t *testing.T) { test(t, d) })
	}
}

func statsOf(d *backends.Device) device.Stats { return (*device.Device)(d).Stats() }
