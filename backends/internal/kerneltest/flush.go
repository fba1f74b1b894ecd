package kerneltest

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weft/weft/internal/driver"
	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/internal/ir/interp"
	"github.com/weft/weft/internal/ir/irtest"
)

// leastNormal has the types whose subnormals a device may flush.
var leastNormal = map[dtype.DType]float64{dtype.BFloat16: 0x1p-126, dtype.Float32: 0x1p-126, dtype.Float64: 0x1p-1022}

// flushes reports whether a device that says that it may flush subnormals does so.
func flushes(t *testing.T, d driver.Device) bool {
	t.Helper()
	if !d.Info().FlushesSubnormals {
		return false
	}
	b := ir.NewBuilder("triple", 1)
	place := b.Buffer(dtype.Float32).At(0)
	x := place.Load()
	place.Store(x.Gt(0).Select(x.MulAdd(2, x), 0)) // NVIDIA's Vulkan flushes in some instructions only
	k, data := b.Finish(), []uint32{1}
	programs, err := d.Compile([]*ir.Kernel{k})
	require.NoError(t, err)
	require.NoError(t, Runner(d, programs[0])(k, 1, []interp.Arg{{Data: dtype.Bytes(data)}}))
	return data[0] == 0
}

// eachFloat visits the elements of the buffers that may be flushed, by parameter and index.
func eachFloat(k *ir.Kernel, args []interp.Arg, visit func(elem dtype.DType, p, i int, magnitude float64)) {
	for p, param := range k.Params {
		if m := param.Memory; m != nil && leastNormal[m.Elem] != 0 {
			for i := range len(args[p].Data) / m.Elem.Size() {
				visit(m.Elem, p, i, math.Abs(dtype.ToFloat(m.Elem, dtype.Load(m.Elem, args[p].Data, i))))
			}
		}
	}
}

// checkFlushed is irtest.Check for a device that flushes. Tiny inputs become zero, so that
// only a last step underflows, and there zero passes for a subnormal.
func checkFlushed(c irtest.Case, run irtest.Runner) error {
	eachFloat(c.Kernel, c.Args, func(elem dtype.DType, p, i int, magnitude float64) {
		if magnitude != 0 && magnitude < math.Cbrt(leastNormal[elem]) {
			dtype.Store(elem, c.Args[p].Data, i, 0)
		}
	})
	return irtest.Check(c, func(k *ir.Kernel, groups int, got []interp.Arg) error {
		want := slices.Clone(got)
		for p := range want {
			want[p].Data = slices.Clone(want[p].Data)
		}
		if err := irtest.Interpret(k, groups, want); err != nil {
			return err
		}
		err := run(k, groups, got)
		eachFloat(k, want, func(elem dtype.DType, p, i int, magnitude float64) {
			if magnitude != 0 && magnitude < leastNormal[elem] && dtype.ToFloat(elem, dtype.Load(elem, got[p].Data, i)) == 0 {
				dtype.Store(elem, got[p].Data, i, dtype.Load(elem, want[p].Data, i))
			}
		})
		return err
	})
}

// dropSubnormals makes a kernel's subnormal constants zero.
func dropSubnormals(k *ir.Kernel) {
	k.Body.Walk(func(v *ir.Value) {
		if elem := v.Type.Elem; v.Op == ir.OpConst && math.Abs(dtype.ToFloat(elem, v.Imm)) < leastNormal[elem] {
			v.Imm &= 1 << (8*elem.Size() - 1)
		}
	})
}
