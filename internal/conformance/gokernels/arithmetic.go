// Package gokernels holds the custom kernels of the conformance suite. Between them they use every
// feature of the language. No result depends on the order of threads, or on the size of a subgroup.
package gokernels

//go:generate go run github.com/weft/weft/cmd/weft/internal/bootstrap

import (
	"math"

	"github.com/x448/float16"

	"github.com/weft/weft/kernels"
	"github.com/weft/weft/tensor"
)

type integer interface {
	int | int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

// Integers writes 16 results for each pair. Some show whether a value wrapped before its next use.
//
//weft:kernel
func Integers[T integer](t kernels.Thread, out, a, b []T) {
	i := t.Global().X
	if i >= len(a) {
		return
	}
	x, y, r := a[i], b[i], out[16*i:16*i+16]
	r[0], r[1], r[2], r[3] = x+y, x-y, x*y, -x
	if y != 0 {
		r[4], r[5] = x/y, x%y
	}
	r[6] = x&y | ^x&^y
	count := uint8(y) % 70
	r[7], r[8] = x<<count, x>>count
	r[9], r[10] = (x+y)>>1, x*y/3
	r[11], r[12] = min(x, y, 100), max(x+1, y)
	if x+y < x || x<<3 >= y && x != y {
		r[13]++
	}
	x ^= y
	x *= 37
	x >>= 2
	x--
	r[14], r[15] = x%8, x/4
}

// Floats writes 8 results for each pair, all of which IEEE 754 fixes. The conversions around products
// keep Go itself from fusing them.
//
//weft:kernel
func Floats[T kernels.Float](t kernels.Thread, out, a, b []T, scale T) {
	if i := t.Global().X; i < len(a) {
		x, y, r := a[i], b[i], out[8*i:]
		r[0], r[1] = T(x*y)+scale, -x-y //nolint:unconvert // it rounds the product
		r[2], r[3] = min(x, y), max(x, y)
		r[4] = kernels.Abs(x) + kernels.Floor(y)
		r[5] = kernels.Ceil(x) - kernels.Trunc(y)
		r[6] = kernels.Round(x)
		switch {
		case x < y:
			r[7] = 1
		case x >= y:
			r[7] = 2
		case x != y:
			r[7] = 3
		}
	}
}

// Convert converts each element. Go defines that for all but floats that an integer cannot hold.
//
//weft:kernel
func Convert[To int8 | uint8 | int32 | float32 | float64, From int | uint32 | float32 | float64](t kernels.Thread, out []To, in []From) {
	if i := t.Global().X; i < len(in) {
		out[i] = To(in[i])
	}
}

// Widths takes each integer through the narrower types, and through the bits of a float.
//
//weft:kernel
func Widths(t kernels.Thread, out []int64, odd []bool, in []int64, flip bool, bias int8) {
	if i := t.Global().X; i < len(in) {
		x, r := in[i], out[8*i:]
		r[0], r[1] = int64(int8(x)+bias), int64(uint8(x))
		r[2], r[3] = int64(uint16(int8(x))), int64(int16(uint8(x)))
		r[4], r[5] = int64(uint32(int16(x))), int64(uint64(int32(x))>>1)
		r[6] = int64(math.Float32bits(float32(int32(x))))
		r[7] = int64(math.Float32frombits(uint32(x)&0x807fffff | 0x4b000000))
		odd[i] = (x&1 == 1) != flip
	}
}

// Divide is for the divisions at which Go panics.
//
//weft:kernel
func Divide(t kernels.Thread, out, a, b []int32) {
	i := t.Global().X
	out[2*i], out[2*i+1] = a[i]/b[i], a[i]%b[i]
}

// Maths writes the results of one family of functions for each x, which is between 0 and 1. Lavapipe
// takes minutes to compile them all in one kernel.
//
//weft:kernel
func Maths[T kernels.Float](t kernels.Thread, out, in []T, family kernels.Const) {
	i := t.Global().X
	if i >= len(in) {
		return
	}
	x, r := in[i], out[4*i:]
	switch family {
	case 0:
		r[0], r[1], r[2], r[3] = kernels.Sqrt(x), kernels.Exp(x), kernels.Exp2(x), kernels.Expm1(x)
	case 1:
		r[0], r[1], r[2], r[3] = kernels.Log(x), kernels.Log2(x), kernels.Log10(x), kernels.Log1p(x)
	case 2:
		r[0], r[1], r[2], r[3] = kernels.Sin(x), kernels.Sinh(x), kernels.Asin(x), kernels.Asinh(x)
	case 3:
		r[0], r[1], r[2], r[3] = kernels.Cos(x), kernels.Cosh(x), kernels.Acos(x), kernels.Acosh(x+1)
	case 4:
		r[0], r[1], r[2], r[3] = kernels.Tan(x), kernels.Tanh(x), kernels.Atan(x), kernels.Atanh(x)
	case 5:
		r[0], r[1], r[2], r[3] = kernels.Erf(x), kernels.Erfc(x), kernels.Pow(x, 2.5), kernels.Atan2(x, -2)
	}
}

// Standard calls package math, and divides.
//
//weft:kernel
func Standard(t kernels.Thread, out, in []float64) {
	if i := t.Global().X; i < len(in) {
		y := math.Sqrt(in[i])
		if math.IsNaN(y) {
			y = math.Inf(-1)
		}
		out[2*i], out[2*i+1] = math.Exp(y/math.Pi), math.FMA(in[i], 3, math.Floor(in[i]))
	}
}

// Halves computes in float32 between 16-bit floats.
//
//weft:kernel
func Halves(t kernels.Thread, half []float16.Float16, brain []tensor.BFloat16) {
	if i := t.Global().X; i < len(half) {
		x, y := half[i].Float32(), brain[i].Float32()
		half[i], brain[i] = float16.Fromfloat32(kernels.FMA(x, y, 1)), tensor.NewBFloat16(x-y)
	}
}
