package cuda

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weft/weft/backends"
	"github.com/weft/weft/backends/cuda/internal/ptx"
	"github.com/weft/weft/backends/cuda/internal/ptxas"
	"github.com/weft/weft/backends/cuda/internal/target"
	"github.com/weft/weft/internal/conformance"
	wrapper "github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/driver"
	"github.com/weft/weft/internal/fusion"
	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/internal/simgpu"
	"github.com/weft/weft/internal/testenv"
	"github.com/weft/weft/kernels/portable"
)

// dryRun lowers as an NVIDIA GPU does, keeps the kernels by name, and runs nothing.
type dryRun struct {
	driver.Device
	gpu     device
	kernels map[string][]*ir.Kernel
}

func (d *dryRun) Lower(g *fusion.Group, l *fusion.Lowering) error { return d.gpu.Lower(g, l) }

func (d *dryRun) Compile(kernels []*ir.Kernel) ([]driver.Program, error) {
	for _, k := range kernels {
		d.kernels[k.Name] = append(d.kernels[k.Name], k)
	}
	return make([]driver.Program, len(kernels)), nil
}

func (d *dryRun) Run(context.Context, []driver.Call, []driver.Memory, []uint64) error { return nil }

// Every kernel that the conformance suite's template cases make must verify and translate, and a few
// from each template must assemble; all of them would take minutes.
func TestEveryTemplateAssembles(t *testing.T) {
	const samples = 2
	assembler := ptxas.Find(t)
	for arch, shared := range map[ptx.Arch]int{60: 48 << 10, 86: 99 << 10, 90: 227 << 10} {
		t.Run(fmt.Sprint("sm_", arch), func(t *testing.T) {
			if !assembler.Knows(t, arch) {
				testenv.Missing(t, "this ptxas has dropped the architecture")
			}
			limits := portable.Limits{MaxThreads: 1024, SharedBytes: shared, ComputeUnits: 132, SubgroupSize: 32, MaxWorkgroups: maxGroups}
			d := &dryRun{Device: simgpu.New(), kernels: map[string][]*ir.Kernel{}}
			d.gpu.target = target.Target{Limits: limits, Arch: arch}
			opened := (*backends.Device)(wrapper.New(d))
			for _, c := range conformance.Cases() {
				if !c.Large && (strings.HasPrefix(c.Name, "template/") || strings.HasPrefix(c.Name, "primitive/index/")) {
					_ = c.Run(opened) // its results are wrong, since nothing runs
				}
			}
			require.Contains(t, d.kernels, "rows")
			for name, kernels := range d.kernels {
				var modules []*ptx.Module
				for _, k := range kernels {
					require.NoError(t, ir.Verify(k))
					require.LessOrEqual(t, k.SharedBytes, shared, name)
					module, err := ptx.Emit(arch, k)
					require.NoError(t, err)
					modules = append(modules, module)
				}
				for run := range slices.Chunk(modules, (len(modules)+samples-1)/samples) {
					assembler.Assemble(t, arch, run[len(run)-1])
				}
			}
		})
	}
}
