package nn_test

import (
	"fmt"
	"log"

	"github.com/weft/weft/nn"
	"github.com/weft/weft/ops"
	"github.com/weft/weft/tensor"
)

// XOR is a model with the weights hidden.weight, hidden.bias and out.weight.
type XOR struct {
	Hidden nn.Linear[float32]
	Output nn.Linear[float32] `nn:"out"`
}

func (m *XOR) Forward(x tensor.Tensor[float32]) tensor.Tensor[float32] {
	return m.Output.Forward(ops.Relu(m.Hidden.Forward(x)))
}

func Example() {
	model := &XOR{nn.NewLinear[float32](2, 2), nn.NewLinear[float32](2, 1, nn.NoBias)}
	weights := map[string]tensor.Any{ // as from safetensors.Load
		"hidden.weight": tensor.From([]float32{1, 1, 1, 1}, 2, 2),
		"hidden.bias":   tensor.From([]float32{0, -1}),
		"out.weight":    tensor.From([]float32{1, -2}, 1, 2),
	}
	if err := nn.Load(model, weights); err != nil {
		log.Fatal(err)
	}
	if err := nn.Convert(model, tensor.Float16); err != nil { // it still computes in float32
		log.Fatal(err)
	}
	forward := tensor.Compile(model.Forward)
	fmt.Println(forward(tensor.From([]float32{0, 0, 0, 1, 1, 0, 1, 1}, 4, 2)).Data())
	// Output: [0 1 1 0] <nil>
}

func ExampleLoad() {
	model := nn.Sequential[float32]{
		nn.NewConv2D[float32](3, 8, 3, ops.Padding(1)),
		nn.Func[float32](ops.Relu[float32]),
		nn.NewGroupNorm[float32](2, 8, nn.NoBias),
	}
	fmt.Println(nn.Load(&model, map[string]tensor.Any{
		"net.0.weight": tensor.Zeros[float32](8, 3, 5, 5),
		"net.0.bias":   tensor.Zeros[float32](8),
		"net.3.weight": tensor.Zeros[float32](8),
	}, nn.StripPrefix("net.")))
	// Output:
	// bad shape: 0.weight is (8, 3, 5, 5), but the model needs (8, 3, 3, 3)
	// missing weights: 2.weight
	// extra weights: 3.weight
}

func ExampleCache() {
	// With equal scores, attention is the mean of the values so far.
	step := tensor.Compile(func(x tensor.Tensor[float32], cache *nn.Cache[float32]) tensor.Tensor[float32] {
		return cache.Attend(x, x, x, ops.ScoreScale(0))
	})
	cache := nn.NewCache[float32](1, 1, 2, 1) // one sequence, one head, two tokens, one feature
	for _, x := range []float32{2, 4, 6} {
		fmt.Println(step(tensor.From([]float32{x}, 1, 1, 1, 1), cache).Data())
	}
	cache.Reset()
	fmt.Println(step(tensor.From([]float32{6}, 1, 1, 1, 1), cache).Data())
	// Output:
	// [2] <nil>
	// [3] <nil>
	// [] the cache is full: its capacity is 2
	// [6] <nil>
}

func ExampleMultiheadAttention_Decode() {
	attention := nn.NewMultiheadAttention[float32](8, 4, nn.KeyHeads(2), nn.Rotary(10000), nn.NoBias)
	random := tensor.NewRand(1)
	err := nn.Load(&attention, map[string]tensor.Any{
		"in_proj_weight":  tensor.Normal[float32](random, 8+4+4, 8),
		"out_proj.weight": tensor.Normal[float32](random, 8, 8),
	})
	if err != nil {
		log.Fatal(err)
	}
	step, cache := tensor.Compile(attention.Decode), attention.NewCache(1, 64)
	x := step(tensor.Normal[float32](random, 1, 5, 8), cache) // the prompt
	for range 3 {
		x = step(x.Slice(tensor.All, tensor.Start(-1)), cache)
	}
	fmt.Println(x.Shape())
	fmt.Println(cache.Position().Item())
	// Output:
	// (1, 1, 8)
	// 8 <nil>
}

func ExampleGRU_Run() {
	gru := nn.NewGRU[float32](1, 1, nn.NoBias)
	// With no weights, each step halves the state.
	zeros := tensor.Zeros[float32](3, 1)
	if err := nn.Load(&gru, map[string]tensor.Any{"weight_ih_l0": zeros, "weight_hh_l0": zeros}); err != nil {
		log.Fatal(err)
	}
	chunk := tensor.Zeros[float32](1, 2, 1)
	y, h := gru.Run(chunk, nn.State(tensor.Full[float32](16, 1, 1, 1)))
	fmt.Println(y.Data())
	y, _ = gru.Run(chunk, nn.State(h)) // a stream carries its state from chunk to chunk
	fmt.Println(y.Data())
	// Output:
	// [8 4] <nil>
	// [2 1] <nil>
}
