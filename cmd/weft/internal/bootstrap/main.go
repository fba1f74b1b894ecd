// Bootstrap is weft gen for this module's own packages. The weft command holds the conformance suite's
// kernels, so it cannot be built while their generated file is missing or broken.
package main

import (
	"fmt"
	"os"

	"github.com/weft/weft/cmd/weft/internal/gen"
)

func main() {
	if err := gen.Run(".", os.Args[1:], false); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
