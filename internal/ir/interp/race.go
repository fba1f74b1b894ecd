package interp

import "github.com/weft/weft/internal/ir"

// raceDetector remembers who has touched each granule of shared memory since the last barrier.
type raceDetector struct {
	granule int
	epoch   uint64
	cells   []cell
}

// cell is the history of a granule. One from an earlier epoch is empty.
type cell struct {
	epoch  uint64
	op     ir.Op // what was done, or OpStore for a mixture, which conflicts with everything too
	thread int32 // who did it, or several
}

const several = -1

func newRaceDetector(bytes, granule int) *raceDetector {
	return &raceDetector{granule: granule, cells: make([]cell, bytes/granule)}
}

func (r *raceDetector) barrier() { r.epoch++ }

// touch records an access and reports whether it is safe. Threads may share a granule only if
// they all load it, or all apply atomics.
func (r *raceDetector) touch(op ir.Op, thread int32, offset, bytes int) bool {
	cells := r.cells[offset/r.granule:][:bytes/r.granule]
	for i := range cells {
		switch c := &cells[i]; {
		case c.epoch != r.epoch:
			*c = cell{r.epoch, op, thread}
		case c.thread == thread:
			if c.op != op {
				c.op = ir.OpStore
			}
		case c.op == op && op != ir.OpStore:
			c.thread = several
		default:
			return false
		}
	}
	return true
}
