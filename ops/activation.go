package ops

import (
	"github.com/weft/weft/internal/compose"
	"github.com/weft/weft/tensor"
)

// Relu returns max(x, 0). NaN stays NaN.
func Relu[T tensor.Number](x tensor.Tensor[T]) tensor.Tensor[T] {
	return wrap[T](compose.Relu(node(x)))
}

// LeakyRelu returns αx where x is negative, and x elsewhere. It takes [Alpha], by default 0.01.
func LeakyRelu[T tensor.Float](x tensor.Tensor[T], opts ...Option) tensor.Tensor[T] {
	o := options(opts)
	return wrap[T](compose.LeakyRelu(o.Check(node(x), optAlpha), o.Number(optAlpha, 0.01)))
}

// Elu returns α(eˣ-1) where x is negative, and x elsewhere. It takes [Alpha], by default 1.
func Elu[T tensor.Float](x tensor.Tensor[T], opts ...Option) tensor.Tensor[T] {
	o := options(opts)
	return wrap[T](compose.Elu(o.Check(node(x), optAlpha), o.Number(optAlpha, 1)))
}

// Sigmoid returns 1/(1+e⁻ˣ), without overflow for any x.
func Sigmoid[T tensor.Float](x tensor.Tensor[T]) tensor.Tensor[T] {
	return wrap[T](compose.Sigmoid(node(x)))
}

// Silu returns x·sigmoid(x), also known as swish.
func Silu[T tensor.Float](x tensor.Tensor[T]) tensor.Tensor[T] {
	return wrap[T](compose.Silu(node(x)))
}

// Softplus returns log(1+eˣ), without overflow for any x.
func Softplus[T tensor.Float](x tensor.Tensor[T]) tensor.Tensor[T] {
	return wrap[T](compose.Softplus(node(x)))
}

// Gelu returns x(1+erf(x/√2))/2. With [Approximate] it returns the tanh form,
// x(1+tanh(√(2/π)(x+0.044715x³)))/2. The error is a few ULP of x, so it is not small relative to
// the tiny results far below zero.
func Gelu[T tensor.Float](x tensor.Tensor[T], opts ...Option) tensor.Tensor[T] {
	o, form := options(opts), compose.Gelu
	if o.Has(optApproximate) {
		form = compose.GeluTanh
	}
	return wrap[T](form(o.Check(node(x), optApproximate)))
}
