// Package gemm holds the CPU's templates for matmul and convolution.
package gemm

import (
	"github.com/weft/weft/backends/cpu/internal/target"
	"github.com/weft/weft/internal/driver"
	"github.com/weft/weft/internal/fusion"
)

// Lower adds the launches of a group whose anchor is a matmul or a convolution.
func Lower(*fusion.Group, *fusion.Lowering, target.Target) error { return driver.ErrUnsupported }
