//go:build !(((linux && !android) || windows) && (amd64 || arm64))

package cu

import (
	"fmt"
	"runtime"
)

func openLibrary() (lookup func(name string) (uintptr, error), err error) {
	return nil, fmt.Errorf("CUDA needs Linux or Windows on amd64 or arm64, and this is %s/%s", runtime.GOOS, runtime.GOARCH)
}

func invoke(uintptr, []uintptr) uintptr { panic("cu: a call without a driver") }
