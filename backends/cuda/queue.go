package cuda

import (
	"cmp"
	"errors"

	"github.com/weft/weft/backends/cuda/internal/cu"
)

// queue is a stream with the context that it belongs to.
type queue struct {
	context *cu.Context
	stream  cu.Stream
}

func newQueue(handle cu.Device) (q queue, err error) {
	if q.context, err = handle.Retain(); err != nil {
		return queue{}, err
	}
	if q.stream, err = within(q, cu.NewStream); err != nil {
		return queue{}, errors.Join(err, q.context.Release())
	}
	return q, nil
}

// do is the way into the driver: it runs f in the context.
func (q queue) do(f func() error) error { return q.context.Do(f) }

// within is do for a function with a result.
func within[T any](q queue, f func() (T, error)) (result T, err error) {
	err = q.do(func() (err error) {
		result, err = f()
		return err
	})
	return result, err
}

// whenIdle runs f in the context once the work so far is done. It does so even if that work failed.
func (q queue) whenIdle(f func() error) error {
	return q.do(func() error { return errors.Join(q.stream.Sync(), f()) })
}

func (q queue) close() error { return errors.Join(q.do(q.stream.Destroy), q.context.Release()) }

// allocator is the driver's allocator, as the source of a pool.
type allocator struct{ queue }

func (a allocator) Alloc(bytes int) (uint64, error) {
	return within(a.queue, func() (uint64, error) { return cu.Alloc(bytes) })
}

func (a allocator) Free(addresses []uint64) error {
	return a.whenIdle(func() (err error) {
		for _, address := range addresses {
			err = cmp.Or(err, cu.Free(address))
		}
		return err
	})
}
