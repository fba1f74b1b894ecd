package interp

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/ir"
)

func buffer[T any](s []T) Arg { return Arg{Data: dtype.Bytes(s)} }

func run(t *testing.T, b *ir.Builder, args ...Arg) error {
	t.Helper()
	p, err := New(b.Finish())
	require.NoError(t, err)
	return p.Run(0, args)
}

// mapped applies f to vectors that hold the columns.
func mapped[T any](t *testing.T, elem dtype.DType, f func(x ...*ir.Value) *ir.Value, columns ...[]T) []T {
	t.Helper()
	b, out := ir.NewBuilder("test", 1), make([]T, len(columns[0]))
	var xs []*ir.Value
	var args []Arg
	for _, column := range columns {
		xs, args = append(xs, b.Buffer(elem).At(0).Lanes(len(out)).Load()), append(args, buffer(column))
	}
	b.Buffer(elem).At(0).Store(f(xs...))
	require.NoError(t, run(t, b, append(args, buffer(out))...))
	return out
}

func applying(op ir.Op) func(x ...*ir.Value) *ir.Value {
	return func(x ...*ir.Value) *ir.Value {
		if len(x) == 1 {
			return x[0].Unary(op)
		}
		return x[0].Binary(op, x[1])
	}
}

func TestIntegerEdges(t *testing.T) {
	const least = math.MinInt32
	x, y := []int32{-7, 7, least, least}, []int32{2, 0, -1, 31}
	assert.Equal(t, []int32{-3, 0, least, -69273666}, mapped(t, dtype.Int32, applying(ir.OpDiv), x, y))
	assert.Equal(t, []int32{-1, 0, 0, -2}, mapped(t, dtype.Int32, applying(ir.OpRem), x, y))
	assert.Equal(t, []int32{7, 7, least, least}, mapped(t, dtype.Int32, applying(ir.OpAbs), x))
	assert.Equal(t, []int32{-2}, mapped(t, dtype.Int32, applying(ir.OpShr), x[:1], y[:1]))
	assert.Equal(t, []uint32{1}, mapped(t, dtype.Uint32, applying(ir.OpShr), []uint32{1 << 31}, []uint32{31}))
	assert.Equal(t, []uint64{3}, mapped(t, dtype.Uint64, applying(ir.OpMulHi), []uint64{1 << 63}, []uint64{7}))
	assert.Equal(t, []int8{-128, -2}, mapped(t, dtype.Int8, applying(ir.OpAdd), []int8{127, -1}, []int8{1, -1}))
	assert.Equal(t, []uint8{1, 0, 0}, mapped(t, dtype.Bool, applying(ir.OpNot), []uint8{0, 1, 0x80}))
}

func TestFloatEdges(t *testing.T) {
	assert.Equal(t, []float32{0, 2, 2, -4}, mapped(t, dtype.Float32, applying(ir.OpRound), []float32{0.5, 1.5, 2.5, -3.5}))
	for _, op := range []ir.Op{ir.OpMin, ir.OpMax} {
		for _, got := range mapped(t, dtype.Float64, applying(op), []float64{math.NaN(), math.Inf(1)}, []float64{math.Inf(-1), math.NaN()}) {
			assert.True(t, math.IsNaN(got), op)
		}
	}
	narrow := func(x ...*ir.Value) *ir.Value { return x[0].Narrow(dtype.Float16) }
	assert.Equal(t, []float32{2048, 2052, 0x1p-23}, mapped(t, dtype.Float32, narrow, []float32{2049, 2051, 0x3p-25}))
}

func TestFMARoundsOnce(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	var x, y, z, want []float32
	for i := range 2000 {
		// The product is within 2⁻⁴⁶ of half the last place of the addend, which may be subnormal.
		a, b, c := float32(1+0x1p-23), float32(0x1p-24*(1-0x1p-23)), 1+rng.Float32()
		switch i % 4 {
		case 1:
			a = -a
		case 2:
			a, b, c = a*0x1p-63, b*0x1p-63, c*0x1p-130
		case 3:
			a, b = rng.Float32(), -rng.Float32()
		}
		exact := new(big.Float).SetPrec(400).Mul(big.NewFloat(float64(a)), big.NewFloat(float64(b)))
		sum, _ := exact.Add(exact, big.NewFloat(float64(c))).Float32()
		x, y, z, want = append(x, a), append(y, b), append(z, c), append(want, sum)
	}
	assert.Equal(t, want, mapped(t, dtype.Float32, func(v ...*ir.Value) *ir.Value { return v[0].FMA(v[1], v[2]) }, x, y, z))
}

