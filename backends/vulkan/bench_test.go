package vulkan

import (
	"fmt"
	"slices"
	"testing"

	"github.com/weft/weft/backends/internal/devicetest"
	"github.com/weft/weft/internal/driver"
)

func BenchmarkRun(b *testing.B) { devicetest.MeasureRun(b, openDevice(b)) }

func BenchmarkTransfer(b *testing.B) { devicetest.MeasureTransfer(b, openDevice(b)) }

func BenchmarkReplay(b *testing.B) {
	d, ctx := openDevice(b), b.Context()
	for _, groups := range []int{1, 1 << 14} {
		memory, scalars, one := []driver.Memory{devicetest.Alloc(b, d, 4096*groups)}, []uint64{1}, devicetest.Increment(b, d, groups, 0)
		for _, n := range []int{minRecorded, 64} {
			calls, name := slices.Repeat(one, n), fmt.Sprintf("%d of %d groups", n, groups)
			r := d.Record(calls)
			devicetest.Measure(b, d, name+" launched", 0, func() error { return d.Run(ctx, calls, memory, scalars) })
			devicetest.Measure(b, d, name+" replayed", 0, func() error { return r.Run(ctx, memory, scalars) })
		}
	}
}
