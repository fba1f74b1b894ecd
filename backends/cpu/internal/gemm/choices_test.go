package gemm_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weft/weft/internal/device"
)

// eachCandidate runs a check once for each place in the lists of candidates for a decision.
func eachCandidate(m machine, decision string, check func(machine)) {
	longest := 0
	for place := 0; place == 0 || place < longest; place++ {
		m.run(fmt.Sprint(decision, "/", place), func(m machine) {
			m.device = open(m.T, 2) // which has no plan yet
			defer (*device.Device)(m.device).Tune(func(problem string, candidates []string) int {
				if !strings.HasSuffix(problem, decision) {
					return 0
				}
				longest = max(longest, len(candidates))
				return place % len(candidates)
			})()
			check(m)
		})
	}
	require.Greater(m, longest, 1, "%s was never offered", decision)
}

func TestEveryCandidate(t *testing.T) {
	onEachTarget(t, func(m machine) {
		if m.interpreted {
			return
		}
		streamed := []shape{{1, 1100, 437, "", "matmul_streamed"}, {11, 531, 170, "", "matmul_streamed"}}
		eachCandidate(m, "streams", func(m machine) { checkShapes[float32](m, streamed) })
		for _, decision := range []string{"tile", "cache bytes", "task length"} {
			eachCandidate(m, decision, func(m machine) {
				checkShapes[float32](m, []shape{{13, 90, 2201, "b", "matmul_packed"}, {401, 83, 37, "", ""}, streamed[1]})
				checkShapes[float64](m, []shape{{99, 67, 301, "", "matmul_packed"}})
				checkConv[float32](m, square(1, 61, 85, 5, 3, 1), "conv_packed")
			})
		}
		eachCandidate(m, "along rows", func(m machine) {
			checkConv[float32](m, square(1, 9, 3, 47, 3, 1), "conv")
			checkConv[float32](m, square(3, 11, 7, 19, 3, 1), "conv")
			checkConv[float32](m, square(1, 70, 5, 35, 1, 1), "conv")
		})
	})
}
