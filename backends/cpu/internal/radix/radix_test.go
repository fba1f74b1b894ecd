package radix

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestLeastMatchesAStableSort(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for name, draw := range map[string]func(i int) uint64{
		"uniform":   func(int) uint64 { return random.Uint64() },
		"clustered": func(int) uint64 { return random.Uint64() >> random.IntN(64) },
		"ties":      func(int) uint64 { return random.Uint64N(5) << 60 },
		"equal":     func(int) uint64 { return math.MaxUint64 },
		"falling":   func(i int) uint64 { return ^uint64(i / 3) },
	} {
		for _, n := range []int{1, fewItems, fewItems + 1, 1000, 20011} {
			keys, want := make([]uint64, n), make([]int32, n)
			for i := range keys {
				keys[i], want[i] = draw(i), int32(i)
			}
			slices.SortStableFunc(want, func(i, j int32) int { return cmp.Compare(keys[i], keys[j]) })
			for _, keep := range []int{1, n/7 + 1, n} {
				got := make([]int32, keep)
				newSorter[uint64](n, keep).least(got, keys, 0, 1, n)
				require.Equal(t, want[:keep], got, "%s: %d of %d", name, keep, n)
			}
		}
	}
}

func BenchmarkSort(b *testing.B) {
	random, keys := rand.New(rand.NewPCG(1, 2)), make([]uint32, 1<<20)
	for i := range keys {
		keys[i] = math.Float32bits(float32(random.NormFloat64()))
	}
	for name, n := range map[string]int{"long": len(keys), "short": 1024} {
		b.Run(name, func(b *testing.B) {
			s, positions := newSorter[uint32](n, n), make([]int32, n)
			for b.Loop() {
				for start := 0; start < len(keys); start += n {
					s.least(positions, keys, start, 1, n)
				}
			}
		})
	}
}
