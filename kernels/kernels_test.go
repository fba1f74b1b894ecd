package kernels_test

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/x448/float16"

	"github.com/weft/weft/internal/spmd"
	"github.com/weft/weft/kernels"
)

// run runs a kernel on a line of blocks.
func run(blocks, threads, subgroup int, kernel func(kernels.Thread)) error {
	return spmd.Run([3]int{blocks, 1, 1}, [3]int{threads, 1, 1}, subgroup, func(t *spmd.Thread) { kernel(kernels.Thread(t.Handle())) })
}

// below returns the place that is so many lines after its call.
func below(lines int) string {
	_, _, line, _ := runtime.Caller(1)
	return fmt.Sprintf("kernels_test.go:%d", line+lines)
}

func TestEachThreadKnowsItsPlace(t *testing.T) {
	got := make([]int, 6*6*4)
	require.NoError(t, spmd.Run([3]int{2, 3, 1}, [3]int{3, 2, 4}, 4, func(thread *spmd.Thread) {
		k := kernels.Thread(thread.Handle())
		p, i := k.Global(), k.Index()
		got[(p.Z*6+p.Y)*6+p.X]++
		assert.Equal(t, kernels.Dim{X: p.X % 3, Y: p.Y % 2, Z: p.Z}, i)
		assert.Equal(t, kernels.Dim{X: p.X / 3, Y: p.Y / 2}, k.Block())
		assert.Equal(t, []kernels.Dim{{X: 3, Y: 2, Z: 4}, {X: 2, Y: 3, Z: 1}}, []kernels.Dim{k.BlockSize(), k.GridSize()})
		assert.Equal(t, (i.X+3*i.Y+6*i.Z)%4, k.Lane())
	}))
	assert.Equal(t, slices.Repeat([]int{1}, len(got)), got)
}

func TestBadGrids(t *testing.T) {
	never := func(kernels.Thread) { t.Error("a thread ran") }
	assert.NoError(t, run(0, 4, 1, never))
	assert.ErrorContains(t, run(-1, 4, 1, never), "cannot have [-1 1 1] blocks")
	assert.ErrorContains(t, run(1, 0, 1, never), "a block must have 1 to")
	assert.ErrorContains(t, run(1, 1<<20, 1, never), "a block must have 1 to")
	assert.ErrorContains(t, run(1, 6, 3, never), "power of two")
	assert.ErrorContains(t, spmd.Run([3]int{math.MaxInt, 2, 1}, [3]int{1, 1, 1}, 1, nil), "cannot have")
}

func TestABlockSharesItsArrays(t *testing.T) {
	got := make([]float32, 12)
	require.NoError(t, run(3, 4, 2, func(k kernels.Thread) {
		bytes, floats, i := kernels.Shared[uint8](k, 4), kernels.Shared[float32](k, 4), k.Index().X
		assert.Empty(t, kernels.Shared[int](k, 0))
		assert.True(t, math.IsNaN(float64(floats[i])), "what was never written must not pass for zero")
		bytes[i], floats[i] = uint8(k.Global().X), 0.5
		k.Barrier()
		got[k.Global().X] = float32(bytes[3-i]) + floats[(i+1)%4]
	}))
	assert.Equal(t, []float32{3.5, 2.5, 1.5, 0.5, 7.5, 6.5, 5.5, 4.5, 11.5, 10.5, 9.5, 8.5}, got)
}

