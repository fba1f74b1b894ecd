package video

import (
	"cmp"
	"image/color"
	"math"

	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/compose"
	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/tensor"
)

// ChromaKey returns x as RGBA, transparent where its chroma is within threshold of the key's, as ffmpeg's
// chromakey does. Distances run from 0 to 1, and are averaged over 3×3 pixels; grey is 0.23 from the green of
// a screen, so 0.1 is a usual threshold. It takes [Blend], by default 0, which gives a hard edge.
func ChromaKey[T Pixel](x tensor.Tensor[T], key color.Color, threshold float64, opts ...Option) tensor.Tensor[T] {
	return wrap[T](chromaKey(node(x), key, threshold, opts))
}

func chromaKey(x *graph.Node, key color.Color, threshold float64, o options) *graph.Node {
	blend := o.Number(optBlend, 0)
	bad := cmp.Or(checkImage(x, o, optBlend), checkRange(x, "threshold", threshold, 0, 1), checkRange(x, "blend", blend, 0, 1))
	if bad != nil {
		return bad
	}
	if key == nil {
		return badArgument(x, "the key colour is nil")
	}
	du, dv := keyU.distance(x, key), keyV.distance(x, key)
	distance := compose.Sqrt(compose.Add(compose.Mul(du, du), compose.Mul(dv, dv)))
	beyond := compose.Sub(box(distance, 1, graph.Replicate), threshold*farthest)

	matte := float(compose.Lt(number(0), beyond))
	if blend > 0 {
		matte = clamp(compose.Mul(beyond, min(1/(blend*farthest), math.MaxFloat32)), 0, 1)
	}
	alpha := number(white(x.DType()))
	if hasAlpha(x) {
		alpha = float(part(x, channels, 3, 1))
	}
	return withAlpha(asRGBA(x), rounded(compose.Mul(matte, alpha), x.DType()))
}

// farthest is the greatest distance between two pairs of bytes.
const farthest = 255 * math.Sqrt2

// chromaAxis is U or V of full-range BT.601, as a ratio of whole numbers. Many colours lie exactly between
// two codes, and whole numbers round them all one way.
type chromaAxis struct {
	weights [3]float64
	divisor float64
}

var (
	keyU = chromaAxis{[3]float64{-299, -587, 886}, 1772}
	keyV = chromaAxis{[3]float64{701, -587, -114}, 1402}
)

// distance returns how many codes each pixel of x lies from the key.
func (a chromaAxis) distance(x *graph.Node, key color.Color) *graph.Node {
	offset := 128.5 + 0.5/a.divisor // halfway between two ratios, beyond the reach of rounding errors
	k := color.NRGBAModel.Convert(key).(color.NRGBA)
	sum := a.weights[0]*float64(k.R) + a.weights[1]*float64(k.G) + a.weights[2]*float64(k.B)
	codes := compose.Add(weighChannels(x, a.weights, 255/white(x.DType())/a.divisor), offset)
	return compose.Sub(float(graph.Cast(codes, dtype.Uint8)), min(math.Floor(sum/a.divisor+offset), 255))
}
