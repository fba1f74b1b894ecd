package video

import (
	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/compose"
	"github.com/weft/weft/internal/dtype"
)

// white returns the value of a full channel. Formulas work in an image's own scale, which saves two
// multiplications for each byte.
func white(t graph.DType) float64 {
	if t == dtype.Uint8 {
		return 255
	}
	return 1
}

func float(x *graph.Node) *graph.Node { return graph.Cast(x, dtype.Float32) }

// rounded returns float32 values as t. The cast to an integer truncates and saturates.
func rounded(x *graph.Node, t graph.DType) *graph.Node {
	if t == dtype.Float32 {
		return x
	}
	return graph.Cast(compose.Add(x, 0.5), t)
}

func lesser[Y compose.Operand](x *graph.Node, y Y) *graph.Node {
	return compose.Binary(graph.OpMin, x, y)
}

func greater[Y compose.Operand](x *graph.Node, y Y) *graph.Node {
	return compose.Binary(graph.OpMax, x, y)
}

func clamp(x *graph.Node, lo, hi float64) *graph.Node { return lesser(greater(x, lo), hi) }

func number(v float64) *graph.Node { return graph.Full(dtype.Float32, v, nil) }

// lerp returns (1−t)·a + t·b, which is exact at both ends.
func lerp(a, b, t *graph.Node) *graph.Node {
	return compose.Add(compose.Mul(a, compose.Sub(number(1), t)), compose.Mul(b, t))
}

func hasAlpha(x *graph.Node) bool { return length(x, channels) == 4 }

// asRGB repeats the one channel of a grey image, and drops the alpha of another.
func asRGB(x *graph.Node) *graph.Node {
	if x.Err() == nil && length(x, channels) == 1 {
		return repeated(x, 3)
	}
	return part(x, channels, 0, 3)
}

// asRGBA returns x with room for alpha, in which any value may stand.
func asRGBA(x *graph.Node) *graph.Node {
	switch length(x, channels) {
	case 1:
		return repeated(x, 4)
	case 3:
		// A pad would mask its loads, which keeps a CPU from reading whole vectors.
		at := func(c int) *graph.Node { return part(x, channels, c, 1) }
		return graph.Select(channelsBelow(1), at(0), graph.Select(channelsBelow(2), at(1), at(2)))
	}
	return x
}

// repeated returns an image of one channel as one of n.
func repeated(x *graph.Node, n int) *graph.Node {
	return graph.Broadcast(x, x.Shape().With(len(x.Shape())-1, n))
}

// spread returns channel c of x in the place of every channel. What is computed from it stays in the
// kernel that uses it, whereas the fuser may store a costly image of one channel.
func spread(x *graph.Node, c int) *graph.Node {
	return graph.Broadcast(part(x, channels, c, 1), x.Shape())
}

// withAlpha returns the first three channels of colour, and the fourth of alpha. It selects, since
// the parts of a concatenation may each get a kernel.
func withAlpha(colour, alpha *graph.Node) *graph.Node {
	return graph.Select(channelsBelow(3), colour, alpha)
}

// channelsBelow marks the first n of four channels.
func channelsBelow(n int) *graph.Node { return compose.Lt(graph.Iota(dtype.Int32, graph.Shape{4}), n) }

// recoloured returns x with the colours of a float32 image of the same shape.
func recoloured(x, colour *graph.Node) *graph.Node {
	colour = rounded(colour, x.DType())
	if hasAlpha(x) {
		return withAlpha(colour, x)
	}
	return colour
}

// weighChannels returns a float32 image of one channel: gain times a weighted sum of R, G and B.
func weighChannels(x *graph.Node, weights [3]float64, gain float64) *graph.Node {
	term := func(c int) *graph.Node {
		return compose.Mul(float(part(asRGB(x), channels, c, 1)), weights[c]*gain)
	}
	return compose.Add(compose.Add(term(0), term(1)), term(2))
}
