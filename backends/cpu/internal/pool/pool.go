// Package pool runs the workgroups of a launch on the caller and on workers that the whole process
// shares.
//
// A caller never waits for a worker to arrive: it does whatever nobody else has taken. So any
// number of callers make progress, however few workers are free.
package pool

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// patience is how long a thread spins before it sleeps. It bridges the gap between one launch and
// the next, since waking a thread takes tens of microseconds.
const patience = 150 * time.Microsecond

// crew is the workers, and the jobs that they may join.
var crew struct {
	sync.Mutex
	jobs     []*Job // those with a free seat, the oldest first
	workers  int
	sleepers []chan struct{}

	hiring atomic.Bool // whether there are any jobs, for spinning without the lock
}

// post offers j's free seats, and wakes or starts enough workers to fill them.
func post(j *Job) {
	crew.Lock()
	defer crew.Unlock()
	crew.jobs = append(crew.jobs, j)
	crew.hiring.Store(true)
	for crew.workers < j.vacant {
		crew.workers++
		go work(crew.workers)
	}
	wanted := 0
	for _, job := range crew.jobs {
		wanted += job.vacant + int(job.helpers.Load())
	}
	for last := len(crew.sleepers) - 1; last >= 0 && crew.workers-len(crew.sleepers) < wanted; last-- {
		crew.sleepers[last] <- struct{}{}
		crew.sleepers = crew.sleepers[:last]
	}
}

// withdraw ends the offer of j's seats. The caller holds the lock.
func withdraw(j *Job) {
	if i := slices.Index(crew.jobs, j); i >= 0 {
		crew.jobs = slices.Delete(crew.jobs, i, i+1)
		crew.hiring.Store(len(crew.jobs) > 0)
	}
}

// work is the life of a worker. It takes the same seat in each job if it can, and so meets the data
// that it left in its cache.
func work(favourite int) {
	wake := make(chan struct{}, 1)
	for {
		tired := !spin(crew.hiring.Load)
		crew.Lock()
		if len(crew.jobs) > 0 {
			j := crew.jobs[0]
			seat := j.join(favourite)
			crew.Unlock()
			j.drain(seat)
			j.leave()
			continue
		}
		if tired {
			crew.sleepers = append(crew.sleepers, wake)
		}
		crew.Unlock()
		if tired {
			<-wake
		}
	}
}

// spin reports whether ready became true within the limit of patience.
func spin(ready func() bool) bool {
	var start time.Time
	for {
		for range 4096 {
			if ready() {
				return true
			}
		}
		if start.IsZero() {
			start = time.Now()
		} else if time.Since(start) > patience {
			return false
		}
		runtime.Gosched()
	}
}
