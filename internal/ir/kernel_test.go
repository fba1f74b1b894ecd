package ir

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/internal/dtype"
)

func TestVerifyRejects(t *testing.T) {
	for name, build := range map[string]func(b *Builder, m *Memory, x *Value) *Value{
		"a counter after its loop": func(b *Builder, _ *Memory, _ *Value) (counter *Value) {
			b.For(0, 2, 1, func(i *Value) { counter = i })
			return counter
		},
		"a value after its branch": func(b *Builder, m *Memory, x *Value) (inner *Value) {
			b.If(x.Lt(0), func() { inner = m.At(0).Load() })
			return inner
		},
		"logic on floats":        func(_ *Builder, _ *Memory, x *Value) *Value { return x.And(x) },
		"signed mulhi":           func(b *Builder, _ *Memory, _ *Value) *Value { return b.Group().MulHi(3) },
		"a narrow register":      func(_ *Builder, _ *Memory, x *Value) *Value { return x.Convert(dtype.Int8) },
		"a conversion to bool":   func(_ *Builder, _ *Memory, x *Value) *Value { return x.Convert(dtype.Bool) },
		"a bitcast across sizes": func(_ *Builder, _ *Memory, x *Value) *Value { return x.Bitcast(dtype.Int64) },
		"a lane out of range":    func(b *Builder, _ *Memory, _ *Value) *Value { return b.Iota(I32.Vec(4)).Lane(4) },
		"a shuffle out of range": func(_ *Builder, _ *Memory, x *Value) *Value { return x.Shuffle(x, []int{2}) },
		"a vector exchange":      func(_ *Builder, _ *Memory, x *Value) *Value { return x.Splat(2).Exchange(1) },
		"a float index":          func(_ *Builder, m *Memory, x *Value) *Value { return m.At(x).Load() },
		"a mask of other lanes": func(_ *Builder, m *Memory, x *Value) *Value {
			return m.At(0).Lanes(4).Masked(x.Splat(2).Lt(0)).Load()
		},
		"atomic logic on floats": func(_ *Builder, m *Memory, x *Value) *Value {
			m.At(0).Atomic(AtomicOr, x)
			return x
		},
		"an atomic on bytes":    func(_ *Builder, m *Memory, _ *Value) *Value { return m.As(dtype.Int8).At(0).Atomic(AtomicAdd, 1) },
		"a vector atomic":       func(_ *Builder, m *Memory, x *Value) *Value { return m.At(0).Lanes(2).Atomic(AtomicAdd, x) },
		"a shuffle among three": func(_ *Builder, _ *Memory, x *Value) *Value { return x.ShuffleFrom(0, 3) },
		"a condition after its loop": func(b *Builder, m *Memory, x *Value) (cond *Value) {
			b.While(func() *Value {
				cond = m.At(0).Load().Lt(x)
				return cond
			}, func() {})
			return cond
		},
		"a test outside a loop": func(b *Builder, _ *Memory, x *Value) *Value {
			b.emit(OpTest, Type{}, 0, x.Lt(0))
			return x
		},
		"a vector condition": func(b *Builder, _ *Memory, x *Value) *Value {
			b.If(x.Splat(2).Lt(0), b.Barrier)
			return x
		},
	} {
		b := NewBuilder("k", 1)
		b.Var(build(b, b.Buffer(dtype.Float32), b.Param(F32)))
		assert.Error(t, Verify(b.Finish()), name)
	}
	assert.ErrorContains(t, Verify(NewBuilder("k", 0).Finish()), "0 threads")
}

// example has one of everything that a kernel is made of.
func example() *Kernel {
	b := NewBuilder("example", 32)
	in, n, tile := b.Buffer(dtype.Float16), b.Param(I32), b.Shared(dtype.Float32, 2)
	sum := b.Var(b.Const(F32.Vec(2), 0.5))
	b.For(0, n, 2, func(i *Value) {
		x := in.At(i.Add(2)).Lanes(2).Load()
		b.IfElse(i.Eq(0), func() { sum.Set(x.Shuffle(x, []int{1, 0})) }, b.Barrier)
	})
	tile.At(0).Store(sum.Get().Narrow(dtype.BFloat16))
	return b.Finish()
}

func TestString(t *testing.T) {
	require.NoError(t, Verify(example()))
	assert.Equal(t, `kernel example(p0 []float16, p1 int32) threads=32 shared=64
  v0 int32 = param 1
  v1 float32x2 = const 0.5
  set r0 v1
  v3 int32 = const 0
  v4 int32 = const 2
  v5 int32 = for v3 v0 v4
    v6 float32x2 = load p0.float16+2 v5 _ _
    v7 bool = eq v5 v3
    if v7
      v9 float32x2 = shuffle v6 v6 [1 0]
      set r0 v9
    else
      barrier
  v12 float32x2 = get r0
  v13 float32x2 = narrow v12 bfloat16
  store shared@0.float32+0 v3 _ _ v13
`, example().String())
}

func TestKeySeesEveryDifference(t *testing.T) {
	first := func(k *Kernel, op Op) (found *Value) {
		k.Body.Walk(func(v *Value) {
			if v.Op == op && found == nil {
				found = v
			}
		})
		return found
	}
	original := example().Key()
	assert.Equal(t, original, example().Key())
	for name, change := range map[string]func(k *Kernel){
		"name":          func(k *Kernel) { k.Name = "other" },
		"threads":       func(k *Kernel) { k.Threads++ },
		"shared bytes":  func(k *Kernel) { k.SharedBytes++ },
		"private bytes": func(k *Kernel) { k.PrivateBytes++ },
		"private":       func(k *Kernel) { first(k, OpLoad).Access.Memory.Private = true },
		"barrier":       func(k *Kernel) { first(k, OpBarrier).Imm = 1 },
		"parameter":     func(k *Kernel) { k.Params[1].Type = I64 },
		"element":       func(k *Kernel) { k.Params[0].Memory.Elem = dtype.BFloat16 },
		"op":            func(k *Kernel) { first(k, OpEq).Op = OpNe },
		"argument":      func(k *Kernel) { first(k, OpEq).Args[1] = first(k, OpParam) },
		"lanes":         func(k *Kernel) { first(k, OpConst).Type.Lanes++ },
		"constant":      func(k *Kernel) { first(k, OpConst).Imm++ },
		"pattern":       func(k *Kernel) { first(k, OpShuffle).Pattern[0]++ },
		"variable":      func(k *Kernel) { first(k, OpGet).Var = &Var{ID: 1} },
		"displacement":  func(k *Kernel) { first(k, OpLoad).Access.Disp++ },
		"aligned":       func(k *Kernel) { first(k, OpLoad).Access.Aligned = true },
		"streaming":     func(k *Kernel) { first(k, OpLoad).Access.Streaming = true },
		"space":         func(k *Kernel) { first(k, OpStore).Access.Memory.Shared = false },
		"else":          func(k *Kernel) { first(k, OpIf).Else = nil },
	} {
		k := example()
		change(k)
		assert.NotEqual(t, original, k.Key(), name)
	}
}
