package vulkan

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/weft/weft/backends/vulkan/internal/vk"
	"github.com/weft/weft/internal/driver"
)

// heap holds all of a device's allocations, since copies and descriptors need the buffer that an address is in.
type heap struct {
	gpu *vk.Device

	mu      sync.RWMutex
	held    []*vk.Allocation // by address
	counted int              // those, and the ones being made
}

// span is a place in an allocation.
type span struct {
	*vk.Allocation
	offset uint64
}

func (h *heap) alloc(bytes int, place driver.Placement) (*vk.Allocation, error) {
	if most := h.gpu.HeapBytes(place); int64(bytes) > most {
		return nil, fmt.Errorf("%w: it has %d bytes of that kind in all", driver.ErrOutOfMemory, most)
	}
	return h.add(func() (*vk.Allocation, error) { return h.gpu.Allocate(bytes, place) })
}

// add makes an allocation if there is room for one more. A driver need not notice that there is not.
func (h *heap) add(allocate func() (*vk.Allocation, error)) (a *vk.Allocation, err error) {
	h.mu.Lock()
	h.counted++
	full := h.counted > h.gpu.Allocations
	h.mu.Unlock()
	if full {
		err = fmt.Errorf("%w: the driver allows %d allocations", driver.ErrOutOfMemory, h.gpu.Allocations)
	} else {
		a, err = allocate()
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if err != nil {
		h.counted--
		return nil, err
	}
	h.held = slices.Insert(h.held, h.after(a.Address), a)
	return a, nil
}

// after returns the index of the first allocation that starts beyond an address.
func (h *heap) after(address uint64) int {
	i, _ := slices.BinarySearchFunc(h.held, address, func(a *vk.Allocation, address uint64) int {
		return cmp.Or(cmp.Compare(a.Address, address), -1)
	})
	return i
}

// find returns where m starts. An import may have the address of its export, so it may take a second look.
func (h *heap) find(m driver.Memory) (span, error) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	for _, a := range slices.Backward(h.held[:h.after(m.Address)]) {
		if offset := m.Address - a.Address; offset+uint64(m.Size) <= uint64(a.Bytes) {
			return span{a, offset}, nil
		}
	}
	return span{}, fmt.Errorf("%w: memory that is not the device's", driver.ErrArgument)
}

// free frees an allocation that no work is using.
func (h *heap) free(a *vk.Allocation) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.held = slices.DeleteFunc(h.held, func(other *vk.Allocation) bool { return other == a })
	h.counted--
	h.gpu.Free(a)
}

func (h *heap) close() {
	for _, a := range h.held {
		h.gpu.Free(a)
	}
	h.held = nil
}
