package tensor_test

import (
	"errors"
	"fmt"

	"github.com/weft/weft/tensor"
)

func Example() {
	a := tensor.From([]float32{1, 2, 3, 4, 5, 6}, 2, 3)
	b := tensor.Full[float32](0.5, 3)
	y := a.Mul(b).AddScalar(1) // nothing has run yet
	fmt.Println(y.Data())
	fmt.Println(y)
	// Output:
	// [1.5 2 2.5 3 3.5 4] <nil>
	// [[1.5 2.  2.5]
	//  [3.  3.5 4. ]]
}

func ExampleTensor_Slice() {
	x := tensor.Arange[int](0, 12, 1).Reshape(3, 4)
	fmt.Println(x.Slice(tensor.At(-1)))                        // x[-1]
	fmt.Println(x.Slice(tensor.Ellipsis, tensor.At(1)))        // x[..., 1]
	fmt.Println(x.Slice(tensor.Start(1), tensor.All.Step(-2))) // x[1:, ::-2]
	// Output:
	// [ 8  9 10 11]
	// [1 5 9]
	// [[ 7  5]
	//  [11  9]]
}

func ExampleTensor_Replace() {
	x := tensor.Arange[int](0, 5, 1)
	fmt.Println(x.Replace(x.Slice(tensor.Stop(-1)), tensor.Start(1))) // x[1:] = x[:-1]
	fmt.Println(x.Replace(tensor.Scalar(9), tensor.All.Step(2)))      // x[::2] = 9
	// Output:
	// [0 0 1 2 3]
	// [9 1 9 3 9]
}

func ExampleOffset() {
	cache, position := tensor.Zeros[float32](5), tensor.Scalar(3)
	fmt.Println(cache.Replace(tensor.From([]float32{7, 8}), tensor.Offset(position, 2)))
	// Output: [0. 0. 0. 7. 8.]
}

func ExampleTensor_Err() {
	y := tensor.Ones[float32](2, 3).Add(tensor.Ones[float32](4)).MulScalar(2)
	if e, ok := errors.AsType[*tensor.Error](y.Err()); ok {
		fmt.Println(e.Op, e.Shapes, errors.Is(e, tensor.ErrShape))
	}
	// Output: tensor.Tensor.Add [(2, 3) (4)] true
}

func ExampleCast() {
	fmt.Println(tensor.Cast[uint8](tensor.From([]float32{2.7, 300, -5})))
	// Output: [  2 255   0]
}

func ExampleAs() {
	var loaded tensor.Any = tensor.From([]float64{1, 2})
	if loaded.DType() == tensor.Float64 {
		fmt.Println(tensor.As[float64](loaded).Neg())
	}
	// Output: [-1. -2.]
}
