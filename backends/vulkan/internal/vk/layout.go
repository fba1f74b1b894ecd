package vk

import "unsafe"

var (
	createSetLayout        = functions.Declare("vkCreateDescriptorSetLayout")
	destroySetLayout       = functions.Declare("vkDestroyDescriptorSetLayout")
	createPipelineLayout   = functions.Declare("vkCreatePipelineLayout")
	destroyPipelineLayout  = functions.Declare("vkDestroyPipelineLayout")
	createDescriptorPool   = functions.Declare("vkCreateDescriptorPool")
	destroyDescriptorPool  = functions.Declare("vkDestroyDescriptorPool")
	resetDescriptorPool    = functions.Declare("vkResetDescriptorPool")
	allocateDescriptorSets = functions.Declare("vkAllocateDescriptorSets")
	updateDescriptorSets   = functions.Declare("vkUpdateDescriptorSets")
)

// The handles that say how a shader gets its arguments.
type (
	PipelineLayout      uintptr
	DescriptorSetLayout uintptr
	DescriptorSet       uintptr
	descriptorPool      uintptr
)

// Layout is push constants and, if Set is not zero, storage buffers at the first bindings of set 0.
type Layout struct {
	Pipeline PipelineLayout
	Set      DescriptorSetLayout
}

// NewLayout returns a layout with so many buffers and bytes of push constants. Either may be 0.
func (d *Device) NewLayout(buffers, pushBytes int) (l Layout, err error) {
	info := pipelineLayoutCreateInfo{sType: structureTypePipelineLayoutCreateInfo}
	if pushBytes > 0 {
		info.pushConstantRangeCount = 1
		info.pPushConstantRanges = &pushConstantRange{stageFlags: shaderStageComputeBit, size: uint32(pushBytes)}
	}
	if buffers > 0 {
		bindings := make([]descriptorSetLayoutBinding, buffers)
		for i := range bindings {
			bindings[i] = descriptorSetLayoutBinding{
				binding: uint32(i), descriptorType: descriptorTypeStorageBuffer, descriptorCount: 1, stageFlags: shaderStageComputeBit,
			}
		}
		l.Set, err = create[DescriptorSetLayout](d, createSetLayout, &descriptorSetLayoutCreateInfo{
			sType: structureTypeDescriptorSetLayoutCreateInfo, bindingCount: uint32(buffers), pBindings: &bindings[0],
		})
		if err != nil {
			return Layout{}, err
		}
		info.setLayoutCount, info.pSetLayouts = 1, &l.Set
	}
	if l.Pipeline, err = create[PipelineLayout](d, createPipelineLayout, &info); err != nil {
		d.DestroyLayout(l)
		return Layout{}, err
	}
	return l, nil
}

// DestroyLayout destroys a layout that no work is using.
func (d *Device) DestroyLayout(l Layout) {
	destroyPipelineLayout.Call(d.Handle, uintptr(l.Pipeline), 0)
	destroySetLayout.Call(d.Handle, uintptr(l.Set), 0)
}

// Range is a VkDescriptorBufferInfo.
type Range struct {
	Buffer        Buffer
	Offset, Bytes uint64
}

// Descriptors has room for one descriptor set at a time. The zero value is ready to use.
type Descriptors struct {
	pool descriptorPool
	room int
}

// Describe replaces the set in s, which no work may be using, by one that binds a layout's buffers.
func (d *Device) Describe(s *Descriptors, l Layout, buffers []Range) (set DescriptorSet, err error) {
	if s.room < len(buffers) {
		d.DestroyDescriptors(s)
		s.pool, err = create[descriptorPool](d, createDescriptorPool, &descriptorPoolCreateInfo{
			sType: structureTypeDescriptorPoolCreateInfo, maxSets: 1,
			poolSizeCount: 1, pPoolSizes: &descriptorPoolSize{kind: descriptorTypeStorageBuffer, descriptorCount: uint32(len(buffers))},
		})
	} else {
		err = call(resetDescriptorPool, d.Handle, uintptr(s.pool), 0)
	}
	if err != nil {
		return 0, err
	}
	s.room = max(s.room, len(buffers))
	info := descriptorSetAllocateInfo{
		sType: structureTypeDescriptorSetAllocateInfo, descriptorPool: s.pool, descriptorSetCount: 1, pSetLayouts: &l.Set,
	}
	if err := call(allocateDescriptorSets, d.Handle, uintptr(unsafe.Pointer(&info)), uintptr(unsafe.Pointer(&set))); err != nil {
		return 0, err
	}
	// A write runs on from one binding into the next.
	write := writeDescriptorSet{
		sType: structureTypeWriteDescriptorSet, dstSet: set, descriptorType: descriptorTypeStorageBuffer,
		descriptorCount: uint32(len(buffers)), pBufferInfo: &buffers[0],
	}
	updateDescriptorSets.Call(d.Handle, 1, uintptr(unsafe.Pointer(&write)), 0, 0)
	return set, nil
}

// DestroyDescriptors frees what s holds.
func (d *Device) DestroyDescriptors(s *Descriptors) {
	destroyDescriptorPool.Call(d.Handle, uintptr(s.pool), 0)
	*s = Descriptors{}
}
