package cuda

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weft/weft/internal/driver"
)

// measure times step, with one wait for the device at the end.
func measure(b *testing.B, d *device, name string, bytes int, step func() error) {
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

func BenchmarkRun(b *testing.B) {
	d, ctx := openGPU(b), b.Context()
	const groups = 1 << 16
	small, large := increment(b, d, 1, 0), increment(b, d, groups, 0)
	memory, scalars := []driver.Memory{alloc(b, d, 4096*groups)}, []uint64{1}
	require.NoError(b, d.Upload(memory[0], noise(4096*groups)))
	measure(b, d, "context alone", 0, func() error { return d.Run(ctx, nil, nil, nil) })
	measure(b, d, "launch", 0, func() error { return d.Run(ctx, small, memory, scalars) })
	measure(b, d, "launch and wait", 0, func() error {
		if err := d.Run(ctx, small, memory, scalars); err != nil {
			return err
		}
		return d.Sync()
	})
	measure(b, d, "read and write", 2*4096*groups, func() error { return d.Run(ctx, large, memory, scalars) })
}

func BenchmarkAlloc(b *testing.B) {
	d := openGPU(b)
	measure(b, d, "and free", 0, func() error {
		m, err := d.Alloc(4096)
		d.Free(m)
		return err
	})
}

func BenchmarkTransfer(b *testing.B) {
	d := openGPU(b)
	for _, n := range []int{64, 1 << 20, 256 << 20} {
		m, host := alloc(b, d, n), noise(n)
		measure(b, d, fmt.Sprint("upload ", n), n, func() error { return d.Upload(m, host) })
		measure(b, d, fmt.Sprint("download ", n), n, func() error { return d.Download(host, m) })
	}
}

func BenchmarkReplay(b *testing.B) {
	d, ctx := openGPU(b), b.Context()
	memory, one := []driver.Memory{zeroed(b, d)}, increment(b, d, 1, 0)
	for _, n := range []int{2, 4, 64} {
		calls, scalars := slices.Repeat(one, n), []uint64{1}
		r := d.Record(calls)
		measure(b, d, fmt.Sprint(n, " launches"), 0, func() error { return d.Run(ctx, calls, memory, scalars) })
		measure(b, d, fmt.Sprint(n, " replayed"), 0, func() error { return r.Run(ctx, memory, scalars) })
		measure(b, d, fmt.Sprint(n, " all changed"), 0, func() error {
			scalars[0]++
			return r.Run(ctx, memory, scalars)
		})
		measure(b, d, fmt.Sprint(n, " recorded anew"), 0, func() error { return d.Record(calls).Run(ctx, memory, scalars) })
	}
}
