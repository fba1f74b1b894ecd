//go:build (amd64 || arm64) && !android

package cu

import (
	"fmt"

	"github.com/ebitengine/purego"
)

func openLibrary() (lookup func(name string) (uintptr, error), err error) {
	library, err := purego.Dlopen("libcuda.so.1", purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return nil, fmt.Errorf("install the NVIDIA driver (no toolkit is needed): %w", err)
	}
	return func(name string) (uintptr, error) { return purego.Dlsym(library, name) }, nil
}
