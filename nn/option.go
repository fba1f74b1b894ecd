package nn

import (
	"fmt"
	"slices"

	"github.com/weft/weft/internal/option"
	"github.com/weft/weft/ops"
	"github.com/weft/weft/tensor"
)

// Option overrides a default. Layers take options of package ops as well as of this one. Each function
// says which, and any other is an error.
type Option = ops.Option

const (
	optNoBias   option.Name = "NoBias"
	optNoAffine option.Name = "NoAffine"

	// These are of package ops.
	optCausal     option.Name = "Causal"
	optDilation   option.Name = "Dilation"
	optEpsilon    option.Name = "Epsilon"
	optGroups     option.Name = "Groups"
	optPadding    option.Name = "Padding"
	optScoreScale option.Name = "ScoreScale"
	optStride     option.Name = "Stride"
)

// NoBias leaves out the biases of a layer.
var NoBias = option.Flag(optNoBias)

// NoAffine leaves out the weight and the bias of a norm.
var NoAffine = option.Flag(optNoAffine)

// settings is what a constructor was given. The zero value has the defaults, so a layer whose weights
// say all about it may be written as a literal.
type settings struct {
	options option.List
	sizes   []int
	err     error // the constructor's first mistake, which Forward and Load report
}

// configure returns the settings of a layer that takes the named options, and has sizes that must be positive.
func configure(opts []Option, sizes []int, takes ...option.Name) settings {
	s := settings{slices.Clone(opts), sizes, option.List(opts).Allow(takes...)}
	s.require(!slices.ContainsFunc(sizes, func(n int) bool { return n < 1 }), "the sizes %v must be positive", sizes)
	epsilon := s.options.Number(optEpsilon, 0)
	s.require(epsilon >= 0, "Epsilon is %v, and must be 0 or more", epsilon)
	return s
}

// require records a mistake unless ok.
func (s *settings) require(ok bool, format string, args ...any) {
	if !ok && s.err == nil {
		s.err = fmt.Errorf("%w: %s", tensor.ErrArgument, fmt.Sprintf(format, args...))
	}
}

// bias declares a bias, unless the options leave it out.
func (s settings) bias(shape ...int) Param {
	if s.options.Has(optNoBias) || s.options.Has(optNoAffine) {
		return Param{}
	}
	return NewParam(shape...)
}

// checked returns x, or a tensor that carries the constructor's mistake.
func checked[T tensor.Element](s settings, x tensor.Tensor[T]) tensor.Tensor[T] {
	if s.err != nil {
		return fail(s.err, x)
	}
	return x
}
