package amd64

import "testing"

func eachISA(t *testing.T, test func(*testing.T, ISA)) {
	for _, isa := range []ISA{AVX2, AVX512} {
		t.Run(isa.String(), func(t *testing.T) {
			if Detect() < isa {
				t.Skipf("%v code cannot run here", isa)
			}
			test(t, isa)
		})
	}
}