func TestFailuresNameTheThreadAndTheLine(t *testing.T) {
	before := runtime.NumGoroutine()
	fails := func(want string, kernel func(k kernels.Thread)) error {
		t.Helper()
		err := run(50, 6, 2, kernel)
		assert.ErrorContains(t, err, want)
		return err
	}
	data := make([]int, 22)
	err := fails(below(1)+": thread (4, 0, 0) of block (3, 0, 0): runtime error: index out of range [22] with length 22", func(k kernels.Thread) {
		data[k.Global().X]++
		k.Barrier()
	})
	assert.ErrorIs(t, err, spmd.ErrIndex)
	err = fails(below(1)+": thread (0, 0, 0) of block (0, 0, 0): runtime error: integer divide by zero", func(k kernels.Thread) {
		_ = 1 / k.Global().X
	})
	assert.NotErrorIs(t, err, spmd.ErrIndex)
	err = fails(below(1)+": thread (0, 0, 0) of block (0, 0, 0): runtime error: index out of range", func(k kernels.Thread) {
		new(kernels.LeftTile).Load(k, nil, 16)
	})
	assert.ErrorIs(t, err, spmd.ErrIndex)

	_ = fails(below(2)+": thread (0, 0, 0) of block (0, 0, 0): the whole block must reach Barrier, but thread (5, 0, 0) has returned", func(k kernels.Thread) {
		if k.Index().X < 5 {
			k.Barrier()
		}
	})
	_ = fails("but thread (2, 0, 0) waits in Barrier at "+below(4), func(k kernels.Thread) {
		if k.Index().X < 2 {
			k.Barrier()
		} else {
			k.Barrier()
			data[0] = 0
		}
	})
	_ = fails(below(2)+": thread (0, 0, 0) of block (0, 0, 0): the whole subgroup must reach SubgroupSum, but thread (1, 0, 0) waits in Barrier", func(k kernels.Thread) {
		if k.Lane() == 0 {
			kernels.SubgroupSum(k, 1)
		}
		k.Barrier()
	})
	_ = fails("Fill has other arguments here", func(k kernels.Thread) { new(kernels.SumTile).Fill(k, float32(k.Lane())) })
	_ = fails("asks for 8 bytes here, and for 0", func(k kernels.Thread) { kernels.Shared[int64](k, k.Index().X) })
	_ = fails("negative length", func(k kernels.Thread) { kernels.Shared[int](k, -1) })
	_ = fails("bytes of shared memory", func(k kernels.Thread) { kernels.Shared[int](k, math.MaxInt) })
	assert.ErrorContains(t, run(1, 6, 4, func(k kernels.Thread) { kernels.SubgroupAny(k, true) }), "needs whole subgroups of 4 threads")

	for start := time.Now(); runtime.NumGoroutine() > before && time.Since(start) < time.Minute; {
		runtime.Gosched()
	}
	assert.LessOrEqual(t, runtime.NumGoroutine(), before)
}

func TestSubgroupsOfAnySize(t *testing.T) {
	for size := 1; size <= 64; size *= 2 {
		require.NoError(t, run(2, 64, size, func(k kernels.Thread) {
			i := k.Index().X
			first, last := i/size*size, i/size*size+size-1
			for range 1 + first%3 { // subgroups need not keep step
				assert.Equal(t, (first+last)*size/2, kernels.SubgroupSum(k, i))
			}
			k.Barrier()
			assert.Equal(t, int8(-last), kernels.SubgroupMin(k, int8(-i)))
			assert.Equal(t, float32(last), kernels.SubgroupMax(k, float32(i)))
			assert.Equal(t, last, kernels.Shuffle(k, i, -1))
			assert.Equal(t, first+(i+1)%size, kernels.Shuffle(k, i, k.Lane()+1))
			assert.Equal(t, last >= 40, kernels.SubgroupAny(k, i >= 40))
			assert.Equal(t, first >= 40, kernels.SubgroupAll(k, i >= 40))
		}))
	}
}

func TestTilesMultiply(t *testing.T) {
	const pitch = 20
	a, b, want := make([]float16.Float16, 16*pitch), make([]float16.Float16, 16*16), make([]float32, 16*pitch)
	for i := range 256 {
		a[i/16*pitch+i%16], b[i] = float16.Fromfloat32(float32(i%7)), float16.Fromfloat32(float32(i%5-2))
		for k := range 16 {
			want[i/16*pitch+i%16] += float32(2*((i/16*16+k)%7)*((k*16+i%16)%5-2)) + 1.0/16
		}
	}
	for _, size := range []int{1, 8, 32, 512} {
		got := make([]float32, len(want))
		require.NoError(t, run(1, size, size, func(k kernels.Thread) {
			var sum, again kernels.SumTile
			var left kernels.LeftTile
			var right kernels.RightTile
			left.Load(k, a, pitch)
			right.Load(k, b, 16)
			sum.Fill(k, 1)
			sum.AddProduct(k, &left, &right)
			sum.Store(k, got, pitch)
			k.Barrier()
			again.Load(k, got, pitch)
			again.AddProduct(k, &left, &right)
			again.Store(k, got, pitch)
		}))
		assert.Equal(t, want, got, "subgroups of %d", size)
	}
}

