package amd64

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/arch/x86/x86asm"
)

// decode encodes one instruction and returns what an independent decoder makes of it.
func decode(t *testing.T, op *opcode, o operands) string {
	var a assembler
	a.encode(op, o)
	in, err := x86asm.Decode(a.code, 64)
	require.NoError(t, err, "%s: % x", op.name, a.code)
	require.Len(t, a.code, in.Len, op.name)
	return x86asm.IntelSyntax(in, 0, nil)
}

func TestEveryAddressDecodes(t *testing.T) {
	name := func(r uint8) string { return strings.ToLower((x86asm.RAX + x86asm.Reg(r)).String()) }
	for base := range uint8(16) {
		for index := range uint8(16) {
			for _, disp := range []int32{0, 64, -128, 0x84, 0x2000} {
				place, want := offset(base, disp), "["+name(base)
				if index != rsp {
					place = location{indexed, base, index, 4, disp}
					want += "+4*" + name(index)
				}
				if disp != 0 {
					want += fmt.Sprintf("%+#x", disp)
				}
				require.Equal(t, "mov r9, qword ptr "+want+"]", decode(t, mov, operands{width: 8, reg: 9, rm: place}))
			}
		}
	}
}

// The bytes are those that GNU objdump reads as the given text.
func TestVectorEncodings(t *testing.T) {
	for _, c := range []struct {
		text string
		op   *opcode
		o    operands
		want string
	}{
		{"vaddps ymm1,ymm2,ymm3", vadd[0], operands{width: 32, reg: 1, vvvv: 2, rm: register(3)}, "c5ec58cb"},
		{"vaddpd xmm9,xmm10,xmm11", vadd[1], operands{width: 16, reg: 9, vvvv: 10, rm: register(11)}, "c4412958cb"},
		{"vaddpd ymm17,ymm26,ymm31", vadd[1], operands{width: 32, reg: 17, vvvv: 26, rm: register(31)}, "6281ad2058cf"},
		{"vfmadd231ps zmm30,zmm2,DWORD BCST [r12+0x1fc]", vfmadd[0][0], operands{width: 64, reg: 30, vvvv: 2, rm: offset(12, 508), broadcast: true}, "62426d58b874247f"},
		{"vfmadd213pd zmm3,zmm18,QWORD BCST [r13+0x400]", vfmadd[2][1], operands{width: 64, reg: 3, vvvv: 18, rm: offset(13, 1024), broadcast: true}, "62d2ed50a89d00040000"},
		{"vmovups zmm8{k5}{z},ZMMWORD PTR [rax-0x2000]", vmovu[0], operands{width: 64, reg: 8, mask: 5, zeroing: true, rm: offset(rax, -8192)}, "62717ccd104080"},
		{"vmovups zmm8,ZMMWORD PTR [rax+0x20]", vmovu[0], operands{width: 64, reg: 8, rm: offset(rax, 32)}, "62717c48108020000000"},
		{"vpmovdb XMMWORD PTR [rcx+0x30]{k1},zmm24", vpmovdb, operands{width: 64, reg: 24, mask: 1, rm: offset(rcx, 48)}, "62627e49314103"},
		{"vgatherdpd zmm1{k2},QWORD PTR [r9+ymm28*8+0x10]", vgather[0][1], operands{width: 64, reg: 1, mask: 2, rm: location{indexed, 9, 28, 8, 16}}, "6292fd42924ce102"},
		{"vpsraq ymm4,ymm5,0x3f", vpsra[1], operands{width: 32, vvvv: 4, rm: register(5), imm: 63}, "62f1dd2872e53f"},
	} {
		var a assembler
		a.encode(c.op, c.o)
		assert.Equal(t, c.want, fmt.Sprintf("%x", a.code), c.text)
	}
}
