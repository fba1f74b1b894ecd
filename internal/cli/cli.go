// Package cli holds what the project's commands add to package flag.
package cli

import (
	"flag"
	"io"
	"slices"
	"strings"
)

// Parse parses flags wherever they stand among args, up to a "--", and returns the other
// arguments. It prints nothing, and returns [flag.ErrHelp] if help was asked for.
func Parse(flags *flag.FlagSet, args []string) ([]string, error) {
	flags.SetOutput(io.Discard)
	var words, literal []string
	if i := slices.Index(args, "--"); i >= 0 {
		args, literal = args[:i], args[i+1:]
	}
	for {
		if err := flags.Parse(args); err != nil {
			return nil, err
		}
		if flags.NArg() == 0 {
			return append(words, literal...), nil
		}
		words, args = append(words, flags.Arg(0)), flags.Args()[1:]
	}
}

// Flags returns the help text of the flags.
func Flags(flags *flag.FlagSet) string {
	var text strings.Builder
	flags.SetOutput(&text)
	flags.PrintDefaults()
	return text.String()
}
