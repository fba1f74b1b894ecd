package main

import (
	"flag"
	"io"

	"github.com/weft/weft/cmd/weft/internal/gen"
)

const genDetails = `
It compiles each function that is marked //weft:kernel, and writes the results and their launchers to
weft_gen.go in the function's package. The packages are named as for the go command, and the default is
the current folder's. To have go generate run it, add the tool to your module:

    go get -tool github.com/weft/weft/cmd/weft

and put this line in the package:

    //go:generate go tool weft gen
`

func declareGen(flags *flag.FlagSet) action {
	check := flags.Bool("check", false, "write nothing, and fail if a generated file is missing or stale")
	return func(packages []string, _ io.Writer) error { return gen.Run(".", packages, *check) }
}
