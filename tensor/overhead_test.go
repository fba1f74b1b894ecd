package tensor_test

import (
	"testing"

	"github.com/weft/weft/tensor"
)

// BenchmarkSmallAdd is the fixed cost of building, evaluating and reading one op.
func BenchmarkSmallAdd(b *testing.B) {
	x, y := tensor.From(make([]float32, 16)), tensor.From(make([]float32, 16))
	sum := make([]float32, 16)
	b.ReportAllocs()
	for b.Loop() {
		if err := x.Add(y).Into(sum); err != nil {
			b.Fatal(err)
		}
	}
}
