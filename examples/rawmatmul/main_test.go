package main

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/backends"
)

func TestOnEachPlatform(t *testing.T) {
	platforms, _ := backends.Platforms()
	for _, p := range platforms {
		d := p.Devices[0]
		t.Run(d.ID, func(t *testing.T) {
			var out strings.Builder
			require.NoError(t, run(t.Context(), d.ID, &out))
			assert.Contains(t, out.String(), "By name: [58 64 139 154]")
			if d.Capabilities&(backends.OpenCLC|backends.CUDAC) != 0 {
				assert.Contains(t, out.String(), "From source: [58 64 139 154]")
			}
		})
	}
	assert.ErrorContains(t, run(t.Context(), "abacus", io.Discard), "unknown device")
}
