//go:build ((linux && !android) || darwin) && (amd64 || arm64)

package native

import "github.com/ebitengine/purego"

func open(name string) (uintptr, error) {
	return purego.Dlopen(name, purego.RTLD_NOW|purego.RTLD_LOCAL)
}

func symbol(library uintptr, name string) uintptr {
	address, _ := purego.Dlsym(library, name) // 0 says that it is missing
	return address
}
