package cfamily_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weft/weft/backends/internal/cfamily"
	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/ir"
)

// What the source computes is tested in package opencl, which can run it.

func ExamplePrint() {
	b := ir.NewBuilder("scale", 64)
	in, out := b.Buffer(dtype.Float32), b.Buffer(dtype.Float32)
	i := b.Thread().Mul(4)
	x := in.At(i.Add(8)).Lanes(4).Aligned(true).Masked(i.Lt(b.Param(ir.I32))).Load()
	out.At(i).Aligned(true).Store(x.Mul(-0.1))
	source, _ := cfamily.Print(b.Finish(), cfamily.OpenCL(cfamily.Features{}))
	fmt.Print(source)
	// Output:
	// #pragma OPENCL FP_CONTRACT OFF
	// typedef float4 __attribute__((may_alias)) any_float4;
	//
	// kernel __attribute__((reqd_work_group_size(64, 1, 1)))
	// void weft_scale(global const uchar *restrict a0, ulong a0_offset, global uchar *a1, ulong a1_offset, ulong a2) {
	// 	global const float *p0 = (global const float *)(a0 + a0_offset);
	// 	global float *p1 = (global float *)(a1 + a1_offset);
	// 	uint v0 = get_local_id(0);
	// 	uint v2 = v0 * 4u;
	// 	uint v3 = (uint)a2;
	// 	bool v4 = (int)v2 < (int)v3;
	// 	float4 m5 = v4 ? *(global const any_float4 *)&p0[(int)v2 + 8L] : (float4)(0, 0, 0, 0);
	// 	float v7_0 = m5.x * (-0.1f), v7_1 = m5.y * (-0.1f), v7_2 = m5.z * (-0.1f), v7_3 = m5.w * (-0.1f);
	// 	*(global any_float4 *)&p1[(int)v2] = (float4)(v7_0, v7_1, v7_2, v7_3);
	// }
}

func kernel(build func(b *ir.Builder)) *ir.Kernel {
	b := ir.NewBuilder("test", 64)
	build(b)
	return b.Finish()
}

func exchange(b *ir.Builder) { b.Buffer(dtype.Int32).At(b.Thread()).Store(b.Thread().Exchange(4)) }

func TestWhatADeviceLacksIsNamed(t *testing.T) {
	full := cfamily.OpenCL(cfamily.Features{
		Extensions:   []string{"cl_khr_fp64", "cl_khr_int64_base_atomics", "cl_khr_int64_extended_atomics", "cl_intel_subgroups"},
		SubgroupSize: 16,
	})
	bare := cfamily.OpenCL(cfamily.Features{Extensions: []string{"cl_khr_int64_base_atomics"}, SubgroupSize: 16})
	for _, c := range []struct {
		want  string
		build func(b *ir.Builder)
	}{
		{"float64", func(b *ir.Builder) { b.Buffer(dtype.Float64).At(0).Store(1) }},
		{"float64", func(b *ir.Builder) { b.Buffer(dtype.Float32).At(0).Store(b.Param(ir.F64).Convert(dtype.Float32)) }},
		{"64-bit atomics", func(b *ir.Builder) { b.Buffer(dtype.Int64).At(0).Atomic(ir.AtomicMax, 1) }},
		{"subgroup shuffles", exchange},
	} {
		_, err := cfamily.Print(kernel(c.build), bare)
		require.ErrorContains(t, err, "opencl: kernel test: the device lacks "+c.want)
		_, err = cfamily.Print(kernel(c.build), full)
		require.NoError(t, err)
	}
}

func TestAnotherTargetsInstructionIsAnError(t *testing.T) {
	_, err := cfamily.Print(kernel(func(b *ir.Builder) {
		m := b.Buffer(dtype.Uint64)
		m.At(0).Store(m.At(1).Address(false))
	}), cfamily.OpenCL(cfamily.Features{}))
	require.ErrorContains(t, err, "there is no address instruction")
}

func TestShufflesNeedAnExtensionAndASize(t *testing.T) {
	intel, khronos := []string{"cl_intel_subgroups", "cl_intel_required_subgroup_size"}, []string{"cl_khr_subgroup_shuffle"}
	for _, f := range []cfamily.Features{
		{Extensions: intel, Major: 3},
		{Extensions: []string{"cl_khr_subgroups"}, Major: 3, SubgroupSize: 32},
		{Extensions: khronos, Major: 1, SubgroupSize: 32},
	} {
		assert.Zero(t, cfamily.OpenCL(f).SubgroupSize, f)
	}

	d := cfamily.OpenCL(cfamily.Features{Extensions: intel, Major: 3, SubgroupSize: 16})
	source, err := cfamily.Print(kernel(exchange), d)
	require.NoError(t, err)
	assert.Equal(t, 16, d.SubgroupSize)
	assert.Equal(t, "-w -cl-std=CL1.2", d.Options)
	assert.Contains(t, source, "intel_reqd_sub_group_size(16)")
	assert.Contains(t, source, "= intel_sub_group_shuffle_xor(")

	d = cfamily.OpenCL(cfamily.Features{Extensions: khronos, Major: 2, SubgroupSize: 64, RoundedDivide: true})
	source, err = cfamily.Print(kernel(exchange), d)
	require.NoError(t, err)
	assert.Equal(t, "-w -cl-std=CL2.0 -cl-fp32-correctly-rounded-divide-sqrt", d.Options)
	assert.NotContains(t, source, "intel")
	assert.Contains(t, source, "= sub_group_shuffle_xor(")

	source, err = cfamily.Print(kernel(func(b *ir.Builder) {
		b.Buffer(dtype.Int32).At(0).Store(b.Thread().ShuffleFrom(3, 64))
	}), d)
	require.NoError(t, err)
	assert.Regexp(t, `= sub_group_shuffle\(v\d+, v\d+ & 63u\)`, source)
}
