package nn

import (
	"github.com/weft/weft/internal/option"
	"github.com/weft/weft/ops"
	"github.com/weft/weft/tensor"
)

const optKeyHeads option.Name = "KeyHeads"

// KeyHeads gives a [MultiheadAttention] only n heads of keys and values, each shared by a run of query heads.
func KeyHeads(n int) Option { return option.New(optKeyHeads, n) }

// MultiheadAttention is PyTorch's layer of that name, with the batch first.
type MultiheadAttention[T tensor.Float] struct {
	InProjWeight Param // the rows of the queries, the keys and the values: [3·size, size] unless heads are shared
	InProjBias   Param
	OutProj      Linear[T]

	heads, keyHeads, headSize int
	settings
}

// NewMultiheadAttention declares a layer whose tokens have size features, split among so many heads.
// It takes [NoBias], [KeyHeads], [Rotary] and [Interleaved], and Causal and ScoreScale of ops.
func NewMultiheadAttention[T tensor.Float](size, heads int, opts ...Option) MultiheadAttention[T] {
	keyHeads := option.Get(opts, optKeyHeads, heads)
	s := configure(opts, []int{size, heads, keyHeads}, optNoBias, optKeyHeads, optRotary, optInterleaved, optCausal, optScoreScale)
	headSize := size / max(heads, 1)
	s.require(headSize*heads == size, "%d heads do not divide %d features", heads, size)
	s.require(heads%max(keyHeads, 1) == 0, "%d heads of keys do not divide %d of queries", keyHeads, heads)
	if s.options.Has(optRotary) {
		s.requireBase(s.options.Number(optRotary, 0))
		s.require(headSize%2 == 0, "Rotary needs heads of even size, not %d", headSize)
	} else {
		s.require(!s.options.Has(optInterleaved), "Interleaved needs Rotary")
	}
	rows := (heads + 2*keyHeads) * headSize
	out := Linear[T]{Weight: NewParam(size, size), Bias: s.bias(size)}
	return MultiheadAttention[T]{NewParam(rows, size), s.bias(rows), out, heads, keyHeads, headSize, s}
}

// Forward is the self-attention of x [batch, S, size].
func (m MultiheadAttention[T]) Forward(x tensor.Tensor[T]) tensor.Tensor[T] { return m.Attend(x, x, x) }

// Attend lets the tokens of query [batch, S, size] attend to those of key and value [batch, T, size].
// It takes the options of ops.Attention. So a mask broadcasts to [batch, heads, S, T], and is true where
// a key is seen: the opposite of the masks of PyTorch's layer.
func (m MultiheadAttention[T]) Attend(query, key, value tensor.Tensor[T], opts ...Option) tensor.Tensor[T] {
	q, k, v := m.split(query, key, value, tensor.Zeros[int]())
	return m.merge(ops.Attention(q, k, v, append(m.options.Only(optCausal, optScoreScale), opts...)...))
}

// Decode is the causal self-attention of the tokens x [batch, S, size], which follow those in a cache and
// are added to it. It takes the options of [Cache.Attend].
func (m MultiheadAttention[T]) Decode(x tensor.Tensor[T], cache *Cache[T], opts ...Option) tensor.Tensor[T] {
	q, k, v := m.split(x, x, x, cache.Position())
	return m.merge(cache.Attend(q, k, v, append(m.options.Only(optScoreScale), opts...)...))
}

// NewCache returns an empty cache for [MultiheadAttention.Decode], on the device of the weights.
func (m MultiheadAttention[T]) NewCache(batch, capacity int) *Cache[T] {
	return NewCache[T](batch, m.keyHeads, capacity, m.headSize, On(Value[T](m.InProjWeight).Device()))
}

// split returns the queries, keys and values, each [batch, heads, tokens, headSize].
func (m MultiheadAttention[T]) split(query, key, value tensor.Tensor[T], position tensor.Tensor[int]) (q, k, v tensor.Tensor[T]) {
	var all tensor.Tensor[T]
	self := node(query) == node(key) && node(key) == node(value)
	if self { // one product serves all three
		all = project(query, m.InProjWeight, m.InProjBias)
	}
	part := func(x tensor.Tensor[T], first, heads int) tensor.Tensor[T] {
		if x = checked(m.settings, x); x.Rank() != 3 {
			return failf(tensor.ErrShape, x, "the tokens must be [batch, length, size]")
		}
		rows := tensor.Range(first*m.headSize, (first+heads)*m.headSize)
		if self {
			x = all.Slice(tensor.All, tensor.All, rows)
		} else {
			x = project(x, m.InProjWeight, m.InProjBias, rows)
		}
		return x.Reshape(x.Dim(0), x.Dim(1), heads, m.headSize).Transpose(0, 2, 1, 3)
	}
	q, k, v = part(query, 0, m.heads), part(key, m.heads, m.keyHeads), part(value, m.heads+m.keyHeads, m.keyHeads)
	if m.options.Has(optRotary) {
		base, pairing := m.options.Number(optRotary, 0), m.options.Only(optInterleaved)
		q, k = Rotate(q, position, base, pairing...), Rotate(k, position, base, pairing...)
	}
	return q, k, v
}

// merge joins the heads of y, and projects them.
func (m MultiheadAttention[T]) merge(y tensor.Tensor[T]) tensor.Tensor[T] {
	return m.OutProj.Forward(y.Transpose(0, 2, 1, 3).Reshape(y.Dim(0), y.Dim(2), m.heads*m.headSize))
}
