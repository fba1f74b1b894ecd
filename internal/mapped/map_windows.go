package mapped

import (
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

func mapFile(file *os.File, size int) ([]byte, error) {
	mapping, err := windows.CreateFileMapping(windows.Handle(file.Fd()), nil, windows.PAGE_READONLY, 0, 0, nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = windows.CloseHandle(mapping) }() // the view keeps it
	view, err := windows.MapViewOfFile(mapping, windows.FILE_MAP_READ, 0, 0, uintptr(size))
	if err != nil {
		return nil, err
	}
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&view)), size), nil
}

func unmap(data []byte) { _ = windows.UnmapViewOfFile(address(data)) }

// evict unlocks pages that are not locked, which fails, but takes them out of the working set.
func evict(pages []byte) { _ = windows.VirtualUnlock(address(pages), uintptr(len(pages))) }
