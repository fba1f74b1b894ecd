package ir

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/internal/dtype"
)

func opsOf(b *Block) (ops []Op) {
	for _, v := range b.Values {
		ops = append(ops, v.Op)
	}
	return ops
}

func TestOnlyPureValuesAreShared(t *testing.T) {
	b := NewBuilder("k", 1)
	x, place := b.Param(F32), b.Buffer(dtype.Float32).At(0)
	sum, load := x.Add(1), place.Load()
	assert.Same(t, sum, x.Add(1.0))
	assert.NotSame(t, sum, x.Splat(4).Add(1))
	assert.NotSame(t, x.Like(0), x.Like(math.Copysign(0, -1)))
	assert.NotSame(t, load, place.Load())
}

func TestInvariantsLeaveLoopsButNotBranches(t *testing.T) {
	b := NewBuilder("k", 1)
	out, x := b.Buffer(dtype.Float32), b.Param(F32)
	b.For(0, 8, 1, func(i *Value) {
		out.At(i).Store(x.Sqrt())
		b.If(i.Eq(1), func() { out.At(i).Store(x.Neg()) })
	})
	out.At(0).Store(x.Neg()) // cannot use the one in the branch
	k := b.Finish()
	require.NoError(t, Verify(k))
	require.Equal(t, []Op{OpParam, OpConst, OpConst, OpConst, OpSqrt, OpFor, OpNeg, OpStore}, opsOf(k.Body))
	loop := k.Body.Values[5].Body
	require.Equal(t, []Op{OpStore, OpEq, OpIf}, opsOf(loop))
	assert.Equal(t, []Op{OpNeg, OpStore}, opsOf(loop.Values[2].Body))
}

func TestFinishDropsUnusedValuesAndRenumbers(t *testing.T) {
	b := NewBuilder("k", 1)
	m := b.Buffer(dtype.Int32)
	m.At(b.Thread()).Load().Mul(3)
	m.At(b.Group()).Store(b.Group())
	k := b.Finish()
	require.Equal(t, []Op{OpGroup, OpStore}, opsOf(k.Body))
	assert.Equal(t, []int{0, 1, 2}, []int{k.Body.Values[0].ID, k.Body.Values[1].ID, k.NumValues})
}

func TestFolding(t *testing.T) {
	b := NewBuilder("k", 1)
	i, j, u, x, yes := b.Param(I32), b.Param(I32), b.Param(U32), b.Param(F32), b.Const(Bool, true)
	for name, same := range map[string][2]*Value{
		"wrapping":       {i.Like(math.MaxInt32).Add(1), i.Like(math.MinInt32)},
		"signed order":   {i.Like(-1).Lt(0), yes},
		"unsigned order": {u.Like(-1).Min(5), u.Like(5)},
		"identities":     {i.Add(0).Mul(1).Div(1).Shl(0).Xor(0), i},
		"zero":           {i.Mul(0), i.Like(0)},
		"cancelling":     {i.Add(3).Sub(3), i},
		"sums":           {i.Add(1).Add(j.Add(2)), i.Add(j).Add(3)},
		"products":       {i.Add(2).Mul(4), i.Mul(4).Add(8)},
		"unsigned div":   {u.Div(8), u.Shr(3)},
		"unsigned rem":   {u.Rem(8), u.And(7)},
		"conversion":     {i.Like(-1).Convert(dtype.Uint32), u.Like(uint64(math.MaxUint32))},
		"select":         {yes.Select(i, j), i},
		"lane of pack":   {b.Pack(i, j).Lane(1), j},
		"lane of splat":  {x.Splat(4).Lane(2), x},
	} {
		assert.Same(t, same[1], same[0], name)
	}
	assert.Equal(t, OpDiv, i.Div(8).Op, "a shift would round negative numbers down")
	assert.Equal(t, OpAdd, x.Add(0).Op, "-0 + 0 is +0")
	assert.Equal(t, OpMul, x.Mul(0).Op, "NaN * 0 is NaN")
}

func TestConstantBranchesLeaveNoIf(t *testing.T) {
	b := NewBuilder("k", 1)
	b.IfElse(b.Const(Bool, false), func() { t.Error("built a dead branch") }, b.Barrier)
	b.If(nil, b.Barrier)
	assert.Equal(t, []Op{OpBarrier, OpBarrier}, opsOf(b.Finish().Body))
}

func TestConstantPartOfAnIndexIsADisplacement(t *testing.T) {
	b := NewBuilder("k", 1)
	load := b.Buffer(dtype.Float16).At(b.Group().Sub(5)).Lanes(8).Load()
	assert.Same(t, b.Group(), load.Index())
	assert.Equal(t, int64(-5), load.Access.Disp)
	assert.Equal(t, F32.Vec(8), load.Type)
}

func TestSharedMemoryIsAligned(t *testing.T) {
	b := NewBuilder("k", 1)
	b.Shared(dtype.Int8, 65)
	assert.Equal(t, 128, b.Shared(dtype.Float64, 1).Offset)
	assert.Equal(t, 192, b.Finish().SharedBytes)
}

func TestOperandsOfTheWrongTypePanic(t *testing.T) {
	b := NewBuilder("k", 1)
	assert.Panics(t, func() { b.Group().Add(0.5) })
	assert.Panics(t, func() { b.Group().Add(b.Param(F32)) })
}
