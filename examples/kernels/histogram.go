package main

import (
	"context"
	"errors"

	"github.com/weft/weft/backends"
	"github.com/weft/weft/kernels"
)

// histogram adds the number of times that each byte occurs in data to its 256 counts. A block counts in
// shared memory first, where atomics are cheap.
//
//weft:kernel
func histogram(t kernels.Thread, counts []uint32, data []uint8) {
	own := kernels.Shared[uint32](t, 256)
	threads := t.BlockSize().X
	for i := t.Index().X; i < len(own); i += threads {
		own[i] = 0
	}
	t.Barrier()
	for i := t.Global().X; i < len(data); i += threads * t.GridSize().X {
		kernels.AtomicAdd(&own[data[i]], 1)
	}
	t.Barrier()
	for i := t.Index().X; i < len(own); i += threads {
		kernels.AtomicAdd(&counts[i], own[i])
	}
}

// countBytes launches the kernel on buffers, with no tensors.
func countBytes(ctx context.Context, dev *backends.Device, data []byte) ([]uint32, error) {
	counts := make([]uint32, 256)
	in, errIn := backends.NewBuffer[uint8](dev, len(data))
	out, errOut := backends.NewBuffer[uint32](dev, len(counts))
	if err := errors.Join(errIn, errOut); err != nil {
		return nil, err
	}
	defer in.Close()
	defer out.Close()
	if err := errors.Join(in.Write(0, data), out.Write(0, counts)); err != nil {
		return nil, err
	}
	done, err := histogramKernel.Launch(dev.Queue(), line(len(data)/64+1), out, in) // some 64 bytes a thread
	if err != nil {
		return nil, err
	}
	return counts, errors.Join(done.Wait(ctx), out.Read(0, counts))
}
