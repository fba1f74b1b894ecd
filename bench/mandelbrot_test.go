package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/backends"
)

func TestMandelbrotIsCheckedAndTimed(t *testing.T) {
	dev, err := backends.Open("cpu")
	require.NoError(t, err)
	defer dev.Close()
	figures, err := mandelbrotPicture(dev, 45, 35)
	require.NoError(t, err)
	require.Len(t, figures, 3)
	for _, f := range figures {
		assert.Positive(t, f.Value, f.Name)
	}
}

func TestMandelbrotIsTheExample(t *testing.T) {
	ours, err := os.ReadFile("internal/mandelbrot/mandelbrot.go")
	require.NoError(t, err)
	example, err := os.ReadFile("../examples/kernels/mandelbrot.go")
	require.NoError(t, err)
	_, function, found := strings.Cut(string(example), "func mandelbrot")
	require.True(t, found)
	function, _, _ = strings.Cut(function, "\n}\n")
	assert.Contains(t, string(ours), function)
}
