package cl

import (
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/weft/weft/backends/internal/native"
)

var (
	clGetPlatformIDs  = functions.Declare("clGetPlatformIDs")
	clGetPlatformInfo = functions.Declare("clGetPlatformInfo")
	clGetDeviceIDs    = functions.Declare("clGetDeviceIDs")
	clGetDeviceInfo   = functions.Declare("clGetDeviceInfo")
	clCreateContext   = functions.Declare("clCreateContext")
	clReleaseContext  = functions.Declare("clReleaseContext")
)

// Names of properties, each without its CL_.
const (
	platformVersion = 0x0901
	platformName    = 0x0902

	deviceType               = 0x1000
	deviceVendorID           = 0x1001
	deviceMaxComputeUnits    = 0x1002
	deviceMaxWorkGroupSize   = 0x1004
	deviceMaxWorkItemSizes   = 0x1005
	deviceMaxMemAllocSize    = 0x1010
	deviceImage2DMaxWidth    = 0x1011
	deviceImage2DMaxHeight   = 0x1012
	deviceImageSupport       = 0x1016
	deviceMaxParameterSize   = 0x1017
	deviceMemBaseAddrAlign   = 0x1019
	deviceSingleFPConfig     = 0x101B
	deviceGlobalMemSize      = 0x101F
	deviceLocalMemSize       = 0x1023
	deviceEndianLittle       = 0x1026
	deviceAvailable          = 0x1027
	deviceCompilerAvailable  = 0x1028
	deviceName               = 0x102B
	deviceVendor             = 0x102C
	driverVersion            = 0x102D
	deviceProfile            = 0x102E
	deviceVersion            = 0x102F
	deviceExtensions         = 0x1030
	deviceHostUnifiedMemory  = 0x1035
	deviceSVMCapabilities    = 0x1053
	deviceUUID               = 0x106A
	deviceComputeMajorNV     = 0x4000
	deviceComputeMinorNV     = 0x4001
	deviceWavefrontWidthAMD  = 0x4043
	deviceSubGroupSizesIntel = 0x4108

	contextPlatform = 0x1084
)

// Bits of properties.
const (
	typeCPU             = 1 << 1
	typeAll             = 0xFFFFFFFF
	fpDenorm            = 1 << 0
	fpCorrectDivideSqrt = 1 << 7
	svmCoarseGrain      = 1 << 0
)

// The handles of a vendor's driver, of one of its devices, and of the objects made for that.
type (
	Platform uintptr
	Device   uintptr
	Context  uintptr
)

// Platforms returns the drivers that are installed.
func Platforms() ([]Platform, error) {
	if err := load(); err != nil {
		return nil, err
	}
	return enumerate(platformNotFound, func(n int, list *Platform, count *uint32) error {
		return call(clGetPlatformIDs, uintptr(n), uintptr(unsafe.Pointer(list)), uintptr(unsafe.Pointer(count)))
	})
}

// Devices returns the platform's devices of all types.
func (p Platform) Devices() ([]Device, error) {
	return enumerate(deviceNotFound, func(n int, list *Device, count *uint32) error {
		return call(clGetDeviceIDs, uintptr(p), typeAll, uintptr(n), uintptr(unsafe.Pointer(list)), uintptr(unsafe.Pointer(count)))
	})
}

// starting is held while a driver may be starting, which not all can do on two threads at once.
var starting sync.Mutex

// enumerate asks get for a count, and then for that many. The status none is an empty list.
func enumerate[T any](none Code, get func(n int, list *T, count *uint32) error) ([]T, error) {
	starting.Lock()
	defer starting.Unlock()
	defer native.KeepSignals()()
	var count uint32
	if err := get(0, nil, &count); err != nil && !failed(err, none) {
		return nil, err
	}
	if count == 0 {
		return nil, nil
	}
	handles := make([]T, count)
	return handles, get(len(handles), &handles[0], nil)
}

