package vulkan

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/weft/weft/backends/internal/native"
	"github.com/weft/weft/backends/vulkan/internal/shader"
	"github.com/weft/weft/backends/vulkan/internal/vk"
	"github.com/weft/weft/internal/driver"
)

// kernel is an entry point of a user's module.
type kernel struct {
	*shader.Entry
	device *device
	code   []uint32
	layout vk.Layout

	mu        sync.Mutex
	pipelines map[[3]int]vk.Pipeline // by the size of their workgroups
}

func (k *kernel) Native() driver.Handles {
	k.mu.Lock()
	defer k.mu.Unlock()
	return driver.Handles{
		"VkPipeline": uintptr(k.pipelines[k.Block]), "VkPipelineLayout": uintptr(k.layout.Pipeline),
		"VkDescriptorSetLayout": uintptr(k.layout.Set),
	}
}

// pipeline returns the kernel's pipeline for a size of workgroup that it allows.
func (k *kernel) pipeline(block [3]int) (vk.Pipeline, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if p, ok := k.pipelines[block]; ok {
		return p, nil
	}
	s := vk.Shader{Code: k.code, Entry: k.Name, Layout: k.layout}
	for axis, id := range k.BlockIDs {
		if id >= 0 && !slices.Contains(k.BlockIDs[:axis], id) {
			s.Constants = append(s.Constants, vk.Constant{ID: uint32(id), Value: uint32(block[axis])})
		}
	}
	defer native.KeepSignals()()
	p, err := k.device.newPipeline(s)
	if err == nil {
		k.pipelines[block] = p
	}
	return p, err
}

func (k *kernel) dispatch(b *batch, c driver.Dispatch) error {
	if c.Block == [3]int{} {
		c.Block = k.Block
	}
	buffers, constants, err := k.arrange(c.Args)
	if err == nil {
		err = k.checkShape(c)
	}
	if err != nil {
		return fmt.Errorf("%w: kernel %s %w", driver.ErrArgument, k.Name, err)
	}
	pipeline, err := k.pipeline(c.Block)
	if err != nil {
		return blame(err, k.Name)
	}
	b.Bind(pipeline)
	if len(buffers) > 0 {
		set, err := k.device.gpu.Describe(&b.descriptors, k.layout, buffers)
		if err != nil {
			return err
		}
		b.BindSet(k.layout, set)
	}
	b.Push(k.layout, constants)
	b.Dispatch(c.Grid[0], c.Grid[1], c.Grid[2])
	return nil
}

// checkShape lets a launch choose the sides of a workgroup that are specialisation constants.
func (k *kernel) checkShape(c driver.Dispatch) error {
	if c.SharedBytes != 0 {
		return errors.New("takes no dynamic shared memory: SPIR-V declares its own")
	}
	for axis, id := range k.BlockIDs {
		if id < 0 && c.Block[axis] != k.Block[axis] {
			return fmt.Errorf("requires blocks of %v, not %v", k.Block, c.Block)
		}
		if first := slices.Index(k.BlockIDs[:], id); id >= 0 && c.Block[axis] != c.Block[first] {
			return fmt.Errorf("requires blocks that are alike along axes %d and %d, not %v", first, axis, c.Block)
		}
	}
	return nil
}

// arrange turns arguments into bindings and push constants.
func (k *kernel) arrange(args []driver.Argument) (buffers []vk.Range, constants []byte, err error) {
	var memories []driver.Memory
	var values [][]byte
	for i, arg := range args {
		switch {
		case arg.Memory.Address != 0:
			memories = append(memories, arg.Memory)
		case arg.Bytes != nil:
			values = append(values, arg.Bytes)
		default:
			return nil, nil, fmt.Errorf("takes only buffers and values, and argument %d is neither", i)
		}
	}
	if len(memories) != len(k.Buffers) || len(values) != len(k.Push) {
		return nil, nil, fmt.Errorf("takes %d buffers and %d values, not %d and %d", len(k.Buffers), len(k.Push), len(memories), len(values))
	}
	for i, m := range memories {
		if most := k.device.gpu.BindingBytes; m.Size < k.Buffers[i] || int64(m.Size) > most {
			return nil, nil, fmt.Errorf("takes from %d to %d bytes at binding %d, not %d", k.Buffers[i], most, i, m.Size)
		}
		at, err := k.device.heap.find(m)
		if err != nil {
			return nil, nil, err
		}
		buffers = append(buffers, vk.Range{Buffer: at.Buffer, Offset: at.offset, Bytes: uint64(m.Size)})
	}
	constants = make([]byte, k.PushBytes())
	for i, member := range k.Push {
		if len(values[i]) != member.Bytes {
			return nil, nil, fmt.Errorf("takes %d bytes as push constant %d, not %d", member.Bytes, i, len(values[i]))
		}
		copy(constants[member.Offset:], values[i])
	}
	return buffers, constants, nil
}
