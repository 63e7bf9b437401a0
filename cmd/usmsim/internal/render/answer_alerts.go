package render

// This file words what must be known before the answer: bugs and failures.

import (
	"fmt"
	"slices"
	"strings"

	"github.com/usmsim/usmsim/model/policy"
	"github.com/usmsim/usmsim/model/result"
)

// alerts are what must be known before the answer: a possible bug, and that the program fails as it is.
func (a *answer) alerts(isBrief bool) []string {
	alerts := possibleBugs(a.replay)
	if isBrief && len(alerts) > 0 {
		// The sentences after the first say what to write, which is the adviser's job.
		first, _, _ := strings.Cut(alerts[0], ". If ")
		first = withShortNames(strings.TrimSuffix(first, ".") + ".")
		if len(alerts) > 1 {
			first += fmt.Sprintf(" The advice lists all %d.", len(alerts))
		}
		alerts = []string{first}
	}
	if a.hasFailingProgram() {
		failure := fmt.Sprintf("%s ends in %s: %s.", a.currentName(), a.Current.Verdict, a.Current.Reason)
		if isBrief {
			failure = withShortNames(failure)
		}
		alerts = append(alerts, failure)
	}
	return alerts
}

func (a *answer) hasFailingProgram() bool { return a.Current != nil && a.Current.Verdict != result.OK }

// currentName begins a sentence about the program as it is.
func (a *answer) currentName() string {
	name := "As it is, the program"
	if a.Current.Policy != string(policy.AsRecorded) {
		name = "Under " + a.Current.Policy + ", the program"
	}
	if hasSeveralMachines(a.replay) {
		name += " on " + shortName(a.Current.Machine)
	}
	return name
}

// otherFailures is a sentence on the other machines where the program fails as it is, or "".
func (a *answer) otherFailures() string {
	if a.Current == nil {
		return ""
	}
	var machines []string
	for i := range a.replay.Results {
		row := &a.replay.Results[i]
		if row != a.Current && row.Policy == a.Current.Policy && row.Verdict != result.OK {
			machines = append(machines, shortName(row.Machine))
		}
	}
	switch {
	case len(machines) == 0:
		return ""
	case len(machines) > maxNamed:
		machines = []string{fmt.Sprintf("%d other machines", len(machines))}
	}
	if a.hasFailingProgram() {
		return "It fails on " + listAnd(machines) + " too."
	}
	return a.currentName() + " runs, but on " + listAnd(machines) + " it fails."
}

// oneThreadWarning returns the message about a kernel on one thread in the program as it is, or "". No policy gains as
// much as mending that would.
func (a *answer) oneThreadWarning() string {
	if a.Current == nil {
		return ""
	}
	i := slices.IndexFunc(a.Current.Warnings, func(w result.Warning) bool { return w.Code == result.CodeOneThread })
	if i < 0 {
		return ""
	}
	return a.Current.Warnings[i].Message
}

// possibleBugs returns the program's divergent copies, each once.
func possibleBugs(report *result.Report) (bugs []string) {
	for i := range report.Results {
		for _, warning := range report.Results[i].Warnings {
			if warning.Code != result.CodeDivergentCopies {
				continue
			}
			bug := fmt.Sprintf("Possible bug (%s): %s.", warning.Code, warning.Message)
			if !slices.Contains(bugs, bug) {
				bugs = append(bugs, bug)
			}
		}
	}
	return bugs
}
