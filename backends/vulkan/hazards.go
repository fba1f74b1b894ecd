package vulkan

import (
	"github.com/weft/weft/internal/debug"
	"github.com/weft/weft/internal/driver"
)

// maxAccesses bounds the search for a conflict, at the cost of a rare barrier that is not needed.
const maxAccesses = 64

// hazards finds the launches that must wait for earlier ones. It goes by addresses, since buffers
// with different lifetimes share memory. The zero value is as after a barrier.
type hazards struct {
	accesses []access // of the launches since the last barrier
}

type access struct {
	start, end uint64
	writes     bool
}

// next takes the next launch, and reports whether it needs a barrier before it.
func (h *hazards) next(call *driver.Call, memory []driver.Memory) bool {
	earlier := len(h.accesses)
	barrier := earlier > maxAccesses || earlier > 0 && debug.On(debug.NoOverlap)
	for _, arg := range call.Args {
		if arg.Buffer == nil {
			continue
		}
		m := &memory[arg.Buffer.ID]
		a := access{m.Address, m.Address + uint64(m.Size), arg.Writes}
		for _, b := range h.accesses[:earlier] {
			barrier = barrier || (a.writes || b.writes) && a.start < b.end && b.start < a.end
		}
		h.accesses = append(h.accesses, a)
	}
	if barrier {
		h.accesses = append(h.accesses[:0], h.accesses[earlier:]...)
	}
	return barrier
}

func (h *hazards) reset() { h.accesses = h.accesses[:0] }
