package model

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/usmsim/usmsim/internal/parallel"
	"github.com/usmsim/usmsim/model/internal/dataflow"
	"github.com/usmsim/usmsim/traces"
)

// chunkWeight is how much of a trace is read before the runs are given it. Each run goes through the
// whole chunk in turn, so that should fit a core's own cache.
const chunkWeight = 1024

// weight is about how much memory an event holds, in units of one access.
func weight(e *traces.Event) int {
	const offsetsPerAccess = 16
	const partsPerAccess = 8
	total := 1 + len(e.Accesses) + len(e.Maps)
	for i := range e.Accesses {
		total += len(e.Accesses[i].Offsets) / offsetsPerAccess
		if e.Accesses[i].Traffic != nil {
			total++
		}
		for _, stage := range e.Accesses[i].Stages {
			total += 1 + len(stage.Parts)/partsPerAccess
		}
	}
	for i := range e.Events {
		total += weight(&e.Events[i])
	}
	return total
}

// A pipeline has some runs play one chunk of events while the next is being read. So the memory
// that a replay needs does not grow with the trace.
type pipeline struct {
	replay   *replay
	runs     []rowRun
	took     []time.Duration // How long each run took for the latest chunk.
	progress *progress
	// asRecorded goes ahead of the runs to infer the times that a profile only bounds. It is nil for other traces.
	asRecorded *run

	filling       []step
	fillingWeight int
	playing       []step
	player        errgroup.Group // Runs the chunk that is playing.
}

// errAllStopped ends a pass that no run needs any more.
var errAllStopped = errors.New("all runs have stopped")

// playPass takes some runs through the trace, side by side.
func (p *replay) playPass(ctx context.Context, runs []rowRun, progress *progress) error {
	line := &pipeline{replay: p, runs: runs, took: make([]time.Duration, len(runs)), progress: progress}
	if p.isOfProfile() {
		line.asRecorded = p.newAsRecordedRun(ctx)
		p.asRecorded = cmp.Or(p.asRecorded, line.asRecorded)
	}
	readErr := p.analysis.flow.Walk(p.analysis.source, line.add)
	// An error of the chunk that is playing lies earlier in the trace than one of reading.
	if err := line.player.Wait(); err != nil {
		return err
	}
	if errors.Is(readErr, errAllStopped) {
		return nil
	}
	if readErr != nil {
		return readErr
	}
	return line.playChunk(line.filling)
}

// add takes the next top-level event, and starts to play the chunk once that is full.
func (line *pipeline) add(next *dataflow.Step) error {
	p := line.replay
	line.filling = append(line.filling, newStep(next, p.analysis.header.RecordedOn != nil))
	s := &line.filling[len(line.filling)-1]
	// This run writes the times that it infers into the step, before the options change them.
	if line.asRecorded != nil {
		if err := line.asRecorded.playTopLevel(s, nil); err != nil {
			return err
		}
	}
	s.adjustTimes(p.options.Scale, p.options.KernelTimes)

	line.fillingWeight += weight(next.Event)
	if line.fillingWeight < chunkWeight {
		return nil
	}
	if err := line.player.Wait(); err != nil {
		return err
	}
	if !line.isNeeded() {
		return errAllStopped
	}
	line.playing, line.filling = line.filling, line.playing[:0]
	line.fillingWeight = 0
	line.player.Go(func() error { return line.playChunk(line.playing) })
	return nil
}

// isNeeded reports whether any run still needs the rest of the trace.
func (line *pipeline) isNeeded() bool {
	isReported := line.asRecorded != nil && line.asRecorded == line.replay.asRecorded
	return isReported || slices.ContainsFunc(line.runs, func(r rowRun) bool { return r.run.failure == nil })
}

// playChunk takes every run through some steps. Of several errors it returns the
// first run's, so that the outcome does not depend on the number of cores.
func (line *pipeline) playChunk(chunk []step) error {
	return parallel.DoLongestFirst(line.took, func(i int) error {
		r := line.runs[i].run
		tracker := line.progress.track(r.meter)
		defer tracker.flush(0)
		for s := range chunk {
			if err := r.playTopLevel(&chunk[s], tracker); err != nil {
				return err
			}
			tracker.finishEvent()
		}
		return nil
	})
}
