package vk

import (
	"fmt"
	"unsafe"

	"github.com/weft/weft/internal/driver"
)

var (
	createBuffer     = functions.Declare("vkCreateBuffer")
	destroyBuffer    = functions.Declare("vkDestroyBuffer")
	getRequirements  = functions.Declare("vkGetBufferMemoryRequirements")
	allocateMemory   = functions.Declare("vkAllocateMemory")
	freeMemory       = functions.Declare("vkFreeMemory")
	bindBufferMemory = functions.Declare("vkBindBufferMemory")
	mapMemory        = functions.Declare("vkMapMemory")
	getBufferAddress = functions.Declare("vkGetBufferDeviceAddress")
)

const usage = bufferUsageTransferSrcBit | bufferUsageTransferDstBit | bufferUsageStorageBufferBit | bufferUsageShaderDeviceAddressBit

// Buffer is a VkBuffer.
type Buffer uintptr

// Memory is a VkDeviceMemory.
type Memory uintptr

// Allocation is device memory with one buffer at its start.
type Allocation struct {
	Buffer  Buffer
	Memory  Memory
	Address uint64
	Bytes   int    // of the buffer
	Whole   int    // of the memory
	Host    []byte // the buffer, if it is Pinned or Shared; the mapping is coherent

	Exportable bool
}

const (
	local   = memoryPropertyDeviceLocalBit
	visible = memoryPropertyHostVisibleBit | memoryPropertyHostCoherentBit
	cached  = memoryPropertyHostCachedBit
)

// wanted lists the properties that suit each placement, the best first.
var wanted = [...][]uint32{
	driver.OnDevice:   {local},
	driver.Pinned:     {visible | cached, visible},
	driver.Shared:     {local | visible | cached, local | visible},
	driver.Exportable: {local},
}

// memoryType returns one of the allowed types, or -1. Of two that suit, a driver lists the plainer first.
func (p *Properties) memoryType(place driver.Placement, allowed uint32) int {
	for _, want := range wanted[place] {
		for i, t := range p.memory.memoryTypes[:p.memory.memoryTypeCount] {
			if allowed>>i&1 != 0 && t.propertyFlags&want == want {
				return i
			}
		}
	}
	return -1
}

// HeapBytes returns how much memory there is for a placement, which may be none.
func (p *Properties) HeapBytes(place driver.Placement) int64 {
	i := p.memoryType(place, ^uint32(0))
	if i < 0 {
		return 0
	}
	return int64(p.memory.memoryHeaps[p.memory.memoryTypes[i].heapIndex].size)
}

// Allocate returns a buffer in memory of its own.
func (d *Device) Allocate(bytes int, place driver.Placement) (*Allocation, error) {
	a, allowed, err := d.newBuffer(bytes, place)
	if err != nil {
		return nil, err
	}
	var export unsafe.Pointer
	if place == driver.Exportable {
		a.Exportable = true
		export = unsafe.Pointer(&exportMemoryAllocateInfo{sType: structureTypeExportMemoryAllocateInfo, handleTypes: opaqueMemory})
	}
	if err = d.allocate(a, place, allowed, export); err == nil {
		err = d.bind(a, place)
	}
	if err != nil {
		d.Free(a)
		return nil, err
	}
	return a, nil
}

// newBuffer returns an allocation that has no memory yet, and the types that its memory may be of.
func (d *Device) newBuffer(bytes int, place driver.Placement) (a *Allocation, allowed uint32, err error) {
	info := bufferCreateInfo{sType: structureTypeBufferCreateInfo, size: uint64(bytes), usage: usage}
	if place == driver.Exportable {
		info.pNext = unsafe.Pointer(&externalMemoryBufferCreateInfo{
			sType: structureTypeExternalMemoryBufferCreateInfo, handleTypes: opaqueMemory,
		})
	}
	buffer, err := create[Buffer](d, createBuffer, &info)
	if err != nil {
		return nil, 0, err
	}
	var needs memoryRequirements
	getRequirements.Call(d.Handle, uintptr(buffer), uintptr(unsafe.Pointer(&needs)))
	return &Allocation{Buffer: buffer, Bytes: bytes, Whole: int(needs.size)}, needs.memoryTypeBits, nil
}

func (d *Device) allocate(a *Allocation, place driver.Placement, allowed uint32, external unsafe.Pointer) (err error) {
	index := d.memoryType(place, allowed)
	if index < 0 {
		return fmt.Errorf("%w: it has no memory of that kind for a buffer", driver.ErrUnsupported)
	}
	a.Memory, err = create[Memory](d, allocateMemory, &memoryAllocateInfo{
		sType: structureTypeMemoryAllocateInfo, allocationSize: uint64(a.Whole), memoryTypeIndex: uint32(index),
		pNext: unsafe.Pointer(&memoryAllocateFlagsInfo{
			sType: structureTypeMemoryAllocateFlagsInfo, pNext: external, flags: memoryAllocateDeviceAddressBit,
		}),
	})
	return err
}

// bind puts the buffer in the memory, and finds its address on each side.
func (d *Device) bind(a *Allocation, place driver.Placement) error {
	if err := call(bindBufferMemory, d.Handle, uintptr(a.Buffer), uintptr(a.Memory), 0); err != nil {
		return err
	}
	info := bufferDeviceAddressInfo{sType: structureTypeBufferDeviceAddressInfo, buffer: a.Buffer}
	a.Address = uint64(getBufferAddress.Call(d.Handle, uintptr(unsafe.Pointer(&info))))
	if place != driver.Pinned && place != driver.Shared {
		return nil
	}
	var first *byte
	if err := call(mapMemory, d.Handle, uintptr(a.Memory), 0, uintptr(a.Whole), 0, uintptr(unsafe.Pointer(&first))); err != nil {
		return err
	}
	a.Host = unsafe.Slice(first, a.Bytes)
	return nil
}

// Free frees an allocation that no work is using.
func (d *Device) Free(a *Allocation) {
	destroyBuffer.Call(d.Handle, uintptr(a.Buffer), 0)
	freeMemory.Call(d.Handle, uintptr(a.Memory), 0)
}
