package main

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/weft/weft/backends"
	"github.com/weft/weft/ops"
)

func listDevices(out io.Writer) error {
	devices, missing := backends.Devices()
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, d := range devices {
		fmt.Fprintf(table, "%s\t%s", d.ID, d.Name)
		if d.Memory > 0 {
			fmt.Fprintf(table, "\t%.1f GiB", float64(d.Memory)/(1<<30))
		}
		fmt.Fprintln(table)
	}
	if missing != nil { // a machine without some vendor's GPU is no failure
		fmt.Fprintf(table, "\nNot available:\n  %s\n", strings.ReplaceAll(missing.Error(), "\n", "\n  "))
	}
	return table.Flush()
}

func listKernels(out io.Writer) error {
	_, err := fmt.Fprintln(out, strings.Join(ops.Kernels(), "\n"))
	return err
}
