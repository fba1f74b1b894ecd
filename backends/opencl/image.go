package opencl

import (
	"fmt"
	"slices"

	"github.com/weft/weft/backends/opencl/internal/cl"
	"github.com/weft/weft/internal/driver"
	"github.com/weft/weft/internal/dtype"
)

var (
	channelOrders = map[int]uint32{1: cl.R, 2: cl.RG, 4: cl.RGBA}
	channelTypes  = map[dtype.DType]uint32{
		dtype.Int8: cl.SignedInt8, dtype.Int16: cl.SignedInt16, dtype.Int32: cl.SignedInt32,
		dtype.Uint8: cl.UnsignedInt8, dtype.Uint16: cl.UnsignedInt16, dtype.Uint32: cl.UnsignedInt32,
		dtype.Float16: cl.HalfFloat, dtype.Float32: cl.Float,
	}
	normalizedTypes = map[dtype.DType]uint32{
		dtype.Int8: cl.SnormInt8, dtype.Int16: cl.SnormInt16, dtype.Uint8: cl.UnormInt8, dtype.Uint16: cl.UnormInt16,
	}
	addressings = map[driver.Edge]cl.Addressing{
		driver.Clamp: cl.ClampToEdge, driver.Zero: cl.Clamp, driver.Repeat: cl.Repeat, driver.Mirror: cl.MirroredRepeat,
	}
)

type image cl.Mem

func (d *device) NewImage(width, height int, f driver.Format) (driver.Image, error) {
	format, adjective := cl.Format{Order: channelOrders[f.Channels], Type: channelTypes[f.Elem]}, ""
	if f.Normalized {
		format.Type, adjective = normalizedTypes[f.Elem], "normalized "
	}
	formats, err := d.context.Formats()
	if err != nil {
		return nil, err
	}
	if !slices.Contains(formats, format) {
		return nil, fmt.Errorf("%w: images with %d channels of %s%v", driver.ErrUnsupported, f.Channels, adjective, f.Elem)
	}
	mem, err := d.context.NewImage(width, height, format)
	if err != nil {
		return nil, err
	}
	return image(mem), nil
}

func (i image) Native() driver.Handles { return driver.Handles{"cl_mem": uintptr(i)} }

func (i image) Free() error { return cl.Mem(i).Release() }

type sampler cl.Sampler

func (d *device) NewSampler(s driver.Sampling) (driver.Sampler, error) {
	handle, err := d.context.NewSampler(s.Normalized, addressings[s.Edge], s.Linear)
	if err != nil {
		return nil, err
	}
	return sampler(handle), nil
}

func (s sampler) Native() driver.Handles { return driver.Handles{"cl_sampler": uintptr(s)} }

func (s sampler) Free() error { return cl.Sampler(s).Release() }
