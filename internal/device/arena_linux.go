package device

import "golang.org/x/sys/unix"

// reserve maps memory that the collector does not count, or returns nil.
func reserve(bytes int) []byte {
	data, err := unix.Mmap(-1, 0, bytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
	if err != nil {
		return nil
	}
	_ = unix.Madvise(data, unix.MADV_HUGEPAGE) // only a hint, as for the heap's large blocks
	return data
}

func unreserve(data []byte) { _ = unix.Munmap(data) }
