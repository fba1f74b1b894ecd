package graph

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/dtype"
)

// Attend says which keys a query attends to, and how strongly.
type Attend struct {
	Scale  float64 // of the dot products
	Causal bool    // query i sees key j only if j ≤ i + offset
	// Which of the optional operands follow q, k and v, in this order.
	HasBias, HasOffset bool

	// The rest serve an attention that was written out, and must give what its formula does.
	Biasing Biasing
	Void    Void
}

// Void is what a query gives if its softmax is NaN, because it sees no key or a score is NaN.
type Void int

// The results of such a query.
const (
	ZeroIfBlind Void = iota // zeros if it sees no key, and else NaN
	AlwaysNaN               // as a plain softmax does
	Weightless              // what weights of zero give: zeros, and NaN in a column of values that is not all finite
)

// Biasing is what a bias does to a score.
type Biasing int

// The ways of biasing.
const (
	BiasAdds     Biasing = iota
	BiasRounds           // the sum is rounded to the result's type, so a huge bias swallows the score
	BiasReplaces         // any bias but zero takes the place of the score, even of a NaN
)

// AttendOf returns the settings in the Ints of an [OpAttention].
func AttendOf(ints []int) Attend {
	scale := math.Float64frombits(uint64(uint32(ints[0]))<<32 | uint64(uint32(ints[1])))
	return Attend{scale, ints[2] == 1, ints[3] == 1, ints[4] == 1, Biasing(ints[5]), Void(ints[6])}
}

// Ints returns the settings as the Ints of an [OpAttention].
func (a Attend) Ints() []int {
	scale := math.Float64bits(a.Scale)
	ints := []int{int(int32(scale >> 32)), int(int32(scale)), 0, 0, 0, int(a.Biasing), int(a.Void)}
	for i, set := range []bool{a.Causal, a.HasBias, a.HasOffset} {
		if set {
			ints[2+i] = 1
		}
	}
	return ints
}

// Attention returns softmax(scale·q·kᵀ + bias)·v without storing the scores. q is [B, H, S, D], k is
// [B, G, T, D], v is [B, G, T, E], and the result [B, H, S, E]. Each run of H/G query heads shares
// one head of k and v. bias, which may be nil, broadcasts to [B, H, S, T], and masks with -Inf.
// offset, which may be nil, is a 0-d int32: the position of the first query among the keys, for a
// causal attention. A query that sees no key gives zeros. Under a causal mask, the keys and values
// that no query sees do not affect the result, whatever they hold.
//
// 16-bit floats take scores and sums in float32, but may round the weights to their own type.
func Attention(q, k, v, bias, offset *Node, scale float64, causal bool) *Node {
	a := Attend{Scale: scale, Causal: causal, HasBias: bias != nil, HasOffset: offset != nil}
	inputs := slices.DeleteFunc([]*Node{q, k, v, bias, offset}, func(n *Node) bool { return n == nil })
	if bad := Failed(inputs...); bad != nil {
		return bad
	}
	floats := inputs[:3]
	if a.HasBias {
		floats = inputs[:4]
	}
	if bad := checkDTypes(OpAttention, floats...); bad != nil {
		return bad
	}
	switch {
	case len(q.shape) != 4 || len(k.shape) != 4 || len(v.shape) != 4:
		return Failf(ErrShape, floats, "queries, keys and values need four axes")
	case q.shape[0] != k.shape[0] || q.shape[3] != k.shape[3] || !slices.Equal(k.shape[:3], v.shape[:3]):
		return Failf(ErrShape, floats, "keys must have the batch and size of the queries, and the batch, heads and length of the values")
	case q.shape[3] == 0 || k.shape[1] == 0 || q.shape[1]%k.shape[1] != 0:
		return Failf(ErrShape, floats, "heads must not be empty, and those of the keys must divide those of the queries")
	case math.IsNaN(scale) || math.IsInf(scale, 0):
		return Failf(ErrArgument, floats, "the scale is %v", scale)
	case a.HasOffset && (!causal || offset.dtype != dtype.Int32 || len(offset.shape) != 0):
		return Failf(ErrArgument, floats, "an offset is one integer, and needs a causal mask")
	}
	if a.HasBias {
		if inputs[3] = Broadcast(join(bias, meeting(inputs...)), q.shape.With(3, k.shape[2])); Failed(inputs[3]) != nil {
			return inputs[3]
		}
	}
	return derive(q.dtype, q.shape.With(3, v.shape[3]), &Expr{Op: OpAttention, Ints: a.Ints()}, inputs...)
}
