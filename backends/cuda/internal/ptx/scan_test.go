package ptx

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestScan(t *testing.T) {
	assert.Equal(t, Declarations{Blocks: map[string][3]int{"b": {64, 1, 1}, "c$1": {8, 4, 2}}}, Scan(`
		.target sm_90 // .target sm_90a
		.file 1 "/*"
		.visible .entry a() /* .reqntid 3 */ .maxntid 128 { ret; }
		.visible .entry b(.param .u64 p, // {
			.param .b8 q[12])
		.reqntid 0x40
		{ ret; }
		.entry c$1 .minnctapersm 2 .reqntid 8, 4 ,2 { ret; }`))
	assert.True(t, Scan(".version 8.0\n.target sm_90a").Exact)
}
