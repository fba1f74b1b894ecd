package cl

import (
	"errors"
	"runtime"
	"strings"
	"unsafe"

	"github.com/weft/weft/backends/internal/native"
	"github.com/weft/weft/internal/driver"
)

var (
	clCreateProgramWithSource = functions.Declare("clCreateProgramWithSource")
	clCreateProgramWithBinary = functions.Declare("clCreateProgramWithBinary")
	clBuildProgram            = functions.Declare("clBuildProgram")
	clGetProgramInfo          = functions.Declare("clGetProgramInfo")
	clGetProgramBuildInfo     = functions.Declare("clGetProgramBuildInfo")
	clReleaseProgram          = functions.Declare("clReleaseProgram")
)

const (
	programBinarySizes = 0x1165
	programBinaries    = 0x1166
	programNumKernels  = 0x1167
	programKernelNames = 0x1168
	programBuildLog    = 0x1183
)

// Program is code that is built for a context's device.
type Program uintptr

// Build compiles OpenCL C. If that fails, the error has the compiler's log.
func (c Context) Build(d Device, source, options string) (Program, error) {
	var pins runtime.Pinner
	defer pins.Unpin()
	text := pin(&pins, native.CString(source))
	p, err := create[Program](clCreateProgramWithSource, uintptr(c), 1, pin(&pins, &text), 0)
	if err != nil {
		return 0, err
	}
	return p.build(d, options)
}

// Load makes a program of what Binary returned.
func (c Context) Load(d Device, binary []byte, options string) (Program, error) {
	var pins runtime.Pinner
	defer pins.Unpin()
	start, size := pin(&pins, first(binary)), len(binary)
	p, err := create[Program](clCreateProgramWithBinary, uintptr(c), 1, pin(&pins, &d), pin(&pins, &size), pin(&pins, &start), 0)
	if err != nil {
		return 0, err
	}
	return p.build(d, options)
}

// build releases p if it fails.
func (p Program) build(d Device, options string) (Program, error) {
	defer native.KeepSignals()()
	err := call(clBuildProgram, uintptr(p), 1, uintptr(unsafe.Pointer(&d)), uintptr(unsafe.Pointer(native.CString(options))), 0, 0)
	if e, ok := errors.AsType[*driver.Error](err); ok {
		e.Log = ask(clGetProgramBuildInfo, uintptr(p), uintptr(d)).text(programBuildLog)
		_ = p.Release() // the build's error says more
		return 0, err
	}
	return p, nil
}

// Binary returns the program as its driver would store it, or nothing if that has no such form.
func (p Program) Binary() []byte {
	defer native.KeepSignals()()
	var pins runtime.Pinner
	defer pins.Unpin()
	q := ask(clGetProgramInfo, uintptr(p))
	binary := make([]byte, value[int](q, programBinarySizes))
	start := pin(&pins, first(binary))
	if q.read(programBinaries, int(unsafe.Sizeof(start)), unsafe.Pointer(&start)); q.err != nil {
		return nil
	}
	return binary
}

// KernelNames lists the program's entry points.
func (p Program) KernelNames() ([]string, error) {
	q := ask(clGetProgramInfo, uintptr(p))
	if value[int](q, programNumKernels) == 0 { // NVIDIA's driver would crash over the names
		return nil, q.err
	}
	names := strings.FieldsFunc(q.text(programKernelNames), func(r rune) bool { return r == ';' })
	return names, q.err
}

// Release gives up the program. The driver frees it with the last of its kernels.
func (p Program) Release() error { return call(clReleaseProgram, uintptr(p)) }
