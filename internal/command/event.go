package command

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/weft/weft/internal/debug"
	"github.com/weft/weft/internal/driver"
)

var errNoEvent = badArgument("the event is nil or zero")

// Event is the end of a command or of a task. It waits only for events with lower serials.
type Event struct {
	serial uint64
	queue  *queue // nil for a task
	// fillsGo says that Go memory is still to be filled, by this command or by one that it waits for.
	fillsGo bool

	started chan struct{} // closed when the driver has the command, or never will
	native  driver.Event  // nil if it has not
	held    *resource     // of native

	done       chan struct{}
	err        error
	start, end time.Duration
	timesErr   error
}

func newEvent(q *queue) *Event {
	return &Event{serial: serials.Add(1), queue: q, started: make(chan struct{}), done: make(chan struct{})}
}

func isClosed(c chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func (e *Event) valid() bool { return e != nil && e.done != nil }

// Done reports whether Wait would return at once.
func (e *Event) Done() bool { return !e.valid() || isClosed(e.done) }

// Wait returns the command's error when it is done, or the context's if that ends first.
func (e *Event) Wait(ctx context.Context) error {
	switch {
	case !e.valid():
		return errNoEvent
	case ctx == nil:
		return badArgument("the context is nil")
	case e.Done():
		return e.err
	}
	select {
	case <-e.done:
		return e.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Times waits for a command of a timed queue, and returns when it started and ended.
func (e *Event) Times() (start, end time.Duration, err error) {
	if e.valid() && (e.queue == nil || !e.queue.timed) {
		return 0, 0, badArgument("only the events of a queue made with Profiling have times")
	}
	if err := e.Wait(context.Background()); err != nil {
		return 0, 0, err
	}
	return e.start, e.end, e.timesErr
}

// Native returns the vendor's handles, which then last as long as e. There are none for a task, or
// for a command that never ran or finished long ago.
func (e *Event) Native() (driver.Handles, error) {
	if !e.valid() {
		return nil, errNoEvent
	}
	if <-e.started; e.native == nil {
		return nil, nil
	}
	s := e.queue.site
	if err := s.enter(); err != nil {
		return nil, err
	}
	defer s.leave()
	if !e.held.hold() {
		return nil, nil
	}
	runtime.AddCleanup(e, (*resource).drop, e.held)
	return maps.Clone(e.native.Native()), nil
}

// failure returns the error of the first event that is known to have failed.
func failure(events []*Event) error {
	for _, e := range events {
		if e.Done() && e.err != nil {
			if errors.Is(e.err, errSkipped) {
				return e.err
			}
			return fmt.Errorf("%w: %w", errSkipped, e.err)
		}
	}
	return nil
}

var errSkipped = errors.New("a command that it waited for failed")

func waitAll(events []*Event) {
	for _, e := range events {
		<-e.done
	}
}

// tasks has the Go functions that are running in the background, with their goroutines.
var tasks = struct {
	sync.Mutex
	running map[*Event]string
}{running: map[*Event]string{}}

// Go runs a task in the background, once the events are done, unless one of them fails.
//
// Tensors that the task evaluates see the buffers that they wrap as the commands before Go leave
// them, and later commands on those buffers wait for the task. So it must not wait for a command that
// it submits to a queue.
func Go(task func() error, after ...*Event) (*Event, error) {
	if slices.ContainsFunc(after, func(e *Event) bool { return !e.valid() }) {
		return nil, errNoEvent
	}
	after = slices.Clone(after)
	tasks.Lock()
	e := newEvent(nil)
	tasks.running[e] = ""
	tasks.Unlock()
	close(e.started)
	go func() {
		tasks.Lock()
		tasks.running[e] = debug.Goroutine()
		tasks.Unlock()
		waitAll(after)
		if e.err = failure(after); e.err == nil {
			e.err = task()
		}
		tasks.Lock()
		delete(tasks.running, e)
		tasks.Unlock()
		close(e.done)
	}()
	return e, nil
}

// present returns the serial of the caller's place in time, and the tasks from before then. A task
// stays at the time of its Go, since what came later may be waiting for it.
func present() (serial uint64, earlier []*Event) {
	tasks.Lock()
	defer tasks.Unlock()
	serial = ^uint64(0)
	if len(tasks.running) == 0 {
		return serial, nil
	}
	caller := debug.Goroutine()
	for e, goroutine := range tasks.running {
		if earlier = append(earlier, e); goroutine == caller {
			serial = e.serial
		}
	}
	return serial, slices.DeleteFunc(earlier, func(e *Event) bool { return e.serial >= serial })
}

// history has the commands that use a buffer or an image, oldest first. Its site's lock guards it.
type history []*Event

func (h *history) add(e *Event) {
	for len(*h) > 0 && (*h)[0].Done() {
		(*h)[0], *h = nil, (*h)[1:]
	}
	*h = append(*h, e)
}

// pending returns each queue's last unfinished command before a serial.
func (h history) pending(before uint64) (last []*Event) {
	for _, e := range slices.Backward(h) {
		if e.serial < before && !e.Done() && !slices.ContainsFunc(last, func(l *Event) bool { return l.queue == e.queue }) {
			last = append(last, e)
		}
	}
	return last
}
