package backends_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/backends"
	"github.com/weft/weft/internal/driver"
	"github.com/weft/weft/internal/simgpu"
	"github.com/weft/weft/tensor"
)

var errAbsent = errors.New("no such card")

// This program has two GPU back ends: the better has no device, and the other has one.
func init() {
	driver.Register(driver.Backend{
		Name: "absent", Rank: 2,
		List: func() ([]driver.Info, error) { return nil, errAbsent },
		Open: func(int, driver.Options) (driver.Device, error) { return nil, errAbsent },
	})
	driver.Register(driver.Backend{
		Name: "simgpu", Rank: 1,
		List: func() ([]driver.Info, error) { return []driver.Info{simgpu.New().Info()}, nil },
		Open: func(index int, _ driver.Options) (driver.Device, error) {
			if index > 0 {
				return nil, errAbsent
			}
			return simgpu.New(), nil
		},
	})
}

func open(t *testing.T, name string, options ...backends.Option) *backends.Device {
	t.Helper()
	d, err := backends.Open(name, options...)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, d.Close()) })
	return d
}

func TestNames(t *testing.T) {
	for name, id := range map[string]string{
		"cpu": "cpu", "cpu:0": "cpu", " CPU ": "cpu", "simgpu": "simgpu:0", "simgpu:0": "simgpu:0", "auto": "simgpu:0",
	} {
		assert.Equal(t, id, open(t, name).String(), name)
	}
	for name, message := range map[string]string{
		"": "unknown device", "cuda": "this program has auto, absent, simgpu, cpu",
		"cpu:1": "no device", "cpu:": "no device", "auto:0": "no device", "simgpu:-1": "no device", "simgpu:x": "no device",
		"simgpu:1": `opening "simgpu:1": no such card`,
	} {
		d, err := backends.Open(name)
		assert.Nil(t, d, name)
		assert.ErrorContains(t, err, message, name)
	}
	_, err := backends.Open("absent")
	assert.ErrorIs(t, err, errAbsent)
	_, err = backends.Open("cpu", backends.Threads(0))
	assert.ErrorContains(t, err, "at least one")
}

func TestDevicesListsWhatOpensAndWhyTheRestDoesNot(t *testing.T) {
	infos, err := backends.Devices()
	assert.EqualError(t, err, "absent: no such card")
	require.Len(t, infos, 2)
	for i, id := range []string{"simgpu:0", "cpu"} {
		assert.Equal(t, open(t, id).Info(), infos[i])
	}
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
