package custom_test

import (
	"context"
	"fmt"
	"log"

	"github.com/weft/weft/backends"
	"github.com/weft/weft/internal/conformance/gokernels"
	"github.com/weft/weft/kernels"
	"github.com/weft/weft/ops"
	"github.com/weft/weft/ops/custom"
	"github.com/weft/weft/tensor"
)

// divide is what weft gen makes of this kernel:
//
//	//weft:kernel
//	func Divide(t kernels.Thread, out, a, b []int32) {
//		i := t.Global().X
//		out[2*i], out[2*i+1] = a[i]/b[i], a[i]%b[i]
//	}
var divide = gokernels.DivideKernel.Untyped()

func ExampleKernel_Launch() {
	must := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	dev, err := backends.Open("cpu")
	must(err)
	buffer := func(data ...int32) *backends.Buffer[int32] {
		b, err := backends.NewBuffer[int32](dev, len(data))
		must(err)
		must(b.Write(0, data))
		return b
	}
	out := buffer(0, 0, 0, 0)
	grid := backends.Grid{Groups: []int{1}, Threads: []int{2}}
	done, err := divide.Launch(dev.Queue(), grid, []any{out, buffer(17, 30), buffer(5, 7)})
	must(err)
	must(done.Wait(context.Background()))

	results := make([]int32, 4)
	must(out.Read(0, results))
	must(dev.Close())
	fmt.Println(results)
	// Output: [3 2 4 2]
}

func ExampleKernel_Apply() {
	a := tensor.From([]int32{17, 30}, 2)
	grid := backends.Grid{Groups: []int{1}, Threads: []int{2}}
	results := divide.Apply(grid, []any{tensor.Zeros[int32](2, 2), a, a.SubScalar(10)})
	fmt.Println(tensor.As[int32](results[0]).Data())
	// Output: [2 3 1 10] <nil>
}

func ExampleRegister() {
	err := custom.Register("divmod", custom.Op{
		Inputs: []string{"x"},
		Params: map[string]any{"by": 10},
		Apply: func(in []tensor.Any, params map[string]any) ([]tensor.Any, error) {
			n := in[0].Shape().Size()
			by := tensor.Full[int32](float64(params["by"].(int)), n)
			return divide.Apply(backends.Grid{Groups: []int{n}, Threads: []int{1}}, []any{tensor.Zeros[int32](n, 2), in[0], by}), nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	results, err := ops.Run("divmod", []tensor.Any{tensor.From([]int32{125, 61}, 2)}, map[string]any{"by": "60"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(tensor.As[int32](results[0]).Data())
	// Output: [2 5 1 1] <nil>
}

func ExampleVendor() {
	scale := custom.Vendor("scale", []custom.Param{custom.Out[float32]("y"), custom.Value[float32]("a")},
		custom.Variant{Language: backends.OpenCLC, Code: []byte(`
			__kernel void scale(__global float *y, float a) { y[get_global_id(0)] *= a; }`)},
		custom.Variant{Language: backends.CUDAC, Code: []byte(`
			extern "C" __global__ void scale(float *y, float a) { y[threadIdx.x] *= a; }`)})

	dev, err := backends.Open("auto")
	if err != nil {
		log.Fatal(err)
	}
	defer dev.Close()
	y := tensor.From([]float32{1, 2, 3}, 3).To(dev)
	fmt.Println(scale.Apply(backends.Grid{Groups: []int{1}, Threads: []int{3}}, []any{y, float32(2)})[0])
}

func ExampleSimulate() {
	squares := make([]int, 6)
	err := custom.Simulate(backends.Grid{Groups: []int{2}, Threads: []int{3}}, func(t kernels.Thread) {
		i := t.Global().X
		squares[i] = i * i
	})
	fmt.Println(squares, err)
	// Output: [0 1 4 9 16 25] <nil>
}
