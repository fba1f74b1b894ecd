package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/x448/float16"

	"github.com/weft/weft/tensor"
)

// array is a tensor's elements on the host, read as float64.
type array struct {
	shape, strides []int
	size           int
	flat           func(i int) float64
}

func newArray[T tensor.Element](data []T, shape []int) array {
	a := array{shape: slices.Clone(shape), strides: make([]int, len(shape)), size: 1}
	for i, n := range slices.Backward(shape) {
		a.strides[i] = a.size
		a.size *= n
	}
	switch data := any(data).(type) {
	case []uint8:
		a.flat = func(i int) float64 { return float64(data[i]) }
	case []float16.Float16:
		a.flat = func(i int) float64 { return float64(data[i].Float32()) }
	case []float32:
		a.flat = func(i int) float64 { return float64(data[i]) }
	case []float64:
		a.flat = func(i int) float64 { return data[i] }
	}
	return a
}

// swapped returns the array with its last two axes exchanged.
func (a array) swapped() array {
	a.shape, a.strides = slices.Clone(a.shape), slices.Clone(a.strides)
	slices.Reverse(a.shape[len(a.shape)-2:])
	slices.Reverse(a.strides[len(a.strides)-2:])
	return a
}

func (a array) offset(index ...int) int {
	offset := 0
	for axis, i := range index {
		offset += i * a.strides[axis]
	}
	return offset
}

func (a array) at(index ...int) float64 { return a.flat(a.offset(index...)) }

// line returns the elements along an axis, through an index.
func (a array) line(axis int, index []int) line {
	start, stride := a.offset(index...)-index[axis]*a.strides[axis], a.strides[axis]
	return line{start, a.shape[axis], func(i int) float64 { return a.flat(start + i*stride) }}
}

// line is a sequence of values. Lines of one array along one axis differ in their start.
type line struct {
	start, length int
	at            func(i int) float64
}

// sum returns the sum of f over the line, and the sum of its magnitudes.
func (l line) sum(f func(v float64) float64) (sum, magnitude float64) {
	for i := range l.length {
		v := f(l.at(i))
		sum, magnitude = sum+v, magnitude+math.Abs(v)
	}
	return sum, magnitude
}

// check compares a workload's result with its reference: a small one whole, and a large one at both
// ends and at random places. No element at all may be NaN.
func check(w workload, inputs []array, got array) error {
	ref := references[w.Kind](w, inputs)
	if !slices.Equal(got.shape, ref.shape) {
		return fmt.Errorf("wrong result: the shape is %v, not %v", got.shape, ref.shape)
	}
	for i := range got.size {
		if math.IsNaN(got.flat(i)) {
			return fmt.Errorf("wrong result: element %d is NaN, or was never written", i)
		}
	}
	const samples = 512
	random, index := rand.New(rand.NewPCG(1, 2)), make([]int, len(got.shape))
	for s := range min(samples, got.size) {
		i := s
		switch {
		case got.size <= samples || s < samples/8:
		case s < samples/4:
			i = got.size - 1 - (s - samples/8)
		default:
			i = random.IntN(got.size)
		}
		for axis, n := range got.shape {
			index[axis] = i / got.strides[axis] % n
		}
		want, tolerance := ref.at(index)
		switch w.DType {
		case "float64":
			tolerance *= 1e-8
		case "float16":
			tolerance += 2e-3 * max(1, math.Abs(want)) // a few roundings of the result and its parts
		}
		if !(math.Abs(got.flat(i)-want) <= tolerance) {
			return fmt.Errorf("wrong result: element %v is %.9g, not %.9g ± %.2g", index, got.flat(i), want, tolerance)
		}
	}
	return nil
}
