package gemm_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/x448/float16"

	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/ops"
	"github.com/weft/weft/tensor"
)

type matrix = tensor.Tensor[float32]

// shape is a matmul. flip names the operands that are stored transposed.
type shape struct {
	rows, columns, depth int
	flip                 string
	kernel               string
}

func (s shape) String() string { return fmt.Sprintf("%dx%dx%d%s", s.rows, s.columns, s.depth, s.flip) }

func operands[T tensor.Number](m machine, s shape) (a, b tensor.Tensor[T]) {
	stored := func(name byte, rows, columns int) tensor.Tensor[T] {
		if slices.Contains([]byte(s.flip), name) {
			return small[T](m, columns, rows).Transpose()
		}
		return small[T](m, rows, columns)
	}
	return stored('a', s.rows, s.depth), stored('b', s.depth, s.columns)
}

// paths has a ragged shape or two for each way of multiplying.
var paths = []shape{
	{2, 2, 3, "", "matmul_in_place"},
	{13, 35, 21, "", "matmul_in_place"},
	{7, 1, 5, "", "matmul_in_place"},
	{1, 19, 2, "", "matmul_in_place"},
	{99, 67, 301, "", "matmul_packed"},
	{19, 131, 90, "b", "matmul_packed"},
	{51, 77, 203, "ab", "matmul_packed"},
	{1, 1100, 37, "", "matmul_streamed"},
	{11, 531, 70, "", "matmul_streamed"},
	{1, 1, 1001, "", "matmul_dotted"},
	{3, 37, 77, "b", "matmul_dotted"},
	{2, 21, 4500, "ab", "matmul_dotted"},
	{41, 1, 133, "", "matmul_dotted"},
	{41, 3, 133, "", "matmul_dotted"},
	{300, 2, 67, "a", "matmul_streamed"},
}

func checkShapes[T tensor.Number](m machine, shapes []shape) {
	for _, s := range shapes {
		m.run(fmt.Sprint(tensor.Zeros[T]().DType(), "/", s), func(m machine) {
			a, b := operands[T](m, s)
			got := ops.MatMul(a, b)
			if got.DType() == tensor.Float32 {
				m.uses(s.kernel, got)
			}
			same(m, plainMatMul(m, a, b), got)
		})
	}
}

func TestEachPathInEachType(t *testing.T) {
	onEachTarget(t, func(m machine) {
		for _, check := range []func(machine, []shape){
			checkShapes[float32], checkShapes[float64], checkShapes[float16.Float16], checkShapes[tensor.BFloat16],
			checkShapes[int8], checkShapes[uint16], checkShapes[int32], checkShapes[uint64],
		} {
			check(m, paths)
		}
	})
}

func TestDeepProducts(t *testing.T) {
	onEachTarget(t, func(m machine) {
		checkShapes[float32](m, []shape{
			{29, 70, 4201, "b", "matmul_packed"}, // several blocks
			{1501, 99, 101, "", "matmul"},        // prefetched
			{9, 16, 140_001, "", "matmul_in_place_split"},
			{2, 700, 2100, "", "matmul_streamed_split"},
			{1, 1, 1_200_001, "", "matmul_dotted_split"},
			{700, 1, 2100, "a", "matmul_streamed_split"},
		})
		checkShapes[int8](m, []shape{{2, 700, 2100, "", ""}})
		checkShapes[float16.Float16](m, []shape{{2, 700, 2100, "", ""}})
	})
}

func TestRandomViews(t *testing.T) {
	onEachTarget(t, func(m machine) {
		length := func() int { return 1 + m.random.IntN([]int{1, 4, 20, 150}[m.random.IntN(4)]) }
		for range 150 {
			batch := []int{1 + m.random.IntN(3), 1 + m.random.IntN(3)}[m.random.IntN(3):]
			rows, columns, depth := length(), length(), length()
			a := randomView(m, slices.Concat(batch, []int{rows, depth}))
			b := randomView(m, slices.Concat(batch, []int{depth, columns}))
			got, want := ops.MatMul(a, b), plainMatMul(m, a, b)
			if order := m.random.Perm(got.Rank()); m.random.IntN(3) == 0 {
				got, want = got.Transpose(order...), want.Transpose(order...)
			}
			same(m, want.AddScalar(1), got.AddScalar(1))
		}
	})
}

// randomView returns an array whose axes may be permuted, offset, stepped, reversed or broadcast.
func randomView(m machine, shape []int) matrix {
	order := m.random.Perm(len(shape))
	if m.random.IntN(2) == 0 {
		slices.Sort(order)
	}
	stored, indices := make([]int, len(shape)), make([]tensor.Index, len(shape))
	for i, n := range shape {
		indices[i] = tensor.Start(0)
		switch m.random.IntN(8) {
		case 0:
			n, indices[i] = n+3, tensor.Start(3)
		case 1:
			n, indices[i] = 2*n, tensor.Start(1).Step(2)
		case 2:
			indices[i] = tensor.Start(-1).Step(-1)
		case 3:
			n = 1
		}
		stored[order[i]] = n
	}
	return small[float32](m, stored...).Transpose(order...).Slice(indices...).Broadcast(shape...)
}

