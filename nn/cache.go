package nn

import (
	"cmp"
	"fmt"

	"github.com/weft/weft/backends"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/option"
	"github.com/weft/weft/ops"
	"github.com/weft/weft/tensor"
)

// ErrCacheFull is the error of giving a [Cache] more tokens than its capacity.
var ErrCacheFull = graph.ErrCacheFull

const optOn option.Name = "On"

// On puts a [Cache] on a device.
func On(d *backends.Device) Option { return option.New(optOn, d) }

// Cache holds the keys and values that one attention layer has seen of a batch of sequences, which
// advance together. Its shapes never change, so under tensor.Compile all the steps of a decoder run
// one plan, which writes only the new keys and values. Caches that are arguments of the compiled
// function share that plan: give each goroutine its own.
type Cache[T tensor.Float] struct {
	Keys, Values *tensor.Var[T]   // [batch, heads, capacity, size]
	Length       *tensor.Var[int] // 0-d: how much of the capacity is used
}

// NewCache returns an empty cache for so many heads of keys, each of a size. It takes [On], by default
// the CPU. A cache on the CPU follows its first keys to their device, at the cost of one more plan.
func NewCache[T tensor.Float](batch, heads, capacity, size int, opts ...Option) *Cache[T] {
	shape := []int{batch, heads, capacity, size}
	s := configure(opts, shape, optOn)
	length := checked(s, tensor.Zeros[int]())
	d := option.Get(s.options, optOn, length.Device())
	empty := func() *tensor.Var[T] { return tensor.NewVar(checked(s, tensor.Zeros[T]()).Broadcast(shape...).To(d)) }
	return &Cache[T]{empty(), empty(), tensor.NewVar(length.To(d))}
}

// Position returns the place of the next token, as a 0-d tensor. That of a nil cache is 0.
func (c *Cache[T]) Position() tensor.Tensor[int] {
	if c == nil {
		return tensor.Zeros[int]()
	}
	return c.Length.Load()
}

// Attend appends the keys k and values v [batch, heads, S, size] of S new tokens, and returns the causal
// attention of their queries q [batch, H, S, size] over all that the cache then holds. It takes the options
// of ops.Attention; the last axis of a mask or a bias spans the capacity. A nil cache keeps nothing.
//
// Tokens that do not fit give [ErrCacheFull] when the result is read. Like any error that depends on
// the data, it stays with every later step until [Cache.Reset].
func (c *Cache[T]) Attend(q, k, v tensor.Tensor[T], opts ...Option) tensor.Tensor[T] {
	opts = append([]Option{ops.Causal}, opts...)
	if c == nil {
		return ops.Attention(q, k, v, opts...)
	}
	keys, values, position := c.Keys.Load(), c.Values.Load(), c.Position()
	if err := cmp.Or(fits(keys, k, q.Dim(-2)), fits(values, v, q.Dim(-2))); q.Err() != nil || err != nil {
		return fail(err, q)
	}
	// A plan works in place only if it computes all of its results on one device.
	if k.Device() != tensor.Zeros[T]().Device() {
		position = position.To(k.Device())
	}
	places := tensor.Arange[int](0, float64(k.Dim(2)), 1).Add(position).Reshape(1, 1, k.Dim(2), 1)
	index := fromFront(node(places), keys.Dim(2))
	keys = wrap[T](graph.Scatter(node(keys), index, node(k), 2, graph.Append))
	values = wrap[T](graph.Scatter(node(values), index, node(v), 2, graph.Append))
	y := ops.Attention(q, keys, values, append(opts, ops.Position(position))...)
	if y.Err() == nil {
		c.Keys.Store(keys)
		c.Values.Store(values)
		c.Length.Store(position.AddScalar(float64(k.Dim(2))))
	}
	return y
}

// fits returns an error unless x has the shape of so many tokens of held.
func fits[T tensor.Float](held, x tensor.Tensor[T], tokens int) error {
	switch {
	case held.Err() != nil:
		return held.Err()
	case x.Err() != nil:
		return x.Err()
	case x.Rank() != 4 || x.Dim(0) != held.Dim(0) || x.Dim(1) != held.Dim(1) || x.Dim(2) != tokens || x.Dim(3) != held.Dim(3):
		return fmt.Errorf("%w: %v is not %d tokens for a cache of %v", tensor.ErrShape, x.Shape(), tokens, held.Shape())
	case tokens > held.Dim(2):
		return fmt.Errorf("%w: %d tokens exceed its capacity of %d", ErrCacheFull, tokens, held.Dim(2))
	}
	return nil
}

// Reset empties the cache, for new sequences.
func (c *Cache[T]) Reset() {
	if c != nil {
		zero(c.Keys)
		zero(c.Values)
		zero(c.Length)
	}
}

// zero stores new zeros, since the old values may carry an error.
func zero[T tensor.Element](v *tensor.Var[T]) {
	if old := v.Load(); old.Err() == nil {
		v.Store(tensor.Zeros[T](old.Shape()...).To(old.Device()))
	}
}
