package simgpu_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/internal/driver"
	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/internal/simgpu"
)

func TestMemory(t *testing.T) {
	gpu := simgpu.New()
	m, err := gpu.Alloc(4)
	require.NoError(t, err)
	require.NoError(t, gpu.Upload(m.Slice(1, 2), []byte{1, 2}))
	got := make([]byte, 4)
	require.NoError(t, gpu.Download(got, m))
	assert.Equal(t, []byte{0xff, 1, 2, 0xff}, got)

	require.Error(t, gpu.Upload(m.Slice(1, 2), got), "past the end")
	gpu.Free(m)
	require.Error(t, gpu.Download(got, m), "after Free")
	_, err = gpu.Alloc(int(gpu.Info().Memory) + 1)
	require.ErrorIs(t, err, driver.ErrOutOfMemory)
}

func TestKernelBeyondTheLimitsIsRefused(t *testing.T) {
	_, err := simgpu.New().Compile([]*ir.Kernel{ir.NewBuilder("wide", 2048).Finish()})
	require.ErrorIs(t, err, driver.ErrUnsupported)
}
