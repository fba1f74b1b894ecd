package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/backends"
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

func TestCustomProductsAreTheExamples(t *testing.T) {
	ours, err := os.ReadFile("internal/matmul/matmul.go")
	require.NoError(t, err)
	for _, name := range []string{"naive", "tiled"} {
		example, err := os.ReadFile("../examples/kernels/" + name + ".go")
		require.NoError(t, err)
		_, function, found := strings.Cut(string(example), "func "+name+"MatMul")
		require.True(t, found)
		function, _, _ = strings.Cut(function, "\n}\n")
		assert.Contains(t, string(ours), function)
	}
}
