package model

import (
	"cmp"
	"context"
	"strings"

	"github.com/usmsim/usmsim/model/internal/dataflow"
	"github.com/usmsim/usmsim/model/internal/survey"
	"github.com/usmsim/usmsim/model/machine"
	"github.com/usmsim/usmsim/traces"
)

// An analysis is what is known of a valid trace before any row runs. It holds for every machine and policy.
type analysis struct {
	source  traces.Source // What later passes read.
	cache   eventCache
	header  traces.Header
	runtime traces.Runtime // That of the options or else the trace's, which may be none.
	summary *traceSummary
	flow    *dataflow.Flow
	// recordedOn is the machine that the trace's times belong to, or nil. It is fitted once, for all replays.
	recordedOn *machine.Machine
	// surveys has a survey at scale 1, and one at the scale that the analysis was asked for.
	surveys map[float64]*survey.Survey
}

// analyze validates a trace, follows its values and surveys its buffers. It reads the source once, and makes its
// further passes over a cache: one if the trace has maps or copies, and more if device buffers stand for host buffers.
// The caller must close the cache, unless the source is in memory.
func analyze(ctx context.Context, source traces.Source, options *Options) (*analysis, error) {
	a := &analysis{summary: newTraceSummary(), surveys: map[float64]*survey.Survey{}}
	if err := a.read(ctx, source, options); err != nil {
		a.cache.close()
		return nil, err
	}
	return a, nil
}

func (a *analysis) read(ctx context.Context, source traces.Source, options *Options) error {
	values := dataflow.NewAnalysis()
	scales := []float64{1}
	if options.Scale != 1 {
		scales = append(scales, options.Scale)
	}
	for _, scale := range scales {
		a.surveys[scale] = survey.New(values, scale)
	}
	held := heldTrace(source)
	if held == nil {
		source = readAhead{source: source}
	}
	validated := traces.Validate(source)
	var err error
	a.header, err = validated.Read(func(e *traces.Event) error {
		if held == nil {
			a.cache.add(e)
		}
		a.summary.addTopLevel(e)
		step := values.Add(e)
		for _, scale := range scales {
			if err := a.surveys[scale].Add(&step); err != nil {
				return err
			}
		}
		return nil
	})
	switch {
	case err != nil:
		return err
	case held != nil:
		a.source = held
	case a.cache.isBroken:
		a.source = validated // A file may have changed since the first pass.
	default:
		a.source = readAhead{source: &a.cache}
	}

	a.recordedOn, err = recordedMachine(ctx, a.header.RecordedOn, a.summary.devices)
	if err != nil {
		return err
	}
	a.runtime = cmp.Or(options.Runtime, a.header.Runtime)
	rules := a.header
	rules.Runtime = cmp.Or(a.runtime, traces.LLVM)
	a.flow, err = values.Finish(ctx, a.source, &rules)
	if err != nil || !a.flow.MergesBuffers() {
		return err
	}
	// The first surveys have counted each use for its own buffer, since no buffer had a home yet.
	clear(a.surveys)
	for _, scale := range scales {
		a.surveys[scale], err = a.surveyAt(scale)
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *analysis) isRecording() bool {
	return strings.HasPrefix(a.header.Source, traces.RecorderSource)
}

// surveyAt returns the survey at some scale, for which it may have to read the trace again.
func (a *analysis) surveyAt(scale float64) (*survey.Survey, error) {
	if s := a.surveys[scale]; s != nil {
		return s, nil
	}
	s := survey.New(a.flow, scale)
	return s, a.flow.Walk(a.source, s.Add)
}
