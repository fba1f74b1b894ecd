package main

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/x448/float16"

	"github.com/weft/weft/backends"
	"github.com/weft/weft/tensor"
)

// trial is a workload made ready to run in Weft.
type trial struct {
	call        func() error // computes the whole result again; a GPU may not have finished it
	check       func() error // compares a result of call with the reference
	close       func()
	outputBytes int
}

// newTrial makes a workload's inputs on a device.
func newTrial(w workload, dev *backends.Device) (*trial, error) {
	if w.Kind == "blur" {
		return prepare(w, dev, blur, codes)
	}
	if f := audioFormulas[w.Kind]; f != nil {
		return prepare(w, dev, f, normal[float32])
	}
	switch w.DType {
	case "uint8":
		return prepare(w, dev, imageFormulas[w.Kind], codes)
	case "float16":
		return prepare(w, dev, floatFormulas[float16.Float16]()[w.Kind], normal[float32])
	case "float32":
		return prepare(w, dev, floatFormulas[float32]()[w.Kind], normal[float32])
	case "float64":
		return prepare(w, dev, floatFormulas[float64]()[w.Kind], normal[float64])
	}
	return nil, fmt.Errorf("no workload takes %s", w.DType)
}

// codes draws the values of bytes.
func codes(r *tensor.Rand, in input) tensor.Tensor[float32] {
	return tensor.Uniform[float32](r, in.Shape...).MulScalar(256)
}

func normal[T tensor.Float](r *tensor.Rand, in input) tensor.Tensor[T] {
	return tensor.Normal[T](r, in.Shape...).MulScalar(in.Deviation)
}

func prepare[In, Out tensor.Element, Drawn tensor.Float](
	w workload, dev *backends.Device, f formula[In, Out], draw func(*tensor.Rand, input) tensor.Tensor[Drawn],
) (*trial, error) {
	if f == nil {
		return nil, fmt.Errorf("there is no formula %q for %s", w.Kind, w.DType)
	}
	ctx, random := context.Background(), tensor.NewRand(1)
	var inputs, arguments []tensor.Tensor[In]
	for _, in := range w.Inputs {
		x := tensor.Cast[In](draw(random, in)).To(dev)
		if err := tensor.Eval(ctx, x); err != nil {
			return nil, err
		}
		if inputs = append(inputs, x); !in.Weight {
			arguments = append(arguments, x)
		}
	}
	compiled := tensor.NewCompiled(func(arguments []tensor.Tensor[In]) tensor.Tensor[Out] {
		return f(w, operands(w, inputs, arguments))
	})
	build := func() tensor.Tensor[Out] { return compiled.Func(arguments) }
	if w.Kind == "tiny" {
		build = func() tensor.Tensor[Out] { return f(w, inputs) }
	}
	first := build()
	if err := first.Err(); err != nil {
		return nil, err
	}

	t := &trial{outputBytes: first.Size() * first.DType().Size()}
	result := func() ([]Out, error) { return build().Data() }
	switch {
	case isGPU(dev):
		t.call = func() error {
			y := build()
			defer y.Release()
			return tensor.Eval(ctx, y)
		}
	default:
		out := make([]Out, first.Size())
		t.call = func() error { return build().Into(out) }
		result = func() ([]Out, error) {
			// Whatever the call leaves unwritten shows as NaN, or as zero.
			nan, err := tensor.Cast[Out](tensor.Scalar(math.NaN())).Item()
			if err != nil {
				return nil, err
			}
			for i := range out {
				out[i] = nan
			}
			return out, t.call()
		}
	}
	t.check = func() error {
		got, err := result()
		if err != nil {
			return err
		}
		arrays, err := download(w, inputs)
		if err != nil {
			return err
		}
		return check(w, arrays, newArray(got, first.Shape()))
	}
	t.close = func() {
		compiled.Close()
		for _, x := range inputs {
			x.Release()
		}
	}
	return t, nil
}

// operands returns what the formula sees: the captured weights among the arguments, each
// transposed if the workload says so.
func operands[T tensor.Element](w workload, inputs, arguments []tensor.Tensor[T]) []tensor.Tensor[T] {
	x := slices.Clone(inputs)
	for i, in := range w.Inputs {
		if !in.Weight {
			x[i], arguments = arguments[0], arguments[1:]
		}
		if in.Transposed {
			axes := make([]int, len(in.Shape))
			for axis := range axes {
				axes[axis] = axis
			}
			slices.Reverse(axes[len(axes)-2:])
			x[i] = x[i].Transpose(axes...)
		}
	}
	return x
}

// download returns the operands as the reference sees them.
func download[T tensor.Element](w workload, inputs []tensor.Tensor[T]) ([]array, error) {
	arrays := make([]array, len(inputs))
	for i, in := range w.Inputs {
		data, err := inputs[i].Data()
		if err != nil {
			return nil, err
		}
		if arrays[i] = newArray(data, in.Shape); in.Transposed {
			arrays[i] = arrays[i].swapped()
		}
	}
	return arrays, nil
}

func isGPU(dev *backends.Device) bool { return dev.Info().Backend != "cpu" }
