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
		products := func(m machine) {
			shapes := []shape{{99, 167, 301, "", ""}, {29, 90, 4201, "b", ""}, {401, 83, 37, "", ""}, {1, 1100, 437, "", ""}, {11, 531, 170, "", ""}}
			checkShapes[float32](m, shapes)
			checkShapes[float64](m, shapes[:1])
			checkConv[float32](m, square(1, 61, 85, 9, 3, 1), "conv_packed")
		}
		for _, decision := range []string{"tile", "cache bytes", "streams", "task length"} {
			eachCandidate(m, decision, products)
		}
		eachCandidate(m, "along rows", func(m machine) {
			checkConv[float32](m, square(1, 9, 3, 47, 3, 1), "conv")
			checkConv[float32](m, square(3, 11, 7, 19, 3, 1), "conv")
			checkConv[float32](m, square(1, 70, 5, 35, 1, 1), "conv")
		})
	})
}
