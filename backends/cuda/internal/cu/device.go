package cu

import (
	"runtime"
	"unsafe"
)

var (
	cuDriverGetVersion        = declare("cuDriverGetVersion")
	cuDeviceGetCount          = declare("cuDeviceGetCount")
	cuDeviceGet               = declare("cuDeviceGet")
	cuDeviceGetName           = declare("cuDeviceGetName")
	cuDeviceTotalMem          = declare("cuDeviceTotalMem_v2")
	cuDeviceGetAttribute      = declare("cuDeviceGetAttribute")
	cuDevicePrimaryCtxRetain  = declare("cuDevicePrimaryCtxRetain")
	cuDevicePrimaryCtxRelease = declare("cuDevicePrimaryCtxRelease_v2")
	cuCtxSetCurrent           = declare("cuCtxSetCurrent")
)

// Device is a CUdevice.
type Device int32

// Devices loads the driver and returns its devices. It must succeed before anything else is called.
func Devices() ([]Device, error) {
	if err := load(); err != nil {
		return nil, err
	}
	var count int32
	if err := cuDeviceGetCount.call(uintptr(unsafe.Pointer(&count))); err != nil {
		return nil, err
	}
	devices := make([]Device, count)
	for i := range devices {
		if err := cuDeviceGet.call(uintptr(unsafe.Pointer(&devices[i])), uintptr(i)); err != nil {
			return nil, err
		}
	}
	return devices, nil
}

// Version returns the newest CUDA version that the driver supports: 12040 is 12.4.
func Version() (int, error) {
	var version int32
	err := cuDriverGetVersion.call(uintptr(unsafe.Pointer(&version)))
	return int(version), err
}

// Properties describes a device.
type Properties struct {
	Name            string
	Memory          int64 // bytes
	Major, Minor    int   // the compute capability
	Multiprocessors int
	WarpSize        int
	ThreadsPerBlock int
	SharedBytes     int // the most for a block, if its function asks for it
}

// Properties returns the description of d.
func (d Device) Properties() (Properties, error) {
	var p Properties
	name := make([]byte, 256)
	if err := cuDeviceGetName.call(uintptr(unsafe.Pointer(&name[0])), uintptr(len(name)), uintptr(d)); err != nil {
		return p, err
	}
	p.Name = goString(name)
	if err := cuDeviceTotalMem.call(uintptr(unsafe.Pointer(&p.Memory)), uintptr(d)); err != nil {
		return p, err
	}
	for attribute, field := range map[uintptr]*int{ // CU_DEVICE_ATTRIBUTE_…
		1:  &p.ThreadsPerBlock, // MAX_THREADS_PER_BLOCK
		10: &p.WarpSize,        // WARP_SIZE
		16: &p.Multiprocessors, // MULTIPROCESSOR_COUNT
		75: &p.Major,           // COMPUTE_CAPABILITY_MAJOR
		76: &p.Minor,           // COMPUTE_CAPABILITY_MINOR
		97: &p.SharedBytes,     // MAX_SHARED_MEMORY_PER_BLOCK_OPTIN
	} {
		var value int32
		if err := cuDeviceGetAttribute.call(uintptr(unsafe.Pointer(&value)), attribute, uintptr(d)); err != nil {
			return p, err
		}
		*field = int(value)
	}
	p.SharedBytes = max(p.SharedBytes, defaultSharedBytes) // a device that offers no more may report 0
	return p, nil
}

// Context is a reference to a device's primary context, which the whole process shares.
type Context struct {
	device Device
	handle [1]uintptr // as an argument list, so that Do allocates nothing
}

// Retain returns a new reference to the primary context of d.
func (d Device) Retain() (*Context, error) {
	c := &Context{device: d}
	if err := cuDevicePrimaryCtxRetain.call(uintptr(unsafe.Pointer(&c.handle)), uintptr(d)); err != nil {
		return nil, err
	}
	return c, nil
}

// Release gives the reference up.
func (c *Context) Release() error { return cuDevicePrimaryCtxRelease.call(uintptr(c.device)) }

// Do runs f with the goroutine tied to its thread, and c as that thread's context.
func (c *Context) Do(f func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := cuCtxSetCurrent.apply(c.handle[:]); err != nil {
		return err
	}
	return f()
}
