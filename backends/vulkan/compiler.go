package vulkan

import (
	"fmt"
	"sync/atomic"
	"unsafe"

	"github.com/weft/weft/backends/internal/native"
	"github.com/weft/weft/backends/internal/programs"
	"github.com/weft/weft/backends/vulkan/internal/spirv"
	"github.com/weft/weft/backends/vulkan/internal/vk"
	"github.com/weft/weft/internal/debug"
	"github.com/weft/weft/internal/diskcache"
	"github.com/weft/weft/internal/driver"
	"github.com/weft/weft/internal/ir"
)

// program is a compiled kernel.
type program struct {
	kernel   *ir.Kernel // for a recording to compile again, since a call may have only its outline
	pipeline vk.Pipeline
	indirect bool // its push constants are the address of its parameters

	recorded atomic.Pointer[program] // the kernel's indirect program, once a recording has needed it
}

type programSet = programs.Set[program, vk.Pipeline]

// newPrograms returns a set of programs that take at most pushBytes of parameters as push constants.
func (d *device) newPrograms(pushBytes int) *programSet {
	return programs.New(func(k *ir.Kernel) (*program, vk.Pipeline, error) {
		t := d.target.Target
		t.PushBytes = pushBytes
		shader, err := d.shaderOf(k, t)
		if err != nil {
			return nil, 0, err
		}
		pipeline, err := d.newPipeline(shader)
		return &program{kernel: k, pipeline: pipeline, indirect: spirv.Indirect(k, t)}, pipeline, err
	}, d.destroyPipelines)
}

// destroyPipelines need not wait, since a batch keeps its programs from the collector until it is done.
func (d *device) destroyPipelines(pipelines []vk.Pipeline) error {
	for _, pipeline := range pipelines {
		d.gpu.DestroyPipeline(pipeline)
	}
	return nil
}

func (d *device) Compile(kernels []*ir.Kernel) ([]driver.Program, error) {
	defer native.KeepSignals()()
	return d.programs.Compile(kernels)
}

func (d *device) shaderOf(k *ir.Kernel, t spirv.Target) (vk.Shader, error) {
	if l := d.target.Limits; k.Threads > l.MaxThreads || k.SharedBytes > l.SharedBytes {
		return vk.Shader{}, fmt.Errorf("%w: %d threads with %d bytes of shared memory, where the limits are %d and %d",
			driver.ErrUnsupported, k.Threads, k.SharedBytes, l.MaxThreads, l.SharedBytes)
	}
	code, err := spirv.Emit(k, t)
	if err != nil {
		return vk.Shader{}, err
	}
	if debug.On(debug.Code) {
		debug.Printf("SPIR-V of %s:\n%08x\n", k.Name, code)
	}
	shader := vk.Shader{Code: code, Entry: "main", Layout: d.layout}
	if spirv.UsesSubgroups(k) {
		// Full subgroups have the device's usual size, which is the target's, even where none can be required.
		shader.FullSubgroups = k.Threads%t.Subgroup == 0
		if k.Threads <= d.gpu.Subgroups.Most*t.Subgroup {
			shader.SubgroupSize = t.Subgroup
		}
	}
	return shader, nil
}

// newPipeline builds a pipeline, with the help of the disk cache. The driver ignores an entry that does not suit it.
func (d *device) newPipeline(s vk.Shader) (vk.Pipeline, error) {
	code := unsafe.String((*byte)(unsafe.Pointer(&s.Code[0])), 4*len(s.Code))
	key := diskcache.KeyOf(backendName, d.gpu.Compiler, code, s.Entry, fmt.Sprint(s.FullSubgroups, s.SubgroupSize, s.Constants))
	saved, _ := d.cache.Get(key)
	pipeline, save, err := d.gpu.NewPipeline(s, saved)
	if save != nil {
		d.cache.Put(key, save)
	}
	return pipeline, err
}
