package tensor

import (
	"sync"
	"sync/atomic"

	"github.com/weft/weft/graph"
)

// Var holds a tensor that can be replaced: state, such as a cache of keys and values, that a
// compiled function carries from call to call. It is safe to use from many goroutines.
//
// A compiled function that uses a Var holds it for the whole call, and runs at once instead of
// lazily. If all it does with the old value is update a part and store the result, that happens in
// place, without a copy. A tensor from Load never changes all the same.
type Var[T Element] struct{ state variable }

// variable is a Var of any type.
type variable struct {
	mu    sync.Mutex
	rank  atomic.Uint64 // the order in which to lock several
	value *graph.Node
	// private means that a compiled function made the value, and nothing else has seen it.
	private bool
}

var variables atomic.Uint64

// NewVar returns a variable that holds t.
func NewVar[T Element](t Tensor[T]) *Var[T] { return &Var[T]{variable{value: t.node()}} }

// Load returns the tensor that v holds now.
func (v *Var[T]) Load() Tensor[T] {
	if v == nil {
		return Tensor[T]{}
	}
	if tr := currentTrace(); tr != nil {
		return wrap[T](tr.variable(&v.state).value)
	}
	v.state.mu.Lock()
	defer v.state.mu.Unlock()
	v.state.private = false
	return wrap[T](v.state.node())
}

// Store replaces the tensor that v holds.
func (v *Var[T]) Store(t Tensor[T]) {
	if v == nil {
		return
	}
	if tr := currentTrace(); tr != nil {
		tr.variable(&v.state).value = t.node()
		return
	}
	v.state.mu.Lock()
	defer v.state.mu.Unlock()
	v.state.value, v.state.private = t.node(), false
}

func (v *Var[T]) untyped() *variable { return &v.state }

// node returns the value. The caller holds the lock.
func (v *variable) node() *graph.Node {
	if v.value == nil {
		return Tensor[bool]{}.node()
	}
	return v.value
}

func (v *variable) lockOrder() uint64 {
	if v.rank.Load() == 0 {
		v.rank.CompareAndSwap(0, variables.Add(1))
	}
	return v.rank.Load()
}
