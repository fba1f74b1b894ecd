package vk

import (
	"unsafe"

	"github.com/weft/weft/backends/internal/native"
)

var (
	createCommandPool      = functions.Declare("vkCreateCommandPool")
	destroyCommandPool     = functions.Declare("vkDestroyCommandPool")
	allocateCommandBuffers = functions.Declare("vkAllocateCommandBuffers")
	beginCommandBuffer     = functions.Declare("vkBeginCommandBuffer")
	endCommandBuffer       = functions.Declare("vkEndCommandBuffer")
	cmdBindPipeline        = functions.Declare("vkCmdBindPipeline")
	cmdBindDescriptorSets  = functions.Declare("vkCmdBindDescriptorSets")
	cmdPushConstants       = functions.Declare("vkCmdPushConstants")
	cmdDispatch            = functions.Declare("vkCmdDispatch")
	cmdCopyBuffer          = functions.Declare("vkCmdCopyBuffer")
	cmdPipelineBarrier     = functions.Declare("vkCmdPipelineBarrier")
	cmdResetQueryPool      = functions.Declare("vkCmdResetQueryPool")
	cmdWriteTimestamp      = functions.Declare("vkCmdWriteTimestamp")
)

// CommandPool is a VkCommandPool. Only one of its buffers may be recorded at a time.
type CommandPool uintptr

// CommandBuffer is a VkCommandBuffer, with the space that lets it be recorded and submitted without allocating.
type CommandBuffer struct {
	handle     uintptr
	args       [10]uintptr
	constants  []byte
	submission submitInfo
	timelines  timelineSemaphoreSubmitInfo
}

// run calls a function of the buffer. Whatever args points to must be global, or held by c.
func (c *CommandBuffer) run(f *native.Function, args ...uintptr) uintptr {
	c.args[0] = c.handle
	return f.Apply(c.args[:1+copy(c.args[1:], args)])
}

// NewCommandPool returns a pool whose buffers can be recorded again and again.
func (d *Device) NewCommandPool() (CommandPool, error) {
	return create[CommandPool](d, createCommandPool, &commandPoolCreateInfo{
		sType: structureTypeCommandPoolCreateInfo, flags: commandPoolCreateResetCommandBufferBit,
		queueFamilyIndex: uint32(d.Family.Index),
	})
}

// DestroyCommandPool destroys a pool and its buffers, none of which may be running.
func (d *Device) DestroyCommandPool(p CommandPool) { destroyCommandPool.Call(d.Handle, uintptr(p), 0) }

// NewCommandBuffer returns a buffer that lasts as long as its pool.
func (d *Device) NewCommandBuffer(p CommandPool) (*CommandBuffer, error) {
	c := &CommandBuffer{}
	info := commandBufferAllocateInfo{sType: structureTypeCommandBufferAllocateInfo, commandPool: p, commandBufferCount: 1}
	err := call(allocateCommandBuffers, d.Handle, uintptr(unsafe.Pointer(&info)), uintptr(unsafe.Pointer(&c.handle)))
	return c, err
}

const (
	workStages   = pipelineStageComputeShaderBit | pipelineStageTransferBit
	shaderAccess = accessShaderReadBit | accessShaderWriteBit
	workWrites   = accessShaderWriteBit | accessTransferWriteBit
	workAccess   = workWrites | accessShaderReadBit | accessTransferReadBit
)

var (
	beginReusable = commandBufferBeginInfo{sType: structureTypeCommandBufferBeginInfo}
	beginOnce     = commandBufferBeginInfo{sType: structureTypeCommandBufferBeginInfo, flags: commandBufferUsageOneTimeSubmitBit}

	betweenShaders = memoryBarrier{sType: structureTypeMemoryBarrier, srcAccessMask: accessShaderWriteBit, dstAccessMask: shaderAccess}
	afterAll       = memoryBarrier{sType: structureTypeMemoryBarrier, srcAccessMask: workWrites, dstAccessMask: workAccess | accessHostReadBit}
)

