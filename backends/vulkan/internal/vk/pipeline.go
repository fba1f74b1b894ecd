package vk

import (
	"unsafe"

	"github.com/weft/weft/backends/internal/native"
)

var (
	createShaderModule     = functions.Declare("vkCreateShaderModule")
	destroyShaderModule    = functions.Declare("vkDestroyShaderModule")
	createPipelineCache    = functions.Declare("vkCreatePipelineCache")
	destroyPipelineCache   = functions.Declare("vkDestroyPipelineCache")
	getPipelineCacheData   = functions.Declare("vkGetPipelineCacheData")
	createComputePipelines = functions.Declare("vkCreateComputePipelines")
	destroyPipeline        = functions.Declare("vkDestroyPipeline")
)

// Pipeline is a VkPipeline.
type Pipeline uintptr

type (
	shaderModule  uintptr
	pipelineCache uintptr
)

// Shader is all that a pipeline is built from.
type Shader struct {
	Code          []uint32
	Entry         string
	Layout        Layout
	FullSubgroups bool       // the workgroup's width is a multiple of the subgroups' size, and none has idle threads
	SubgroupSize  int        // if set, the size that is required
	Constants     []Constant // to specialise
}

// Constant is the value of a 32-bit specialisation constant.
type Constant struct{ ID, Value uint32 }

// NewPipeline builds a pipeline. Given what an earlier build saved, that may be much quicker; given
// nothing, it returns something to save, if it can.
func (d *Device) NewPipeline(s Shader, saved []byte) (p Pipeline, save []byte, err error) {
	module, err := create[shaderModule](d, createShaderModule, &shaderModuleCreateInfo{
		sType: structureTypeShaderModuleCreateInfo, codeSize: uintptr(4 * len(s.Code)), pCode: &s.Code[0],
	})
	if err != nil {
		return 0, nil, err
	}
	defer destroyShaderModule.Call(d.Handle, uintptr(module), 0)
	cache, err := create[pipelineCache](d, createPipelineCache, &pipelineCacheCreateInfo{
		sType: structureTypePipelineCacheCreateInfo, initialDataSize: uintptr(len(saved)), pInitialData: unsafe.Pointer(unsafe.SliceData(saved)),
	})
	if err != nil {
		return 0, nil, err
	}
	defer destroyPipelineCache.Call(d.Handle, uintptr(cache), 0)
	info := computePipelineCreateInfo{sType: structureTypeComputePipelineCreateInfo, stage: s.stage(module), layout: s.Layout.Pipeline}
	err = call(createComputePipelines, d.Handle, uintptr(cache), 1, uintptr(unsafe.Pointer(&info)), 0, uintptr(unsafe.Pointer(&p)))
	if err == nil && saved == nil {
		save = d.contents(cache)
	}
	return p, save, err
}

func (s Shader) stage(module shaderModule) pipelineShaderStageCreateInfo {
	stage := pipelineShaderStageCreateInfo{
		sType: structureTypePipelineShaderStageCreateInfo, stage: shaderStageComputeBit, module: module, pName: native.CString(s.Entry),
	}
	if s.FullSubgroups {
		stage.flags = pipelineShaderStageCreateRequireFullSubgroupsBit
	}
	if s.SubgroupSize > 0 {
		stage.pNext = unsafe.Pointer(&pipelineShaderStageRequiredSubgroupSizeCreateInfo{
			sType: structureTypePipelineShaderStageRequiredSubgroupSizeCreateInfo, requiredSubgroupSize: uint32(s.SubgroupSize),
		})
	}
	if len(s.Constants) > 0 {
		entries, values := make([]specializationMapEntry, len(s.Constants)), make([]uint32, len(s.Constants))
		for i, c := range s.Constants {
			entries[i], values[i] = specializationMapEntry{constantID: c.ID, offset: uint32(4 * i), size: 4}, c.Value
		}
		stage.pSpecializationInfo = &specializationInfo{
			mapEntryCount: uint32(len(entries)), pMapEntries: &entries[0], dataSize: uintptr(4 * len(values)), pData: unsafe.Pointer(&values[0]),
		}
	}
	return stage
}

// contents returns what a cache holds beyond an empty one, or nil.
func (d *Device) contents(cache pipelineCache) []byte {
	const headerBytes = 32
	var size uintptr
	if call(getPipelineCacheData, d.Handle, uintptr(cache), uintptr(unsafe.Pointer(&size)), 0) != nil || size <= headerBytes {
		return nil
	}
	data := make([]byte, size)
	if call(getPipelineCacheData, d.Handle, uintptr(cache), uintptr(unsafe.Pointer(&size)), uintptr(unsafe.Pointer(&data[0]))) != nil {
		return nil
	}
	return data[:size]
}

// DestroyPipeline destroys a pipeline that no work is using.
func (d *Device) DestroyPipeline(p Pipeline) { destroyPipeline.Call(d.Handle, uintptr(p), 0) }
