package vulkan

import (
	"math/bits"
	"slices"

	"github.com/weft/weft/backends/vulkan/internal/vk"
	"github.com/weft/weft/internal/dtype"
	"github.com/weft/weft/internal/ir"
)

// matrixShapes returns the cooperative products that the templates can use, the largest first.
func matrixShapes(shapes []vk.MatrixShape, subgroup int) (usable []ir.MatrixShape) {
	suits := func(n int) bool { return n >= 8 && n <= 32 && bits.OnesCount(uint(n)) == 1 }
	for _, s := range shapes {
		halves := s.A == vk.ComponentFloat16 && s.B == vk.ComponentFloat16
		if halves && s.C == vk.ComponentFloat32 && s.Result == vk.ComponentFloat32 && suits(s.M) && suits(s.N) && suits(s.K) {
			usable = append(usable, ir.MatrixShape{Elem: dtype.Float16, M: s.M, N: s.N, K: s.K, Threads: subgroup})
		}
	}
	slices.SortStableFunc(usable, func(a, b ir.MatrixShape) int { return b.M*b.N*b.K - a.M*a.N*a.K })
	return usable
}
