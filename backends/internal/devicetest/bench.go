package devicetest

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weft/weft/internal/driver"
)

// Measure times step, with one wait for the device at the end.
func Measure(b *testing.B, d driver.Device, name string, bytes int, step func() error) {
	b.Helper()
	b.Run(name, func(b *testing.B) {
		b.SetBytes(int64(bytes))
		b.ReportAllocs()
		for range b.N {
			if err := step(); err != nil {
				b.Fatal(err)
			}
		}
		require.NoError(b, d.Sync())
	})
}

// MeasureRun times launches, and a kernel that only memory holds back.
func MeasureRun(b *testing.B, d driver.Device) {
	b.Helper()
	const groups = 1 << 16
	ctx, small, large := b.Context(), Increment(b, d, 1, 0), Increment(b, d, groups, 0)
	memory, scalars := []driver.Memory{Alloc(b, d, 4096*groups)}, []uint64{1}
	require.NoError(b, d.Upload(memory[0], Noise(4096*groups)))
	Measure(b, d, "no launch", 0, func() error { return d.Run(ctx, nil, nil, nil) })
	Measure(b, d, "launch", 0, func() error { return d.Run(ctx, small, memory, scalars) })
	Measure(b, d, "launch and wait", 0, func() error {
		if err := d.Run(ctx, small, memory, scalars); err != nil {
			return err
		}
		return d.Sync()
	})
	Measure(b, d, "read and write", 2*4096*groups, func() error { return d.Run(ctx, large, memory, scalars) })
}

// MeasureTransfer times uploads and downloads.
func MeasureTransfer(b *testing.B, d driver.Device) {
	b.Helper()
	for _, n := range []int{64, 1 << 20, 256 << 20} {
		m, host := Alloc(b, d, n), Noise(n)
		Measure(b, d, fmt.Sprint("upload ", n), n, func() error { return d.Upload(m, host) })
		Measure(b, d, fmt.Sprint("download ", n), n, func() error { return d.Download(host, m) })
	}
}
