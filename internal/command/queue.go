package command

import (
	"context"
	"errors"
	"sync"

	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/driver"
)

// Queue is a reference to a queue.
type Queue = Ref[*queue]

// queue keeps commands in order on their way to a queue of the driver's, and back.
type queue struct {
	site   *site
	driver driver.Queue
	own    bool // driver is the device's own queue
	timed  bool

	submitting sync.Mutex
	last       *Event
	barrier    *Event // the last one, whose failure later commands share

	mu     sync.Mutex
	failed error // the first failure that Wait has not reported
}

func (*queue) kind() string             { return "queue" }
func (q *queue) native() driver.Handles { return q.driver.Native() }

// lane returns a new way into the device's own queue, on which no command is held back yet.
func (s *site) lane() *queue { return &queue{site: s, driver: s.driver.Queue(), own: true} }

// OwnQueue returns the queue that tensors use, or one whose every use says why there is none.
func OwnQueue(d *device.Device) *Queue {
	s, err := enter(d)
	if err != nil {
		return &Queue{err: err}
	}
	defer s.leave()
	return s.own
}

// NewQueue returns a queue that runs beside the others.
func NewQueue(d *device.Device, timed bool) (*Queue, error) {
	s, err := enter(d)
	if err != nil {
		return nil, err
	}
	defer s.leave()
	q, err := s.driver.NewQueue(timed)
	if err != nil {
		return nil, err
	}
	return newRef(s.track(q.Close), &queue{site: s, driver: q, timed: timed}), nil
}

// Marker returns an event for the commands so far.
func Marker(q *Queue) (*Event, error) { return submit(q, nil, func(*job) error { return nil }) }

// Barrier has the later commands wait for events. On the device's own queue it returns only when
// that holds for tensors too, which go straight to the driver.
func Barrier(q *Queue, after []*Event) (*Event, error) {
	e, err := submit(q, after, func(j *job) error {
		j.barrier = true
		return nil
	})
	if err == nil && e.queue.own {
		if <-e.started; e.queue.site.info.Host {
			<-e.done
		}
	}
	return e, err
}

// Wait waits for the commands so far, and returns the first failure since it last returned one.
func Wait(ctx context.Context, ref *Queue) error {
	var q *queue
	var last *Event
	err := ref.with(func(object *queue, _ *resource) error {
		q = object
		q.submitting.Lock()
		defer q.submitting.Unlock()
		last = q.last
		return nil
	})
	if err == nil && q.own && !q.site.info.Host { // tensors have work there too
		last, err = Marker(ref)
	}
	if err != nil || last == nil {
		return err
	}
	if err := last.Wait(ctx); !last.Done() {
		return err
	}
	q.submitting.Lock()
	defer q.submitting.Unlock()
	if q.barrier.Done() {
		q.barrier = nil
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	err, q.failed = q.failed, nil
	return err
}

func (q *queue) report(err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.failed == nil {
		q.failed = err
	}
}

// Mark returns an event for the evaluations that a device has been given so far.
func Mark(d *device.Device) (*Event, error) {
	s, err := enter(d)
	if errors.Is(err, driver.ErrUnsupported) {
		return Go(d.Sync)
	}
	if err != nil {
		return nil, err
	}
	defer s.leave()
	return s.tensors.submit(nil, func(*job) error { return nil })
}

// submit queues the job that describe fills in.
func submit(ref *Queue, after []*Event, describe func(*job) error) (e *Event, err error) {
	err = ref.with(func(q *queue, held *resource) error {
		e, err = q.submit(after, func(j *job) error {
			held.hold()
			j.held = append(j.held, held)
			return describe(j)
		})
		return err
	})
	return e, err
}

// block runs the job that describe fills in, after all the commands that use what it names.
func block[T object](ref *Ref[T], describe func(*job) error) (e *Event, err error) {
	err = ref.with(func(_ T, held *resource) error {
		e, err = held.site.lane().submit(nil, func(j *job) error {
			j.patient = true
			return describe(j)
		})
		return err
	})
	return e, err
}

// finish waits for the event of a call that may have failed.
func finish(e *Event, err error) error {
	if err != nil {
		return err
	}
	return e.Wait(context.Background())
}
