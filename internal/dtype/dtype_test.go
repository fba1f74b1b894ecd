package dtype

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNamesAgreeWithProperties(t *testing.T) {
	for _, d := range All {
		name := d.String()
		assert.Equal(t, strings.Contains(name, "float"), d.IsFloat(), name)
		assert.Equal(t, strings.Contains(name, "int"), d.IsInteger(), name)
		assert.Equal(t, strings.HasPrefix(name, "int"), d.IsSigned(), name)
		if d != Bool {
			assert.True(t, strings.HasSuffix(name, fmt.Sprint(8*d.Size())), name)
			assert.Equal(t, max(4, d.Size()), Compute(d).Size(), name)
			assert.Equal(t, d.IsSigned(), Compute(d).IsSigned(), name)
		}
	}
	assert.Equal(t, "invalid", DType(200).String())
	assert.Zero(t, DType(200).Size())
}

func TestFromFloatRefusesWhatAnIntegerCannotHold(t *testing.T) {
	for _, c := range []struct {
		d             DType
		fits, refused []float64
	}{
		{Bool, []float64{0, 1}, []float64{2, -1}},
		{Int8, []float64{-128, 127}, []float64{-129, 128}},
		{Uint16, []float64{0, 65535}, []float64{-1, 65536}},
		{Int64, []float64{-0x1p63, 0x1p63 - 1024}, []float64{0x1p63}},
		{Uint64, []float64{0x1p64 - 2048}, []float64{0x1p64}},
	} {
		for _, v := range c.fits {
			bits, ok := FromFloat(c.d, v)
			assert.True(t, ok, "%v %v", c.d, v)
			assert.Equal(t, v, ToFloat(c.d, bits))
		}
		for _, v := range append(c.refused, 0.5, math.NaN(), math.Inf(1), math.Inf(-1)) {
			_, ok := FromFloat(c.d, v)
			assert.False(t, ok, "%v %v", c.d, v)
		}
	}
}

func TestFromFloatRoundsToNearestEven(t *testing.T) {
	for _, c := range []struct {
		d       DType
		v, want float64
	}{
		{Float32, 1 + 0x1p-24, 1},
		{Float16, 2049, 2048},
		{Float16, 2051, 2052},
		{Float16, 65520, math.Inf(1)},
		{Float16, 0x3p-25, 0x1p-23},
		{BFloat16, 257, 256},
		{BFloat16, 259, 260},
		{BFloat16, math.MaxFloat32, math.Inf(1)},
	} {
		bits, _ := FromFloat(c.d, c.v)
		assert.Equal(t, c.want, ToFloat(c.d, bits), "%v %v", c.d, c.v)
	}
}

func TestBFloat16KeepsNaN(t *testing.T) {
	for _, bits := range []uint32{0x7f800001, 0x7fffffff, 0xffffffff} {
		half := BFloat16Bits(math.Float32frombits(bits))
		assert.True(t, math.IsNaN(ToFloat(BFloat16, uint64(half)<<16)), "%#x", bits)
	}
}

func TestLimitsSurviveMemoryAndWrapAround(t *testing.T) {
	for _, d := range All {
		lo, hi := Limits(d)
		data := make([]byte, 3*d.Size())
		Store(d, data, 2, hi)
		Store(d, data, 0, lo)
		assert.Equal(t, []uint64{lo, 0, hi}, []uint64{Load(d, data, 0), Load(d, data, 1), Load(d, data, 2)}, d)
		assert.Less(t, ToFloat(d, lo), ToFloat(d, hi), d)
		if d.IsInteger() {
			assert.Equal(t, lo, Wrap(d, hi+1), d)
		}
	}
	assert.Equal(t, uint64(1), Load(Bool, []byte{0x80}, 0))
}

func TestBytesAndSliceShareMemory(t *testing.T) {
	values := []int16{1, 2}
	require.Len(t, Bytes(values), 4)
	Slice[int16](Bytes(values))[1] = -3
	assert.Equal(t, []int16{1, -3}, values)
	assert.Empty(t, Slice[int16](nil))
}
