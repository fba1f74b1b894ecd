package cuda

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weft/weft/backends/cuda/internal/ptx"
	"github.com/weft/weft/backends/internal/kerneltest"
	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/internal/ir/irtest"
)

func TestKernelsMatchTheInterpreter(t *testing.T) {
	for _, oldest := range []bool{false, true} {
		t.Run(fmt.Sprint("oldest instructions=", oldest), func(t *testing.T) {
			d := openGPU(t)
			cases := kerneltest.Cases(irtest.Target{VectorBytes: 64, Threads: 64, Subgroup: 32})
			if oldest {
				d.compiler.properties.Major, d.compiler.properties.Minor = 5, 0
				cases = slices.DeleteFunc(cases, func(c irtest.Case) bool {
					return ptxOf(t, ptx.Maxwell, c.Kernel) == ptxOf(t, ptx.Ampere, c.Kernel)
				})
			}
			kerneltest.Check(t, d, cases)
		})
	}
}

func ptxOf(t *testing.T, arch ptx.Arch, k *ir.Kernel) string {
	module, err := ptx.Emit(arch, k)
	require.NoError(t, err)
	return module.Source
}
