//go:build !amd64

package amd64

func hardware() ISA { return None }

func madeByAMD() bool { return false }

func call(*byte, *uint64, int, *byte) { panic("amd64: code run on another architecture") }
