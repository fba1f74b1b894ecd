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
			assert.Contains(t, out.String(), "There and back: [1 2 3 4 5 6 7 8 9 10 11 12]")
			assert.Regexp(t, "Past the end: .*bad argument", out.String())
			assert.Contains(t, out.String(), "corner: [7 8 -11 -12]")
		})
	}
	assert.ErrorContains(t, run(t.Context(), "abacus", io.Discard), "unknown device")
}
