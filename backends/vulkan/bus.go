package vulkan

import (
	"github.com/weft/weft/backends/internal/staging"
	"github.com/weft/weft/backends/vulkan/internal/vk"
	"github.com/weft/weft/internal/driver"
)

// bus copies between the device's memory and the stages, which are the halves of one buffer.
type bus struct {
	device *device
	buffer *vk.Allocation
	marks  [2]uint64
}

func (d *device) newStages() (*staging.Stages, error) {
	a, err := d.heap.alloc(2*staging.StageBytes, driver.Pinned)
	if err != nil {
		return nil, err
	}
	return staging.New(&bus{device: d, buffer: a}, [2][]byte{a.Host[:staging.StageBytes], a.Host[staging.StageBytes:]}), nil
}

func (b *bus) Upload(dst uint64, src []byte) error { return b.copy(dst, b.addressOf(src), len(src)) }

func (b *bus) Download(dst []byte, src uint64) error { return b.copy(b.addressOf(dst), src, len(dst)) }

// addressOf finds part of a stage by its capacity, which reaches to the buffer's end.
func (b *bus) addressOf(part []byte) uint64 {
	return b.buffer.Address + uint64(cap(b.buffer.Host)-cap(part))
}

func (b *bus) copy(to, from uint64, bytes int) error {
	c := driver.Copy{Bytes: bytes, Rows: 1, Slices: 1}
	c.To.Memory, c.From.Memory = driver.Memory{Address: to, Size: bytes}, driver.Memory{Address: from, Size: bytes}
	_, err := b.device.main.submit(func(batch *batch) error { return b.device.copy(batch, c) })
	return err
}

func (b *bus) Mark(stage int) error {
	b.marks[stage] = b.device.main.last()
	return nil
}

func (b *bus) Wait(stage int) error { return b.device.main.wait(b.marks[stage]) }
