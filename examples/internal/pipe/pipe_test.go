package pipe

import (
	"errors"
	"io"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
)

func double(x int64) (int64, error) { return 2 * x, nil }

func TestWhatPrecedesAFailureIsWritten(t *testing.T) {
	var n int64
	var written []int64
	err := Run(func() (int64, error) {
		if n++; n > 3 {
			return 0, io.ErrUnexpectedEOF
		}
		return n, nil
	}, double, func(y int64) error {
		written = append(written, y)
		return nil
	})
	assert.Equal(t, io.ErrUnexpectedEOF, err)
	assert.Equal(t, []int64{2, 4, 6}, written)
}

func TestReadingRunsOnlyALittleAhead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // which also fails if a goroutine is left behind
		var read atomic.Int64
		full := errors.New("the disk is full")
		err := Run(func() (int64, error) { return read.Add(1), nil }, double, func(int64) error {
			synctest.Wait()
			assert.EqualValues(t, 5, read.Load())
			return full
		})
		assert.Equal(t, full, err)
	})
}
