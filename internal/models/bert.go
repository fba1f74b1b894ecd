package models

import (
	"github.com/weft/weft/nn"
	"github.com/weft/weft/ops"
	"github.com/weft/weft/tensor"
)

// BERTConfig is the size of a [BERT]. It decodes from a model's config.json.
type BERTConfig struct {
	Vocabulary   int     `json:"vocab_size"`
	Positions    int     `json:"max_position_embeddings"`
	Width        int     `json:"hidden_size"`
	Intermediate int     `json:"intermediate_size"`
	Layers       int     `json:"num_hidden_layers"`
	Heads        int     `json:"num_attention_heads"`
	Epsilon      float64 `json:"layer_norm_eps"`
}

// MiniLM is the size of sentence-transformers/all-MiniLM-L6-v2.
var MiniLM = BERTConfig{Vocabulary: 30522, Positions: 512, Width: 384, Intermediate: 1536, Layers: 6, Heads: 12, Epsilon: 1e-12}

// BERT is a transformer encoder, with the weights of Hugging Face's BertModel.
type BERT[T tensor.Float] struct {
	Words     nn.Embedding[T] `nn:"embeddings.word_embeddings"`
	Positions nn.Embedding[T] `nn:"embeddings.position_embeddings"`
	Segments  nn.Embedding[T] `nn:"embeddings.token_type_embeddings"`
	Norm      nn.LayerNorm[T] `nn:"embeddings.LayerNorm"`
	Layers    []bertLayer[T]  `nn:"encoder.layer"`
}

type bertLayer[T tensor.Float] struct {
	Query         nn.Linear[T]    `nn:"attention.self.query"`
	Key           nn.Linear[T]    `nn:"attention.self.key"`
	Value         nn.Linear[T]    `nn:"attention.self.value"`
	Mix           nn.Linear[T]    `nn:"attention.output.dense"`
	AttentionNorm nn.LayerNorm[T] `nn:"attention.output.LayerNorm"`
	Up            nn.Linear[T]    `nn:"intermediate.dense"`
	Down          nn.Linear[T]    `nn:"output.dense"`
	OutputNorm    nn.LayerNorm[T] `nn:"output.LayerNorm"`
	heads         int
}

// NewBERT returns an encoder that is ready for [BERT.Load].
func NewBERT[T tensor.Float](c BERTConfig) *BERT[T] {
	norm := func() nn.LayerNorm[T] { return nn.NewLayerNorm[T](c.Width, ops.Epsilon(c.Epsilon)) }
	square := func() nn.Linear[T] { return nn.NewLinear[T](c.Width, c.Width) }
	m := &BERT[T]{
		Words:     nn.NewEmbedding[T](c.Vocabulary, c.Width),
		Positions: nn.NewEmbedding[T](c.Positions, c.Width),
		Segments:  nn.NewEmbedding[T](2, c.Width),
		Norm:      norm(),
	}
	for range c.Layers {
		m.Layers = append(m.Layers, bertLayer[T]{
			Query: square(), Key: square(), Value: square(), Mix: square(), AttentionNorm: norm(),
			Up: nn.NewLinear[T](c.Width, c.Intermediate), Down: nn.NewLinear[T](c.Intermediate, c.Width), OutputNorm: norm(),
			heads: c.Heads,
		})
	}
	return m
}

// Load is [nn.Load] for a published checkpoint, which also holds what an encoder has no use for.
func (m *BERT[T]) Load(weights map[string]tensor.Any) error {
	return nn.Load(m, weights, nn.Ignore("pooler.*", "embeddings.position_ids"))
}

// Forward returns the state of each token, [batch, length, width]. ids and mask are [batch, length],
// and mask is false for padding.
func (m *BERT[T]) Forward(ids tensor.Tensor[int64], mask tensor.Tensor[bool]) tensor.Tensor[T] {
	positions, segment := tensor.Arange[int64](0, float64(ids.Dim(1)), 1), tensor.Zeros[int64](1)
	x := m.Norm.Forward(m.Words.Forward(ids).Add(m.Segments.Forward(segment)).Add(m.Positions.Forward(positions)))
	for _, layer := range m.Layers {
		x = layer.forward(x, mask.Unsqueeze(1, 2))
	}
	return x
}

// Embed returns a unit vector for each row of ids, [batch, width]. It takes what [BERT.Forward] takes.
func (m *BERT[T]) Embed(ids tensor.Tensor[int64], mask tensor.Tensor[bool]) tensor.Tensor[T] {
	return MeanPool(m.Forward(ids, mask), mask)
}

// MeanPool averages the states of the tokens that are not padding, and scales the mean to length 1.
func MeanPool[T tensor.Float](states tensor.Tensor[T], mask tensor.Tensor[bool]) tensor.Tensor[T] {
	// The sum points where the mean does. Its squares would overflow 16 bits.
	kept := ops.Where(mask.Unsqueeze(-1), tensor.Cast[float32](states), tensor.Zeros[float32]())
	sum := ops.Sum(kept, ops.Axes(1))
	length := ops.Sqrt(ops.Sum(ops.Square(sum), ops.Axes(1), ops.Keep))
	return tensor.Cast[T](sum.Div(ops.Maximum(length, tensor.Full[float32](1e-12))))
}

func (l bertLayer[T]) forward(x tensor.Tensor[T], mask tensor.Tensor[bool]) tensor.Tensor[T] {
	heads := func(projection nn.Linear[T]) tensor.Tensor[T] {
		return projection.Forward(x).Reshape(x.Dim(0), x.Dim(1), l.heads, -1).Transpose(0, 2, 1, 3)
	}
	y := ops.Attention(heads(l.Query), heads(l.Key), heads(l.Value), ops.Mask(mask))
	y = y.Transpose(0, 2, 1, 3).Reshape(x.Shape()...)
	x = l.AttentionNorm.Forward(x.Add(l.Mix.Forward(y)))
	return l.OutputNorm.Forward(x.Add(l.Down.Forward(ops.Gelu(l.Up.Forward(x)))))
}
