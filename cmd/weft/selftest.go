package main

import (
	"flag"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/weft/weft/backends"
	"github.com/weft/weft/internal/conformance"
)

const selftestDetails = `
It prints the cases that fail, and then a count. PATTERN, a regular expression, chooses cases by name.
`

func declareSelftest(flags *flag.FlagSet) action {
	device := deviceFlag(flags, "cpu")
	verbose := flags.Bool("v", false, "print every case, with its time")
	return func(words []string, out io.Writer) error {
		if len(words) > 1 {
			return usagef("unexpected argument %q", words[1])
		}
		pattern, err := regexp.Compile(strings.Join(words, ""))
		if err != nil {
			return usageError{err}
		}
		cases := slices.DeleteFunc(slices.Clone(conformance.Cases()), func(c conformance.Case) bool { return !pattern.MatchString(c.Name) })
		if len(cases) == 0 {
			return usagef("no case matches %q", pattern)
		}
		dev, err := backends.Open(*device)
		if err != nil {
			return err
		}
		defer dev.Close()
		return selftest(dev, cases, *verbose, out)
	}
}

func selftest(dev *backends.Device, cases []conformance.Case, verbose bool, out io.Writer) error {
	fmt.Fprintf(out, "Testing %s (%s)\n", dev.Info().ID, dev.Info().Name)
	failures, unsupported, begun := 0, 0, time.Now()
	for _, c := range cases {
		start := time.Now()
		switch err := runCase(c, dev); {
		case conformance.Unsupported(err):
			unsupported++
			if verbose {
				fmt.Fprintf(out, "skip %s: %v\n", c.Name, err)
			}
		case err != nil:
			failures++
			fmt.Fprintf(out, "FAIL %s: %v\n", c.Name, err)
		case verbose:
			fmt.Fprintf(out, "ok   %s (%v)\n", c.Name, time.Since(start).Round(time.Millisecond))
		}
	}
	fmt.Fprintf(out, "%d passed, %d failed, ", len(cases)-failures-unsupported, failures)
	if unsupported > 0 {
		fmt.Fprintf(out, "%d beyond the device's limits, ", unsupported)
	}
	fmt.Fprintf(out, "in %v\n", time.Since(begun).Round(time.Millisecond))
	if failures > 0 {
		return fmt.Errorf("%d of %d cases failed", failures, len(cases))
	}
	return nil
}

// runCase turns a panic into a failure, so that one run on a new device shows all that is wrong.
func runCase(c conformance.Case, dev *backends.Device) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v", p)
		}
	}()
	return c.Run(dev)
}
