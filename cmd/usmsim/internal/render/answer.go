package render

// This file words the answer, which the text of replay and advise and the page of report all begin with.

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/usmsim/usmsim/internal/units"
	"github.com/usmsim/usmsim/model/policy"
	"github.com/usmsim/usmsim/model/result"
)

// maxNamed is how many policies a sentence names.
const maxNamed = 3

const unsureSentence = "That is within the model's error, so measure it."

// An answer is a result.Answer with the replay that it is about.
type answer struct {
	result.Answer
	replay           *result.Report
	isMostlyHostCode bool
}

// newAnswer takes the adviser's report on the same question, or nil.
func newAnswer(replay, advice *result.Report) *answer {
	return &answer{
		Answer:           result.Decide(replay, advice),
		replay:           replay,
		isMostlyHostCode: result.IsMostlyHostCode(replay.Results),
	}
}

// hostTime returns the time of the host code on a row's machine.
func (a *answer) hostTime(row *result.Result) result.Seconds {
	return result.HostTime(a.replay.Results, row.Machine)
}

// rest returns a row's time without that.
func (a *answer) rest(row *result.Result) result.Seconds { return row.Time - a.hostTime(row) }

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
	var machines []string
	for i := range a.replay.Results {
		row := &a.replay.Results[i]
		if a.Current != nil && row != a.Current && row.Policy == a.Current.Policy && row.Verdict != result.OK {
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

// sentences say what to do and what that gains.
func (a *answer) sentences() string {
	var text string
	switch a.Action {
	case result.NothingRuns:
		return "It does not run on the device under any policy that was tried."
	case result.OnlyBounds:
		return "It runs, but only lower bounds on its times are known."
	case result.Compare:
		text = strings.TrimSpace(a.otherFailures() + " " + a.comparison())
	case result.Keep:
		text = a.keep()
	case result.Switch:
		text = "The fastest single policy is " + listOr(a.tiedNames()) + ": " + a.gain(a.Current)
		if a.IsSearched {
			text = "Use " + listOr(a.tiedNames()) + ": " + a.gain(a.Current)
		}
	case result.Edit:
		text = capitalize(a.changes()) + ": " + a.gain(a.Current)
	}
	if warning := a.oneThreadWarning(); warning != "" {
		text = capitalize(warning) + ". " + text
	}
	if a.IsUnsure {
		text += " " + unsureSentence
	}
	if other := a.Target.IfChunks; other != nil {
		text += " " + describeIfChunks(other)
	}
	if a.leavesAdviceOpen() {
		text += ` For advice, which takes longer on this trace, run "usmsim advise".`
	}
	if a.replay.Phase != "" {
		text += fmt.Sprintf(" These times are of phase %q alone.", a.replay.Phase)
	}
	return withShortNames(text)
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

// leavesAdviceOpen reports whether the adviser would decide, but has not been asked, since that would take long.
func (a *answer) leavesAdviceOpen() bool {
	return !a.IsSearched && (a.Action == result.Keep || a.Action == result.Switch)
}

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

func (a *answer) keep() string {
	text := "keep the program as it is"
	if a.Current.Policy != string(policy.AsRecorded) {
		text = "keep " + a.Current.Policy
	}
	if !a.IsSearched {
		text = "no single policy is known to gain much"
	}
	if len(possibleBugs(a.replay)) > 0 {
		text = "apart from that, " + text
	}
	text = capitalize(text)
	current := a.Current.Time
	best := a.Best.Time
	restSpeedup := result.Speedup(a.rest(a.Current), a.rest(a.Best))
	isClose := result.Speedup(current, best) <= result.TieRatio
	switch {
	case a.Current.LowerBound:
		return text + ": it takes " + formatDuration(current) + " or more, and no change is known to be faster."
	case a.isMostlyHostCode && restSpeedup > result.TieRatio && (isClose || a.Current.IsTied):
		return text + ": " + a.gainOnRest()
	case !a.IsSearched:
		return fmt.Sprintf("%s: the program takes %s.", text, formatDuration(current))
	case !a.Current.IsTied && !isClose:
		return fmt.Sprintf("%s: it takes %s, and usmsim knows no edit worth making that reaches the %s of %s.",
			text, formatDuration(current), formatDuration(best), a.Best.Policy)
	}
	return fmt.Sprintf("%s: it takes %s, and no policy is clearly faster.", text, formatDuration(current))
}

// gainOnRest ends the advice to keep a program whose host code hides what a policy could gain.
func (a *answer) gainOnRest() string {
	const nearlyAll = 0.9
	share := "most"
	if float64(a.hostTime(a.Current)) >= nearlyAll*float64(a.Current.Time) {
		share = "nearly all"
	}
	before := a.rest(a.Current)
	after := a.rest(a.Best)
	text := fmt.Sprintf("%s of its %s is host code. The rest, %s, would take %s under %s, which is %s times as fast",
		share, formatDuration(a.Current.Time), formatDuration(before), formatDuration(after), a.Best.Policy,
		units.Number(result.Speedup(before, after)))
	if a.Current.IsTied {
		text += ", but within the model's error"
	}
	return text + "."
}

// gain ends a sentence with the target's time, against that of a row which may fail.
func (a *answer) gain(before *result.Result) string {
	after := a.Target.Time
	switch {
	case before.Verdict != result.OK:
		return "the program then runs in " + formatRowTime(a.Target) + "."
	case before.LowerBound:
		return fmt.Sprintf("that saves at least %s of %s or more.",
			formatDuration(before.Time-after), formatDuration(before.Time))
	}
	text := fmt.Sprintf("that is %s times as fast, %s in place of %s",
		units.Number(result.Speedup(before.Time, after)), formatDuration(after), formatDuration(before.Time))
	if a.isMostlyHostCode && a.rest(a.Target) > 0 {
		hostCode := "host code"
		if a.hostTime(before) == a.hostTime(a.Target) {
			hostCode = "the " + formatDuration(a.hostTime(before)) + " of host code"
		}
		text += fmt.Sprintf(", or %s times without %s",
			units.Number(result.Speedup(a.rest(before), a.rest(a.Target))), hostCode)
	}
	return text + "."
}

// changes names the adviser's changes as an instruction.
func (a *answer) changes() string {
	var steps []string
	for _, f := range a.Changes {
		if len(f.Settings) > 0 {
			steps = append(steps, "set "+strings.TrimPrefix(f.Edit, "export "))
		}
	}
	steps = append(steps, a.placementSteps()...)
	isPool := func(f result.Finding) bool { return f.Policy == "" && len(f.Settings) == 0 }
	if slices.ContainsFunc(a.Changes, isPool) {
		steps = append(steps, "reuse freed memory")
	}
	return joinLast(steps, ", and ")
}

// copyEdits say what the policy copy amounts to for a buffer that the program copies already.
var copyEdits = map[result.Cause]string{
	result.RedundantMap: "hoist the maps or copies of %s out of the loop",
	result.UnusedCopy:   "drop the unused copies of %s",
}

// placementSteps names the policies that the advice gives the whole program and its buffers.
func (a *answer) placementSteps() (steps []string) {
	causes := map[string]result.Cause{}
	for _, f := range a.Changes {
		for _, buffer := range append([]string{f.Buffer}, f.Others...) {
			causes[buffer] = f.Cause
		}
	}
	placement := a.Target.Placement
	var byEdit, byPolicy grouping[string]
	for _, buffer := range slices.Sorted(maps.Keys(placement.Places)) {
		name := placement.Places[buffer]
		if edit := copyEdits[causes[buffer]]; edit != "" && name == string(policy.Copy) {
			byEdit.add(edit, buffer)
		} else {
			byPolicy.add(name, buffer)
		}
	}
	for _, edit := range byEdit.keys {
		steps = append(steps, fmt.Sprintf(edit, nameBuffers(byEdit.names[edit])))
	}

	var uses []string
	for _, name := range byPolicy.keys {
		uses = append(uses, name+" for "+nameBuffers(byPolicy.names[name]))
	}
	switch {
	case placement.Policy == a.Current.Policy:
	case len(uses) == 0:
		uses = []string{placement.Policy}
	default:
		uses = append(uses, placement.Policy+" for the rest")
	}
	switch {
	case len(uses) > maxNamed:
		return []string{fmt.Sprintf("give %d buffers policies of their own", len(placement.Places))}
	case len(uses) > 0:
		steps = append(steps, "use "+listAnd(uses))
	}
	return steps
}

func nameBuffers(names []string) string {
	switch len(names) {
	case 1:
		return fmt.Sprintf("%q", names[0])
	case 2:
		return fmt.Sprintf("%q and %q", names[0], names[1])
	}
	return fmt.Sprintf("%d buffers", len(names))
}

// isAheadOfTable reports whether the answer has a time that no row of the replay reaches.
func (a *answer) isAheadOfTable() bool {
	return a.Action == result.Edit && a.Best != nil && !a.Best.IsAboutAsFast(a.Target)
}

// nextStep says where the edits are, for the reader of a replay.
func (a *answer) nextStep() string {
	hasRival := a.Action == result.Edit && a.Best != nil
	switch {
	case a.leavesAdviceOpen():
		return "" // The answer itself names the command.
	case hasRival && !a.Best.MayMatch(a.Target):
		return `The edits, which "usmsim advise" has, beat any single policy below.`
	case a.isAheadOfTable():
		return `No single policy below gives that time; "usmsim advise" has the edits.`
	case hasRival && !a.Target.IsAboutAsFast(a.Best):
		return fmt.Sprintf(`"usmsim advise" has the edits, and knows none worth making for %s.`, a.Best.Policy)
	case a.Action == result.Edit || a.Action == result.Switch:
		return `"usmsim advise" has the edits.`
	}
	return ""
}

// why names what the program loses most time to, or returns "" if the answer needs no such reason.
func (a *answer) why() string {
	if a.Action != result.Edit && a.Action != result.Switch || a.hasFailingProgram() {
		return ""
	}
	part := a.Current.Breakdown.LargestMemoryPart()
	opening := "As it is"
	if a.Current.Policy != string(policy.AsRecorded) {
		opening = "Under " + a.Current.Policy
	}
	text := fmt.Sprintf("%s, it spends %s of its time on %s",
		opening, formatPercent(shareOfTime(a.Current, part), 0), partDescriptions[part])
	if buffer, share := a.Current.CostliestBuffer(part); share > 0.5 {
		text += fmt.Sprintf(", mostly for %q%s", buffer.Name, siteSuffix(buffer.Name, buffer.Site))
	}
	return withShortNames(text) + "."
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

// describeIfChunks gives the condition of a row's time, and its outcome under the other reading.
func describeIfChunks(other *result.IfChunks) string {
	outcome := "ends in " + string(other.Verdict)
	if other.Verdict == result.OK {
		outcome = "takes " + formatDuration(other.Time)
	}
	return fmt.Sprintf("That holds if the transfers of %s repeat the same data; if they are chunks, it %s.",
		other.Names(), outcome)
}

func listAnd(items []string) string { return joinLast(items, " and ") }

func listOr(items []string) string { return joinLast(items, " or ") }

func joinLast(items []string, last string) string {
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + last + items[len(items)-1]
}
