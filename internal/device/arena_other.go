//go:build !linux

package device

// reserve returns nil, so every arena is in the heap.
func reserve(int) []byte { return nil }

func unreserve([]byte) {}
