package vk

import (
	"slices"
	"unsafe"
)

var getFeatures = functions.Declare("vkGetPhysicalDeviceFeatures2")

// Feature is a set of things that a device may have, and must enable before use.
type Feature uint32

// The features. featureChain.members says what each stands for.
const (
	Int64 Feature = 1 << iota
	Addresses
	Timelines
	Float64
	Float16
	Storage8
	Storage16
	Atomics64
	ScalarLayout
	ExplicitLayout
	SubgroupTypes
	FullSubgroups
	MemoryModel
	Matrices
	Uniform8
	Uniform16
	Push8
	Push16
	VariablePointers
	ConstantBlocks
)

// Has reports whether f includes all of want.
func (f Feature) Has(want Feature) bool { return f&want == want }

const (
	extensionSubgroupSize   = "VK_EXT_subgroup_size_control"
	extensionExplicitLayout = "VK_KHR_workgroup_memory_explicit_layout"
	extensionMatrices       = "VK_KHR_cooperative_matrix"
	extensionMemoryFD       = "VK_KHR_external_memory_fd"
	extensionSemaphoreFD    = "VK_KHR_external_semaphore_fd"
)

// extensions are enabled wherever a device has them.
var extensions = []string{
	extensionSubgroupSize, extensionExplicitLayout, extensionMatrices, extensionMemoryFD, extensionSemaphoreFD,
	"VK_KHR_portability_subset",
}

// featureChain holds the structures through which features are both queried and enabled.
type featureChain struct {
	core        physicalDeviceFeatures2
	v11         physicalDeviceVulkan11Features
	v12         physicalDeviceVulkan12Features
	subgroups   physicalDeviceSubgroupSizeControlFeatures
	layout      physicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR
	matrices    physicalDeviceCooperativeMatrixFeaturesKHR
	maintenance physicalDeviceMaintenance4Features
}

// newFeatureChain links the structures that a device knows.
func newFeatureChain(p *Properties) *featureChain {
	c := &featureChain{}
	c.core.sType = structureTypePhysicalDeviceFeatures2
	c.v11.sType = structureTypePhysicalDeviceVulkan11Features
	c.v12.sType = structureTypePhysicalDeviceVulkan12Features
	c.subgroups.sType = structureTypePhysicalDeviceSubgroupSizeControlFeatures
	c.layout.sType = structureTypePhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR
	c.matrices.sType = structureTypePhysicalDeviceCooperativeMatrixFeaturesKHR
	c.maintenance.sType = structureTypePhysicalDeviceMaintenance4Features
	known := []unsafe.Pointer{unsafe.Pointer(&c.core), unsafe.Pointer(&c.v11), unsafe.Pointer(&c.v12)}
	if p.controlsSubgroups() {
		known = append(known, unsafe.Pointer(&c.subgroups))
	}
	if p.has(extensionExplicitLayout) {
		known = append(known, unsafe.Pointer(&c.layout))
	}
	if p.has(extensionMatrices) {
		known = append(known, unsafe.Pointer(&c.matrices))
	}
	if p.Version >= Version13 {
		known = append(known, unsafe.Pointer(&c.maintenance))
	}
	chain(known...)
	return c
}

func (c *featureChain) members() map[Feature][]*uint32 {
	core, layout := &c.core.features, &c.layout
	return map[Feature][]*uint32{
		Int64:            {&core.shaderInt64},
		Addresses:        {&c.v12.bufferDeviceAddress},
		Timelines:        {&c.v12.timelineSemaphore},
		Float64:          {&core.shaderFloat64},
		Float16:          {&c.v12.shaderFloat16},
		Storage8:         {&c.v12.storageBuffer8BitAccess, &c.v12.shaderInt8},
		Storage16:        {&c.v11.storageBuffer16BitAccess, &core.shaderInt16},
		Atomics64:        {&c.v12.shaderBufferInt64Atomics, &c.v12.shaderSharedInt64Atomics},
		ScalarLayout:     {&c.v12.scalarBlockLayout},
		SubgroupTypes:    {&c.v12.shaderSubgroupExtendedTypes},
		FullSubgroups:    {&c.subgroups.subgroupSizeControl, &c.subgroups.computeFullSubgroups},
		MemoryModel:      {&c.v12.vulkanMemoryModel, &c.v12.vulkanMemoryModelDeviceScope},
		Matrices:         {&c.matrices.cooperativeMatrix, &c.v12.vulkanMemoryModel, &c.v12.vulkanMemoryModelDeviceScope},
		Uniform8:         {&c.v12.uniformAndStorageBuffer8BitAccess},
		Uniform16:        {&c.v11.uniformAndStorageBuffer16BitAccess},
		Push8:            {&c.v12.storagePushConstant8},
		Push16:           {&c.v11.storagePushConstant16},
		VariablePointers: {&c.v11.variablePointers, &c.v11.variablePointersStorageBuffer},
		ConstantBlocks:   {&c.maintenance.maintenance4},
		ExplicitLayout: {
			&layout.workgroupMemoryExplicitLayout,
			&layout.workgroupMemoryExplicitLayout8BitAccess, &layout.workgroupMemoryExplicitLayout16BitAccess,
		},
	}
}

func (p *Properties) queryFeatures() {
	c := newFeatureChain(p)
	getFeatures.Call(uintptr(p.Handle), uintptr(unsafe.Pointer(c)))
	for feature, members := range c.members() {
		if !slices.ContainsFunc(members, func(member *uint32) bool { return *member == 0 }) {
			p.Features |= feature
		}
	}
}

// enabledFeatures returns a chain that asks for the device's Features, and no others.
func (p *Properties) enabledFeatures() unsafe.Pointer {
	c := newFeatureChain(p)
	for feature, members := range c.members() {
		for _, member := range members {
			if p.Features.Has(feature) {
				*member = 1
			}
		}
	}
	return unsafe.Pointer(c)
}
