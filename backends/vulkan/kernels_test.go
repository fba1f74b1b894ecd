package vulkan

import (
	"flag"
	"hash/crc32"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/backends/internal/kerneltest"
	"github.com/weft/weft/internal/ir/irtest"
)

var allKernels = flag.Bool("allkernels", false, "run every kernel on a software device too, which takes minutes")

// troublesome lists the cases in which a driver's own instruction would not do as the IR does.
var troublesome = []string{
	"op/div/int32", "op/rem/int64", "op/max/float32", "op/uncontracted/float32", "op/fma/float32", "op/fma/float64",
	"op/round/float64", "op/trunc/float64", "narrow/float32", "memory/alias/uint32", "threads/exchange/int64", "random/x1/5",
	"atomic/buffer/int32", "atomic/contended/float32", "control/while/int32", "memory/private/int8x4", "threads/buffer",
}

func checkKernels(t *testing.T, d *device, keep func(name string) bool) {
	t.Helper()
	cases := kerneltest.Cases(irtest.Target{VectorBytes: 16, Threads: max(64, d.target.Subgroup), Subgroup: d.target.Subgroup})
	kerneltest.Check(t, d, slices.DeleteFunc(cases, func(c irtest.Case) bool { return !keep(c.Name) }))
}

func TestKernelsMatchTheInterpreter(t *testing.T) {
	d := openDevice(t)
	checkKernels(t, d, func(name string) bool {
		sampled := crc32.ChecksumIEEE([]byte(name))%16 == 0 && !strings.HasPrefix(name, "random/")
		return *allKernels || !d.info.Software || sampled || slices.Contains(troublesome, name)
	})
}

// Whatever this device is, it gets the code of one that promises the least.
func TestMendedKernelsMatchTheInterpreter(t *testing.T) {
	d := openDevice(t)
	d.target.SplitFMA, d.target.ExactDivision, d.target.Float16 = true, false, false
	checkKernels(t, d, func(name string) bool {
		return slices.Contains([]string{"op/div/float32", "op/sqrt/float32", "op/sqrt/float64", "op/fma/float32", "narrow/float32"}, name)
	})
}
