package cl

import "unsafe"

var (
	clGetSupportedImageFormats = functions.Declare("clGetSupportedImageFormats")
	clCreateImage              = functions.Declare("clCreateImage")
	clEnqueueReadImage         = functions.Declare("clEnqueueReadImage")
	clEnqueueWriteImage        = functions.Declare("clEnqueueWriteImage")
	clCreateSampler            = functions.Declare("clCreateSampler")
	clReleaseSampler           = functions.Declare("clReleaseSampler")
)

const (
	memObjectImage2D = 0x10F1
	filterNearest    = 0x1140
	filterLinear     = 0x1141
)

// Format is a cl_image_format.
type Format struct{ Order, Type uint32 }

// The orders of channels.
const (
	R    = 0x10B0
	RG   = 0x10B2
	RGBA = 0x10B5
)

// The types of a channel.
const (
	SnormInt8     = 0x10D0
	SnormInt16    = 0x10D1
	UnormInt8     = 0x10D2
	UnormInt16    = 0x10D3
	SignedInt8    = 0x10D7
	SignedInt16   = 0x10D8
	SignedInt32   = 0x10D9
	UnsignedInt8  = 0x10DA
	UnsignedInt16 = 0x10DB
	UnsignedInt32 = 0x10DC
	HalfFloat     = 0x10DD
	Float         = 0x10DE
)

// imageDesc is a cl_image_desc.
type imageDesc struct {
	kind          uint32
	width, height int
	_             [4]int // depth, array size and pitches
	_             [2]uint32
	_             Mem
}

// Formats returns the formats of the 2-D images that kernels can both read and write.
func (c Context) Formats() ([]Format, error) {
	return enumerate(0, func(n int, list *Format, count *uint32) error {
		return call(clGetSupportedImageFormats, uintptr(c), memReadWrite, memObjectImage2D,
			uintptr(n), uintptr(unsafe.Pointer(list)), uintptr(unsafe.Pointer(count)))
	})
}

// NewImage returns a 2-D image.
func (c Context) NewImage(width, height int, format Format) (Mem, error) {
	desc := imageDesc{kind: memObjectImage2D, width: width, height: height}
	return create[Mem](clCreateImage, uintptr(c), memReadWrite, uintptr(unsafe.Pointer(&format)), uintptr(unsafe.Pointer(&desc)), 0)
}

// CopyImage queues a copy between a rectangle of an image and rows with no gaps, which must stay in
// place until it is done.
func (q Queue) CopyImage(image Mem, corner, size [2]int, host []byte, toImage bool, o Order) error {
	f := clEnqueueReadImage
	if toImage {
		f = clEnqueueWriteImage
	}
	origin, region := [3]int{corner[0], corner[1], 0}, [3]int{size[0], size[1], 1}
	return q.enqueue(f, o, uintptr(image), 0, uintptr(unsafe.Pointer(&origin)), uintptr(unsafe.Pointer(&region)), 0, 0,
		uintptr(unsafe.Pointer(&host[0])))
}

// Sampler says how a kernel reads an image.
type Sampler uintptr

// Addressing is a cl_addressing_mode.
type Addressing uint32

// The addressing modes. Clamp gives the border's colour.
const (
	ClampToEdge    Addressing = 0x1131
	Clamp          Addressing = 0x1132
	Repeat         Addressing = 0x1133
	MirroredRepeat Addressing = 0x1134
)

// NewSampler returns a sampler.
func (c Context) NewSampler(normalized bool, mode Addressing, linear bool) (Sampler, error) {
	filter := uintptr(filterNearest)
	if linear {
		filter = filterLinear
	}
	return create[Sampler](clCreateSampler, uintptr(c), flag(normalized), uintptr(mode), filter)
}

// Release gives up the sampler.
func (s Sampler) Release() error { return call(clReleaseSampler, uintptr(s)) }
