package main

import "github.com/weft/weft/kernels"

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
