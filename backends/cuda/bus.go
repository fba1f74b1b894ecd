package cuda

import (
	"errors"

	"github.com/weft/weft/backends/cuda/internal/cu"
	"github.com/weft/weft/backends/internal/staging"
)

// bus is the pinned buffers and the stream that staged transfers go through. Its methods need the context.
type bus struct {
	stream cu.Stream
	stages [2][]byte
	marks  [2]cu.Event
}

func (b *bus) open(stream cu.Stream) (err error) {
	b.stream = stream
	for i := range b.stages {
		if b.stages[i], err = cu.AllocPinned(staging.StageBytes); err != nil {
			return err
		}
		if b.marks[i], err = cu.NewEvent(cu.Untimed); err != nil {
			return err
		}
	}
	return nil
}

// close frees as much as open made. The stream must be idle.
func (b *bus) close() (err error) {
	for i, stage := range b.stages {
		if stage != nil {
			err = errors.Join(err, cu.Pinned(stage).Free(), b.marks[i].Destroy())
		}
	}
	return err
}

func (b *bus) Upload(dst uint64, src []byte) error   { return b.stream.Upload(dst, src) }
func (b *bus) Download(dst []byte, src uint64) error { return b.stream.Download(dst, src) }
func (b *bus) Mark(stage int) error                  { return b.stream.Record(b.marks[stage]) }
func (b *bus) Wait(stage int) error                  { return b.marks[stage].Wait() }
