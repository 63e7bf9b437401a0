package planning

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/usmsim/usmsim/model"
	"github.com/usmsim/usmsim/model/policy"
	"github.com/usmsim/usmsim/model/result"
	"github.com/usmsim/usmsim/traces"
)

const (
	// worthwhile is the share of its time that a program must save for a change to be advised.
	worthwhile = 0.01
	// minSaving is what it must save in any case. Less than that is no more than a few launches.
	minSaving = float64(200 * time.Microsecond)
	// uniformShare is the share of the progress that the rows of whole policies take.
	uniformShare = 0.1
)

// Advise searches for the fastest placement of each buffer on each machine, and
// lists the changes that lead there. The options' Baseline is the program as it is
// now, by default as-recorded; their Policies are those that a buffer may take, and
// their Places stay. It reads the source once and holds it in memory.
//
// A machine's first row is result.Advised, and the rest are those of model.Replay.
func Advise(ctx context.Context, source traces.Source, options model.Options) (*result.Report, error) {
	return adviseWithin(ctx, source, options, unlimitedBudget())
}

func adviseWithin(
	ctx context.Context, source traces.Source, options model.Options, allowance *budget,
) (*result.Report, error) {
	progress := options.Progress
	program, options, err := load(ctx, source, options)
	if err != nil {
		return nil, err
	}
	current := cmp.Or(options.Baseline, policy.AsRecorded)
	options.Policies = model.Policies(options)
	if !slices.Contains(options.Policies, current) {
		options.Policies = slices.Concat([]policy.Policy{current}, options.Policies)
	}
	uniform := options
	uniform.Progress = stage(progress, 0, uniformShare)
	report, err := program.Replay(ctx, uniform)
	if err != nil {
		return nil, err
	}
	if err := allowance.spend(report.Effort, &options.Machines[0]); err != nil {
		return nil, err
	}
	described, err := program.Usage(options.Scale)
	if err != nil {
		return nil, err
	}

	rowsByMachine := slices.Collect(slices.Chunk(report.Results, len(options.Policies)))
	report.Results = nil
	report.Findings = []result.Finding{}
	share := (1 - uniformShare) / float64(len(options.Machines))
	for i, rows := range rowsByMachine {
		a := newAdviser(ctx, program, described, options, options.Machines[i])
		a.budget = allowance
		done := uniformShare + float64(i)*share
		advised, findings := a.advise(current, rows, stage(progress, done, done+share))
		if a.err != nil {
			return nil, a.err
		}
		report.Results = append(report.Results, advised)
		report.Results = append(report.Results, rows...)
		report.Findings = append(report.Findings, findings...)
	}
	setSpeedups(report)
	return report, nil
}

// minGain returns what a change must save to be advised, in a program that then takes as long as some trial.
func minGain(after *trial) float64 { return max(after.time()*worthwhile, minSaving) }

func isWorthwhile(before, after *trial) bool { return after.time()+minGain(after) < before.time() }

// A route is some changes, and where they lead.
type route struct {
	findings []result.Finding
	end      *trial
}

// advise returns one machine's advised row and findings. The rows are those of the whole policies.
func (a *adviser) advise(
	current policy.Policy, rows []result.Result, progress func(float64),
) (result.Result, []result.Finding) {
	a.maxRemoteBytes = rows[slices.Index(a.options.Policies, current)].Counters.RemoteBytes
	start := a.try(placement{whole: current, of: make([]policy.Policy, len(a.groups)), pool: a.options.Pool})
	wholes := a.wholeTrials(start, rows)
	const searchShare = 0.7
	best := a.improve(route{end: start}, wholes, stage(progress, 0, searchShare))
	if set, ok := a.bestSetting(start); ok {
		// Under another setting, other placements may be the best.
		wholes := a.tryAll(withSettings(wholes, set.end.settings))
		if withSetting := a.improve(set, wholes, stage(progress, searchShare, 1)); isBetter(withSetting, best, start) {
			best = withSetting
		}
	}
	progress(1)

	row := a.advisedRow(best.end)
	row.Placement.Summary = a.summary(start, best, fastest(wholes))
	return row, slices.Concat(a.divergenceFindings(), best.findings)
}

