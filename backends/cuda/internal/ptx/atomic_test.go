package ptx

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/internal/ir/interp"
	"github.com/weft/weft/internal/ir/irtest"
)

func TestAtomicsTakeTheCheapestInstruction(t *testing.T) {
	for _, c := range []struct {
		arch Arch
		elem dtype.DType
		op   ir.AtomicOp
		used bool
		want string
	}{
		{50, dtype.Int32, ir.AtomicAdd, false, "red.global.add.u32"},
		{50, dtype.Int32, ir.AtomicAdd, true, "atom.global.add.u32"},
		{50, dtype.Int64, ir.AtomicMin, false, "red.global.min.s64"},
		{50, dtype.Float32, ir.AtomicSwap, false, "atom.global.exch.b32"},
		{50, dtype.Float32, ir.AtomicAdd, false, "red.global.add.f32"},
		{50, dtype.Float64, ir.AtomicAdd, false, "atom.global.cas.b64"},
		{60, dtype.Float64, ir.AtomicAdd, false, "red.global.add.f64"},
		{90, dtype.Float32, ir.AtomicMax, false, "atom.global.cas.b32"},
	} {
		b := ir.NewBuilder("test", 32)
		m := b.Buffer(c.elem)
		if old := m.At(0).Atomic(c.op, b.Param(ir.TypeOf(c.elem))); c.used {
			m.At(1).Store(old)
		}
		module, err := Emit(c.arch, b.Finish())
		require.NoError(t, err)
		assert.Contains(t, module.Source, c.want)
	}
}

// The interpreter runs the expansion, with an addition that flushes as the device's does.
func TestFloatAdditionKeepsSubnormals(t *testing.T) {
	flush := func(x *ir.Value) *ir.Value { return x.Abs().Lt(0x1p-126).Select(x.Mul(0), x) }
	flushing := func(p ir.Place, _ ir.AtomicOp, x *ir.Value) *ir.Value {
		return p.Update(func(old *ir.Value) *ir.Value { return flush(flush(old).Add(flush(x))) })
	}
	b := ir.NewBuilder("test", 1)
	m := b.Buffer(dtype.Float32)
	m.At(1).Store(m.At(0).Atomic(ir.AtomicAdd, m.At(1).Load()))
	k := b.Finish().ExpandAtomics(new(target).expansionOf).ExpandAtomics(func(*ir.Value) ir.Expansion { return flushing })
	var values []float32
	for _, x := range []float32{0, 0x1p-149, 0x1p-126 - 0x1p-149, 0x1p-126, 0x1p-102, 0x1p-101 - 0x1p-125, 0x1p-101, 1} {
		values = append(values, x, -x)
	}
	for _, old := range values {
		for _, x := range values {
			got := []float32{old, x}
			require.NoError(t, irtest.Interpret(k, 1, []interp.Arg{{Data: dtype.Bytes(got)}}))
			assert.Equal(t, math.Float32bits(old+x), math.Float32bits(got[0]), "%g + %g", old, x)
			assert.Equal(t, math.Float32bits(old), math.Float32bits(got[1]))
		}
	}
}
