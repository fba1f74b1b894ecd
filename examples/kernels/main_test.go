package main

import (
	"image/color"
	"image/png"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/backends"
	"github.com/weft/weft/internal/testenv"
	"github.com/weft/weft/kernels"
	"github.com/weft/weft/ops"
	"github.com/weft/weft/tensor"
)

func onEachDevice(t *testing.T, test func(t *testing.T, dev *backends.Device)) {
	t.Helper()
	for _, name := range []string{"cpu", "opencl", "vulkan", "cuda"} {
		t.Run(name, func(t *testing.T) {
			dev, err := backends.Open(name)
			if err != nil && name == "cuda" {
				t.Skip(err)
			} else if err != nil {
				testenv.Missing(t, err.Error())
			}
			defer dev.Close()
			test(t, dev)
		})
	}
}

func noise[T kernels.Number](n int) []T {
	r, values := rand.New(rand.NewPCG(uint64(n), 0)), make([]T, n)
	for i := range values {
		values[i] = T(r.IntN(1000)) / 3
	}
	return values
}

func holds[T tensor.Element](t *testing.T, want []T, result tensor.Tensor[T]) {
	t.Helper()
	got, err := result.Data()
	require.NoError(t, err)
	assert.Equal(t, want, got)
}

func TestProducts(t *testing.T) {
	const m, k, n = 37, 50, 21
	a, b := tensor.From(noise[float32](m*k), m, k), tensor.From(noise[float32](k*n), k, n)
	naive, tiled := make([]float32, m*n), make([]float32, m*n)
	require.NoError(t, naiveMatMulKernel.Go(squares(n, m), naive, noise[float32](m*k), noise[float32](k*n), m, k, n))
	require.NoError(t, tiledMatMulKernel.Go(squares(n, m), tiled, noise[float32](m*k), noise[float32](k*n), m, k, n, side))
	want, err := ops.MatMul(a, b).Data()
	require.NoError(t, err)
	assert.InEpsilonSlice(t, want, naive, 1e-5)
	assert.Equal(t, naive, tiled)
	onEachDevice(t, func(t *testing.T, dev *backends.Device) {
		holds(t, naive, multiplyNaive(a.To(dev), b.To(dev)))
		holds(t, tiled, multiplyTiled(a.To(dev), b.To(dev)))
	})
}

func TestHistogram(t *testing.T) {
	data, plain, want := noise[uint8](20001), make([]uint32, 256), make([]uint32, 256)
	for _, b := range data {
		want[b]++
	}
	require.NoError(t, histogramKernel.Go(line(300), plain, data))
	assert.Equal(t, want, plain)
	onEachDevice(t, func(t *testing.T, dev *backends.Device) {
		got, err := countBytes(t.Context(), dev, data)
		require.NoError(t, err)
		assert.Equal(t, plain, got)
	})
}

func TestMandelbrot(t *testing.T) {
	const width, height = 100, 75
	plain := make([]int32, width*height)
	require.NoError(t, mandelbrotKernel.Go(squares(width, height), plain, width, height, viewLeft, viewTop, viewWidth/float32(width), maxSteps))
	onEachDevice(t, func(t *testing.T, dev *backends.Device) { holds(t, plain, escapeTimes(dev, width, height)) })
}

func TestMedian(t *testing.T) {
	t.Run("uint8", testMedian[uint8])
	t.Run("int64", testMedian[int64])
	t.Run("float32", testMedian[float32])
}

func testMedian[T kernels.Number](t *testing.T) {
	signal, plain := noise[T](301), make([]T, 301)
	require.NoError(t, medianKernel[T]().Go(line(len(signal)), plain, signal))
	onEachDevice(t, func(t *testing.T, dev *backends.Device) { holds(t, plain, despeckle(tensor.From(signal).To(dev))) })
}

func TestTheProgram(t *testing.T) {
	var out strings.Builder
	name := filepath.Join(t.TempDir(), "set.png")
	require.NoError(t, run(t.Context(), &out, "cpu", name))
	assert.Contains(t, out.String(), `Naive product: [58 64 139 154]
Tiled product: [58 64 139 154]
Median of bytes: [1 2 4 4 5 5 7]
Median of floats: [0.5 0.5 1 2 2.5 3]
The letters a to e in "abracadabra": [5 2 1 1 0]
`)
	file, err := os.Open(name)
	require.NoError(t, err)
	defer file.Close()
	picture, err := png.Decode(file)
	require.NoError(t, err)
	black := color.RGBA{A: 255}
	assert.Equal(t, black, picture.At(690, 360), "0 is in the set")
	assert.NotEqual(t, black, picture.At(900, 360), "0.7 is not")

	assert.ErrorContains(t, run(t.Context(), &out, "abacus", name), "unknown device")
}