func TestEpilogues(t *testing.T) {
	onEachTarget(t, func(m machine) {
		for _, s := range append([]shape{{2, 700, 2100, "", ""}}, paths...) {
			m.run(s.String(), func(m machine) {
				a, b := operands[float32](m, s)
				bias, scale, other := small[float32](m, s.columns), small[float64](m, s.rows, 1), small[float32](m, s.columns, s.rows)
				activate := func(y matrix) matrix { return ops.Gelu(y.Add(bias)) }
				widen := func(y matrix) tensor.Tensor[float64] { return tensor.Cast[float64](y).Mul(scale) }
				compare := func(y matrix) tensor.Tensor[bool] { return y.Transpose().Gt(other) }
				shift := func(y matrix) matrix {
					return y.Add(ops.Pad(bias, 1, 0).Slice(tensor.Stop(s.columns)))
				}

				want := plainMatMul(m, a, b)
				same(m, shift(want), shift(ops.MatMul(a, b)))
				if !m.interpreted && s.kernel != "" {
					require.Equal(m, 1, tensor.Explain(activate(ops.MatMul(a, b))).Kernels())
				}
				same(m, activate(want), activate(ops.MatMul(a, b)))
				same(m, widen(want), widen(ops.MatMul(a, b)))
				same(m, compare(want), compare(ops.MatMul(a, b)))
			})
		}
	})
}

func TestConstantNarrowWeights(t *testing.T) {
	onEachTarget(t, func(m machine) {
		for _, s := range paths {
			_, stored := operands[float16.Float16](m, s)
			weights := tensor.Cast[float32](stored)
			layer := tensor.Compile(func(x matrix) matrix { return ops.MatMul(x, weights) })
			for range 2 {
				x, _ := operands[float32](m, s)
				got := layer(x)
				same(m, plainMatMul(m, x, tensor.Cast[float32](stored)), got)
			}
		}
	})
}

func TestFewRowsPackALayerButNotAHugeWeight(t *testing.T) {
	onEachTarget(t, func(m machine) {
		if m.interpreted {
			return
		}
		for _, s := range []shape{{1, 200, 130, "b", "matmul_packed"}, {3, 200, 130, "b", "matmul_packed"}, {1, 9000, 130, "b", "matmul_dotted"}} {
			x, weights := operands[float32](m, s)
			layer := tensor.NewCompiled(func(x matrix) matrix { return ops.MatMul(x, weights) })
			same(m, plainMatMul(m, x, weights), layer.Func(x))
			require.Contains(m, layer.Explain().String(), s.kernel)
		}
	})
}

func TestOperandsWidenToFloat64(t *testing.T) {
	onEachTarget(t, func(m machine) {
		for _, s := range paths {
			a, _ := operands[tensor.BFloat16](m, s)
			_, b := operands[float32](m, s)
			got := ops.MatMul(tensor.Cast[float64](a), tensor.Cast[float64](b))
			same(m, plainMatMul(m, tensor.Cast[float64](a), tensor.Cast[float64](b)), got)
		}
	})
}

func TestLongSumsStayAccurate(t *testing.T) {
	onEachTarget(t, func(m machine) {
		for _, s := range []shape{{1, 1, 3_000_000, "", ""}, {5, 8, 300_000, "", ""}, {30, 70, 4096, "", ""}, {1, 80, 50_000, "", ""}} {
			tenths := tensor.From(slices.Repeat([]float32{0.1}, s.rows*s.depth), s.rows, s.depth).To(m.device)
			ones := tensor.From(slices.Repeat([]float32{1}, s.depth*s.columns), s.depth, s.columns).To(m.device)
			for _, sum := range values(m, ops.MatMul(tenths, ones)) {
				require.InEpsilon(m, 0.1*float64(s.depth), sum, 1e-5, s)
			}
		}
	})
}

func TestZeroTimesInfinityIsNaN(t *testing.T) {
	onEachTarget(t, func(m machine) {
		a := tensor.From([]float64{0, 1, 1, 1}, 2, 2).To(m.device)
		got := values(m, ops.MatMul(a, tensor.From([]float64{math.Inf(1), 2, 3, 4}, 2, 2)))
		require.True(m, math.IsNaN(got[0]))
		require.Equal(m, []float64{4, math.Inf(1), 6}, got[1:])
	})
}

func TestLengthsShareKernels(t *testing.T) {
	onEachTarget(t, func(m machine) {
		weights, counters := small[float32](m, 300, 200), (*device.Device)(m.device)
		x := small[float32](m, 400, 300)
		before := counters.Stats().Compiled
		for rows := 1; rows <= 400; rows += 7 {
			values(m, ops.MatMul(x.Slice(tensor.Stop(rows)), weights))
		}
		require.LessOrEqual(m, counters.Stats().Compiled-before, int64(12))
	})
}

func TestThreadsChangeNoBit(t *testing.T) {
	onEachTarget(t, func(m machine) {
		r, alone := tensor.NewRand(1), open(m.T, 1)
		for _, s := range []shape{{100, 130, 600, "", ""}, {2, 700, 2100, "", ""}} {
			a := tensor.From(values(m, tensor.Uniform[float32](r, s.rows, s.depth)), s.rows, s.depth)
			b := tensor.From(values(m, tensor.Uniform[float32](r, s.depth, s.columns)), s.depth, s.columns)
			same(m, ops.MatMul(a.To(alone), b), ops.MatMul(a.To(m.device), b))
		}
	})
}
