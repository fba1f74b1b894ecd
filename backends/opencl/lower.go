package opencl

import (
	"slices"

	"github.com/weft/weft/backends/internal/cfamily"
	"github.com/weft/weft/backends/opencl/internal/cl"
	"github.com/weft/weft/internal/driver"
	"github.com/weft/weft/internal/fusion"
	"github.com/weft/weft/kernels/portable"
)

// nvidia is its PCI vendor ID.
const nvidia = 0x10DE

const (
	// safeThreads is a workgroup that a desktop GPU runs however many registers a kernel takes.
	safeThreads = 256
	// reservedLocalBytes covers what NVIDIA's driver adds to a kernel's local memory, with padding.
	reservedLocalBytes = 64
	// usefulLocalBytes bounds the local memory of a processor, where that is only cache.
	usefulLocalBytes = 64 << 10
)

func dialectOf(p *cl.Properties) cfamily.Dialect {
	dialect := cfamily.OpenCL(cfamily.Features{
		Extensions: p.Extensions, Major: int(p.Version[0] - '0'), RoundedDivide: p.ExactDivision, SubgroupSize: subgroupOf(p),
	})
	dialect.ParamBytes = p.ParameterBytes
	return dialect
}

// subgroupOf returns the size of subgroup to compile for, or 0. Intel's GPUs all have 16, which
// leaves a thread twice the registers of 32.
func subgroupOf(p *cl.Properties) int {
	switch {
	case slices.Contains(p.SubgroupSizes, 16):
		return 16
	case len(p.SubgroupSizes) > 0:
		return p.SubgroupSizes[0]
	}
	return 0
}

// limitsOf returns limits that hold for any kernel, since templates choose before a driver has
// compiled anything. NVIDIA's compiler fits a kernel's registers to the workgroup that it requires.
func limitsOf(p *cl.Properties, device driver.Limits) portable.Limits {
	limits := portable.Limits{
		MaxThreads: min(p.Threads, p.Block[0]), SharedBytes: min(p.LocalBytes, usefulLocalBytes),
		ComputeUnits: p.ComputeUnits, SubgroupSize: device.SubgroupSize, MaxWorkgroups: device.Grid[0],
	}
	if p.VendorID == nvidia {
		limits.SharedBytes -= reservedLocalBytes
	} else {
		limits.MaxThreads = min(limits.MaxThreads, safeThreads)
	}
	return limits
}

func (d *device) Lower(g *fusion.Group, l *fusion.Lowering) error {
	return portable.Lower(g, l, d.limits)
}
