package protocol

import (
	"runtime"
	"time"
)

// TimeBatches returns the seconds that each batch of calls took, with the sync that ends it. When
// it returns, the collector has finished and spinning workers have had time to fall asleep.
func TimeBatches(calls, batches int, call, sync func() error) ([]float64, error) {
	seconds := make([]float64, batches)
	for i := range seconds {
		start := time.Now()
		for range calls {
			if err := call(); err != nil {
				return nil, err
			}
		}
		if err := sync(); err != nil {
			return nil, err
		}
		seconds[i] = time.Since(start).Seconds()
	}
	runtime.GC()
	time.Sleep(2 * time.Millisecond)
	return seconds, nil
}
