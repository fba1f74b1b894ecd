// Package radix is the CPU's sort: a radix sort in Go, with the rows shared among the threads.
package radix

import (
	"math/bits"
	"slices"
	"sync"

	"github.com/weft/weft/backends/cpu/internal/loops"
	"github.com/weft/weft/backends/cpu/internal/target"
	"github.com/weft/weft/graph"
	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/fusion"
)

const (
	taskKeys = 1 << 13 // the least that a task sorts, if there are that many
	fewItems = 24      // up to which insertion is quickest
	widest   = 11      // the most bits in a digit, so that a pass writes to no more lines than a cache holds
)

// Lower adds the launches of a group whose anchor is a sort: one sorts, and one is the epilogue.
func Lower(g *fusion.Group, l *fusion.Lowering, t target.Target) {
	keys, last := g.Anchor.Operands[0], len(g.Anchor.Shape)-1
	r := rows{keys, graph.Shape(keys.Shape[:last]).Size(), max(taskKeys/keys.Shape[last], 1), g.Anchor.Shape[last]}
	positions := l.Scratch(dtype.Int32, r.count*r.keep)
	launch := fusion.Launch{
		Groups: (r.count + r.perTask - 1) / r.perTask,
		Args:   []fusion.Arg{{Buffer: keys.Buffer}, {Buffer: positions, Writes: true}},
		Native: task[uint32](r),
	}
	if keys.Buffer.DType == dtype.Uint64 {
		launch.Native = task[uint64](r)
	}
	l.Launches = append(l.Launches, launch)

	epilogue := &fusion.Group{Shape: g.Shape, Exprs: slices.Clone(g.Exprs), Stores: g.Stores}
	for i, e := range g.Exprs {
		if e.Kind == fusion.Result {
			index := fusion.Affine{Strides: graph.Shape(g.Shape).Strides()}
			epilogue.Exprs[i] = fusion.Expr{Kind: fusion.Load, DType: e.DType, Buffer: positions, Index: index}
		}
	}
	loops.Lower(epilogue, l, t)
}

// rows is the work of a launch.
type rows struct {
	keys           fusion.View
	count, perTask int
	keep           int // positions of each
}

// start returns the index of a row's first key.
func (r rows) start(row int) int {
	at := r.keys.Offset
	for axis, n := range slices.Backward(r.keys.Shape[:len(r.keys.Shape)-1]) {
		at, row = at+row%n*r.keys.Strides[axis], row/n
	}
	return at
}

type key interface{ uint32 | uint64 }

type item[K key] struct {
	key      K
	position int32
}

// sorter is the memory of a task.
type sorter[K key] struct {
	items, spare []item[K]
	starts       [1 << widest]int32
}

func newSorter[K key](n, keep int) *sorter[K] {
	room := min(n, keep+max(keep, fewItems))
	return &sorter[K]{items: make([]item[K], room), spare: make([]item[K], room)}
}

func task[K key](r rows) func(buffers [][]byte, group int) {
	last := len(r.keys.Shape) - 1
	n, stride := r.keys.Shape[last], r.keys.Strides[last]
	sorters := &sync.Pool{New: func() any { return newSorter[K](n, r.keep) }}
	return func(buffers [][]byte, group int) {
		s := sorters.Get().(*sorter[K])
		keys, positions := dtype.Slice[K](buffers[0]), dtype.Slice[int32](buffers[1])
		for row := group * r.perTask; row < min((group+1)*r.perTask, r.count); row++ {
			s.least(positions[row*r.keep:][:r.keep], keys, r.start(row), stride, n)
		}
		sorters.Put(s)
	}
}

// least fills positions with those of the least of n keys. Whenever the items are full it sorts
// them, and drops those that cannot be among the least. Most keys of a long row then fail one
// comparison with the greatest that is left.
func (s *sorter[K]) least(positions []int32, keys []K, start, stride, n int) {
	items, keep := s.items, len(positions)
	for i := range items {
		items[i] = item[K]{keys[start+i*stride], int32(i)}
	}
	s.sort(items, s.spare)
	for i := len(items); i < n; {
		held, bound := keep, items[keep-1].key
		for ; i < n && held < len(items); i++ {
			if k := keys[start+i*stride]; k < bound {
				items[held] = item[K]{k, int32(i)}
				held++
			}
		}
		s.sort(items[:held], s.spare)
	}
	for i := range positions {
		positions[i] = items[i].position
	}
}

// sort is stable. It deals the items out by the leading digit of their distance from the least key,
// and sorts each large heap in turn. The small ones are left for one run of insertion.
func (s *sorter[K]) sort(items, spare []item[K]) {
	if len(items) <= fewItems {
		insert(items, items)
		return
	}
	lo, hi := items[0].key, items[0].key
	for _, it := range items {
		lo, hi = min(lo, it.key), max(hi, it.key)
	}
	if lo == hi {
		return
	}
	shift := max(bits.Len64(uint64(hi-lo))-min(bits.Len(uint(len(items)))+1, widest), 0)
	digit := func(k K) K { return (k - lo) >> (shift & 63) % (1 << widest) }
	starts, spare := s.starts[:digit(hi)+1], spare[:len(items)]
	clear(starts)
	for _, it := range items {
		s.starts[digit(it.key)]++
	}
	var sum, largest int32
	for d, count := range starts {
		starts[d], sum, largest = sum, sum+count, max(largest, count)
	}
	for _, it := range items {
		next := &s.starts[digit(it.key)]
		spare[*next] = it
		*next++
	}
	for i := 0; shift > 0 && largest > fewItems && i+fewItems < len(spare); i++ {
		if d := digit(spare[i].key); d == digit(spare[i+fewItems].key) {
			end := i + fewItems
			for end < len(spare) && digit(spare[end].key) == d {
				end++
			}
			s.sort(spare[i:end], items[i:end])
			i = end - 1
		}
	}
	insert(items, spare)
}

// insert sorts from into to, which may be the same slice. It is quick if no item has far to go.
func insert[K key](to, from []item[K]) {
	for i, it := range from {
		for ; i > 0 && to[i-1].key > it.key; i-- {
			to[i] = to[i-1]
		}
		to[i] = it
	}
}
