package program

import (
	"encoding/binary"
	"hash/crc32"
)

// The stored form is specified in docs/kernel-format.md.
const (
	magic   = "WEFT"
	version = 1
)

// An expression's second byte holds its type, its number of arguments, and which fields follow.
const (
	typeMask  = 0x0f
	argsShift = 4
	argsMask  = 3
	exprImm   = 0x40
	exprPlace = 0x80
)

// A statement's second byte says which fields follow. The others are zero.
const (
	hasLocal = 1 << iota
	hasMemory
	hasImm
	hasTiles
	hasArgs
	hasBody
	hasElse
	hasPlace
)

// Encode returns the stored form of p, which should have passed Verify. Equal programs give equal bytes.
func Encode(p *Program) []byte {
	w := &writer{append([]byte(magic), version)}
	w.text(p.Name)
	writeList(w, p.Params, func(x Param) {
		w.text(x.Name)
		w.bytes(byte(x.Kind), byte(x.Type))
	})
	writeList(w, p.Arrays, func(x Array) {
		w.bytes(byte(x.Type), flag(x.Shared, 1))
		w.expr(x.Len)
	})
	writeBytes(w, p.Locals)
	writeBytes(w, p.Tiles)
	writeList(w, p.Body, w.stmt)
	writeList(w, p.Places, w.text)
	return seal(w.data)
}

func seal(data []byte) []byte {
	return binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
}

type writer struct{ data []byte }

func (w *writer) bytes(b ...byte) { w.data = append(w.data, b...) }
func (w *writer) number(n int)    { w.bits(uint64(n)) }
func (w *writer) bits(n uint64)   { w.data = binary.AppendVarint(w.data, int64(n)) }

func (w *writer) text(s string) {
	w.number(len(s))
	w.data = append(w.data, s...)
}

func writeList[T any](w *writer, list []T, write func(T)) {
	w.number(len(list))
	for _, x := range list {
		write(x)
	}
}

func writeBytes[T ~uint8](w *writer, list []T) {
	writeList(w, list, func(x T) { w.bytes(byte(x)) })
}

func flag(set bool, bit byte) byte {
	if set {
		return bit
	}
	return 0
}

func (w *writer) expr(e *Expr) {
	w.bytes(byte(e.Op), byte(e.Type)|byte(len(e.Args))<<argsShift|flag(e.Imm != 0, exprImm)|flag(e.Place != 0, exprPlace))
	if e.Imm != 0 {
		w.bits(e.Imm)
	}
	if e.Place != 0 {
		w.number(e.Place)
	}
	for _, arg := range e.Args {
		w.expr(arg)
	}
}

func (w *writer) stmt(s Stmt) {
	w.bytes(byte(s.Kind), 0)
	fields := len(w.data) - 1
	has := func(bit byte, set bool) bool {
		w.data[fields] |= flag(set, bit)
		return set
	}
	if has(hasLocal, s.Local != 0) {
		w.number(s.Local)
	}
	if has(hasMemory, s.Memory != 0) {
		w.number(s.Memory)
	}
	if has(hasImm, s.Imm != 0) {
		w.bits(s.Imm)
	}
	if has(hasTiles, len(s.Tiles) > 0) {
		writeList(w, s.Tiles, w.number)
	}
	if has(hasArgs, len(s.Args) > 0) {
		writeList(w, s.Args, w.expr)
	}
	if has(hasBody, len(s.Body) > 0) {
		writeList(w, s.Body, w.stmt)
	}
	if has(hasElse, len(s.Else) > 0) {
		writeList(w, s.Else, w.stmt)
	}
	if has(hasPlace, s.Place != 0) {
		w.number(s.Place)
	}
}
