package backends

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/internal/driver"
	"github.com/weft/weft/internal/simgpu"
)

var errAbsent = errors.New("no such card")

// machine is a set of mock drivers, and the calls that they have had.
type machine struct {
	backends []driver.Backend
	calls    []string
}

// newMachine has the CPU alone, until the test ends.
func newMachine(t *testing.T) *machine {
	m := &machine{backends: slices.DeleteFunc(driver.Backends(), func(b driver.Backend) bool { return b.Name != "cpu" })}
	registered = func() []driver.Backend { return m.backends }
	t.Cleanup(func() { registered = driver.Backends })
	return m
}

// install adds a driver that ranks just above the CPU. A device named "broken" does not open.
func (m *machine) install(name string, infos ...driver.Info) {
	for i := range infos {
		infos[i].Backend, infos[i].Index = name, i
	}
	list := func() ([]driver.Info, error) {
		if m.calls = append(m.calls, "list "+name); len(infos) == 0 {
			return nil, errAbsent
		}
		return infos, nil
	}
	open := func(index int, _ driver.Options) (driver.Device, error) {
		if m.calls = append(m.calls, fmt.Sprint("open ", name, ":", index)); index >= len(infos) || infos[index].Name == "broken" {
			return nil, errAbsent
		}
		return mockDevice{simgpu.New(), infos[index], m}, nil
	}
	m.backends = slices.Insert(m.backends, len(m.backends)-1, driver.Backend{Name: name, List: list, Open: open})
}

type mockDevice struct {
	driver.Device
	info    driver.Info
	machine *machine
}

func (d mockDevice) Info() driver.Info { return d.info }

func (d mockDevice) Close() error {
	d.machine.calls = append(d.machine.calls, "close")
	return nil
}

func opens(t *testing.T, name string, options ...Option) string {
	t.Helper()
	d, err := Open(name, options...)
	require.NoError(t, err)
	defer d.Close()
	return d.String()
}

func TestNames(t *testing.T) {
	m := newMachine(t)
	m.install("absent")
	m.install("mock", driver.Info{})
	for name, id := range map[string]string{
		"cpu": "cpu", "cpu:0": "cpu", " CPU ": "cpu", "mock": "mock:0", "mock:0": "mock:0", "auto": "mock:0",
	} {
		assert.Equal(t, id, opens(t, name), name)
	}
	for name, message := range map[string]string{
		"": "unknown device", "cuda": "this program has auto, absent, mock, cpu",
		"cpu:1": "no device", "cpu:": "no device", "auto:0": "no device", "mock:-1": "no device", "mock:x": "no device",
		"mock:1": `opening "mock:1": no such card`,
	} {
		d, err := Open(name)
		assert.Nil(t, d, name)
		assert.ErrorContains(t, err, message, name)
	}
	_, err := Open("absent")
	assert.ErrorIs(t, err, errAbsent)
	_, err = Open("cpu", Threads(0))
	assert.ErrorContains(t, err, "at least one")
}

func TestAutoTriesEachGPUAndLoadsNoDriverBeyond(t *testing.T) {
	m := newMachine(t)
	m.install("native", driver.Info{Name: "broken"}, driver.Info{})
	m.install("portable", driver.Info{})
	assert.Equal(t, "native:1", opens(t, "auto"))
	assert.Equal(t, []string{"list native", "open native:0", "open native:1", "close"}, m.calls)
}

func TestAutoPrefersTheCPUToSoftware(t *testing.T) {
	m := newMachine(t)
	m.install("soft", driver.Info{Software: true, Capabilities: Float64 | Images})
	assert.Equal(t, "cpu", opens(t, "auto"))
	assert.Equal(t, "cpu", opens(t, "auto", Require(Float64)))
	assert.Equal(t, "soft:0", opens(t, "auto", Require(Images)))
	m.install("hard", driver.Info{})
	assert.Equal(t, "hard:0", opens(t, "auto"))
}

func TestRequire(t *testing.T) {
	m := newMachine(t)
	m.install("absent")
	m.install("mock", driver.Info{Name: "Plain", Capabilities: Float64}, driver.Info{Capabilities: Float64 | Images | SPIRV})
	assert.Equal(t, "mock:1", opens(t, "auto", Require(Images), Require(Float64)))
	assert.NotContains(t, m.calls, "open mock:0")

	m.calls = nil
	_, err := Open("mock", Require(Float64|Images|SPIRV))
	require.ErrorIs(t, err, ErrUnsupported)
	assert.ErrorContains(t, err, "Plain lacks images, spir-v")
	assert.Equal(t, []string{"open mock:0", "close"}, m.calls)

	_, err = Open("auto", Require(Images|PTX))
	require.ErrorIs(t, err, ErrUnsupported)
	assert.Regexp(t, `no device has images, ptx:\nabsent: no such card\nmock:0: .*\nmock:1: .* lacks ptx\ncpu: `, err.Error())

	_, err = Open("cpu", Require(1<<63))
	assert.ErrorIs(t, err, ErrArgument)
}

func TestDevicesHasEachCardOnceAndPlatformsHasEveryWayToIt(t *testing.T) {
	m, card := newMachine(t), driver.Info{Name: "Card", Platform: "vendor", UUID: [16]byte{1}}
	m.install("absent")
	m.install("native", card)
	m.install("portable", driver.Info{Platform: "other"}, card, driver.Info{Platform: "other"}, driver.Info{Software: true})
	ids := func(infos []Info) (ids []string) {
		for _, info := range infos {
			ids = append(ids, info.ID)
		}
		return ids
	}

	devices, err := Devices()
	assert.EqualError(t, err, "absent: no such card")
	require.Equal(t, []string{"native:0", "portable:0", "portable:2", "cpu", "portable:3"}, ids(devices))
	assert.Equal(t, Info{
		ID: "native:0", OtherIDs: []string{"portable:1"}, Backend: "native", Name: "Card", Platform: "vendor", UUID: UUID{1},
	}, devices[0])

	platforms, err := Platforms()
	assert.ErrorIs(t, err, errAbsent)
	require.Len(t, platforms, 5)
	assert.Equal(t, "other", platforms[1].Name)
	for i, want := range [][]string{{"native:0"}, {"portable:0", "portable:2"}, {"portable:1"}, {"cpu"}, {"portable:3"}} {
		assert.Equal(t, want, ids(platforms[i].Devices))
	}
}
