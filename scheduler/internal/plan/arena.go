package plan

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/debug"
	"github.com/weft/weft/internal/fusion"
)

// alignment suits a cache line, a GPU's memory transaction and its copy engines.
const alignment = 256

// arena is one block of memory that holds all of a run's intermediates.
type arena struct {
	size  int
	slots []slot
}

type slot struct{ buffer, offset, size int }

func bytesOf(b *fusion.Buffer) int { return b.Len * b.DType.Size() }

// layOut places each buffer that does not have memory of its own in the first gap that is free from
// its first launch to its last.
func layOut(launches []fusion.Launch, own []bool) arena {
	last := make([]int, len(own))
	for i, launch := range launches {
		for _, arg := range launch.Args {
			if arg.Buffer != nil {
				last[arg.Buffer.ID] = i
			}
		}
	}
	var a arena
	var live []slot // by offset
	placed := slices.Clone(own)
	for i, launch := range launches {
		if !debug.On(debug.NoReuse) {
			live = slices.DeleteFunc(live, func(s slot) bool { return last[s.buffer] < i })
		}
		for _, arg := range launch.Args {
			if arg.Buffer == nil || placed[arg.Buffer.ID] {
				continue
			}
			placed[arg.Buffer.ID] = true
			s, at := slot{buffer: arg.Buffer.ID, size: bytesOf(arg.Buffer)}, 0
			for ; at < len(live) && s.offset+s.size > live[at].offset; at++ {
				s.offset = (live[at].offset + live[at].size + alignment - 1) / alignment * alignment
			}
			if s.offset+s.size > math.MaxInt/2 { // no device has this much; let Alloc say so
				return arena{size: s.offset + s.size}
			}
			live = slices.Insert(live, at, s)
			a.slots, a.size = append(a.slots, s), max(a.size, s.offset+s.size)
		}
	}
	return a
}