// Begin empties a buffer that is not running or being recorded, and starts to record it.
func (c *CommandBuffer) Begin(reusable bool) error {
	info := &beginOnce
	if reusable {
		info = &beginReusable
	}
	return check(beginCommandBuffer, c.run(beginCommandBuffer, uintptr(unsafe.Pointer(info))))
}

// End finishes a buffer with a barrier, so that the queue's later work and the host see all that it wrote.
func (c *CommandBuffer) End() error {
	c.run(cmdPipelineBarrier, workStages, workStages|pipelineStageHostBit, 0, 1, uintptr(unsafe.Pointer(&afterAll)), 0, 0, 0, 0)
	return check(endCommandBuffer, c.run(endCommandBuffer))
}

// Barrier makes later dispatches wait for the earlier ones, and see what they wrote.
func (c *CommandBuffer) Barrier() {
	const stage = pipelineStageComputeShaderBit
	c.run(cmdPipelineBarrier, stage, stage, 0, 1, uintptr(unsafe.Pointer(&betweenShaders)), 0, 0, 0, 0)
}

// Handover moves the ownership of a buffer from outside this instance to a queue family, or back.
func (c *CommandBuffer) Handover(a *Allocation, family int, release bool) {
	const external, stage = ^uint32(1), pipelineStageAllCommandsBit // VK_QUEUE_FAMILY_EXTERNAL
	barrier := bufferMemoryBarrier{sType: structureTypeBufferMemoryBarrier, buffer: a.Buffer, size: uint64(a.Bytes)}
	if release {
		barrier.srcQueueFamilyIndex, barrier.dstQueueFamilyIndex, barrier.srcAccessMask = uint32(family), external, workWrites
	} else {
		barrier.srcQueueFamilyIndex, barrier.dstQueueFamilyIndex, barrier.dstAccessMask = external, uint32(family), workAccess
	}
	cmdPipelineBarrier.Call(c.handle, stage, stage, 0, 0, 0, 1, uintptr(unsafe.Pointer(&barrier)), 0, 0)
}

// Bind selects the pipeline of later dispatches.
func (c *CommandBuffer) Bind(p Pipeline) {
	c.run(cmdBindPipeline, pipelineBindPointCompute, uintptr(p))
}

// BindSet selects set 0 of later dispatches.
func (c *CommandBuffer) BindSet(l Layout, set DescriptorSet) {
	cmdBindDescriptorSets.Call(c.handle, pipelineBindPointCompute, uintptr(l.Pipeline), 0, 1, uintptr(unsafe.Pointer(&set)), 0, 0)
}

// Push sets the first push constants, of which there are a multiple of 4 bytes.
func (c *CommandBuffer) Push(l Layout, data []byte) {
	if c.constants = data; len(data) > 0 {
		c.run(cmdPushConstants, uintptr(l.Pipeline), shaderStageComputeBit, 0, uintptr(len(data)), uintptr(unsafe.Pointer(&data[0])))
	}
}

// Dispatch launches a grid of workgroups.
func (c *CommandBuffer) Dispatch(x, y, z int) {
	c.run(cmdDispatch, uintptr(x), uintptr(y), uintptr(z))
}

// Region is a VkBufferCopy.
type Region struct{ From, To, Bytes uint64 }

// Copy copies one or more regions.
func (c *CommandBuffer) Copy(to, from Buffer, regions ...Region) {
	cmdCopyBuffer.Call(c.handle, uintptr(from), uintptr(to), uintptr(len(regions)), uintptr(unsafe.Pointer(&regions[0])))
}

// Start notes the time at which the queue's work so far is done.
func (c *CommandBuffer) Start(s Stopwatch) {
	c.run(cmdResetQueryPool, uintptr(s), 0, 2)
	c.run(cmdWriteTimestamp, pipelineStageBottomOfPipeBit, uintptr(s), 0)
}

// Stop notes that time again.
func (c *CommandBuffer) Stop(s Stopwatch) {
	c.run(cmdWriteTimestamp, pipelineStageBottomOfPipeBit, uintptr(s), 1)
}
