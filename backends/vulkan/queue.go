package vulkan

import (
	"cmp"
	"slices"
	"sync"

	"github.com/weft/weft/backends/vulkan/internal/vk"
)

// maxRunning is how many batches a queue may be ahead of the device.
const maxRunning = 1024

// port is a VkQueue. Several queues can share one with no risk of deadlock, since a batch waits only
// for what has been submitted before it.
type port struct {
	sync.Mutex
	vk.Queue
}

// queue runs batches in order. Each ends with a barrier, and adds one to the timeline.
type queue struct {
	device   *device
	port     *port
	timeline *timeline
	timed    bool

	mu        sync.Mutex
	pool      vk.CommandPool
	poller    vk.Poller
	submitted uint64
	running   []*batch // the last of those submitted, the oldest first
	idle      []*batch
}

// batch is one submission, with all that must last until it is done.
type batch struct {
	*vk.CommandBuffer
	waits, signals vk.Points
	descriptors    vk.Descriptors
	params         []uint64 // blocks of the device's pool
	uses           []any    // what the collector must not free
}

func (d *device) newQueue(p *port, timed bool) (q *queue, err error) {
	q = &queue{device: d, port: p, timed: timed}
	if q.timeline, err = newTimeline(d.gpu); err != nil {
		return nil, err
	}
	if q.pool, err = d.gpu.NewCommandPool(); err != nil {
		q.timeline.release()
		return nil, err
	}
	return q, nil
}

// submit runs what record puts in a batch, and returns the timeline's value once that is done.
func (q *queue) submit(record func(*batch) error) (uint64, error) {
	return q.send(func(b *batch) (*vk.CommandBuffer, error) {
		if err := b.Begin(false); err != nil {
			return nil, err
		}
		return b.CommandBuffer, cmp.Or(record(b), b.End())
	})
}

// send is submit for finished commands, which need not be the batch's own.
func (q *queue) send(prepare func(*batch) (*vk.CommandBuffer, error)) (uint64, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	b, err := q.take()
	if err != nil {
		return 0, err
	}
	commands, err := prepare(b)
	if err == nil {
		b.signals.Add(q.timeline.semaphore, q.submitted+1)
		q.port.Lock()
		err = q.port.Submit(commands, &b.waits, &b.signals)
		q.port.Unlock()
	}
	if err != nil {
		q.recycle(b)
		return 0, err
	}
	q.submitted++
	q.running = append(q.running, b)
	return q.submitted, nil
}

// take returns an empty batch.
func (q *queue) take() (*batch, error) {
	if len(q.running) == maxRunning {
		if err := q.timeline.wait(q.submitted - maxRunning + 1); err != nil {
			return nil, err
		}
	}
	if len(q.idle) == 0 {
		reached, err := q.timeline.reached(&q.poller)
		if err != nil {
			return nil, err
		}
		q.retire(reached)
	}
	if n := len(q.idle); n > 0 {
		b := q.idle[n-1]
		q.idle = q.idle[:n-1]
		return b, nil
	}
	commands, err := q.device.gpu.NewCommandBuffer(q.pool)
	return &batch{CommandBuffer: commands}, err
}

// retire recycles the batches that are done when the timeline has reached a value.
func (q *queue) retire(reached uint64) {
	done := max(len(q.running)-int(q.submitted-reached), 0)
	for _, b := range q.running[:done] {
		q.recycle(b)
	}
	q.running = slices.Delete(q.running, 0, done)
}

func (q *queue) recycle(b *batch) {
	for _, address := range b.params {
		q.device.params.Free(address)
	}
	clear(b.uses)
	b.params, b.uses = b.params[:0], b.uses[:0]
	b.waits.Reset()
	b.signals.Reset()
	q.idle = append(q.idle, b)
}

// wait blocks until the timeline reaches a value, while others go on submitting.
func (q *queue) wait(value uint64) error {
	if err := q.timeline.wait(value); err != nil {
		return err
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.retire(value)
	return nil
}

// last returns the timeline's value once the work so far is done.
func (q *queue) last() uint64 {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.submitted
}

func (q *queue) sync() error { return q.wait(q.last()) }

func (q *queue) Close() error {
	err := q.sync()
	q.retire(q.submitted)
	for _, b := range q.idle {
		q.device.gpu.DestroyDescriptors(&b.descriptors)
	}
	q.device.gpu.DestroyCommandPool(q.pool)
	q.timeline.release()
	return err
}
