package command

import (
	"cmp"
	"runtime"
	"slices"

	"github.com/weft/weft/internal/driver"
)

// job is a command on its way: what the driver is to do, and what must happen around that.
//
// Each has a goroutine, which waits for the one before it in its queue. So a queue has one thread
// waiting in the driver at most, and an idle one has none.
type job struct {
	queue *queue
	event *Event

	steps []driver.Command // none for a marker
	main  int              // the step that is timed

	after   []*Event // it fails if one of these does
	behind  []*Event // these only come first
	patient bool     // it goes behind all the commands that use its buffers and images
	barrier bool

	readsGo, writesGo bool // it copies from or to Go memory
	lingers           bool // the driver may not return until it is done, so the caller does not hand it over

	held      []*resource
	buffers   []*buffer
	histories []*history
	blocks    []*scratchBlock
	flag      *scratchBlock // the one of those in which a kernel reports a bad index
	pinner    runtime.Pinner
	stage     []func() error // fill staging from Go memory, before the steps
	unstage   []func() error // and the reverse, after them

	natives []driver.Event // of the steps that the driver took
}

// take holds the object of a reference until the job is done.
func take[T object](j *job, ref *Ref[T]) (T, error) {
	object, held, err := ref.hold()
	if err != nil {
		return object, err
	}
	j.held = append(j.held, held)
	if held.site != j.queue.site {
		if err := held.site.enter(); err != nil {
			return object, err
		}
		held.site.leave()
		return object, badArgument("the %s belongs to another device (%v) than the queue (%v)",
			object.kind(), held.site.device, j.queue.site.device)
	}
	return object, nil
}

// submit queues a job. It hands it to the driver at once if it can, and then reports a refusal
// itself. The caller has entered the site.
func (q *queue) submit(after []*Event, describe func(*job) error) (*Event, error) {
	j := &job{queue: q, after: slices.Clone(after)}
	err := describe(j)
	if slices.ContainsFunc(j.after, func(e *Event) bool { return !e.valid() }) {
		err = errNoEvent
	}
	if err != nil {
		j.recycle()
		j.release()
		return nil, err
	}
	q.submitting.Lock()
	defer q.submitting.Unlock()
	if err := j.enlist(); err != nil {
		j.recycle()
		j.release()
		return nil, err
	}
	heldBack := j.lingers || j.obstacle() != nil || failure(j.after) != nil
	if !heldBack {
		if err = j.start(); err != nil { // a marker takes its place, so that the next is not held back
			j.stage, j.steps = nil, nil
			_ = j.start()
		}
		close(j.event.started)
	}
	q.site.working.Go(func() {
		failed := err
		if heldBack {
			failed = j.startLater()
		}
		j.retire(failed, err == nil)
	})
	if err != nil {
		return nil, err
	}
	return j.event, nil
}

// enlist gives the job its event, and its place among the others.
func (j *job) enlist() error {
	q := j.queue
	now, tasks := ^uint64(0), []*Event(nil)
	if j.patient || slices.ContainsFunc(j.buffers, func(b *buffer) bool { return b.lent.Load() }) {
		now, tasks = present()
	}
	q.site.mu.Lock()
	defer q.site.mu.Unlock()
	for _, b := range j.buffers {
		if b.mappedBy != nil {
			return errMapped
		}
		j.behind = append(j.behind, b.tensorWork(tasks)...)
	}
	j.event = newEvent(q)
	for _, h := range j.histories {
		if j.patient {
			j.behind = append(j.behind, h.pending(now)...)
		}
	}
	for _, h := range j.histories {
		h.add(j.event)
	}
	if q.last != nil {
		j.behind = append(j.behind, q.last)
	}
	if q.barrier != nil {
		j.after = append(j.after, q.barrier)
	}
	if q.last = j.event; j.barrier {
		q.barrier = j.event
	}
	j.behind = slices.DeleteFunc(append(j.behind, j.after...), (*Event).Done)
	j.event.fillsGo = j.writesGo ||
		!j.readsGo && slices.ContainsFunc(j.behind, func(e *Event) bool { return e.fillsGo })
	return nil
}

// obstacle returns a channel that must close before the driver can have the job, or nil. The driver
// can wait only for events that it has, and may read Go memory at once, as staging does, which earlier
// commands must have filled by then.
func (j *job) obstacle() chan struct{} {
	for _, e := range j.behind {
		switch {
		case e.Done():
		case e.queue == nil || e.queue.site != j.queue.site || e.fillsGo && j.readsGo:
			return e.done
		case !isClosed(e.started):
			return e.started
		case e.native == nil:
			return e.done
		}
	}
	return nil
}

func (j *job) waitForObstacles() {
	for c := j.obstacle(); c != nil; c = j.obstacle() {
		<-c
	}
}

func (j *job) startLater() error {
	defer close(j.event.started)
	j.waitForObstacles()
	if err := failure(j.after); err != nil {
		return err
	}
	return j.start()
}

// start hands the steps to the driver.
func (j *job) start() error {
	q, e := j.queue, j.event
	for _, stage := range j.stage {
		if err := stage(); err != nil {
			return err
		}
	}
	var waits []driver.Event
	for _, other := range j.behind {
		if !other.Done() && other.queue != q && (!q.own || !other.queue.own) && other.held.hold() {
			j.held, waits = append(j.held, other.held), append(waits, other.native)
		}
	}
	if len(j.steps) == 0 {
		j.steps = []driver.Command{driver.Marker{}}
	}
	for _, step := range j.steps {
		native, err := q.driver.Submit(step, waits)
		if err != nil {
			return err
		}
		j.natives, waits = append(j.natives, native), nil
	}
	native := j.natives[len(j.natives)-1]
	e.native, e.held = native, q.site.track(func() error {
		native.Free()
		return nil
	})
	return nil
}

// retire waits for the job, ends its event, and lets go of what it held.
func (j *job) retire(err error, report bool) {
	q, e := j.queue, j.event
	waitAll(j.behind)
	err = cmp.Or(err, failure(j.after))
	for i, native := range j.natives {
		if err = cmp.Or(err, native.Wait()); err == nil && q.timed && i == j.main {
			e.start, e.end, e.timesErr = native.Times()
		}
		if e.native == nil || i < len(j.natives)-1 {
			native.Free()
		}
	}
	for i := 0; i < len(j.unstage) && err == nil; i++ {
		err = j.unstage[i]()
	}
	j.recycle()
	if e.err = err; err != nil && report {
		q.report(err)
	}
	close(e.done)
	j.release()
	if e.held != nil {
		q.site.keep(&q.site.events, e.held)
	}
}

// recycle gives back the memory that the job borrowed.
func (j *job) recycle() {
	j.pinner.Unpin()
	for _, block := range j.blocks {
		if !j.queue.site.scratch.put(block) {
			j.held = append(j.held, block.resource)
		}
	}
}

func (j *job) release() {
	for _, r := range j.held {
		r.drop()
	}
}
