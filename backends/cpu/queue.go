package cpu

import (
	"context"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/weft/weft/internal/driver"
)

// epoch is the zero of the clock that events are timed by.
var epoch = time.Now()

func (d *device) Queue() driver.Queue                 { return &d.queue }
func (d *device) NewQueue(bool) (driver.Queue, error) { return &queue{device: d}, nil }
func (*device) CopiesGoMemory()                       {}

func (*device) Native(m driver.Memory) driver.Handles {
	if m.Size == 0 {
		return nil
	}
	return driver.Handles{"void*": address(m.Host)}
}

// NewBuffer returns Go memory, whatever the placement.
func (d *device) NewBuffer(bytes int, _ driver.Placement) (driver.Buffer, error) {
	m, err := d.Alloc(bytes)
	if err != nil {
		return nil, err
	}
	return buffer{m}, nil
}

// buffer is left to the collector and never recycled, so a slice from Map stays harmless.
type buffer struct{ memory driver.Memory }

func (b buffer) Memory() driver.Memory { return b.memory }
func (b buffer) Map() ([]byte, error)  { return b.memory.Host, nil }
func (buffer) Unmap() error            { return nil }
func (buffer) Free() error             { return nil }

// queue is a chain of goroutines, one for each command that has not finished.
type queue struct {
	device *device

	mu   sync.Mutex
	last *event
}

func (q *queue) Submit(c driver.Command, after []driver.Event) (driver.Event, error) {
	e := &event{done: make(chan struct{})}
	run := func() {}
	switch c := c.(type) {
	case driver.Marker:
	case driver.Copy:
		run = func() { c.OnHost(q.device.threadsFor(math.MaxInt)) }
	case driver.Invocation:
		run = func() { e.err = q.device.Run(context.Background(), []driver.Call{c.Call}, c.Memory, c.Scalars) }
	default:
		return nil, fmt.Errorf("cpu: %T is %w", c, driver.ErrUnsupported)
	}
	q.mu.Lock()
	previous := q.last
	q.last = e
	q.mu.Unlock()
	go func() {
		previous.wait()
		for _, other := range after {
			other.(*event).wait()
		}
		e.start = time.Since(epoch)
		run()
		e.end = time.Since(epoch)
		close(e.done)
	}()
	return e, nil
}

// wait waits for the commands so far.
func (q *queue) wait() {
	q.mu.Lock()
	last := q.last
	q.mu.Unlock()
	last.wait()
}

func (*queue) Native() driver.Handles { return nil }
func (*queue) Close() error           { return nil }

type event struct {
	done       chan struct{}
	start, end time.Duration
	err        error
}

func (e *event) wait() {
	if e != nil {
		<-e.done
	}
}

func (e *event) Wait() error {
	e.wait()
	return e.err
}

func (e *event) Times() (start, end time.Duration, err error) { return e.start, e.end, nil }
func (*event) Native() driver.Handles                         { return nil }
func (*event) Free()                                          {}
