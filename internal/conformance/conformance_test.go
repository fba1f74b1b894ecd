package conformance_test

import (
	"flag"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/backends"
	_ "github.com/weft/weft/backends/all"
	"github.com/weft/weft/internal/conformance"
	"github.com/weft/weft/internal/debug"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/simgpu"
)

var (
	graphs = flag.Uint64("graphs", 150, "random graphs for each device")
	first  = flag.Uint64("first", 100, "the first random graph's seed")
)

// onEachDevice runs test on every way that this machine has to compute.
func onEachDevice(t *testing.T, test func(t *testing.T, d *backends.Device, interpreted bool)) {
	t.Helper()
	devices := []struct {
		name  string
		flags debug.Flags
	}{{"cpu", 0}, {"avx2", debug.NoAVX512}, {"interpreter", debug.NoJIT}, {"simgpu", 0}, {"cuda", 0}}
	for _, kind := range devices {
		t.Run(kind.name, func(t *testing.T) {
			defer debug.Set(debug.Set(debug.Current() | debug.Verify | kind.flags))
			var d *backends.Device
			var err error
			switch kind.name {
			case "simgpu":
				d = (*backends.Device)(device.New(simgpu.New()))
			case "cuda":
				if d, err = backends.Open(kind.name); err != nil {
					t.Skip(err)
				}
			default:
				d, err = backends.Open("cpu", backends.Threads(4))
			}
			require.NoError(t, err)
			test(t, d, kind.name == "simgpu" || kind.name == "interpreter")
			assert.NoError(t, d.Close())
		})
	}
}

func TestConformance(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d *backends.Device, interpreted bool) {
		for _, c := range conformance.Cases() {
			if !c.Large || !interpreted {
				t.Run(c.Name, func(t *testing.T) { assert.NoError(t, c.Run(d)) })
			}
		}
	})
}

func TestRandomGraphs(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d *backends.Device, _ bool) {
		failures := 0
		for seed := *first; seed < *first+*graphs && failures < 3; seed++ {
			if !assert.NoError(t, conformance.RandomGraph(d, seed)) {
				failures++
			}
		}
	})
}