func TestAtomics(t *testing.T) {
	ints, floats, olds := []int64{0, 5, -5, -1, 0, 0, 0}, []float32{0, 0, 0}, make([]int32, 201)
	require.NoError(t, run(4, 50, 1, func(k kernels.Thread) {
		i := int64(k.Global().X)
		kernels.AtomicAdd(&olds[kernels.AtomicSwap(&olds[200], int32(i))], 1)
		kernels.AtomicAdd(&ints[0], i<<32)
		kernels.AtomicMin(&ints[1], -i)
		kernels.AtomicMax(&ints[2], i)
		kernels.AtomicAnd(&ints[3], ^i)
		kernels.AtomicOr(&ints[4], i)
		kernels.AtomicXor(&ints[5], i+1)
		for guess := int64(0); kernels.AtomicCompareAndSwap(&ints[6], guess, guess+1) != guess; {
			guess++
		}
		kernels.AtomicAdd(&floats[0], 0.5)
		kernels.AtomicMin(&floats[1], float32(-i))
		kernels.AtomicMax(&floats[2], kernels.Sqrt(float32(i-1)))
	}))
	assert.Equal(t, []int64{19900 << 32, -199, 199, -256, 255, 200, 200}, ints)
	assert.Equal(t, "[100 -199 NaN]", fmt.Sprint(floats))
	olds[0]--
	olds[olds[200]]++
	assert.Equal(t, slices.Repeat([]int32{1}, 200), olds[:200], "each value is swapped out once, but for the last")
}

func TestFMARoundsOnce(t *testing.T) {
	// By way of float64, this one would be a tie, and go down.
	assert.Equal(t, math.Float32bits(1+0x1p-11+0x1p-23), math.Float32bits(kernels.FMA[float32](1+0x1p-12, 1+0x1p-12, 0x1p-80)))
	assert.True(t, math.IsInf(float64(kernels.FMA(float32(math.Inf(1)), 1, 1)), 1))
	r := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		x, y, z := float32(r.IntN(1<<13)), float32(r.IntN(1<<13)), float32(math.Ldexp(r.NormFloat64(), -r.IntN(70)))
		exact := new(big.Float).SetPrec(200).SetFloat64(float64(x) * float64(y))
		want, _ := exact.Add(exact, big.NewFloat(float64(z))).Float32()
		require.Equal(t, math.Float32bits(want), math.Float32bits(kernels.FMA(x, y, z)), "%v·%v + %v", x, y, z)
	}
}

// between has what a thread may do between a write and its neighbour's read. Only a barrier orders the two.
var between = map[string]func(k kernels.Thread, counter []int32){
	"barrier":  func(k kernels.Thread, _ []int32) { k.Barrier() },
	"nothing":  func(kernels.Thread, []int32) {},
	"shared":   func(k kernels.Thread, _ []int32) { kernels.Shared[int](k, 1) },
	"subgroup": func(k kernels.Thread, _ []int32) { kernels.SubgroupSum(k, 1) },
	"atomic":   func(_ kernels.Thread, counter []int32) { kernels.AtomicAdd(&counter[0], 1) },
}

func TestAMissingBarrierIsARace(t *testing.T) {
	const variable = "WEFT_TEST_BETWEEN"
	if step := between[os.Getenv(variable)]; step != nil {
		counter, out := make([]int32, 1), make([]int, 8)
		require.NoError(t, run(2, 4, 4, func(k kernels.Thread) {
			shared, i := kernels.Shared[int](k, 4), k.Index().X
			shared[i] = i
			step(k, counter)
			out[k.Global().X] = shared[max(i-1, 0)]
		}))
		return
	}
	if info, ok := debug.ReadBuildInfo(); !ok || !slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("it needs go test -race")
	}
	for name := range between {
		child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), variable+"="+name)
		if out, err := child.CombinedOutput(); name == "barrier" {
			assert.NoError(t, err, "%s", out)
		} else {
			assert.Contains(t, string(out), "DATA RACE", name)
		}
	}
}

func BenchmarkThreads(b *testing.B) {
	for _, barriers := range []int{0, 8} {
		b.Run(fmt.Sprint(barriers, " barriers"), func(b *testing.B) {
			require.NoError(b, run(b.N/256+1, 256, 32, func(k kernels.Thread) {
				for range barriers {
					k.Barrier()
				}
			}))
		})
	}
}
