package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAGliderMovesOneCellInFourSteps(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(&out, "cpu", 8))
	assert.Equal(t, []string{
		"........",
		"........",
		"...#....",
		"....#...",
		"..###...",
		"........",
		"........",
		"........",
	}, strings.Fields(out.String()))
}
