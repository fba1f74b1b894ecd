package gemm

import (
	"github.com/weft/weft/internal/ints"
	"github.com/weft/weft/internal/ir"
)

const lineBytes = 64

// prefetcher fetches the part of one operand that comes next, while the tiles work on the present
// one. It goes in order of address and at an even rate: a burst would stall the tiles' own loads.
// A nil prefetcher does nothing.
type prefetcher struct {
	side   int
	memory *ir.Memory
	bytes  int       // a step
	rate   *ir.Value // the same in elements
	next   *ir.Var
}

// newPrefetcher picks the operand that a task keeps finding outside the cache, if that is large and
// lies in the order of its use.
func (j *job) newPrefetcher(m *multiplier) *prefetcher {
	p := m.product
	rows, depth := size(p.rows), size(p.depth)
	sharing := rows // the rows that use a block of the right operand, one after another
	if m.block < m.split {
		sharing = min(m.taskRows, ints.RoundUp(rows, m.rows))
	}
	rightIsCold := j.rightBytes(p) > m.cacheBytes/2 && sharing <= 4*reuseRows
	leftIsCold := rows*depth*j.elem.Size() > j.cacheBytes() && m.block >= m.pieces && p.columns.len > j.lanes
	var side, rate int
	switch {
	case j.target.Interpreted || m.method == dotted || m.method == streamed:
		return nil
	case rightIsCold && last(p.depth).stride[right] == m.width:
		side, rate = right, ints.CeilDiv(m.width, ints.CeilDiv(sharing, m.rows))
	case leftIsCold && p.border == nil && len(p.depth) == 1 && last(p.rows).stride[left] == depth:
		side, rate = left, ints.CeilDiv(m.rows, m.taskColumns/m.width)
	default:
		return nil
	}
	memory := m.operands[side]
	return &prefetcher{side, memory, rate * memory.Elem.Size(), m.Size(rate), m.Var(m.Int(0))}
}

// aim moves on to an index in one operand, if that is the prefetcher's.
func (f *prefetcher) aim(side int, index *ir.Value) {
	if f != nil && f.side == side {
		f.next.Set(index)
	}
}

// during returns what each turn of a loop over some steps must do.
func (f *prefetcher) during(steps *ir.Value, turn int) func(step *ir.Value) {
	if f == nil {
		return nil
	}
	first := f.next.Get()
	f.next.Set(first.Add(steps.Mul(f.rate)))
	return func(step *ir.Value) {
		for line := range ints.CeilDiv(turn*f.bytes, lineBytes) {
			f.memory.At(first.Add(step.Mul(f.rate)).Add(line * lineBytes / f.memory.Elem.Size())).Streaming(true).Prefetch()
		}
	}
}

// nextRight returns the distance from a task's first panel, in one block, to what it should fetch.
func (m *multiplier) nextRight(rows span) *ir.Value {
	if m.block < m.split {
		return m.pieceWalk.at(m.Size(m.block))[right]
	}
	// All the tasks of these columns share the fetching of the next.
	panels := m.taskColumns / m.width * m.panelStride
	return rows.first.Mul(m.Size(panels / m.slots)).Add(m.Size(panels))
}
