package vk

import "unsafe"

// These structures are those that a driver is given, under the header's names, but with kind for type.
// Blanks stand for the members that stay zero.

type baseOutStructure struct {
	sType uint32
	pNext *baseOutStructure
}

type bufferMemoryBarrier struct {
	sType               uint32
	pNext               unsafe.Pointer
	srcAccessMask       uint32
	dstAccessMask       uint32
	srcQueueFamilyIndex uint32
	dstQueueFamilyIndex uint32
	buffer              Buffer
	_                   [8]byte
	size                uint64
}

type memoryBarrier struct {
	sType         uint32
	pNext         unsafe.Pointer
	srcAccessMask uint32
	dstAccessMask uint32
}

type applicationInfo struct {
	sType       uint32
	_           unsafe.Pointer
	_           [16]byte
	pEngineName *byte
	_           [4]byte
	apiVersion  uint32
}

type instanceCreateInfo struct {
	sType                   uint32
	pNext                   unsafe.Pointer
	flags                   uint32
	pApplicationInfo        *applicationInfo
	_                       [16]byte
	enabledExtensionCount   uint32
	ppEnabledExtensionNames **byte
}

type deviceQueueCreateInfo struct {
	sType            uint32
	_                unsafe.Pointer
	_                [4]byte
	queueFamilyIndex uint32
	queueCount       uint32
	pQueuePriorities *float32
}

type deviceCreateInfo struct {
	sType                   uint32
	pNext                   unsafe.Pointer
	_                       [4]byte
	queueCreateInfoCount    uint32
	pQueueCreateInfos       *deviceQueueCreateInfo
	_                       [16]byte
	enabledExtensionCount   uint32
	ppEnabledExtensionNames **byte
	_                       [8]byte
}

type submitInfo struct {
	sType                uint32
	pNext                unsafe.Pointer
	waitSemaphoreCount   uint32
	pWaitSemaphores      *Semaphore
	pWaitDstStageMask    *uint32
	commandBufferCount   uint32
	pCommandBuffers      *uintptr
	signalSemaphoreCount uint32
	pSignalSemaphores    *Semaphore
}

type memoryAllocateInfo struct {
	sType           uint32
	pNext           unsafe.Pointer
	allocationSize  uint64
	memoryTypeIndex uint32
}

type semaphoreCreateInfo struct {
	sType uint32
	pNext unsafe.Pointer
	_     [8]byte
}

type queryPoolCreateInfo struct {
	sType      uint32
	_          unsafe.Pointer
	_          [4]byte
	queryType  uint32
	queryCount uint32
}

type bufferCreateInfo struct {
	sType uint32
	pNext unsafe.Pointer
	_     [8]byte
	size  uint64
	usage uint32
	_     [20]byte
}

type shaderModuleCreateInfo struct {
	sType    uint32
	_        unsafe.Pointer
	_        [8]byte
	codeSize uintptr
	pCode    *uint32
}

type pipelineCacheCreateInfo struct {
	sType           uint32
	_               unsafe.Pointer
	_               [8]byte
	initialDataSize uintptr
	pInitialData    unsafe.Pointer
}

type specializationMapEntry struct {
	constantID uint32
	offset     uint32
	size       uintptr
}

type specializationInfo struct {
	mapEntryCount uint32
	pMapEntries   *specializationMapEntry
	dataSize      uintptr
	pData         unsafe.Pointer
}

type pipelineShaderStageCreateInfo struct {
	sType               uint32
	pNext               unsafe.Pointer
	flags               uint32
	stage               uint32
	module              shaderModule
	pName               *byte
	pSpecializationInfo *specializationInfo
}

type computePipelineCreateInfo struct {
	sType  uint32
	pNext  unsafe.Pointer
	_      [8]byte
	stage  pipelineShaderStageCreateInfo
	layout PipelineLayout
	_      [16]byte
}

type pushConstantRange struct {
	stageFlags uint32
	_          [4]byte
	size       uint32
}

