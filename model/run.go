package model

import (
	"context"
	"errors"

	"github.com/usmsim/usmsim/model/internal/dataflow"
	"github.com/usmsim/usmsim/model/internal/digest"
	"github.com/usmsim/usmsim/model/internal/effort"
	"github.com/usmsim/usmsim/model/internal/executor"
	"github.com/usmsim/usmsim/model/internal/lower"
	"github.com/usmsim/usmsim/model/internal/timeline"
	"github.com/usmsim/usmsim/model/migration"
	"github.com/usmsim/usmsim/model/op"
	"github.com/usmsim/usmsim/traces"
)

// eventEffort is the effort of one event, in steps of the meter.
const eventEffort = 32

// A run takes one policy on one machine through a trace. Its lowerer turns each event into operations,
// and its executor carries those out.
type run struct {
	lowerer  *lower.Lowerer
	executor *executor.Executor
	observer *timeline.Observer `state:"total"` // Nil unless a timeline is wanted.
	meter    *effort.Meter      `state:"total"`
	failure  *op.Failure        `state:"total"`    // Why the program has stopped, if it has.
	rival    *outcome           `state:"constant"` // If there is one, the run stops once it is slower.

	// rounds has the current round of each loop. From a loop's second round on, it changes nothing unless
	// ranges step, and such a loop is never cut short.
	rounds   dataflow.Rounds `state:"scratch"`
	lowering lower.Step      `state:"scratch"` // The event in hand.

	keepsOwnSchedule bool  `state:"constant"`
	isRequired       bool  `state:"constant"` // Its row has no answer without it.
	runsEveryRound   bool  `state:"constant"` // It never skips part of a loop.
	stateWords       int64 `state:"scratch"`  // The size of the last digest and snapshot.
}

func newRun(ctx context.Context, lowering lower.Options, execution executor.Options) *run {
	meter := effort.NewMeter(ctx)
	execution.Meter = meter
	execution.PeakBytes = lowering.Survey.PeakBytes
	x := executor.New(execution)
	lowering.Meter = meter
	lowering.Headroom = x.Headroom
	return &run{
		lowerer:          lower.NewLowerer(lowering, x),
		executor:         x,
		meter:            meter,
		keepsOwnSchedule: lowering.OwnSchedule,
		isRequired:       execution.InfersTimes,
		runsEveryRound:   !meter.Shortcuts(),
	}
}

// setHook tells a hook of all further operations, in place of any earlier hook.
func (r *run) setHook(hook executor.Hook) {
	r.lowerer.Redirect(r.executor.WithHook(hook))
}

// playTopLevel runs a top-level step, unless the program has already failed. A failure of the simulated
// program stops only this run, and is no error. The tracker may be nil.
func (r *run) playTopLevel(s *step, tracker *tracker) error {
	if r.failure != nil {
		return nil
	}
	err := r.play(s, tracker)
	if err == nil {
		if r.rival != nil && r.executor.Totals().Breakdown.Total() > r.rival.totals.Breakdown.Total() {
			r.failure = &op.Failure{Reason: "the oracle's other schedule is faster"}
		}
		return nil
	}
	if failure, ok := errors.AsType[*op.Failure](err); ok {
		r.failure = failure
		return nil
	}
	if !r.isRequired && isLimit(err) {
		// The row keeps its answer without this run.
		r.failure = &op.Failure{Reason: err.Error()}
		return nil
	}
	return err
}

// isLimit reports whether an error says only that a run is more than usmsim simulates.
func isLimit(err error) bool {
	return errors.Is(err, effort.ErrLimit) || errors.Is(err, executor.ErrOverflow) ||
		errors.Is(err, migration.ErrTooLarge)
}

// play runs a step. Its error names the place in the trace.
func (r *run) play(s *step, tracker *tracker) error {
	r.meter.Spend(eventEffort)
	var err error
	e := s.flow.Event
	r.executor.EnterProcess(e.Process)
	switch e.Op {
	case traces.OpRepeat:
		err = r.playLoop(s, tracker)
	case traces.OpPhase:
		if e.StartsClock {
			r.startClock()
		}
		r.executor.Totals().EnterPhase(e.Name)
		if r.observer != nil {
			r.observer.EnterPhase(e.Name)
		}
	default:
		r.lowering = lower.Step{Step: &s.flow, Rounds: r.rounds, Timing: &s.timing}
		err = r.lowerer.Lower(&r.lowering)
	}
	if err == nil {
		err = r.checkLimits()
	}
	if err == nil {
		return nil
	}
	if _, hasPosition := errors.AsType[*traces.Error](err); hasPosition {
		return err
	}
	return &traces.Error{Position: e.Position, Cause: err}
}

// startClock makes all that came before count for nothing.
func (r *run) startClock() {
	r.executor.StartClock()
	if r.observer != nil {
		r.observer.StartClock()
	}
}

func (r *run) checkLimits() error {
	if r.executor.Overflows() {
		return executor.ErrOverflow
	}
	return r.meter.Err()
}

// finish does what the end of a trace implies.
func (r *run) finish() {
	r.executor.JoinProcesses()
	r.lowerer.Finish()
	r.executor.Totals().Narrow()
}

// digest adds all state of the policy and of the models that can affect later events.
func (r *run) digest(d *digest.Digest) {
	r.lowerer.Digest(d)
	r.executor.Digest(d)
}
