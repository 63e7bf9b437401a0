package render

// This file words how the rows rank.

import (
	"fmt"
	"slices"

	"github.com/usmsim/usmsim/model/result"
)

func (a *answer) comparison() string {
	baseline := a.replay.BaselineRow()
	if len(a.replay.Results) == 1 {
		return fmt.Sprintf("It runs under %s, in %s.", a.Best.Policy, formatDuration(a.Best.Time))
	}
	best := a.name(a.Best)
	took := formatDuration(a.Best.Time)
	if rivals := a.tiedNames()[1:]; len(rivals) > 0 {
		text := "No row is clearly fastest"
		if a.hasOneFastestMachine() {
			text = "The fastest machine is " + shortName(a.Best.Machine)
		}
		text += fmt.Sprintf(": %s takes %s, and %s may match it.", best, took, listOr(rivals))
		if baseline.IsTied || a.mayBeatBest(*baseline) {
			return text
		}
		return fmt.Sprintf("%s Against %s, %s", text, a.name(baseline), a.gain(baseline))
	}
	text := "Fastest is " + best
	if slices.ContainsFunc(a.replay.Results, a.mayBeatBest) {
		text = "Of the rows whose time is known, the fastest is " + best
	}
	if baseline == a.Best || a.mayBeatBest(*baseline) {
		return fmt.Sprintf("%s: it takes %s.", text, took)
	}
	return fmt.Sprintf("%s: against %s, %s", text, a.name(baseline), a.gain(baseline))
}

// hasOneFastestMachine reports whether there are several machines, and no row of the others may match the best.
func (a *answer) hasOneFastestMachine() bool {
	isRival := func(row result.Result) bool {
		return row.Machine != a.Best.Machine && (row.IsTied || a.mayBeatBest(row))
	}
	return hasSeveralMachines(a.replay) && !slices.ContainsFunc(a.replay.Results, isRival)
}

// mayBeatBest reports whether a row has only a lower bound, which is below the best time.
func (a *answer) mayBeatBest(row result.Result) bool {
	return row.LowerBound && row.Time <= a.Best.Time
}

// name is rowName for a sentence.
func (a *answer) name(row *result.Result) string {
	if hasSeveralMachines(a.replay) {
		return row.Policy + " on " + shortName(row.Machine)
	}
	return row.Policy
}

// tiedNames names the fastest row and, as the evidence cannot rank them, those that cannot be told from it. As a policy
// to switch to, it names none that is no faster than the program.
func (a *answer) tiedNames() []string {
	names := []string{a.name(a.Best)}
	hasUnnamed := false
	for i := range a.replay.Results {
		row := &a.replay.Results[i]
		switch {
		case !row.IsTied || row == a.Best:
		case a.Action == result.Switch && !a.hasFailingProgram() && a.Current.IsAboutAsFast(row):
			hasUnnamed = hasUnnamed || row != a.Current
		default:
			names = append(names, a.name(row))
		}
	}
	switch {
	case len(names) <= maxNamed:
		return names
	case hasUnnamed:
		return names[:1]
	}
	return []string{names[0], "a row marked " + tiedMark}
}
