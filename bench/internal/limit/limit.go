// Package limit measures what the processor can do at best, with no code of Weft's.
package limit

import (
	"bytes"
	"math"
	"sync"
	"time"
)

// Copy returns the bytes a second, read plus written, at which the threads copy. It touches size
// bytes in all, so the caches help it as much as they help a workload of that size.
func Copy(size, threads int) float64 {
	// Go copies a long run with string instructions or around the cache, and a short one with plain
	// vector moves. Which is faster depends on the processor and the size.
	inRuns := func(run int) float64 {
		return best(threads, func() func() int {
			src, dst := touched(size/threads/2), touched(size/threads/2)
			return func() int {
				for i := 0; i < len(src); {
					i += copy(dst[i:], src[i:i+min(run, len(src)-i)])
				}
				return 2 * len(src)
			}
		})
	}
	return max(inRuns(math.MaxInt), inRuns(1024))
}

// Read is Copy for threads that only read.
func Read(size, threads int) float64 {
	return best(threads, func() func() int {
		src := touched(size / threads)
		return func() int { return bytes.Count(src, []byte{1}) }
	})
}

// Arithmetic returns the operations a second of fused multiply-adds on the widest vectors, for
// floats of the given size. It returns 0 for a processor that it cannot measure.
func Arithmetic(floatSize, threads int) float64 {
	loop, lanes := multiplyAdds()
	if loop == nil {
		return 0
	}
	const rounds = 20_000 // assembly cannot be preempted, so a call stays short
	return best(threads, func() func() int {
		return func() int {
			loop(rounds)
			return 2 * rounds * lanes * 4 / floatSize
		}
	})
}

// touched returns memory that has pages of its own: fresh zeros may all share one.
func touched(size int) []byte { return bytes.Repeat([]byte{1}, max(size, 4096)) }

// best gives each thread a step, which returns how much work it did, and returns the highest
// rate of several trials in which all the threads repeat their steps.
func best(threads int, newStep func() func() int) float64 {
	const trials, length, between = 5, 10 * time.Millisecond, 1 << 20
	steps := make([]func() int, threads)
	for i := range steps {
		steps[i] = newStep()
	}
	rate := 0.0
	for range trials {
		var group sync.WaitGroup
		work, start := make([]float64, threads), time.Now()
		for i, step := range steps {
			group.Go(func() {
				for work[i] == 0 || time.Since(start) < length {
					done := 0
					for done < between { // keeps the clock's cost out of small steps
						done += step()
					}
					work[i] += float64(done)
				}
			})
		}
		group.Wait()
		seconds, total := time.Since(start).Seconds(), 0.0
		for _, w := range work {
			total += w
		}
		rate = max(rate, total/seconds)
	}
	return rate
}
