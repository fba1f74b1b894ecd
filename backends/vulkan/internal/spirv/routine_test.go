package spirv

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/internal/ir/interp"
	"github.com/weft/weft/internal/ir/irtest"
)

const samples, sampleLanes = 1 << 17, 64

// awkward returns three columns of floats: specials, subnormals, and significands with few bits set or
// few clear, which make ties. Some of the last column nearly cancel the product of the others.
func awkward(f format) []byte {
	rng := rand.New(rand.NewPCG(1, 2))
	data := make([]byte, 3*samples*f.float.Size())
	for i := range 3 * samples {
		sparse := uint64(1) << rng.IntN(f.fraction)
		sparse |= sparse >> rng.IntN(f.fraction)
		fraction := []uint64{0, sparse, -sparse, f.unit() - 1, rng.Uint64(), rng.Uint64(), rng.Uint64() >> rng.IntN(64)}[rng.IntN(7)]
		exponent := []int{0, 2*f.bias + 1, rng.IntN(4), rng.IntN(2 * f.bias), f.bias - rng.IntN(f.width), f.bias + rng.IntN(4)}[rng.IntN(6)]
		bits := rng.Uint64()&f.signBit() | uint64(exponent)<<f.fraction | fraction&(f.unit()-1)
		if i >= 2*samples && i%4 == 0 {
			at := func(i int) float64 { return dtype.ToFloat(f.float, dtype.Load(f.float, data, i)) }
			bits, _ = dtype.FromFloat(f.float, -at(i-samples)*at(i-2*samples))
			bits ^= rng.Uint64N(3)
		}
		dtype.Store(f.float, data, i, bits)
	}
	return data
}

// overColumns returns a kernel that stores r of some columns over the first.
func overColumns(elem dtype.DType, columns int, r routine) *ir.Kernel {
	b := ir.NewBuilder("test", 1)
	data, args := b.Buffer(elem), make([]*ir.Value, columns)
	for i := range args {
		args[i] = data.At(b.Group().Mul(sampleLanes).Add(i * samples)).Lanes(sampleLanes).Load()
	}
	data.At(b.Group().Mul(sampleLanes)).Store(r(args...))
	return b.Finish()
}

// agree checks that the interpreter gets the same from two kernels of overColumns.
func agree(t *testing.T, name string, want, got *ir.Kernel, data []byte) {
	t.Helper()
	c := irtest.Case{Name: name, Kernel: want, Groups: samples / sampleLanes, Args: []interp.Arg{{Data: data}}}
	assert.NoError(t, irtest.Check(c, func(_ *ir.Kernel, groups int, args []interp.Arg) error {
		return irtest.Interpret(got, groups, args)
	}))
}

// loosen spoils the reciprocals in k by a factor, as a device may.
func loosen(k *ir.Kernel, factor float64) *ir.Kernel {
	var constants []*ir.Value
	k.Body.Walk(func(v *ir.Value) {
		if v.Op == ir.OpDiv {
			elem := v.Type.Elem
			bits, _ := dtype.FromFloat(elem, factor*dtype.ToFloat(elem, v.Args[0].Imm))
			v.Args[0] = &ir.Value{ID: k.NumValues, Op: ir.OpConst, Type: v.Type, Imm: bits}
			constants = append(constants, v.Args[0])
			k.NumValues++
		}
	})
	k.Body.Values = append(constants, k.Body.Values...)
	return k
}

func TestRoutinesRoundCorrectly(t *testing.T) {
	for _, scalar := range []ir.Type{ir.F32, ir.F64} {
		elem, data := scalar.Elem, awkward(formatOf(&ir.Value{Type: scalar}))
		quotient := overColumns(elem, 2, func(v ...*ir.Value) *ir.Value { return v[0].Div(v[1]) })
		root := overColumns(elem, 1, func(v ...*ir.Value) *ir.Value { return v[0].Sqrt() })
		for _, factor := range []float64{1, 1 + math.Ldexp(1, -22), 1 - math.Ldexp(1, -22)} {
			agree(t, "quotient", quotient, loosen(overColumns(elem, 2, floatQuotient), factor), data)
			agree(t, "root", root, loosen(overColumns(elem, 1, squareRoot), factor), data)
		}
		fma := overColumns(elem, 3, func(v ...*ir.Value) *ir.Value { return v[0].FMA(v[1], v[2]) })
		agree(t, "fma in integers", fma, overColumns(elem, 3, fmaInIntegers), data)
		if elem == dtype.Float32 {
			agree(t, "fma in float64", fma, overColumns(elem, 3, fmaInFloat64), data)
		}
	}
}

func TestFloat16Routines(t *testing.T) {
	want := overColumns(dtype.Float32, 1, func(v ...*ir.Value) *ir.Value { return v[0].Narrow(dtype.Float16) })
	got := overColumns(dtype.Float32, 1, func(v ...*ir.Value) *ir.Value { return fromFloat16(toFloat16(v[0])) })
	agree(t, "float16", want, got, awkward(formatOf(&ir.Value{Type: ir.F32})))
}
