package hub

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"
)

// bar shows a download's progress on one line.
type bar struct {
	out         io.Writer
	name        string
	done, total int64 // the total is not positive if it is unknown
	shown       time.Time
}

// newBar returns a bar that stays silent unless out is a terminal.
func newBar(out io.Writer, name string, total int64) *bar {
	b := &bar{out: io.Discard, name: name, total: total}
	if file, ok := out.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode()&os.ModeCharDevice != 0 {
			b.out = out
		}
	}
	return b
}

func (b *bar) add(n int) {
	if b.done += int64(n); time.Since(b.shown) > 100*time.Millisecond {
		b.shown = time.Now()
		fmt.Fprintf(b.out, "\r%v", b)
	}
}

func (b *bar) finish() { fmt.Fprintf(b.out, "\r%v\n", b) }

func (b *bar) String() string {
	if b.total <= 0 {
		return fmt.Sprintf("%s %.1f MB", b.name, float64(b.done)/1e6)
	}
	const width = 30
	filled := strings.Repeat("=", int(min(width*b.done/b.total, width)))
	return fmt.Sprintf("%s [%-*s] %.1f of %.1f MB", b.name, width, filled, float64(b.done)/1e6, float64(b.total)/1e6)
}
