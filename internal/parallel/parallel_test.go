package parallel

import (
	"errors"
	"runtime"
	"slices"
	"testing"
	"time"
)

func TestEachJobRunsOnce(t *testing.T) {
	for _, jobs := range []int{0, 1, 1000} {
		runs := make([]int, jobs)
		err := Do(jobs, func(job int) error {
			runs[job]++
			return nil
		})
		if err != nil || !slices.Equal(runs, slices.Repeat([]int{1}, jobs)) {
			t.Errorf("%d jobs ran %v times, with error %v", jobs, runs, err)
		}
	}
}

func TestTheLowestJobsErrorWinsEvenIfItComesLast(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	first := errors.New("first")
	secondFailed := make(chan struct{})
	err := Do(100, func(job int) error {
		switch job {
		case 0:
			<-secondFailed
			return first
		case 1:
			close(secondFailed)
			return errors.New("second")
		}
		t.Errorf("job %d started after a failure", job)
		return nil
	})
	if !errors.Is(err, first) {
		t.Errorf("got %v", err)
	}
}

func TestTheLongestJobStartsFirstAndStillTheLowestErrorWins(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	failures := []error{nil, errors.New("second"), errors.New("third"), nil}
	var started []int
	err := DoLongestFirst([]time.Duration{2, 3, 4, 1}, func(job int) error {
		started = append(started, job)
		return failures[job]
	})
	if !errors.Is(err, failures[1]) || !slices.Equal(started, []int{2, 1, 0}) {
		t.Errorf("jobs %v started, and the error is %v", started, err)
	}
}