type pipelineLayoutCreateInfo struct {
	sType                  uint32
	_                      unsafe.Pointer
	_                      [4]byte
	setLayoutCount         uint32
	pSetLayouts            *DescriptorSetLayout
	pushConstantRangeCount uint32
	pPushConstantRanges    *pushConstantRange
}

type descriptorPoolSize struct {
	kind            uint32
	descriptorCount uint32
}

type descriptorPoolCreateInfo struct {
	sType         uint32
	_             unsafe.Pointer
	_             [4]byte
	maxSets       uint32
	poolSizeCount uint32
	pPoolSizes    *descriptorPoolSize
}

type descriptorSetAllocateInfo struct {
	sType              uint32
	pNext              unsafe.Pointer
	descriptorPool     descriptorPool
	descriptorSetCount uint32
	pSetLayouts        *DescriptorSetLayout
}

type descriptorSetLayoutBinding struct {
	binding         uint32
	descriptorType  uint32
	descriptorCount uint32
	stageFlags      uint32
	_               uint64
}

type descriptorSetLayoutCreateInfo struct {
	sType        uint32
	_            unsafe.Pointer
	_            [4]byte
	bindingCount uint32
	pBindings    *descriptorSetLayoutBinding
}

type writeDescriptorSet struct {
	sType           uint32
	pNext           unsafe.Pointer
	dstSet          DescriptorSet
	_               [8]byte
	descriptorCount uint32
	descriptorType  uint32
	_               [8]byte
	pBufferInfo     *Range
	_               [8]byte
}

type commandPoolCreateInfo struct {
	sType            uint32
	_                unsafe.Pointer
	flags            uint32
	queueFamilyIndex uint32
}

type commandBufferAllocateInfo struct {
	sType              uint32
	pNext              unsafe.Pointer
	commandPool        CommandPool
	_                  [4]byte
	commandBufferCount uint32
}

type commandBufferBeginInfo struct {
	sType uint32
	pNext unsafe.Pointer
	flags uint32
	_     [12]byte
}

type memoryAllocateFlagsInfo struct {
	sType uint32
	pNext unsafe.Pointer
	flags uint32
}

type externalMemoryBufferCreateInfo struct {
	sType       uint32
	pNext       unsafe.Pointer
	handleTypes uint32
}

type exportMemoryAllocateInfo struct {
	sType       uint32
	pNext       unsafe.Pointer
	handleTypes uint32
}

type exportSemaphoreCreateInfo struct {
	sType       uint32
	pNext       unsafe.Pointer
	handleTypes uint32
}

type semaphoreTypeCreateInfo struct {
	sType         uint32
	pNext         unsafe.Pointer
	semaphoreType uint32
	_             [12]byte
}

type timelineSemaphoreSubmitInfo struct {
	sType                     uint32
	pNext                     unsafe.Pointer
	waitSemaphoreValueCount   uint32
	pWaitSemaphoreValues      *uint64
	signalSemaphoreValueCount uint32
	pSignalSemaphoreValues    *uint64
}

type semaphoreWaitInfo struct {
	sType          uint32
	pNext          unsafe.Pointer
	_              [4]byte
	semaphoreCount uint32
	pSemaphores    *Semaphore
	pValues        *uint64
}

type bufferDeviceAddressInfo struct {
	sType  uint32
	pNext  unsafe.Pointer
	buffer Buffer
}

type pipelineShaderStageRequiredSubgroupSizeCreateInfo struct {
	sType                uint32
	pNext                unsafe.Pointer
	requiredSubgroupSize uint32
}

type importMemoryFdInfoKHR struct {
	sType      uint32
	pNext      unsafe.Pointer
	handleType uint32
	fd         int32
}

type memoryGetFdInfoKHR struct {
	sType      uint32
	pNext      unsafe.Pointer
	memory     Memory
	handleType uint32
}

type importSemaphoreFdInfoKHR struct {
	sType      uint32
	pNext      unsafe.Pointer
	semaphore  Semaphore
	_          [4]byte
	handleType uint32
	fd         int32
}

type semaphoreGetFdInfoKHR struct {
	sType      uint32
	pNext      unsafe.Pointer
	semaphore  Semaphore
	handleType uint32
}
