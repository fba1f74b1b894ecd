//go:build !(((linux && !android) || darwin || windows) && (amd64 || arm64))

package native

import (
	"fmt"
	"runtime"
)

func open(name string) (uintptr, error) {
	return 0, fmt.Errorf("%s cannot be loaded on %s/%s", name, runtime.GOOS, runtime.GOARCH)
}

func symbol(uintptr, string) uintptr { return 0 }

func invoke(uintptr, []uintptr) uintptr { panic("native: a call without a library") }
