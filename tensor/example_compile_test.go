package tensor_test

import (
	"fmt"

	"github.com/weft/weft/ops"
	"github.com/weft/weft/tensor"
)

func ExampleCompile() {
	weights := tensor.From([]float32{1, -1, 2, 0}, 2, 2)
	forward := tensor.Compile(func(x tensor.Tensor[float32]) tensor.Tensor[float32] {
		fmt.Println("planning for", x.Shape())
		return ops.Relu(ops.MatMul(x, weights))
	})
	fmt.Println(forward(tensor.From([]float32{1, 2}, 1, 2)).Data())
	fmt.Println(forward(tensor.From([]float32{-3, 4}, 1, 2)).Data())
	// Output:
	// planning for (1, 2)
	// [5 0] <nil>
	// [5 3] <nil>
}

func ExampleVar() {
	cache := tensor.NewVar(tensor.Zeros[float32](4))
	step := tensor.Compile(func(x tensor.Tensor[float32], position tensor.Tensor[int]) tensor.Tensor[float32] {
		cache.Store(cache.Load().Replace(x, tensor.Offset(position, 1))) // in place
		return ops.Sum(cache.Load())
	})
	for i, x := range []float32{5, 6, 7} {
		fmt.Println(step(tensor.From([]float32{x}), tensor.Scalar(i)).Item())
	}
	fmt.Println(cache.Load())
	// Output:
	// 5 <nil>
	// 11 <nil>
	// 18 <nil>
	// [5. 6. 7. 0.]
}

func ExampleExplain() {
	x := tensor.From([]float32{1, 2, 3, 4, 5, 6}, 2, 3)
	fmt.Println(tensor.Explain(ops.Sum(ops.Exp(x).AddScalar(1), ops.Axes(1))))
	// Output:
	// plan on cpu: 1 kernel, 0 B of intermediates
	//   1. rows (2) × (3): exp add sum
	//      reads 24 B, writes 8 B; runs rows
}
