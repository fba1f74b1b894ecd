package main

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// report prints each result as it comes, as a line of a table or of JSON.
type report struct {
	options
	out       io.Writer
	nameWidth int
	columns   []string // the peers
	rows      int
	ratios    []float64
}

func newReport(out io.Writer, o options, chosen []row, programs []*peerProgram) *report {
	r := &report{options: o, out: out, nameWidth: len("µs a call"), rows: len(chosen)}
	for _, row := range chosen {
		r.nameWidth = max(r.nameWidth, len(row.Name))
	}
	for _, p := range programs {
		r.columns = append(r.columns, p.peers...)
	}
	if !o.json {
		r.line("µs a call", "weft", func(peer string) string { return peer }, "ratio", "need", "", "share of limit")
	}
	return r
}

func (r *report) line(name, weft string, peer func(name string) string, ratio, need, verdict, share string) {
	line := fmt.Sprintf("%-*s %10s", r.nameWidth, name, weft)
	for _, name := range r.columns {
		line += fmt.Sprintf(" %*s", max(10, len(name)), peer(name))
	}
	if r.peers {
		line += fmt.Sprintf(" %6s %5s %-6s", ratio, need, verdict)
	}
	fmt.Fprintln(r.out, strings.TrimRight(line+"  "+share, " "))
}

func (r *report) row(res result) {
	if res.Ratio > 0 {
		r.ratios = append(r.ratios, res.Ratio)
	}
	if r.json {
		printJSON(r.out, res)
		return
	}
	var ratio, need, verdict, share string
	if res.Ratio > 0 {
		ratio, need, verdict = fmt.Sprintf("%.2f", res.Ratio), fmt.Sprint(res.Need), verdictOf(res.Met)
		if res.Met && res.Ratio < res.Need {
			verdict = "limit" // met by its share of the limit, not by its ratio
		}
	}
	if res.Share > 0 {
		share = fmt.Sprintf("%3.0f%% of %s", 100*res.Share, res.Limit)
	}
	if res.Saved {
		share += " (peers' times are saved ones)"
	}
	peer := func(name string) string { return cell(res.Peers[name], res.Failed[name]) }
	r.line(res.Workload, cell(res.Time, res.Error), peer, ratio, need, verdict, share)
	if res.Error != "" {
		fmt.Fprintf(r.out, "    weft: %s\n", res.Error)
	}
	for _, name := range slices.Sorted(maps.Keys(res.Failed)) {
		fmt.Fprintf(r.out, "    %s: %s\n", name, res.Failed[name])
	}
}

// summary prints the figures by which the sweep as a whole is judged.
func (r *report) summary() {
	if !r.sweep || len(r.ratios) == 0 {
		return
	}
	logs := 0.0
	for _, ratio := range r.ratios {
		logs += math.Log(ratio)
	}
	mean, least := math.Exp(logs/float64(len(r.ratios))), slices.Min(r.ratios)
	if r.json {
		printJSON(r.out, map[string]any{"geometric_mean": mean, "least": least, "ratios": len(r.ratios), "rows": r.rows})
		return
	}
	fmt.Fprintf(r.out, "\n%d ratios of %d rows: geometric mean %.2f (need %v), least %.2f (need %v)\n",
		len(r.ratios), r.rows, mean, sweepMeanNeed, least, sweepNeed)
}

func cell(microseconds float64, failure string) string {
	switch {
	case failure != "":
		return "failed"
	case microseconds == 0:
		return "-"
	case microseconds < 100:
		return strconv.FormatFloat(microseconds, 'f', 2, 64)
	}
	return strconv.FormatFloat(microseconds, 'f', 0, 64)
}

func verdictOf(met bool) string {
	if met {
		return "met"
	}
	return "MISSED"
}

func printJSON(out io.Writer, value any) {
	if err := json.NewEncoder(out).Encode(value); err != nil {
		fmt.Fprintf(out, "{\"error\": %q}\n", err)
	}
}
