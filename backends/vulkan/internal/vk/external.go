package vk

import (
	"fmt"
	"unsafe"

	"github.com/weft/weft/backends/internal/native"
	"github.com/weft/weft/internal/driver"
)

var (
	getExternalBuffer    = functions.Declare("vkGetPhysicalDeviceExternalBufferProperties")
	getExternalSemaphore = functions.Declare("vkGetPhysicalDeviceExternalSemaphoreProperties")
	getMemoryFD          = functions.Optional("vkGetMemoryFdKHR")
	getSemaphoreFD       = functions.Optional("vkGetSemaphoreFdKHR")
	importSemaphoreFD    = functions.Optional("vkImportSemaphoreFdKHR")
)

const (
	opaqueMemory    = externalMemoryHandleTypeOpaqueFDBit
	opaqueSemaphore = externalSemaphoreHandleTypeOpaqueFDBit
)

// Sharing says which ways a kind of object can go, by opaque file descriptor.
type Sharing struct{ Export, Import bool }

func (p *Properties) querySharing() {
	if p.has(extensionMemoryFD) {
		info := physicalDeviceExternalBufferInfo{sType: structureTypePhysicalDeviceExternalBufferInfo, usage: usage, handleType: opaqueMemory}
		answer := externalBufferProperties{sType: structureTypeExternalBufferProperties}
		getExternalBuffer.Call(uintptr(p.Handle), uintptr(unsafe.Pointer(&info)), uintptr(unsafe.Pointer(&answer)))
		if can := answer.externalMemoryProperties.externalMemoryFeatures; can&externalMemoryFeatureDedicatedOnlyBit == 0 {
			p.Memories = Sharing{can&externalMemoryFeatureExportableBit != 0, can&externalMemoryFeatureImportableBit != 0}
		}
	}
	if p.has(extensionSemaphoreFD) {
		info := physicalDeviceExternalSemaphoreInfo{sType: structureTypePhysicalDeviceExternalSemaphoreInfo, handleType: opaqueSemaphore}
		answer := externalSemaphoreProperties{sType: structureTypeExternalSemaphoreProperties}
		getExternalSemaphore.Call(uintptr(p.Handle), uintptr(unsafe.Pointer(&info)), uintptr(unsafe.Pointer(&answer)))
		can := answer.externalSemaphoreFeatures
		p.Semaphores = Sharing{can&externalSemaphoreFeatureExportableBit != 0, can&externalSemaphoreFeatureImportableBit != 0}
	}
}

// ExportMemory returns a new descriptor of Exportable memory.
func (d *Device) ExportMemory(m Memory) (uintptr, error) {
	var fd int32
	info := memoryGetFdInfoKHR{sType: structureTypeMemoryGetFDInfoKHR, memory: m, handleType: opaqueMemory}
	err := call(getMemoryFD, d.Handle, uintptr(unsafe.Pointer(&info)), uintptr(unsafe.Pointer(&fd)))
	return uintptr(fd), err
}

// ImportMemory returns a buffer of the first bytes of exported memory. It leaves fd open.
func (d *Device) ImportMemory(fd uintptr, whole, bytes int) (*Allocation, error) {
	a, allowed, err := d.newBuffer(bytes, driver.Exportable)
	if err != nil {
		return nil, err
	}
	err = native.Give(fd, func(fd uintptr) error {
		if a.Whole > whole {
			return fmt.Errorf("%w: a buffer of %d bytes needs an allocation of %d, not %d", driver.ErrArgument, bytes, a.Whole, whole)
		}
		a.Whole = whole
		return d.allocate(a, driver.Exportable, allowed, unsafe.Pointer(&importMemoryFdInfoKHR{
			sType: structureTypeImportMemoryFDInfoKHR, handleType: opaqueMemory, fd: int32(fd),
		}))
	})
	if err == nil {
		err = d.bind(a, driver.Exportable)
	}
	if err != nil {
		d.Free(a)
		return nil, err
	}
	return a, nil
}

// NewExportableSemaphore returns a binary semaphore.
func (d *Device) NewExportableSemaphore() (Semaphore, error) {
	return d.newSemaphore(unsafe.Pointer(&exportSemaphoreCreateInfo{
		sType: structureTypeExportSemaphoreCreateInfo, handleTypes: opaqueSemaphore,
	}))
}

// ExportSemaphore returns a new descriptor of an exportable semaphore.
func (d *Device) ExportSemaphore(s Semaphore) (uintptr, error) {
	var fd int32
	info := semaphoreGetFdInfoKHR{sType: structureTypeSemaphoreGetFDInfoKHR, semaphore: s, handleType: opaqueSemaphore}
	err := call(getSemaphoreFD, d.Handle, uintptr(unsafe.Pointer(&info)), uintptr(unsafe.Pointer(&fd)))
	return uintptr(fd), err
}

// ImportSemaphore returns an exported binary semaphore. It leaves fd open.
func (d *Device) ImportSemaphore(fd uintptr) (Semaphore, error) {
	s, err := d.newSemaphore(nil)
	if err != nil {
		return 0, err
	}
	err = native.Give(fd, func(fd uintptr) error {
		info := importSemaphoreFdInfoKHR{sType: structureTypeImportSemaphoreFDInfoKHR, semaphore: s, handleType: opaqueSemaphore, fd: int32(fd)}
		return call(importSemaphoreFD, d.Handle, uintptr(unsafe.Pointer(&info)))
	})
	if err != nil {
		d.DestroySemaphore(s)
		return 0, err
	}
	return s, nil
}
