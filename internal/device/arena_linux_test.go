package device

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOverlappingArenasStayOutOfTheHeap(t *testing.T) {
	d := Default()
	borrow := func(bytes int, mark byte) Arena {
		a, err := d.BorrowArena(bytes)
		require.NoError(t, err)
		require.Len(t, a.Memory.Host, bytes)
		a.Memory.Host[0], a.Memory.Host[bytes-1] = mark, mark
		return a
	}
	first := borrow(leastInRegion, 1)
	assert.Nil(t, first.region)

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for bytes := leastInRegion; bytes <= regionBytes; bytes *= 4 {
		arenas := []Arena{borrow(bytes, 0), borrow(bytes, 1)}
		runtime.GC() // which must not unmap them
		for i, a := range arenas {
			assert.Equal(t, []byte{byte(i), byte(i)}, []byte{a.Memory.Host[0], a.Memory.Host[bytes-1]})
			d.ReturnArena(a)
		}
	}
	runtime.ReadMemStats(&after)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(leastInRegion))

	d.ReturnArena(first)
	assert.Zero(t, arenasInUse.Load())
}
