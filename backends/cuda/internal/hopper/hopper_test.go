package hopper_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/backends"
	_ "github.com/weft/weft/backends/cuda"
	"github.com/weft/weft/backends/cuda/internal/hopper"
	"github.com/weft/weft/backends/cuda/internal/ptx"
	"github.com/weft/weft/backends/cuda/internal/target"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/compose"
	"github.com/weft/weft/internal/debug"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/driver"
	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/fusion"
	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/internal/reference"
	"github.com/weft/weft/internal/simgpu"
	"github.com/weft/weft/internal/testenv"
	"github.com/weft/weft/kernels/portable"
	"github.com/weft/weft/scheduler"
)

// input returns an operand of the given shape.
type input func(shape ...int) *graph.Node

type testCase struct {
	name  string
	elem  dtype.DType
	build func(in input) *graph.Node
}

func swap(x *graph.Node) *graph.Node {
	axes := compose.AllAxes(len(x.Shape()))
	slices.Reverse(axes[len(axes)-2:])
	return graph.Permute(x, axes)
}

func crop(x *graph.Node, axis, start, n int) *graph.Node {
	return graph.Narrow(x, axis, graph.Range{Start: start, Len: n, Step: 1})
}

func gelu(x *graph.Node) *graph.Node {
	return compose.Widened(x, func(x *graph.Node) *graph.Node {
		return compose.Mul(compose.Mul(x, 0.5), compose.Add(graph.Apply(graph.OpErf, compose.Mul(x, 1/math.Sqrt2)), 1))
	})
}

func window(stride, dilation, before, after [2]int) graph.Window {
	return graph.Window{Stride: stride, Dilation: dilation, Before: before, After: after, Groups: 1}
}

var one, none = [2]int{1, 1}, [2]int{}

// cases are ragged in every size, and between them read each factor in each order.
var cases = []testCase{
	{"plain", dtype.Float16, func(in input) *graph.Node { return graph.MatMul(in(261, 136), in(136, 264)) }},
	{"linear gelu", dtype.Float16, func(in input) *graph.Node {
		return gelu(compose.Add(graph.MatMul(in(130, 200), swap(in(264, 200))), in(264)))
	}},
	{"transposed left, residual", dtype.BFloat16, func(in input) *graph.Node {
		return compose.Add(graph.MatMul(swap(in(75, 136)), swap(crop(in(70, 88), 1, 8, 75))), in(136, 70))
	}},
	{"broadcast batches, shallow", dtype.Float16, func(in input) *graph.Node {
		return graph.MatMul(swap(in(3, 1, 23, 72)), in(1, 2, 23, 40))
	}},
	{"batches as rows, stored transposed", dtype.BFloat16, func(in input) *graph.Node {
		return swap(graph.MatMul(in(3, 50, 16), swap(in(37, 16))))
	}},
	{"conv", dtype.Float16, func(in input) *graph.Node {
		y := graph.Conv(in(3, 9, 11, 72), graph.Permute(in(40, 72, 3, 3), []int{2, 3, 1, 0}), window(one, one, one, one))
		return compose.Binary(graph.OpMax, compose.Add(y, in(40)), 0)
	}},
	{"conv, uneven window", dtype.BFloat16, func(in input) *graph.Node {
		return graph.Conv(in(2, 23, 31, 24), in(2, 3, 24, 72), window([2]int{2, 3}, [2]int{3, 2}, [2]int{2, 0}, [2]int{1, 5}))
	}},
	{"conv, channels first", dtype.Float16, func(in input) *graph.Node {
		x := graph.Permute(in(2, 17, 13, 12), []int{0, 2, 3, 1})
		return graph.Permute(graph.Conv(x, in(3, 2, 17, 33), window(one, one, none, one)), []int{0, 3, 1, 2})
	}},
	{"conv, first layer", dtype.Float16, func(in input) *graph.Node {
		return graph.Conv(in(2, 29, 27, 3), in(7, 7, 3, 24), window([2]int{2, 2}, one, [2]int{3, 3}, [2]int{3, 3}))
	}},
	{"conv, one line", dtype.Float16, func(in input) *graph.Node {
		return graph.Conv(in(2, 1, 150, 80), in(1, 3, 80, 16), window(one, one, [2]int{0, 1}, [2]int{0, 1}))
	}},
}

// on builds a case on a device. Its inputs are the same each time, and small multiples of a half, so that
// sums are exact in any order.
func (c testCase) on(d *device.Device) *graph.Node {
	random := rand.New(rand.NewPCG(1, 2))
	return c.build(func(shape ...int) *graph.Node {
		n := graph.Shape(shape).Size()
		data := make([]byte, 2*n)
		for i := range n {
			bits, _ := dtype.FromFloat(c.elem, float64(random.IntN(5)-2)/2)
			dtype.Store(c.elem, data, i, bits)
		}
		x := scheduler.Host(c.elem, shape, data, false)
		if d != nil {
			x = graph.To(x, d)
		}
		return x
	})
}

