package cl

import (
	"strings"
	"unsafe"

	"github.com/weft/weft/backends/internal/native"
)

var (
	clCreateKernel           = functions.Declare("clCreateKernel")
	clGetKernelInfo          = functions.Declare("clGetKernelInfo")
	clGetKernelArgInfo       = functions.Declare("clGetKernelArgInfo")
	clGetKernelWorkGroupInfo = functions.Declare("clGetKernelWorkGroupInfo")
	clSetKernelArg           = functions.Declare("clSetKernelArg")
	clEnqueueNDRangeKernel   = functions.Declare("clEnqueueNDRangeKernel")
	clReleaseKernel          = functions.Declare("clReleaseKernel")
)

const (
	kernelNumArgs              = 0x1191
	kernelArgAddressQualifier  = 0x1196
	kernelArgAccessQualifier   = 0x1197
	kernelArgTypeName          = 0x1198
	kernelArgName              = 0x119A
	kernelArgAddressLocal      = 0x119C
	kernelArgAddressPrivate    = 0x119E
	kernelArgAccessNone        = 0x11A3
	kernelWorkGroupSize        = 0x11B0
	kernelCompileWorkGroupSize = 0x11B1
	kernelLocalMemSize         = 0x11B2
)

// Kernel is an entry point with its arguments, which it keeps from one launch to the next.
type Kernel uintptr

// Kernel returns an entry point, which keeps the program alive.
func (p Program) Kernel(name string) (Kernel, error) {
	return create[Kernel](clCreateKernel, uintptr(p), uintptr(unsafe.Pointer(native.CString(name))))
}

// Release gives up the kernel. Its queued launches still run.
func (k Kernel) Release() error { return call(clReleaseKernel, uintptr(k)) }

// KernelProperties is what a kernel needs and allows, before it has arguments.
type KernelProperties struct {
	Params     int
	Threads    int    // the most in a workgroup
	Block      [3]int // the workgroup that it requires, or zeros
	LocalBytes int
}

// Describe returns the properties of k on a device.
func (k Kernel) Describe(d Device) (KernelProperties, error) {
	q, group := ask(clGetKernelInfo, uintptr(k)), ask(clGetKernelWorkGroupInfo, uintptr(k), uintptr(d))
	p := KernelProperties{
		Params: int(value[uint32](q, kernelNumArgs)), Threads: value[int](group, kernelWorkGroupSize),
		Block: value[[3]int](group, kernelCompileWorkGroupSize), LocalBytes: int(value[int64](group, kernelLocalMemSize)),
	}
	if q.err != nil {
		return p, q.err
	}
	return p, group.err
}

// Param is a parameter as the source declares it.
type Param struct {
	Name string
	Type string // such as "float4*" or "image2d_t"
	Kind ParamKind
}

// ParamKind is what a parameter takes, in the words of an error.
type ParamKind string

// The kinds of parameter.
const (
	ValueParam   ParamKind = "a value"
	BufferParam  ParamKind = "a buffer"
	LocalParam   ParamKind = "local memory"
	ImageParam   ParamKind = "an image"
	SamplerParam ParamKind = "a sampler"
)

// Params returns the kernel's parameters, or nil if the driver does not tell. It has to only for a
// program that was built from source with -cl-kernel-arg-info.
func (k Kernel) Params() []Param {
	params := make([]Param, value[uint32](ask(clGetKernelInfo, uintptr(k)), kernelNumArgs))
	for i := range params {
		q := ask(clGetKernelArgInfo, uintptr(k), uintptr(i))
		p := Param{Name: q.text(kernelArgName), Type: q.text(kernelArgTypeName), Kind: BufferParam}
		switch space := value[uint32](q, kernelArgAddressQualifier); {
		case value[uint32](q, kernelArgAccessQualifier) != kernelArgAccessNone && !strings.HasSuffix(p.Type, "*"):
			p.Kind = ImageParam
		case p.Type == "sampler_t":
			p.Kind = SamplerParam
		case space == kernelArgAddressLocal:
			p.Kind = LocalParam
		case space == kernelArgAddressPrivate:
			p.Kind = ValueParam
		}
		if params[i] = p; q.err != nil {
			return nil
		}
	}
	return params
}

// SetBytes sets an argument that is passed by value.
func (k Kernel) SetBytes(i int, bytes []byte) error {
	return call(clSetKernelArg, uintptr(k), uintptr(i), uintptr(len(bytes)), uintptr(unsafe.Pointer(first(bytes))))
}

// SetLocal gives an argument so many bytes of local memory.
func (k Kernel) SetLocal(i, bytes int) error {
	return call(clSetKernelArg, uintptr(k), uintptr(i), uintptr(bytes), 0)
}

// Launcher sets arguments and launches kernels, from storage of its own so that a call allocates
// nothing. It is for one goroutine at a time, and must be on the heap.
type Launcher struct {
	word          uint64
	global, local [3]int
	args          [9]uintptr
}

// Set sets an argument of 64 bits, or one that is a handle.
func (l *Launcher) Set(k Kernel, i int, word uint64) error {
	l.word = word
	return l.call(clSetKernelArg, uintptr(k), uintptr(i), 8, uintptr(unsafe.Pointer(&l.word)))
}

// Launch queues a kernel over a grid of workgroups, with the arguments that it has now.
func (l *Launcher) Launch(q Queue, k Kernel, grid, block []int, o Order) error {
	for i := range grid {
		l.global[i], l.local[i] = grid[i]*block[i], block[i]
	}
	axes, global, local := uintptr(len(grid)), uintptr(unsafe.Pointer(&l.global)), uintptr(unsafe.Pointer(&l.local))
	if o.After != nil || o.Done != nil {
		return q.enqueue(clEnqueueNDRangeKernel, o, uintptr(k), axes, 0, global, local)
	}
	return l.call(clEnqueueNDRangeKernel, uintptr(q), uintptr(k), axes, 0, global, local, 0, 0, 0)
}

// Flush is Queue.Flush.
func (l *Launcher) Flush(q Queue) error { return l.call(clFlush, uintptr(q)) }

func (l *Launcher) call(f *native.Function, args ...uintptr) error {
	return check(f, Code(f.Apply(l.args[:copy(l.args[:], args)])))
}
