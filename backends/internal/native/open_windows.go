//go:build amd64 || arm64

package native

import (
	"fmt"

	"golang.org/x/sys/windows"
)

// open leaves the working folder and the PATH out of the search, since anyone may write there.
func open(name string) (uintptr, error) {
	library, err := windows.LoadLibraryEx(name, 0, windows.LOAD_LIBRARY_SEARCH_DEFAULT_DIRS)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", name, err)
	}
	return uintptr(library), nil
}

func symbol(library uintptr, name string) uintptr {
	address, _ := windows.GetProcAddress(windows.Handle(library), name) // 0 says that it is missing
	return address
}
