package ops

import (
	"math"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/compose"
	"github.com/weft/weft/tensor"
)

// Complex returns re + i·im. Like every op between real and complex tensors it is told the type of its
// result, which Go cannot infer, and converts to that:
//
//	z := ops.Complex[complex64](re, im)
//	length := ops.Magnitude[float32](z)
func Complex[C tensor.Complex, F tensor.Float](re, im tensor.Tensor[F]) tensor.Tensor[C] {
	return wrap[C](graph.Complex(asPart[C](re), asPart[C](im)))
}

// Polar returns the complex numbers of the given magnitudes and angles, which are in radians.
func Polar[C tensor.Complex, F tensor.Float](magnitude, angle tensor.Tensor[F]) tensor.Tensor[C] {
	r, a := asPart[C](magnitude), asPart[C](angle)
	return wrap[C](graph.Complex(compose.Mul(r, graph.Apply(graph.OpCos, a)), compose.Mul(r, graph.Apply(graph.OpSin, a))))
}

// Real returns the real part of z.
func Real[F tensor.Float, C tensor.Complex](z tensor.Tensor[C]) tensor.Tensor[F] {
	re, _ := graph.Parts(node(z))
	return converted[F](re)
}

// Imag returns the imaginary part of z.
func Imag[F tensor.Float, C tensor.Complex](z tensor.Tensor[C]) tensor.Tensor[F] {
	_, im := graph.Parts(node(z))
	return converted[F](im)
}

// Conj returns z with the sign of its imaginary part changed.
func Conj[C tensor.Complex](z tensor.Tensor[C]) tensor.Tensor[C] {
	return wrap[C](compose.Conj(node(z)))
}

// Angle returns the angle of z from the positive real axis, from -π to π.
func Angle[F tensor.Float, C tensor.Complex](z tensor.Tensor[C]) tensor.Tensor[F] {
	re, im := graph.Parts(node(z))
	return converted[F](graph.Apply(graph.OpAtan2, im, re))
}

// Magnitude returns |z|, which is NumPy's abs. It overflows or underflows only if the result does.
func Magnitude[F tensor.Float, C tensor.Complex](z tensor.Tensor[C]) tensor.Tensor[F] {
	re, im := graph.Parts(node(z))
	re, im = compose.Abs(re), compose.Abs(im)
	long, short := graph.Apply(graph.OpMax, re, im), graph.Apply(graph.OpMin, re, im)
	ratio := graph.Select(compose.Eq(short, 0), short, compose.Div(short, long))
	length := compose.Mul(long, compose.Sqrt(compose.Add(compose.Mul(ratio, ratio), 1)))
	infinity := graph.FullLike(re, math.Inf(1))
	return converted[F](graph.Select(graph.Apply(graph.OpOr, compose.Eq(re, infinity), compose.Eq(im, infinity)), infinity, length))
}

// asPart converts x to the type of the parts of C.
func asPart[C tensor.Complex, T tensor.Number](x tensor.Tensor[T]) *graph.Node {
	return graph.Cast(node(x), tensor.Zeros[C]().DType().Part())
}

func converted[F tensor.Float](x *graph.Node) tensor.Tensor[F] {
	return wrap[F](graph.Cast(x, tensor.Zeros[F]().DType()))
}
