//go:build !linux && !darwin && !windows

package cpu

func physicalMemory() int64 { return 0 }

func preferHugePages([]byte) {}
