package cuda

import (
	"errors"
	"runtime"
	"sync"

	"github.com/weft/weft/backends/cuda/internal/cu"
)

const (
	stageBytes    = 8 << 20
	stageAlign    = 256
	copyPartBytes = 1 << 20 // the least that is worth a goroutine
)

// staging moves data between Go memory and the device through two pinned buffers: the processor
// fills or empties one while the device copies the other. Its methods need the context.
type staging struct {
	mu      sync.Mutex
	stream  cu.Stream
	stages  [2]stage
	current int // the stage that uploads are filling
	used    int // its bytes that queued uploads may still read
}

type stage struct {
	buffer cu.Pinned
	done   cu.Event // follows the last copy of a stage that is not current
}

func (s *staging) open(stream cu.Stream) (err error) {
	s.stream = stream
	for i := range s.stages {
		if s.stages[i].buffer, err = cu.AllocPinned(stageBytes); err != nil {
			return err
		}
		if s.stages[i].done, err = cu.NewEvent(cu.Untimed); err != nil {
			return err
		}
	}
	return nil
}

// close frees as much as open made. The stream must be idle.
func (s *staging) close() (err error) {
	for _, stage := range s.stages {
		if stage.buffer != nil {
			err = errors.Join(err, stage.buffer.Free())
		}
		err = errors.Join(err, stage.done.Destroy())
	}
	return err
}

// upload queues a copy of src. Small uploads share a stage, so they do not wait for the device.
func (s *staging) upload(dst uint64, src []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(src) > 0 {
		n := min(len(src), stageBytes)
		if s.used+n > stageBytes {
			if err := s.turn(); err != nil {
				return err
			}
		}
		space := s.stages[s.current].buffer[s.used : s.used+n]
		s.used += (n + stageAlign - 1) &^ (stageAlign - 1)
		copyInParallel(space, src[:n])
		if err := s.stream.Upload(dst, space); err != nil {
			return err
		}
		dst, src = dst+uint64(n), src[n:]
	}
	return nil
}

// turn makes the other stage the current one, once the device has finished with it.
func (s *staging) turn() error {
	if err := s.stream.Record(s.stages[s.current].done); err != nil {
		return err
	}
	if err := s.stages[1-s.current].done.Wait(); err != nil {
		return err
	}
	s.current, s.used = 1-s.current, 0
	return nil
}

// download fills dst. It may use both stages at once, since its copies are queued behind any upload
// that still reads them, and it leaves both idle.
func (s *staging) download(src uint64, dst []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var previous []byte // the part of dst that is on its way to the other stage
	for i := 0; len(dst) > 0; i++ {
		n, stage, other := min(len(dst), stageBytes), s.stages[i%2], s.stages[1-i%2]
		if err := s.stream.Download(stage.buffer[:n], src); err != nil {
			return err
		}
		if err := s.stream.Record(stage.done); err != nil {
			return err
		}
		if previous != nil {
			if err := other.empty(previous); err != nil {
				return err
			}
		}
		previous, dst, src = dst[:n], dst[n:], src+uint64(n)
		if len(dst) == 0 {
			s.used = 0
			return stage.empty(previous)
		}
	}
	return s.stream.Sync()
}

// empty waits for a download to the stage, and moves it on to dst.
func (s stage) empty(dst []byte) error {
	if err := s.done.Wait(); err != nil {
		return err
	}
	copyInParallel(dst, s.buffer[:len(dst)])
	return nil
}

// copyInParallel is copy for slices of one length. One core moves a fraction of what the bus can.
func copyInParallel(dst, src []byte) {
	if len(src) < 2*copyPartBytes {
		copy(dst, src)
		return
	}
	parts := min(len(src)/copyPartBytes, runtime.GOMAXPROCS(0))
	var others sync.WaitGroup
	for i := 1; i < parts; i++ {
		from, to := i*len(src)/parts, (i+1)*len(src)/parts
		others.Go(func() { copy(dst[from:to], src[from:to]) })
	}
	copy(dst, src[:len(src)/parts])
	others.Wait()
}
