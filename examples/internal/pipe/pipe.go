// Package pipe overlaps the reading, computing and writing of a stream, for the examples that sit in a pipe.
package pipe

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"time"
)

// Run passes what read returns through compute to write, in order, until read returns io.EOF. The
// three run at once, with one item waiting between each two, so memory does not grow with the stream.
// If reading or computing fails, all that came before is still written.
func Run[T any](read func() (T, error), compute func(T) (T, error), write func(T) error) error {
	stop := make(chan struct{})
	defer close(stop)
	inputs := ahead(read, stop)
	outputs := ahead(func() (T, error) {
		x, err := inputs()
		if err != nil {
			return x, err
		}
		return compute(x)
	}, stop)
	for {
		y, err := outputs()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = write(y)
		}
		if err != nil {
			return err
		}
	}
}

// ahead returns a function like next, which a goroutine has called in advance.
func ahead[T any](next func() (T, error), stop <-chan struct{}) func() (T, error) {
	items := make(chan T, 1)
	var err error
	go func() {
		defer close(items)
		for {
			var item T
			if item, err = next(); err != nil {
				return
			}
			select {
			case items <- item:
			case <-stop:
				return
			}
		}
	}()
	return func() (T, error) {
		item, ok := <-items
		if !ok {
			return item, cmp.Or(err, io.ErrClosedPipe)
		}
		return item, nil
	}
}

// Progress counts work on one line of a terminal.
type Progress struct {
	out          io.Writer
	unit         string
	done         float64
	start, shown time.Time
}

// NewProgress returns a count of the given unit. It stays silent unless out is a terminal.
func NewProgress(out io.Writer, unit string) *Progress {
	if file, ok := out.(*os.File); !ok || !isTerminal(file) {
		out = io.Discard
	}
	return &Progress{out: out, unit: unit, start: time.Now()}
}

func isTerminal(file *os.File) bool {
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}

// Add counts more work.
func (p *Progress) Add(amount float64) {
	if p.done += amount; time.Since(p.shown) > 200*time.Millisecond {
		p.show()
	}
}

// Finish ends the line.
func (p *Progress) Finish() {
	p.show()
	fmt.Fprintln(p.out)
}

func (p *Progress) show() {
	p.shown = time.Now()
	fmt.Fprintf(p.out, "\r%.0f %s, %.0f a second   ", p.done, p.unit, p.done/p.shown.Sub(p.start).Seconds())
}

// Main runs a filter from standard input to standard output, and exits with 1 if it fails.
func Main(name string, filter func(in io.Reader, out, status io.Writer) error) {
	if isTerminal(os.Stdin) || flag.NArg() > 0 {
		fmt.Fprintf(os.Stderr, "Usage: %s [flags] < INPUT > OUTPUT\n", name)
		flag.PrintDefaults()
		os.Exit(2)
	}
	if err := filter(os.Stdin, os.Stdout, os.Stderr); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", name, err)
		os.Exit(1)
	}
}
