package command

import (
	"math/bits"
	"slices"
	"sync"

	"github.com/weft/weft/internal/driver"
	"github.com/weft/weft/internal/ints"
)

const (
	leastScratch = 4 << 10
	// The bounds of what is idle in one device's scratch.
	idleBytes  = 256 << 20
	idleBlocks = 256
)

// scratch keeps the memory that commands borrow, for staging and for slices that are arguments,
// since a driver takes far longer to allocate it than to copy it.
type scratch struct {
	mu    sync.Mutex
	idle  []*scratchBlock // oldest first
	bytes int
}

type scratchBlock struct {
	*resource
	driver.Buffer
	place driver.Placement
	bytes int
}

// borrow returns a block of at least so many bytes, until the job is done.
func (j *job) borrow(bytes int, place driver.Placement) (*scratchBlock, error) {
	s := j.queue.site
	size := ints.RoundUp(bytes, max(leastScratch, 1<<bits.Len(uint(bytes))>>3))
	if s.device.CheckSize(size) != nil {
		size = bytes
	}
	block := s.scratch.get(size, place)
	if block == nil {
		b, err := s.allocate(size, place)
		if err != nil {
			return nil, err
		}
		block = &scratchBlock{Buffer: b, place: place, bytes: size}
		block.resource = s.track(func() error {
			s.device.Count(-size)
			return b.Free()
		})
	}
	j.blocks = append(j.blocks, block)
	return block, nil
}

func (p *scratch) get(bytes int, place driver.Placement) *scratchBlock {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, block := range slices.Backward(p.idle) {
		if block.bytes == bytes && block.place == place {
			p.idle, p.bytes = slices.Delete(p.idle, i, i+1), p.bytes-bytes
			return block
		}
	}
	return nil
}

// put takes a block back, unless it is too large to keep. The oldest make room for it.
func (p *scratch) put(block *scratchBlock) bool {
	if block.bytes > idleBytes {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle, p.bytes = append(p.idle, block), p.bytes+block.bytes
	for p.bytes > idleBytes || len(p.idle) > idleBlocks {
		oldest := p.idle[0]
		p.idle, p.bytes = slices.Delete(p.idle, 0, 1), p.bytes-oldest.bytes
		go oldest.drop()
	}
	return true
}

// trim frees all that is idle.
func (p *scratch) trim() {
	p.mu.Lock()
	idle := p.idle
	p.idle, p.bytes = nil, 0
	p.mu.Unlock()
	for _, block := range idle {
		block.drop()
	}
}

// mapped calls f with the block's bytes.
func (b *scratchBlock) mapped(f func([]byte)) error {
	data, err := b.Map()
	if err != nil {
		return err
	}
	f(data)
	return b.Unmap()
}
