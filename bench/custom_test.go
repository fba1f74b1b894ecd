package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/backends"
	"github.com/weft/weft/internal/testenv"
)

func TestCustomProductsAreCheckedAndTimed(t *testing.T) {
	dev, err := backends.Open("cpu")
	require.NoError(t, err)
	defer dev.Close()
	figures, err := customProducts(dev, 37, nil, "")
	require.NoError(t, err)
	require.Len(t, figures, 6)
	for _, f := range figures {
		assert.Positive(t, f.Value, f.Name)
	}
	assert.ErrorContains(t, squares{n: 1, left: []float32{2}, right: []float32{3}}.check([]float32{5}), "is 5, not 6")
}

func TestCustomKernelsAreTheExamples(t *testing.T) {
	for _, c := range []struct{ ours, example, kernel string }{
		{"matmul/matmul.go", "naive.go", "naiveMatMul"},
		{"matmul/matmul.go", "tiled.go", "tiledMatMul"},
		{"mandelbrot/mandelbrot.go", "mandelbrot.go", "mandelbrot"},
	} {
		ours, err := os.ReadFile("internal/" + c.ours)
		require.NoError(t, err)
		example, err := os.ReadFile("../examples/kernels/" + c.example)
		require.NoError(t, err)
		_, function, found := strings.Cut(string(example), "func "+c.kernel)
		require.True(t, found)
		function, _, _ = strings.Cut(function, "\n}\n")
		assert.Contains(t, string(ours), function)
	}
}

// OpenCL C stands in for CUDA C++, which needs a GPU.
func TestCustomProductsBesideARival(t *testing.T) {
	dev, err := backends.Open("opencl")
	if err != nil {
		testenv.Missing(t, err.Error())
	}
	defer dev.Close()
	const source = `(global float *c, global const float *a, global const float *b, int m, int k, int n) {
		int row = get_global_id(1), column = get_global_id(0);
		float sum = 0;
		for (int i = 0; i < k; i++) sum += a[row*k + i] * b[i*n + column];
		c[row*n + column] = sum;
	}`
	rival, err := dev.Build(backends.OpenCLC, []byte("kernel void naive"+source+"kernel void tiled"+source))
	require.NoError(t, err)
	figures, err := customProducts(dev, 32, rival, "rival")
	require.NoError(t, err)
	require.Len(t, figures, 10)
	assert.Equal(t, "tiled/time_by_cuda_cs", figures[9].Name)
	assert.InEpsilon(t, figures[5].Value/figures[7].Value, figures[9].Value, 1e-9)
}
