package main

import (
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
