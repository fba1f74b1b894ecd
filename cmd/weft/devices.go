package main

import (
	"flag"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/weft/weft/backends"
)

func declareDevices(flags *flag.FlagSet) action {
	verbose := flags.Bool("v", false, "describe each device under each driver: its limits and capabilities")
	return withoutArguments(func(out io.Writer) error {
		table, list := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0), listDevices
		if *verbose {
			list = describeDevices
		}
		if missing := list(table); missing != nil { // a machine without some vendor's GPU is no failure
			fmt.Fprintf(table, "\nNot available:\n  %s\n", strings.ReplaceAll(missing.Error(), "\n", "\n  "))
		}
		return table.Flush()
	})(flags)
}

func listDevices(table io.Writer) (missing error) {
	devices, missing := backends.Devices()
	for _, d := range devices {
		var notes []string
		if d.Memory > 0 {
			notes = append(notes, byteSize(d.Memory))
		}
		if d.Software {
			notes = append(notes, "software")
		}
		if len(d.OtherIDs) > 0 {
			notes = append(notes, "also "+strings.Join(d.OtherIDs, " and "))
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", d.ID, d.Name, strings.Join(notes, ", "))
	}
	return missing
}

func describeDevices(table io.Writer) (missing error) {
	platforms, missing := backends.Platforms()
	gap := ""
	for _, p := range platforms {
		for _, d := range p.Devices {
			fmt.Fprintf(table, "%s%s: %s\n", gap, d.ID, d.Name)
			describeDevice(table, d)
			gap = "\n"
		}
	}
	return missing
}

func describeDevice(table io.Writer, d backends.Info) {
	row := func(name string, known bool, format string, args ...any) {
		if known {
			fmt.Fprintf(table, "  %s\t%s\n", name, fmt.Sprintf(format, args...))
		}
	}
	l := d.Limits
	row("vendor", d.Vendor != "", "%s", d.Vendor)
	row("platform", d.Platform != "", "%s", d.Platform)
	row("kind", d.Software, "software, which runs on the processor")
	row("UUID", d.UUID != backends.UUID{}, "%v", d.UUID)
	row("memory", d.Memory > 0, "%s", byteSize(d.Memory))
	row("largest buffer", l.BufferBytes > 0, "%s", byteSize(l.BufferBytes))
	row("compute units", l.ComputeUnits > 0, "%d", l.ComputeUnits)
	row("workgroup", l.Threads > 0, "%d threads, within %d×%d×%d", l.Threads, l.Block[0], l.Block[1], l.Block[2])
	row("grid", l.Grid[0] > 0, "%d×%d×%d", l.Grid[0], l.Grid[1], l.Grid[2])
	row("shared memory", l.SharedBytes > 0, "%s", byteSize(int64(l.SharedBytes)))
	row("subgroup", l.SubgroupSize > 0, "%d threads", l.SubgroupSize)
	row("largest image", l.Image[0] > 0, "%d×%d", l.Image[0], l.Image[1])
	row("capabilities", d.Capabilities != 0, "%v", d.Capabilities)
	row("subnormals", d.FlushesSubnormals, "may be flushed to zero in float32")
	row("division", d.LooseDivision, "within 3 ULP in float32, as are square roots")
}

func byteSize(bytes int64) string {
	size, units := float64(bytes)/1024, []string{"KiB", "MiB", "GiB", "TiB"}
	for size >= 1024 && len(units) > 1 {
		size, units = size/1024, units[1:]
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", size), ".0") + " " + units[0]
}
