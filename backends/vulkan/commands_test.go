package vulkan

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/backends/internal/devicetest"
	"github.com/weft/weft/backends/vulkan/internal/vk"
	"github.com/weft/weft/internal/driver"
)

func copying(to, from driver.Memory) driver.Copy {
	return driver.Copy{To: driver.Box{Memory: to}, From: driver.Box{Memory: from}, Bytes: from.Size, Rows: 1, Slices: 1}
}

// submitted returns the event of a command, which is freed when the test ends.
func submitted(t *testing.T, q driver.Queue, c driver.Command, after ...driver.Event) driver.Event {
	t.Helper()
	e, err := q.Submit(c, after)
	require.NoError(t, err)
	t.Cleanup(func() {
		assert.NoError(t, e.Wait())
		e.Free()
	})
	return e
}

func TestQueuesThatShareAPortOrNotWaitForClosedOnes(t *testing.T) {
	for _, ports := range []int{1, maxPorts} {
		d := openDevice(t, func(p *vk.Properties) { p.Family.Queues = min(p.Family.Queues, ports) })
		want, got := devicetest.Noise(1<<20), make([]byte, 1<<20)
		m := devicetest.Alloc(t, d, len(want))
		require.NoError(t, d.Upload(m, want))
		last := submitted(t, d.main, driver.Marker{})
		var previous driver.Queue
		for range 2 * maxPorts {
			q, err := d.NewQueue(true)
			require.NoError(t, err)
			next := devicetest.Alloc(t, d, len(want))
			e := submitted(t, q, copying(next, m), last)
			if previous != nil {
				require.NoError(t, previous.Close())
				require.NoError(t, e.Wait())
				_, before, err := last.Times()
				require.NoError(t, err)
				start, end, err := e.Times()
				require.NoError(t, err)
				assert.True(t, 0 < before && before <= start && start <= end, "%v %v %v", before, start, end)
			}
			previous, last, m = q, e, next
		}
		require.NoError(t, previous.Close())
		submitted(t, d.main, driver.Marker{}, last)
		require.NoError(t, d.Download(got, m))
		assert.Equal(t, want, got)
	}
}

func exported(t *testing.T, thing any) (fd uintptr, allocation int) {
	t.Helper()
	fd, allocation, err := thing.(driver.Exporter).Export()
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.NewFile(fd, "").Close(), "an import leaves it open") })
	return fd, allocation
}

func TestTwoDevicesShareMemoryAndASemaphore(t *testing.T) {
	giver, taker := openDevice(t), openDevice(t)
	can := giver.info.Capabilities
	if !can.Has(driver.ExportMemory | driver.ImportMemory) {
		t.Skip("the device shares no memory")
	}
	want, got := devicetest.Noise(1000), make([]byte, 1000)
	original, err := giver.NewBuffer(len(want), driver.Exportable)
	require.NoError(t, err)
	fd, whole := exported(t, original)
	_, err = taker.ImportBuffer(fd, whole, whole+1)
	require.ErrorIs(t, err, driver.ErrArgument)
	imported, err := taker.ImportBuffer(fd, whole, len(want))
	require.NoError(t, err)

	require.NoError(t, giver.Upload(original.Memory(), want))
	released := submitted(t, giver.main, driver.Handover{Buffer: original, Release: true})
	if can.Has(driver.ExportSemaphore | driver.ImportSemaphore) {
		signal, err := giver.NewSemaphore()
		require.NoError(t, err)
		defer func() { assert.NoError(t, signal.Free()) }()
		fd, _ := exported(t, signal)
		wait, err := taker.ImportSemaphore(fd)
		require.NoError(t, err)
		defer func() { assert.NoError(t, wait.Free()) }()
		submitted(t, giver.main, driver.Signal{Semaphore: signal})
		submitted(t, taker.main, driver.Signal{Semaphore: wait, Wait: true})
	} else {
		require.NoError(t, released.Wait())
	}
	submitted(t, taker.main, driver.Handover{Buffer: imported})
	require.NoError(t, taker.Download(got, imported.Memory()))
	assert.Equal(t, want, got)
	assert.NoError(t, imported.Free())
	assert.NoError(t, original.Free())
}