func TestLanes(t *testing.T) {
	got := mapped(t, dtype.Int64, func(v ...*ir.Value) *ir.Value {
		b, mixed := v[0].Builder(), v[0].Shuffle(v[1], []int{5, 0, 3})
		flag := mixed.Eq(40).Any().Select(v[0].Lane(1), -1)
		return mixed.Add(b.Iota(mixed.Type)).Add(b.Pack(flag, flag.Neg(), flag.Like(0)))
	}, []int64{10, 20, 30}, []int64{40, 50, 60})
	assert.Equal(t, []int64{80, -9, 42}, got)
}

func TestMasksAndOffsets(t *testing.T) {
	b := ir.NewBuilder("test", 1)
	data, out := b.Buffer(dtype.Int16), b.Buffer(dtype.Int32)
	lane := b.Iota(ir.I32.Vec(4))
	out.At(0).Store(data.At(-1).Lanes(4).Masked(lane.Gt(0)).Load())
	out.At(4).Store(data.At(2).Offsets(lane.Neg()).Masked(lane.Lt(3)).Load())
	data.At(0).Offsets(lane.Shr(1)).Store(lane)
	elements, got := []int16{-1, -2, -3}, []int32{9, 9, 9, 9, 9, 9, 9, 9}
	require.NoError(t, run(t, b, buffer(elements), buffer(got)))
	assert.Equal(t, []int32{0, -1, -2, -3, -3, -2, -1, 0}, got)
	assert.Equal(t, []int16{1, 3, -3}, elements)
}

func TestThreadsDivergeAndMeetAgain(t *testing.T) {
	b := ir.NewBuilder("test", 4)
	out, shared, me := b.Buffer(dtype.Int32), b.Shared(dtype.Int16, 4), b.Thread()
	sum := b.Var(b.Param(ir.I32))
	b.For(0, me, 1, func(i *ir.Value) {
		b.IfElse(i.Add(me).And(1).Eq(0), func() { sum.Set(sum.Get().Add(10)) }, func() { sum.Set(sum.Get().Add(1)) })
	})
	shared.At(me).Store(sum.Get())
	b.Barrier()
	out.At(me).Store(shared.At(me.Xor(3)).Load().Exchange(1))
	got := make([]int32, 4)
	require.NoError(t, run(t, b, buffer(got), Arg{Bits: 100}))
	assert.Equal(t, []int32{111, 112, 100, 101}, got)
}

func TestAtomicsAcrossConcurrentGroups(t *testing.T) {
	b := ir.NewBuilder("test", 8)
	totals := b.Buffer(dtype.Int32)
	totals.At(0).Atomic(ir.AtomicAdd, b.Thread())
	totals.At(1).Atomic(ir.AtomicMax, b.Group().Sub(b.Thread()))
	p, err := New(b.Finish())
	require.NoError(t, err)
	got := []int32{0, -5}
	var groups sync.WaitGroup
	for group := range 100 {
		groups.Go(func() { assert.NoError(t, p.Run(group, []Arg{buffer(got)})) })
	}
	groups.Wait()
	assert.Equal(t, []int32{2800, 99}, got)
}

func TestFloatMinAndMaxAreGos(t *testing.T) {
	values := []float64{0, math.Copysign(0, -1), 1, -1, 5e-324, -5e-324, math.Inf(1), math.Inf(-1), math.NaN(), -math.NaN()}
	for _, old := range values {
		for _, x := range values {
			b := ir.NewBuilder("test", 1)
			m := b.Buffer(dtype.Float64)
			m.At(0).Atomic(ir.AtomicMin, m.At(2).Load())
			m.At(2).Store(m.At(1).Atomic(ir.AtomicMax, m.At(2).Load()))
			got := []float64{old, old, x}
			require.NoError(t, run(t, b, buffer(got)))
			assert.Equal(t, fmt.Sprint([]float64{min(old, x), max(old, x), old}), fmt.Sprint(got))
		}
	}
}

func TestAtomicsGiveTheOldValue(t *testing.T) {
	b := ir.NewBuilder("test", 1)
	m := b.Buffer(dtype.Int32)
	for op := ir.AtomicAdd; op <= ir.AtomicSwap; op++ {
		m.At(1 + int(op)).Store(m.At(0).Atomic(op, []int{5, -3, 14, 7, 9, 3, 20}[op]))
	}
	m.At(8).Store(m.At(0).CompareAndSwap(19, 1))
	m.At(9).Store(m.At(0).CompareAndSwap(20, 2))
	m.At(10).Store(m.At(0).Masked(b.Group().Ne(0)).Atomic(ir.AtomicAdd, 1))
	got := slices.Repeat([]int32{1}, 11)
	require.NoError(t, run(t, b, buffer(got)))
	assert.Equal(t, []int32{2, 1, 6, -3, 14, 6, 15, 12, 20, 20, 0}, got)
}

