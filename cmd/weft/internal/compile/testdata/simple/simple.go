package simple

import (
	"math"

	"github.com/weft/weft/kernels"
)

func square(x float32) float32 { return x * x }

//weft:kernel
func norms(t kernels.Thread, out, in []float32, n int) {
	row := t.Global().X
	if row >= len(out) {
		return
	}
	var sum float32
	for i := 0; i < n; i++ {
		if i == row {
			continue
		}
		sum += square(in[row*n+i])
	}
	out[row] = float32(math.Sqrt(float64(sum)))
}

//weft:kernel
func count(t kernels.Thread, total []int32, in []uint8, side kernels.Const) {
	n := int(side * side)
	seen := kernels.Shared[bool](t, n)
	for _, x := range in {
		if seen[x] {
			break
		}
		kernels.AtomicAdd(&total[0], 1)
	}
}
