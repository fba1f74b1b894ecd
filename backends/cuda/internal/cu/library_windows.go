//go:build amd64 || arm64

package cu

import (
	"fmt"

	"golang.org/x/sys/windows"
)

func openLibrary() (lookup func(name string) (uintptr, error), err error) {
	library, err := windows.LoadLibraryEx("nvcuda.dll", 0, windows.LOAD_LIBRARY_SEARCH_SYSTEM32)
	if err != nil {
		return nil, fmt.Errorf("install the NVIDIA driver (no toolkit is needed): nvcuda.dll: %w", err)
	}
	return func(name string) (uintptr, error) { return windows.GetProcAddress(library, name) }, nil
}
