package shader

import (
	"math/rand/v2"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/backends/vulkan/internal/spirv"
	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/ir/irtest"
)

//go:generate glslangValidator --quiet --target-env vulkan1.2 -o testdata/rich.spv testdata/rich.comp
//go:generate spirv-as --target-env vulkan1.0 -o testdata/two.spv testdata/two.spvasm

func read(t *testing.T, name string) []byte {
	t.Helper()
	code, err := os.ReadFile("testdata/" + name + ".spv")
	require.NoError(t, err)
	return code
}

func TestLayoutsAreRead(t *testing.T) {
	m, err := Parse(read(t, "rich"))
	require.NoError(t, err)
	assert.Equal(t, []*Entry{{
		Name: "main", Block: [3]int{8, 2, 1}, BlockIDs: [3]int{-1, -1, 3}, Buffers: []int{0, 48}, SharedBytes: 260,
		Push: []Member{{0, 8}, {8, 2}, {16, 12}, {32, 32}, {64, 24}, {88, 16}, {104, 12}},
	}}, m.Entries)
}

func TestEachOfSeveralEntryPointsTakesWhatItUses(t *testing.T) {
	m, err := Parse(read(t, "two"))
	require.NoError(t, err)
	assert.Equal(t, []*Entry{
		{Name: "idle", Block: [3]int{1, 2, 3}, BlockIDs: [3]int{-1, -1, -1}},
		{Name: "busy", Block: [3]int{32, 1, 1}, BlockIDs: [3]int{-1, -1, -1}, Buffers: []int{12}},
	}, m.Entries)
}

func TestTheEmittersModulesAreWellFormed(t *testing.T) {
	target := spirv.Target{PushBytes: 128, Float64: true, Float16: true, Storage8: true, Storage16: true, Atomics64: true, Subgroup: 8}
	for _, c := range irtest.Cases(irtest.Target{VectorBytes: 16, Threads: 64, Subgroup: target.Subgroup}) {
		words, err := spirv.Emit(c.Kernel, target)
		require.NoError(t, err, c.Name)
		m, err := Parse(dtype.Bytes(words))
		require.NoError(t, err, c.Name)
		assert.Equal(t, [3]int{c.Kernel.Threads, 1, 1}, m.Entries[0].Block, c.Name)
	}
}

func TestDamageNeverCausesAPanic(t *testing.T) {
	random, refused := rand.New(rand.NewPCG(1, 2)), 0
	const tries = 2000
	for i := range tries {
		words := dtype.Slice[uint32](read(t, []string{"rich", "two"}[i%2]))
		for range 1 + i%3 {
			at := random.IntN(len(words))
			words[at] = []uint32{random.Uint32(), random.Uint32N(80), words[at] ^ 1<<random.IntN(20)}[random.IntN(3)]
		}
		if _, err := Parse(dtype.Bytes(words)); err != nil {
			refused++
		}
	}
	assert.Greater(t, refused, tries/2)
}
