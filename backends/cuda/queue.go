package cuda

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/weft/weft/backends/cuda/internal/cu"
	"github.com/weft/weft/internal/driver"
)

// queue is a stream with the context that it belongs to.
type queue struct {
	context *cu.Context
	stream  cu.Stream
}

func newQueue(handle cu.Device) (q queue, err error) {
	if q.context, err = handle.Retain(); err != nil {
		return queue{}, classify(err)
	}
	err = q.do(func() (err error) {
		q.stream, err = cu.NewStream()
		return err
	})
	if err != nil {
		return queue{}, errors.Join(err, q.context.Release())
	}
	return q, nil
}

// do is the way into the driver: it runs f in the context.
func (q queue) do(f func() error) error { return classify(q.context.Do(f)) }

// whenIdle runs f in the context once the work so far is done. It does so even if that work failed.
func (q queue) whenIdle(f func() error) error {
	return q.do(func() error { return errors.Join(q.stream.Sync(), f()) })
}

func (q queue) close() error { return errors.Join(q.do(q.stream.Destroy), q.context.Release()) }

// classify adds the kind of error that all back ends share, if err has one.
func classify(err error) error {
	if err != nil && cu.Failed(err, cu.OutOfMemory) {
		return fmt.Errorf("%w: %w", driver.ErrOutOfMemory, err)
	}
	return err
}

// allocator is the driver's allocator, as the source of a pool.
type allocator struct{ queue }

func (a allocator) Alloc(bytes int) (address uint64, err error) {
	err = a.do(func() (err error) {
		address, err = cu.Alloc(bytes)
		return err
	})
	return address, err
}

func (a allocator) Free(addresses []uint64) error {
	return a.whenIdle(func() (err error) {
		for _, address := range addresses {
			err = cmp.Or(err, cu.Free(address))
		}
		return err
	})
}