// wholeTrials returns the rows of the whole policies as trials.
func (a *adviser) wholeTrials(start *trial, rows []result.Result) (wholes []*trial) {
	for i := range rows {
		p := start.placement
		p.whole = policy.Policy(rows[i].Policy)
		wholes = append(wholes, a.newTrial(p, &rows[i]))
	}
	return wholes
}

// improve extends a route by all changes that are worth making. Those that
// stay within the program's own programming model come first.
func (a *adviser) improve(r route, wholes []*trial, progress func(float64)) route {
	a.noteSelfMaps(r.end.placement)
	if !a.hasForeignEdits() {
		return a.improveWithin(anyEdit, r, wholes, progress)
	}
	r = a.improveWithin(nativeEdits, r, wholes, stage(progress, 0, 0.5))
	return a.improveWithin(anyEdit, r, wholes, stage(progress, 0.5, 1))
}

// improveWithin extends a route by the changes within some scope.
func (a *adviser) improveWithin(within scope, r route, wholes []*trial, progress func(float64)) route {
	start := r.end
	goal := a.search(within, start.placement, wholes, stage(progress, 0, 0.8))

	// Some gains are out of single buffers' reach, as where requires has taken the device away.
	writable := slices.DeleteFunc(slices.Clone(wholes), func(t *trial) bool { return !a.allowsWhole(within, t.whole) })
	var findings []result.Finding
	if whole := fastest(append(writable, goal)); isWorthwhile(goal, whole) {
		// Such a change takes the place of those to single buffers, so only a setting before it stays.
		if len(r.findings) > 0 && !slices.Equal(start.of, whole.of) {
			r = a.settingsOnly(r, whole)
			start = r.end
		}
		findings = append(findings, a.wholeFinding(start, whole))
		start = whole
		a.noteSelfMaps(whole.placement)
		goal = a.search(within, whole.placement, wholes, stage(progress, 0.8, 0.9))
	}
	end := start
	if isWorthwhile(start, goal) {
		steps := a.steps(within, start, goal)
		for _, s := range steps {
			findings = append(findings, a.finding(s, steps[len(steps)-1].to))
			end = s.to
		}
	}
	return route{findings: slices.Concat(r.findings, findings), end: end}
}

// settingsOnly returns a route without its edits. The trial has the route's settings, and no buffer placed.
func (a *adviser) settingsOnly(r route, unplaced *trial) route {
	p := unplaced.placement
	p.whole = cmp.Or(a.options.Baseline, policy.AsRecorded)
	isEdit := func(f result.Finding) bool { return len(f.Settings) == 0 }
	return route{findings: slices.DeleteFunc(slices.Clone(r.findings), isEdit), end: a.try(p)}
}

func (a *adviser) advisedRow(best *trial) result.Result {
	row := *best.result
	if a.options.Memory || a.options.Timeline {
		watched, err := replayOne(a.ctx, a.program, a.optionsFor(best.placement), a.machine, best.whole)
		a.err = cmp.Or(a.err, err)
		if err == nil {
			row = *watched
		}
	}
	row.Policy = result.Advised
	row.Placement = &result.Placement{
		Policy:   string(best.whole),
		Places:   map[string]string{},
		Pool:     best.pool,
		Settings: best.settings,
	}
	for name, p := range a.places(best.placement) {
		row.Placement.Places[name] = string(p)
	}
	return row
}

// setSpeedups sets the advised rows against the baseline, which is one of them only if no other row runs.
func setSpeedups(report *result.Report) {
	baseline := cmp.Or(report.BaselineRow(), result.FirstOK(report.Results))
	if baseline == nil {
		return
	}
	report.Baseline = &result.Baseline{Machine: baseline.Machine, Policy: baseline.Policy}
	for i := range report.Results {
		row := &report.Results[i]
		if row.Policy != result.Advised || row.Verdict != result.OK {
			continue
		}
		row.Speedup = result.Speedup(baseline.Time, row.Time)
		if row.IfChunks != nil && row.IfChunks.Verdict == result.OK {
			other := *row.IfChunks
			other.Speedup = result.Speedup(timeIfChunks(baseline), other.Time)
			row.IfChunks = &other
		}
	}
}

// timeIfChunks returns a row's time if the transfers that may be chunks are that.
func timeIfChunks(row *result.Result) result.Seconds {
	if row.IfChunks != nil && row.IfChunks.Verdict == result.OK {
		return row.IfChunks.Time
	}
	return row.Time
}