// Each thread counts the steps of a Collatz sequence in an array of its own, and gives that to the one before.
func TestThreadsLeaveAWhileLoopApart(t *testing.T) {
	b := ir.NewBuilder("test", 4)
	place, steps := b.Buffer(dtype.Int32).At(b.Thread()), b.Private(dtype.Int32, 1).At(0)
	n := b.Var(place.Load())
	steps.Store(0)
	b.While(func() *ir.Value { return n.Get().Ne(1) }, func() {
		x := n.Get()
		n.Set(x.And(1).Eq(0).Select(x.Shr(1), x.Mul(3).Add(1)))
		steps.Atomic(ir.AtomicAdd, 1)
	})
	place.Store(steps.Load().ShuffleFrom(b.Thread().Add(1), 4))
	got := []int32{1, 27, 6, 2}
	require.NoError(t, run(t, b, buffer(got)))
	assert.Equal(t, []int32{111, 8, 1, 0}, got)
}

func TestUndefinedBehaviourIsAnError(t *testing.T) {
	type memory = *ir.Memory
	for _, c := range []struct {
		want  string
		build func(b *ir.Builder, me *ir.Value, global, shared memory)
	}{
		{"out of bounds", func(_ *ir.Builder, me *ir.Value, g, _ memory) { g.At(me.Add(3)).Lanes(3).Store(0) }},
		{"out of bounds", func(_ *ir.Builder, me *ir.Value, g, _ memory) { g.At(me.Sub(1)).Store(0) }},
		{"out of bounds", func(_ *ir.Builder, me *ir.Value, _, s memory) { s.At(me.Add(1)).Store(0) }},
		{"out of bounds", func(b *ir.Builder, me *ir.Value, _, _ memory) { b.Private(dtype.Int32, 3).At(me).Store(0) }},
		{"not aligned", func(_ *ir.Builder, me *ir.Value, g, _ memory) { g.At(me).Lanes(2).Aligned(true).Store(0) }},
		{"reach a barrier", func(b *ir.Builder, me *ir.Value, _, _ memory) { b.If(me.Lt(3), b.Barrier) }},
		{"only part of the subgroup", func(b *ir.Builder, me *ir.Value, g, _ memory) {
			b.If(me.Lt(3), func() { g.At(me).Store(me.Exchange(1)) })
		}},
		{"a step of 0", func(b *ir.Builder, me *ir.Value, _, _ memory) { b.For(0, 1, me, func(*ir.Value) {}) }},
		{"race", func(_ *ir.Builder, me *ir.Value, _, s memory) { s.At(0).Store(me) }},
		{"race", func(_ *ir.Builder, me *ir.Value, g, s memory) {
			s.At(me).Store(me)
			g.At(me).Store(s.At(me.Xor(1)).Load())
		}},
		{"race", func(_ *ir.Builder, me *ir.Value, _, s memory) { s.At(me).Store(s.At(0).Load()) }},
		{"race", func(_ *ir.Builder, me *ir.Value, g, s memory) {
			s.At(0).Atomic(ir.AtomicAdd, 1)
			g.At(me).Store(s.As(dtype.Int8).At(3).Load())
		}},
	} {
		b := ir.NewBuilder("test", 4)
		c.build(b, b.Thread(), b.Buffer(dtype.Int32), b.Shared(dtype.Int32, 4))
		assert.ErrorContains(t, run(t, b, buffer(make([]int32, 8))), c.want)
	}
	assert.ErrorContains(t, run(t, ir.NewBuilder("test", 1), Arg{}), "takes 0 arguments")
}

func BenchmarkPolynomial(b *testing.B) {
	const lanes = 256
	k := ir.NewBuilder("polynomial", 1)
	place := k.Buffer(dtype.Float32).At(0).Lanes(lanes)
	x := place.Load()
	place.Store(x.Mul(0.3).Add(0.1).FMA(x, 0.2).AtMost(1))
	p, err := New(k.Finish())
	require.NoError(b, err)
	args := []Arg{buffer(make([]float32, lanes))}
	b.SetBytes(4 * lanes)
	b.ReportAllocs()
	for b.Loop() {
		if err := p.Run(0, args); err != nil {
			b.Fatal(err)
		}
	}
}
