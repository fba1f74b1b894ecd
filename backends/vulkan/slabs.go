package vulkan

import (
	"errors"

	"github.com/weft/weft/backends/vulkan/internal/vk"
	"github.com/weft/weft/internal/driver"
)

const (
	chunkBytes = 32 << 20
	maxCut     = chunkBytes / 4
)

// slabs is the source of the pool of device memory. It cuts small slabs from chunks, since a driver may
// allow as few as 4,096 allocations. The pool's lock guards it.
type slabs struct {
	heap    *heap
	idle    func() error // waits for the work that may use a slab
	current *chunk       // that is being cut
	chunks  map[uint64]*chunk
}

// chunk is an allocation that is freed with its last slab.
type chunk struct {
	*vk.Allocation
	used  int // bytes
	slabs int
}

func (s *slabs) Alloc(bytes int) (uint64, error) {
	// The pool rounds sizes up, perhaps past the limit that the block itself is within.
	bytes = int(min(int64(bytes), s.heap.gpu.AllocationBytes))
	c, err := s.chunkFor(bytes)
	if err != nil {
		return 0, err
	}
	address := c.Address + uint64(c.used)
	c.used, c.slabs = c.used+bytes, c.slabs+1
	if s.chunks == nil {
		s.chunks = map[uint64]*chunk{}
	}
	s.chunks[address] = c
	return address, nil
}

func (s *slabs) chunkFor(bytes int) (*chunk, error) {
	if c := s.current; c != nil && c.used+bytes <= c.Bytes {
		return c, nil
	}
	if bytes <= maxCut {
		if a, err := s.heap.alloc(chunkBytes, driver.OnDevice); err == nil {
			s.current = &chunk{Allocation: a}
			return s.current, nil
		}
	}
	a, err := s.heap.alloc(bytes, driver.OnDevice)
	return &chunk{Allocation: a}, err
}

func (s *slabs) Free(addresses []uint64) error {
	err := s.idle()
	for _, address := range addresses {
		c := s.chunks[address]
		delete(s.chunks, address)
		if c.slabs--; c.slabs > 0 {
			continue
		}
		if s.heap.free(c.Allocation); c == s.current {
			s.current = nil
		}
	}
	return err
}

// paramSlabs is the source of the pool of parameters. Every thread reads those, so they are on the device
// if the host can write there. A block goes back to that pool only when its work is done.
type paramSlabs struct{ heap *heap }

func (s paramSlabs) Alloc(bytes int) (uint64, error) {
	a, err := s.heap.alloc(bytes, driver.Shared)
	if err != nil {
		a, err = s.heap.alloc(bytes, driver.Pinned)
	}
	if err != nil {
		return 0, err
	}
	return a.Address, nil
}

func (s paramSlabs) Free(addresses []uint64) (err error) {
	for _, address := range addresses {
		at, missing := s.heap.find(driver.Memory{Address: address, Size: 1})
		if err = errors.Join(err, missing); missing == nil {
			s.heap.free(at.Allocation)
		}
	}
	return err
}

// newParams returns a block of parameters, as the device and as the host see it.
func (d *device) newParams(bytes int) (address uint64, host []byte, err error) {
	if address, err = d.params.Alloc(bytes); err != nil {
		return 0, nil, err
	}
	at, err := d.heap.find(driver.Memory{Address: address, Size: bytes})
	if err != nil {
		return 0, nil, err
	}
	return address, at.Host[at.offset:][:bytes], nil
}
