package vulkan

import (
	"fmt"

	"github.com/weft/weft/backends/vulkan/internal/shader"
	"github.com/weft/weft/backends/vulkan/internal/vk"
)

// admit checks that a module asks for no more than a device has. A driver need not check that itself.
func admit(m *shader.Module, p *vk.Properties) error {
	newest := 5
	if p.Version >= vk.Version13 {
		newest = 6
	}
	if m.Minor > newest {
		return fmt.Errorf("it is SPIR-V 1.%d, and the device takes up to 1.%d", m.Minor, newest)
	}
	offered := capabilitiesOf(p)
	for _, number := range m.Capabilities {
		if c, ok := offered[number]; !ok {
			return fmt.Errorf("it needs SPIR-V's capability %d, which the back end does not enable", number)
		} else if !c.present {
			return fmt.Errorf("it needs the capability %s, which the device lacks", c.name)
		}
	}
	for _, e := range m.Entries {
		if err := admitEntry(e, p); err != nil {
			return fmt.Errorf("the entry point %s %w", e.Name, err)
		}
	}
	return nil
}

func admitEntry(e *shader.Entry, p *vk.Properties) error {
	switch {
	case len(e.Buffers) > p.Bindings:
		return fmt.Errorf("has %d bindings, where the limit is %d", len(e.Buffers), p.Bindings)
	case e.PushBytes() > p.PushBytes:
		return fmt.Errorf("has %d bytes of push constants, where the limit is %d", e.PushBytes(), p.PushBytes)
	case e.SharedBytes > p.SharedBytes:
		return fmt.Errorf("has %d bytes of shared memory, where the limit is %d", e.SharedBytes, p.SharedBytes)
	case e.ConstantBlock && !p.Features.Has(vk.ConstantBlocks):
		return fmt.Errorf("has LocalSizeId, which needs Vulkan %v", vk.Version13)
	}
	threads := 1
	for axis, n := range e.Block {
		if threads *= n; n < 1 || n > p.Block[axis] || threads > p.Threads {
			return fmt.Errorf("has workgroups of %v threads, where the limits are %v and %d in all", e.Block, p.Block, p.Threads)
		}
	}
	return nil
}

type capability struct {
	name    string
	present bool
}

// capabilitiesOf lists the capabilities that a compute shader may declare, by their numbers in SPIR-V.
func capabilitiesOf(p *vk.Properties) map[uint32]capability {
	has := p.Features.Has
	all := map[uint32]capability{
		0:    {"Matrix", true},
		1:    {"Shader", true},
		9:    {"Float16", has(vk.Float16)},
		10:   {"Float64", has(vk.Float64)},
		11:   {"Int64", has(vk.Int64)},
		12:   {"Int64Atomics", has(vk.Atomics64)},
		22:   {"Int16", has(vk.Storage16)},
		39:   {"Int8", has(vk.Storage8)},
		4428: {"WorkgroupMemoryExplicitLayoutKHR", has(vk.ExplicitLayout)},
		4429: {"WorkgroupMemoryExplicitLayout8BitAccessKHR", has(vk.ExplicitLayout)},
		4430: {"WorkgroupMemoryExplicitLayout16BitAccessKHR", has(vk.ExplicitLayout)},
		4433: {"StorageBuffer16BitAccess", has(vk.Storage16)},
		4434: {"UniformAndStorageBuffer16BitAccess", has(vk.Uniform16)},
		4435: {"StoragePushConstant16", has(vk.Push16)},
		4441: {"VariablePointersStorageBuffer", has(vk.VariablePointers)},
		4442: {"VariablePointers", has(vk.VariablePointers)},
		4448: {"StorageBuffer8BitAccess", has(vk.Storage8)},
		4449: {"UniformAndStorageBuffer8BitAccess", has(vk.Uniform8)},
		4450: {"StoragePushConstant8", has(vk.Push8)},
		4464: {"DenormPreserve", p.Controls16.Subnormals || p.Controls32.Subnormals || p.Controls64.Subnormals},
		4466: {"SignedZeroInfNanPreserve", p.Controls16.Specials || p.Controls32.Specials || p.Controls64.Specials},
		4467: {"RoundingModeRTE", p.Controls16.Nearest || p.Controls32.Nearest || p.Controls64.Nearest},
		5345: {"VulkanMemoryModel", has(vk.MemoryModel)},
		5346: {"VulkanMemoryModelDeviceScope", has(vk.MemoryModel)},
		5347: {"PhysicalStorageBufferAddresses", has(vk.Addresses)},
		6022: {"CooperativeMatrixKHR", has(vk.Matrices)},
	}
	// These are in the same order as Vulkan's flags.
	for i, kind := range []string{"", "Vote", "Arithmetic", "Ballot", "Shuffle", "ShuffleRelative", "Clustered", "Quad"} {
		all[61+uint32(i)] = capability{"GroupNonUniform" + kind, p.Subgroups.Operations>>i&1 != 0}
	}
	return all
}
