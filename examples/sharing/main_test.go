package main

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/backends"
)

func TestVulkanSumsWhatOpenCLSquared(t *testing.T) {
	var out strings.Builder
	err := run(t.Context(), &out)
	if errors.Is(err, errNoCard) {
		t.Skip(err)
	}
	require.NoError(t, err)
	t.Log(out.String())
	assert.Contains(t, out.String(), "sum to 357389824\n") // 1023·1024·2047/6
}

func TestFindCard(t *testing.T) {
	const all = ^backends.Capability(0)
	devices := []backends.Info{
		{ID: "vulkan:0", Backend: "vulkan", UUID: backends.UUID{1}, Capabilities: all},
		{ID: "opencl:0", Backend: "opencl", UUID: backends.UUID{2}, Capabilities: all},
		{ID: "opencl:1", Backend: "opencl", UUID: backends.UUID{1}, Capabilities: all &^ backends.ImportSemaphore, Name: "Card"},
		{ID: "opencl:2", Backend: "opencl", UUID: backends.UUID{1}, Capabilities: all},
	}
	vulkan, opencl, err := findCard([]backends.Platform{{Devices: devices}})
	require.NoError(t, err)
	assert.Equal(t, []string{"vulkan:0", "opencl:2"}, []string{vulkan.ID, opencl.ID})

	_, _, err = findCard([]backends.Platform{{Devices: devices[:3]}})
	require.ErrorIs(t, err, errNoCard)
	assert.ErrorContains(t, err, "opencl:1 (Card) lacks import-semaphore")
	assert.ErrorContains(t, err, "no UUID says that vulkan:0 and opencl:0 are one card")
}
