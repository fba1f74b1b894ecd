package pool

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/internal/driver"
)

const mib = 1 << 20

// fakeSource hands out addresses that are never reused, up to a total size.
type fakeSource struct {
	t        *testing.T
	capacity int
	held     map[uint64]int
	used     int
	next     uint64
	allocs   int
}

func newPool(t *testing.T, capacity int) (*Pool, *fakeSource) {
	source := &fakeSource{t: t, capacity: capacity, held: map[uint64]int{}, next: 256}
	return New(source, int64(capacity)), source
}

func (s *fakeSource) Alloc(bytes int) (uint64, error) {
	if s.used+bytes > s.capacity {
		return 0, driver.ErrOutOfMemory
	}
	address := s.next
	s.held[address] = bytes
	s.next += uint64(bytes)
	s.used += bytes
	s.allocs++
	return address, nil
}

func (s *fakeSource) Free(addresses []uint64) error {
	for _, address := range addresses {
		require.Contains(s.t, s.held, address)
		s.used -= s.held[address]
		delete(s.held, address)
	}
	return nil
}

func (s *fakeSource) holds(address uint64, bytes int) bool {
	for start, size := range s.held {
		if start <= address && address+uint64(bytes) <= start+uint64(size) {
			return true
		}
	}
	return false
}

func mustAlloc(t *testing.T, p *Pool, bytes int) uint64 {
	t.Helper()
	address, err := p.Alloc(bytes)
	require.NoError(t, err)
	return address
}

func TestClassesWasteLittle(t *testing.T) {
	for bytes := 1; bytes < 1<<30; bytes += 1 + bytes/37 {
		class := classOf(bytes)
		require.GreaterOrEqual(t, class, bytes)
		require.Less(t, class-bytes, min(max(minStep, bytes/8), maxStep))
		require.Equal(t, class, classOf(class))
	}
}

func TestHitsNeitherCallTheSourceNorAllocate(t *testing.T) {
	p, source := newPool(t, 64*mib)
	first := mustAlloc(t, p, 3*mib)
	p.Free(first)
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		address, _ := p.Alloc(3*mib - 100)
		p.Free(address)
	}))
	assert.Equal(t, first, mustAlloc(t, p, 3*mib))
	assert.Equal(t, 1, source.allocs)
}

func TestSmallBlocksShareASlab(t *testing.T) {
	p, source := newPool(t, 64*mib)
	for range 1000 {
		mustAlloc(t, p, 12)
	}
	assert.Equal(t, 1, source.allocs)
}

func TestIdleMemoryIsGivenBackBeforeFailing(t *testing.T) {
	p, source := newPool(t, 64*mib)
	mustAlloc(t, p, 48*mib)
	p.Free(mustAlloc(t, p, 10*mib))
	mustAlloc(t, p, 16*mib)
	assert.Equal(t, 64*mib, source.used)
	for _, bytes := range []int{1, 65 * mib, math.MaxInt} {
		_, err := p.Alloc(bytes)
		assert.ErrorIs(t, err, driver.ErrOutOfMemory)
	}
}

func TestGrowingSizesDoNotFillTheDevice(t *testing.T) {
	p, source := newPool(t, 1024*mib)
	for bytes := mib; bytes <= 128*mib; bytes += mib {
		p.Free(mustAlloc(t, p, bytes))
		require.LessOrEqual(t, source.used, (256+128)*mib)
	}
}

func TestFreeingTwiceDoesNotShareABlock(t *testing.T) {
	p, _ := newPool(t, 64*mib)
	address := mustAlloc(t, p, 2*mib)
	p.Free(address)
	p.Free(address)
	assert.NotEqual(t, mustAlloc(t, p, 2*mib), mustAlloc(t, p, 2*mib))
}

func TestLiveBlocksNeverOverlap(t *testing.T) {
	p, source := newPool(t, 48*mib)
	random, live := rand.New(rand.NewPCG(1, 2)), map[uint64]int{}
	for range 3000 {
		addresses := slices.Sorted(maps.Keys(live))
		for i, address := range addresses {
			require.True(t, address%minStep == 0 && source.holds(address, live[address]))
			require.True(t, i == 0 || addresses[i-1]+uint64(live[addresses[i-1]]) <= address)
		}
		if random.IntN(60) < len(live) {
			address := addresses[random.IntN(len(live))]
			p.Free(address)
			delete(live, address)
			continue
		}
		bytes := 1 + random.IntN(1<<random.IntN(25))
		if address, err := p.Alloc(bytes); err != nil {
			require.ErrorIs(t, err, driver.ErrOutOfMemory)
		} else {
			require.NotContains(t, live, address)
			live[address] = bytes
		}
	}
	require.NoError(t, p.Close())
	assert.Empty(t, source.held)
}
