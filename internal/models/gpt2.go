package models

import (
	"fmt"
	"iter"

	"github.com/weft/weft/nn"
	"github.com/weft/weft/ops"
	"github.com/weft/weft/tensor"
)

// GPT2Config is the size of a [GPT2]. It decodes from a model's config.json.
type GPT2Config struct {
	Vocabulary int     `json:"vocab_size"`
	Positions  int     `json:"n_positions"`
	Width      int     `json:"n_embd"`
	Layers     int     `json:"n_layer"`
	Heads      int     `json:"n_head"`
	Epsilon    float64 `json:"layer_norm_epsilon"`
}

// DistilGPT2 is the size of distilbert/distilgpt2.
var DistilGPT2 = GPT2Config{Vocabulary: 50257, Positions: 1024, Width: 768, Layers: 6, Heads: 12, Epsilon: 1e-5}

// GPT2 is a transformer decoder, with the weights of Hugging Face's GPT2LMHeadModel.
type GPT2[T tensor.Float] struct {
	Words     nn.Embedding[T] `nn:"wte"` // also the output layer
	Positions nn.Embedding[T] `nn:"wpe"`
	Blocks    []gpt2Block[T]  `nn:"h"`
	Norm      nn.LayerNorm[T] `nn:"ln_f"`

	config GPT2Config
	step   func(tensor.Tensor[int64], Caches[T]) tensor.Tensor[T] // Forward, compiled
}

type gpt2Block[T tensor.Float] struct {
	AttentionNorm nn.LayerNorm[T] `nn:"ln_1"`
	QKV           dense[T]        `nn:"attn.c_attn"`
	Mix           dense[T]        `nn:"attn.c_proj"`
	MLPNorm       nn.LayerNorm[T] `nn:"ln_2"`
	Up            dense[T]        `nn:"mlp.c_fc"`
	Down          dense[T]        `nn:"mlp.c_proj"`
	heads         int
}

// NewGPT2 returns a decoder that is ready for [GPT2.Load].
func NewGPT2[T tensor.Float](c GPT2Config) *GPT2[T] {
	norm := func() nn.LayerNorm[T] { return nn.NewLayerNorm[T](c.Width, ops.Epsilon(c.Epsilon)) }
	m := &GPT2[T]{
		Words:     nn.NewEmbedding[T](c.Vocabulary, c.Width),
		Positions: nn.NewEmbedding[T](c.Positions, c.Width),
		Norm:      norm(),
		config:    c,
	}
	for range c.Layers {
		m.Blocks = append(m.Blocks, gpt2Block[T]{
			AttentionNorm: norm(), QKV: newDense[T](c.Width, 3*c.Width), Mix: newDense[T](c.Width, c.Width),
			MLPNorm: norm(), Up: newDense[T](c.Width, 4*c.Width), Down: newDense[T](4*c.Width, c.Width),
			heads: c.Heads,
		})
	}
	m.step = tensor.Compile(m.Forward)
	return m
}

// Load is [nn.Load] for a published checkpoint, which may also hold causal masks and a second copy
// of the words.
func (m *GPT2[T]) Load(weights map[string]tensor.Any) error {
	return nn.Load(m, weights, nn.StripPrefix("transformer."), nn.Ignore("h.*.attn.bias", "h.*.attn.masked_bias", "lm_head.weight"))
}

// Caches is what each block has seen of a batch of sequences. Nil keeps nothing.
type Caches[T tensor.Float] map[int]*nn.Cache[T]

// NewCaches returns empty caches on the model's device.
func (m *GPT2[T]) NewCaches(batch int) Caches[T] {
	c, device, caches := m.config, nn.Value[T](m.Words.Weight).Device(), Caches[T]{}
	for i := range m.Blocks {
		caches[i] = nn.NewCache[T](batch, c.Heads, c.Positions, c.Width/max(c.Heads, 1), nn.On(device))
	}
	return caches
}

// Forward appends ids, [batch, length], to the sequences in the caches, and returns the logits of the
// token that follows, [batch, vocabulary].
func (m *GPT2[T]) Forward(ids tensor.Tensor[int64], caches Caches[T]) tensor.Tensor[T] {
	positions := tensor.Arange[int](0, float64(ids.Dim(1)), 1).Add(caches[0].Position())
	x := m.Words.Forward(ids).Add(m.Positions.Forward(positions))
	for i, block := range m.Blocks {
		x = block.forward(x, caches[i])
	}
	last := m.Norm.Forward(x.Slice(tensor.All, tensor.At(-1)))
	return nn.Linear[T]{Weight: m.Words.Weight}.Forward(last)
}

// Generate yields the n tokens that follow a prompt, or stops at an error. choose picks each from its
// logits, [vocabulary]. All tokens but the first come from one plan, which later calls share.
func (m *GPT2[T]) Generate(prompt []int64, n int, choose func(logits tensor.Tensor[T]) tensor.Tensor[int64]) iter.Seq2[int64, error] {
	return func(yield func(int64, error) bool) {
		if room := m.config.Positions; len(prompt) == 0 || n > room-len(prompt) {
			yield(0, fmt.Errorf("%w: %d tokens of prompt and %d more: there must be a prompt, and all must fit in %d",
				tensor.ErrArgument, len(prompt), n, room))
			return
		}
		ids, caches := prompt, m.NewCaches(1)
		for range n {
			token, err := choose(m.step(tensor.From(ids, 1, -1), caches).Squeeze(0)).Item()
			if !yield(token, err) || err != nil {
				return
			}
			ids = []int64{token}
		}
	}
}

// Greedy chooses the likeliest token.
func Greedy[T tensor.Float](logits tensor.Tensor[T]) tensor.Tensor[int64] { return ops.ArgMax(logits) }

func (b gpt2Block[T]) forward(x tensor.Tensor[T], cache *nn.Cache[T]) tensor.Tensor[T] {
	qkv := b.QKV.forward(b.AttentionNorm.Forward(x)).Reshape(x.Dim(0), x.Dim(1), 3, b.heads, -1).Transpose(2, 0, 3, 1, 4)
	y := cache.Attend(qkv.Slice(tensor.At(0)), qkv.Slice(tensor.At(1)), qkv.Slice(tensor.At(2)))
	x = x.Add(b.Mix.forward(y.Transpose(0, 2, 1, 3).Reshape(x.Shape()...)))
	return x.Add(b.Down.forward(ops.Gelu(b.Up.forward(b.MLPNorm.Forward(x)), ops.Approximate)))
}

// dense is a linear layer whose weight is [in, out], as GPT-2 stores them.
type dense[T tensor.Float] struct{ Weight, Bias nn.Param }

func newDense[T tensor.Float](in, out int) dense[T] {
	return dense[T]{nn.NewParam(in, out), nn.NewParam(out)}
}

func (d dense[T]) forward(x tensor.Tensor[T]) tensor.Tensor[T] {
	return ops.MatMul(x, nn.Value[T](d.Weight)).Add(nn.Value[T](d.Bias))
}
