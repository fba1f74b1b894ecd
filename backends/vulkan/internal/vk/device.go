package vk

import (
	"slices"
	"unsafe"

	"github.com/weft/weft/backends/internal/native"
)

var (
	createDevice   = functions.Declare("vkCreateDevice")
	destroyDevice  = functions.Declare("vkDestroyDevice")
	deviceWaitIdle = functions.Declare("vkDeviceWaitIdle")
	getDeviceQueue = functions.Declare("vkGetDeviceQueue")
)

// Device is a VkDevice, with all of its physical device's Features enabled.
type Device struct {
	*Properties
	Handle uintptr
	Queues []Queue // of the Family
}

// Open creates a device with as many queues as it can have, up to most.
func (p *Properties) Open(most int) (*Device, error) {
	var names []*byte
	for _, name := range extensions {
		if p.has(name) {
			names = append(names, native.CString(name))
		}
	}
	d := &Device{Properties: p, Queues: make([]Queue, min(most, p.Family.Queues))}
	info := deviceCreateInfo{
		sType: structureTypeDeviceCreateInfo, pNext: p.enabledFeatures(),
		enabledExtensionCount: uint32(len(names)), ppEnabledExtensionNames: unsafe.SliceData(names),
		queueCreateInfoCount: 1, pQueueCreateInfos: &deviceQueueCreateInfo{
			sType: structureTypeDeviceQueueCreateInfo, queueFamilyIndex: uint32(p.Family.Index),
			queueCount: uint32(len(d.Queues)), pQueuePriorities: &slices.Repeat([]float32{1}, len(d.Queues))[0],
		},
	}
	if err := call(createDevice, uintptr(p.Handle), uintptr(unsafe.Pointer(&info)), 0, uintptr(unsafe.Pointer(&d.Handle))); err != nil {
		return nil, err
	}
	for i := range d.Queues {
		getDeviceQueue.Call(d.Handle, uintptr(p.Family.Index), uintptr(i), uintptr(unsafe.Pointer(&d.Queues[i])))
	}
	return d, nil
}

// WaitIdle waits for all the queues, which nothing else may be using.
func (d *Device) WaitIdle() error { return call(deviceWaitIdle, d.Handle) }

// Destroy destroys a device that has nothing left in it.
func (d *Device) Destroy() { destroyDevice.Call(d.Handle, 0) }

// create calls a function of the usual form: device, description, allocator, result.
func create[Handle ~uintptr, Info any](d *Device, f *native.Function, info *Info) (Handle, error) {
	var handle Handle
	if err := call(f, d.Handle, uintptr(unsafe.Pointer(info)), 0, uintptr(unsafe.Pointer(&handle))); err != nil {
		return 0, err
	}
	return handle, nil
}
