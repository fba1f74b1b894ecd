package audio

import (
	"math"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/compose"
	"github.com/weft/weft/internal/handle"
	"github.com/weft/weft/internal/ints"
	"github.com/weft/weft/ops/internal/option"
	"github.com/weft/weft/scheduler"
	"github.com/weft/weft/tensor"
)

const (
	optExtent option.Name = "Full, Same, Valid or Causal"
	optWet    option.Name = "Wet"
)

// The parts of a convolution of n frames with m that [Convolve] can return.
var (
	// Full is all n+m−1 frames.
	Full = option.New(optExtent, "full")
	// Same is the n frames in the middle.
	Same = option.New(optExtent, "same")
	// Valid is the |n−m|+1 frames in which one lies wholly within the other.
	Valid = option.New(optExtent, "valid")
	// Causal is the first n frames.
	Causal = option.New(optExtent, "causal")
)

// Wet mixes a convolution with its input, as (1−share)·x + share·(x∗h). The default is 1.
func Wet(share float64) option.Option { return option.New(optWet, share) }

// Convolve returns x∗h, for an impulse response h of [frames] or [1, frames], or one for each channel.
// It takes [Wet], and one of [Full], the default, [Same], [Valid] and [Causal].
//
// It multiplies spectra, so the error is about 2e-6 of a channel's peak everywhere, and a NaN can spread
// through all of its channel. Under [tensor.Compile], the spectrum of a captured h is computed once.
func Convolve(x, h tensor.Tensor[float32], options ...option.Option) tensor.Tensor[float32] {
	y := convolve(handle.Node(handle.Of[float32](x)), handle.Node(handle.Of[float32](h)), options)
	return tensor.Tensor[float32](handle.New[float32](scheduler.Settle(y)))
}

func convolve(x, h *graph.Node, o option.List) *graph.Node {
	if h = responseFor(o.Check(x, optExtent, optWet), h); h.Err() != nil {
		return h
	}
	n, m := x.Shape()[1], h.Shape()[1]
	var start, length int
	switch extent := option.Get(o, optExtent, "full"); extent {
	case "full":
		length = n + m - 1
	case "same":
		start, length = (m-1)/2, n
	case "valid":
		start, length = min(n, m)-1, ints.Abs(n-m)+1
	case "causal":
		length = n
	default:
		return graph.Failf(graph.ErrArgument, []*graph.Node{x, h}, "the mode is full, same, valid or causal, not %q", extent)
	}
	return blendWet(excerpt(x, start, length), excerpt(fullConvolution(x, h), start, length), o)
}

// responseFor returns h as [1 or channels, frames], or an error node if it does not suit x.
func responseFor(x, h *graph.Node) *graph.Node {
	operands := []*graph.Node{x, h}
	switch rank := len(h.Shape()); {
	case graph.Failed(x, h) != nil:
		return graph.Failed(x, h)
	case len(x.Shape()) != 2:
		return graph.Failf(graph.ErrShape, operands, "audio must be [channels, frames]")
	case h.DType() != x.DType():
		return graph.Failf(graph.ErrDType, operands, "the response is %v, not %v", h.DType(), x.DType())
	case rank != 1 && (rank != 2 || h.Shape()[0] != 1 && h.Shape()[0] != x.Shape()[0]):
		return graph.Failf(graph.ErrShape, operands, "the response must have one channel, or one for each of the signal's")
	case x.Shape().Size() == 0 || h.Shape().Size() == 0:
		return graph.Failf(graph.ErrShape, operands, "there is no convolution of an empty signal or response")
	case rank == 1:
		return compose.Unsqueeze(h, 0)
	}
	return h
}

// blendWet mixes a signal with its convolution as the options ask.
func blendWet(dry, wet *graph.Node, o option.List) *graph.Node {
	switch share := o.Number(optWet, 1); {
	case math.IsNaN(share) || math.IsInf(share, 0):
		return graph.Failf(graph.ErrArgument, []*graph.Node{dry}, "the wet share must be finite, not %v", share)
	case share == 1:
		return wet
	default:
		return compose.Add(compose.Mul(dry, 1-share), compose.Mul(wet, share))
	}
}
