package irtest

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weft/weft/internal/ir"
	"github.com/weft/weft/internal/ir/interp"
)

func TestCasesAreDefinedAndCoverEveryOp(t *testing.T) {
	seen := map[ir.Op]bool{}
	for _, target := range []Target{{VectorBytes: 64}, {VectorBytes: 16, Threads: 64, Subgroup: 32}} {
		for _, c := range Cases(target) {
			c.Kernel.Body.Walk(func(v *ir.Value) { seen[v.Op] = true })
			require.NoError(t, Interpret(c.Kernel, c.Groups, c.Args), c.Name)
		}
	}
	for op := ir.OpConst; op <= ir.OpExchange; op++ {
		require.True(t, seen[op], "no case has %v", op)
	}
}

func TestCheckNoticesAMissingGroup(t *testing.T) {
	c := Cases(Target{})[0]
	require.NoError(t, Check(c, Interpret))
	require.ErrorContains(t, Check(c, func(k *ir.Kernel, groups int, args []interp.Arg) error {
		return Interpret(k, groups-1, args)
	}), "want")
}
