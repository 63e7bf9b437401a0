// Package parallel runs numbered jobs on all cores, with an outcome that does not depend on
// how many cores there are.
package parallel

import (
	"cmp"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Do calls do for each job from 0 to jobs-1, and returns the error of the lowest job that failed. No job
// starts once a lower one has failed, and all others do, so that job is always the same.
func Do(jobs int, do func(job int) error) error {
	return doInOrder(jobs, func(turn int) int { return turn }, do)
}

// DoLongestFirst is Do for jobs that recur, given how long each took the last time. It starts with the longest, so that
// no core waits long for the last, and leaves the new times in took.
func DoLongestFirst(took []time.Duration, do func(job int) error) error {
	order := make([]int, len(took))
	for job := range order {
		order[job] = job
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(took[b], took[a]) })
	return doInOrder(len(order), func(turn int) int { return order[turn] }, func(job int) error {
		start := time.Now()
		err := do(job)
		took[job] = time.Since(start)
		return err
	})
}

func doInOrder(jobs int, jobAt func(turn int) int, do func(job int) error) error {
	var turns atomic.Int64
	failure := lowestFailure{job: jobs}
	work := func() {
		for turn := int(turns.Add(1)) - 1; turn < jobs; turn = int(turns.Add(1)) - 1 {
			if job := jobAt(turn); !failure.isBelow(job) {
				failure.note(job, do(job))
			}
		}
	}
	// A worker takes job after job, since a goroutine for each would spend its time growing
	// its stack. The caller is one of the workers.
	var workers sync.WaitGroup
	for range min(jobs, runtime.GOMAXPROCS(0)) - 1 {
		workers.Go(work)
	}
	work()
	workers.Wait()
	return failure.err
}

// A lowestFailure is the lowest job that has failed so far. Until one has, it is past the last job.
type lowestFailure struct {
	mutex sync.Mutex
	job   int
	err   error
}

func (f *lowestFailure) isBelow(job int) bool {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return f.job < job
}

func (f *lowestFailure) note(job int, err error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if err != nil && job < f.job {
		f.job = job
		f.err = err
	}
}