// Properties is what a device reports of itself.
type Properties struct {
	Platform Platform
	Device   Device

	PlatformName, PlatformVersion string
	Name, Vendor, DriverVersion   string
	Version                       string // such as "1.2"
	VendorID                      uint32
	UUID                          [16]byte
	Extensions                    []string
	ComputeCapability             int // NVIDIA's, as in sm_90; else 0

	CPU, Available, Compiler, LittleEndian, Embedded bool
	Subnormals, ExactDivision                        bool // of float32
	HostMemory                                       bool // its memory is the host's
	SVM                                              bool // coarse-grained, at least

	Memory, BufferBytes        int64
	Alignment                  int // of a sub-buffer's offset, in bytes
	ComputeUnits, Threads      int
	Block                      [3]int
	SubgroupSizes              []int // those that a kernel can require, or the only one; empty if unknown
	LocalBytes, ParameterBytes int
	Image                      [2]int // zero if it has no images
}

// Has reports whether the device has an extension.
func (p *Properties) Has(extension string) bool { return slices.Contains(p.Extensions, extension) }

// Describe returns the properties of one of the platform's devices.
func (p Platform) Describe(d Device) (*Properties, error) {
	platform, q := ask(clGetPlatformInfo, uintptr(p)), ask(clGetDeviceInfo, uintptr(d))
	is := func(name uintptr) bool { return value[uint32](q, name) != 0 }
	number := func(name uintptr) int { return int(value[uint32](q, name)) }
	version, _, _ := strings.Cut(strings.TrimPrefix(q.text(deviceVersion), "OpenCL "), " ")
	float := value[uint64](q, deviceSingleFPConfig)
	r := &Properties{
		Platform: p, Device: d, PlatformName: platform.text(platformName), PlatformVersion: platform.text(platformVersion),
		Name: strings.TrimSpace(q.text(deviceName)), Vendor: q.text(deviceVendor), DriverVersion: q.text(driverVersion),
		Version: version, VendorID: value[uint32](q, deviceVendorID), Extensions: strings.Fields(q.text(deviceExtensions)),

		CPU: value[uint64](q, deviceType)&typeCPU != 0, Available: is(deviceAvailable), Compiler: is(deviceCompilerAvailable),
		LittleEndian: is(deviceEndianLittle), Embedded: q.text(deviceProfile) == "EMBEDDED_PROFILE",
		Subnormals: float&fpDenorm != 0, ExactDivision: float&fpCorrectDivideSqrt != 0,

		Memory: value[int64](q, deviceGlobalMemSize), BufferBytes: value[int64](q, deviceMaxMemAllocSize),
		Alignment:    max(number(deviceMemBaseAddrAlign)/8, 1),
		ComputeUnits: number(deviceMaxComputeUnits), Threads: value[int](q, deviceMaxWorkGroupSize),
		LocalBytes: int(value[int64](q, deviceLocalMemSize)), ParameterBytes: value[int](q, deviceMaxParameterSize),
	}
	copy(r.Block[:], list[int](q, deviceMaxWorkItemSizes))
	if is(deviceImageSupport) {
		r.Image = [2]int{value[int](q, deviceImage2DMaxWidth), value[int](q, deviceImage2DMaxHeight)}
	}
	if r.Has("cl_khr_device_uuid") {
		r.UUID = value[[16]byte](q, deviceUUID)
	}
	if r.Has("cl_nv_device_attribute_query") {
		r.ComputeCapability = 10*number(deviceComputeMajorNV) + number(deviceComputeMinorNV)
	}
	if r.Has("cl_intel_required_subgroup_size") {
		r.SubgroupSizes = list[int](q, deviceSubGroupSizesIntel)
	} else if r.Has("cl_amd_device_attribute_query") && !r.CPU {
		r.SubgroupSizes = []int{number(deviceWavefrontWidthAMD)}
	}
	// These two are not in every version, so a failure means no.
	r.HostMemory = value[uint32](ask(clGetDeviceInfo, uintptr(d)), deviceHostUnifiedMemory) != 0
	r.SVM = version >= "2.0" && clSVMAlloc.Address != 0 &&
		value[uint64](ask(clGetDeviceInfo, uintptr(d)), deviceSVMCapabilities)&svmCoarseGrain != 0
	if platform.err != nil {
		return nil, platform.err
	}
	return r, q.err
}

// NewContext returns a context for one of the platform's devices.
func (p Platform) NewContext(d Device) (Context, error) {
	defer native.KeepSignals()()
	properties := [...]uintptr{contextPlatform, uintptr(p), 0}
	return create[Context](clCreateContext, uintptr(unsafe.Pointer(&properties)), 1, uintptr(unsafe.Pointer(&d)), 0, 0)
}

// Release gives up the context.
func (c Context) Release() error { return call(clReleaseContext, uintptr(c)) }
