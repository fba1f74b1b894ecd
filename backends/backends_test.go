package backends_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/backends"
	"github.com/weft/weft/tensor"
)

func open(t *testing.T, name string, options ...backends.Option) *backends.Device {
	t.Helper()
	d, err := backends.Open(name, options...)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, d.Close()) })
	return d
}

func TestTheDefaultCPUIsSharedAndNeverCloses(t *testing.T) {
	x, cpu := tensor.From([]int32{1}), open(t, "cpu", backends.Option{})
	assert.Same(t, cpu, x.Device())
	own := open(t, "cpu", backends.Threads(1))
	assert.NotSame(t, cpu, own)
	require.NoError(t, errors.Join(cpu.Close(), own.Close(), cpu.Sync()))
	assert.ErrorIs(t, own.Sync(), backends.ErrClosed)
	sum, err := x.Add(x).Item()
	require.NoError(t, err)
	assert.EqualValues(t, 2, sum)
}

func TestADeviceThatWasNeverOpened(t *testing.T) {
	for _, d := range []*backends.Device{nil, {}} {
		assert.Zero(t, d.Info())
		assert.ErrorIs(t, d.Sync(), backends.ErrClosed)
		assert.NoError(t, d.Close())
	}
}
