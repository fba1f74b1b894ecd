package cu

import (
	"errors"
	"unsafe"

	"github.com/weft/weft/backends/internal/native"
	"github.com/weft/weft/internal/driver"
)

var (
	cuModuleGetFunction = declare("cuModuleGetFunction")
	cuFuncGetAttribute  = declare("cuFuncGetAttribute")
	cuFuncSetAttribute  = declare("cuFuncSetAttribute")
	cuFuncGetParamInfo  = declareOptional("cuFuncGetParamInfo") // since CUDA 12.4
)

const (
	funcMaxThreads       = 0 // CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK
	funcStaticShared     = 1 // CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES
	funcMaxDynamicShared = 8 // CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES

	defaultSharedBytes = 48 << 10 // what a block gets without asking
)

// Function is an entry point of a module.
type Function uintptr

// Function returns the named entry point of m.
func (m Module) Function(name string) (Function, error) {
	var f Function
	err := cuModuleGetFunction.call(uintptr(unsafe.Pointer(&f)), uintptr(m), uintptr(unsafe.Pointer(native.CString(name))))
	return f, err
}

// MaxThreads returns the size of the largest block, which f's registers and its declaration may limit.
func (f Function) MaxThreads() (int, error) { return f.attribute(funcMaxThreads) }

// StaticShared returns the bytes of shared memory that f declares.
func (f Function) StaticShared() (int, error) { return f.attribute(funcStaticShared) }

func (f Function) attribute(attribute uintptr) (int, error) {
	var value int32
	err := cuFuncGetAttribute.call(uintptr(unsafe.Pointer(&value)), attribute, uintptr(f))
	return int(value), err
}

// AllowShared lets launches of f ask for so many bytes of dynamic shared memory.
func (f Function) AllowShared(bytes int) error {
	return cuFuncSetAttribute.call(uintptr(f), funcMaxDynamicShared, uintptr(bytes))
}

// ParamSizes returns the bytes of each parameter of f. On a driver that cannot say, it is ErrUnsupported.
func (f Function) ParamSizes() (sizes []int, err error) {
	for {
		var offset, size uintptr
		err := cuFuncGetParamInfo.call(uintptr(f), uintptr(len(sizes)), uintptr(unsafe.Pointer(&offset)), uintptr(unsafe.Pointer(&size)))
		if errors.Is(err, driver.ErrArgument) { // past the last
			return sizes, nil
		}
		if err != nil {
			return nil, err
		}
		sizes = append(sizes, int(size))
	}
}

// Kernel is a function with the shape of its blocks.
type Kernel struct {
	function             Function
	threads, sharedBytes int

	// Waits is set for a kernel that waits by itself for the one before it in the stream.
	Waits bool
}

// Kernel returns the named function of m, ready for blocks with the given threads and dynamic shared memory.
func (m Module) Kernel(entry string, threads, sharedBytes int) (*Kernel, error) {
	f, err := m.Function(entry)
	if err == nil && sharedBytes > defaultSharedBytes {
		err = f.AllowShared(sharedBytes)
	}
	if err != nil {
		return nil, err
	}
	return &Kernel{function: f, threads: threads, sharedBytes: sharedBytes}, nil
}
