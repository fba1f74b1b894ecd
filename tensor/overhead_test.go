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

// BenchmarkSmallCall is the fixed cost of calling a compiled function and reading its result.
func BenchmarkSmallCall(b *testing.B) {
	x, sum := tensor.From(make([]float32, 16)), make([]float32, 16)
	add := tensor.Compile(tensor.Tensor[float32].Add)
	b.ReportAllocs()
	for b.Loop() {
		if err := add(x, x).Into(sum); err != nil {
			b.Fatal(err)
		}
	}
}
