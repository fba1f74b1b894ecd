package ops_test

import (
	"fmt"
	"math"

	"github.com/weft/weft/ops"
	"github.com/weft/weft/tensor"
)

// Find the pitch of half a second of a tone.
func ExampleRFFT() {
	const rate, n = 8000, 4000
	tone := ops.Sin(tensor.Arange[float32](0, n, 1).MulScalar(2 * math.Pi * 440 / rate))
	spectrum := ops.RFFT[complex64](tone)
	bin, err := ops.ArgMax(ops.Magnitude[float32](spectrum)).Item()
	fmt.Println(spectrum.Shape(), bin*rate/n, "Hz", err)
	// Output: (2001) 440 Hz <nil>
}

func ExampleFFT() {
	spectrum := ops.FFT(tensor.From([]complex64{1, 2, 3, 5}))
	fmt.Println(spectrum)
	fmt.Println(ops.Real[float32](ops.IFFT(spectrum)))
	// Output:
	// [11.+0.j -2.+3.j -3.+0.j -2.-3.j]
	// [1. 2. 3. 5.]
}
