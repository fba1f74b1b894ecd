package vulkan

import (
	"slices"

	"github.com/weft/weft/backends/vulkan/internal/vk"
	"github.com/weft/weft/internal/driver"
)

// maxRegions is the most in one command. A driver may keep them on its stack.
const maxRegions = 1024

func (d *device) copy(b *batch, c driver.Copy) error {
	to, err := d.heap.find(c.To.Memory)
	if err != nil {
		return err
	}
	from, err := d.heap.find(c.From.Memory)
	if err != nil {
		return err
	}
	for regions := range slices.Chunk(regionsOf(c, to.offset, from.offset), maxRegions) {
		b.Copy(to.Buffer, from.Buffer, regions...)
	}
	return nil
}

// regionsOf lists the rows of a copy, joining those that follow each other on both sides.
func regionsOf(c driver.Copy, to, from uint64) (regions []vk.Region) {
	for slice := range c.Slices {
		for row := range c.Rows {
			next := vk.Region{
				To:    to + uint64(slice*c.To.SlicePitch+row*c.To.RowPitch),
				From:  from + uint64(slice*c.From.SlicePitch+row*c.From.RowPitch),
				Bytes: uint64(c.Bytes),
			}
			if n := len(regions); n > 0 {
				if last := &regions[n-1]; last.To+last.Bytes == next.To && last.From+last.Bytes == next.From {
					last.Bytes += next.Bytes
					continue
				}
			}
			regions = append(regions, next)
		}
	}
	return regions
}