// withoutCaches has each evaluation planned anew.
func withoutCaches(t *testing.T) {
	before := debug.Set(debug.Current() | debug.NoCache)
	t.Cleanup(func() { debug.Set(before) })
}

// eachTiling calls try with d tuned to each of the candidates that it is offered, in the order of their names.
func eachTiling(t *testing.T, d *device.Device, try func(i int)) {
	for i, count := 0, 1; i < count; i++ {
		asked := false
		restore := d.Tune(func(problem string, candidates []string) int {
			if !strings.HasPrefix(problem, "wgmma_") {
				return 0
			}
			asked, count = true, len(candidates)
			return slices.Index(candidates, slices.Sorted(slices.Values(candidates))[i])
		})
		try(i)
		restore()
		require.True(t, asked, "the template declined")
	}
}

// planner lowers for an H100, and keeps the tuned kernels instead of compiling them.
type planner struct {
	driver.Device
	kernels []*ir.Kernel
}

func (p *planner) Lower(g *fusion.Group, l *fusion.Lowering) error {
	h100 := target.Target{Arch: ptx.Hopper, Limits: portable.Limits{
		MaxThreads: 1024, SharedBytes: 227 << 10, ComputeUnits: 132, SubgroupSize: 32, MaxWorkgroups: math.MaxInt32,
	}}
	if !hopper.Lower(g, l, h100) {
		return portable.Lower(g, l, h100.Limits)
	}
	p.kernels = append(p.kernels, l.Launches[len(l.Launches)-1].Kernel)
	return nil
}

func (p *planner) Compile(kernels []*ir.Kernel) ([]driver.Program, error) {
	return make([]driver.Program, len(kernels)), nil
}

func TestKernelsAssembleWithoutSpills(t *testing.T) {
	ptxas := testenv.Tool(t, "ptxas")
	withoutCaches(t)
	for i, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			p := &planner{Device: simgpu.New()}
			d := device.New(p)
			eachTiling(t, d, func(int) {
				_, err := scheduler.Explain(c.on(d))
				require.NoError(t, err)
			})
			var kernels []*ir.Kernel
			for j, k := range p.kernels {
				require.NoError(t, ir.Verify(k))
				assert.LessOrEqual(t, k.SharedBytes, 227<<10)
				if i == 1 || (i+j)%6 == 0 { // every tiling with the heaviest epilogue, and a few with each other
					kernels = append(kernels, k)
				}
			}
			module, err := ptx.Emit(ptx.Hopper, kernels...)
			require.NoError(t, err)
			source := filepath.Join(t.TempDir(), "kernels.ptx")
			require.NoError(t, os.WriteFile(source, []byte(module.Source), 0o600))
			out, err := exec.CommandContext(t.Context(), ptxas, "-arch=sm_90a", "-warn-spills", source, "-o", source+".cubin").CombinedOutput()
			require.NoError(t, err, "%s", out)
			assert.Empty(t, string(out), "spills, and serialised matrix instructions, are warnings")
		})
	}
}

func openHopper(t testing.TB) *device.Device {
	opened, err := backends.Open("cuda")
	if err != nil {
		t.Skip(err)
	}
	t.Cleanup(func() { assert.NoError(t, opened.Close()) })
	d := (*device.Device)(opened)
	if d.Kind().ISA != "sm_90" {
		t.Skip("the GPU is not a Hopper")
	}
	return d
}

func TestEveryTilingMatchesTheReference(t *testing.T) {
	withoutCaches(t)
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			d := openHopper(t)
			want, err := reference.Eval(c.on(nil))
			require.NoError(t, err)
			eachTiling(t, d, func(tiling int) {
				result := c.on(d)
				data, err := scheduler.Read(t.Context(), result)
				require.NoError(t, err)
				assert.Empty(t, difference(want[0], reference.Decode(c.elem, result.Shape(), data)), "tiling %d", tiling)
			})
		})
	}
}

// difference describes the first element that is off by more than a rounding.
func difference(want, got reference.Array) string {
	for i := range want.Shape.Size() {
		if w, g := want.Float(i), got.Float(i); !(math.Abs(g-w) <= 1e-3*math.Abs(w)+1e-5) {
			return fmt.Sprintf("element %d of %v is %v, not %v", i, want.Shape, g, w)
		}
	}
	return ""
}
