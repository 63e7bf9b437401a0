package render

// This file words the answer, which the text of replay and advise and the page of report all begin with.

import (
	"fmt"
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
	replay *result.Report
}

// newAnswer takes the adviser's report on the same question, or nil.
func newAnswer(replay, advice *result.Report) *answer {
	return &answer{Answer: result.Decide(replay, advice), replay: replay}
}

func (a *answer) isMostlyHostCode() bool { return result.IsMostlyHostCode(a.replay.Results) }

// hostTime returns the time of the host code on a row's machine.
func (a *answer) hostTime(row *result.Result) result.Seconds {
	return result.HostTime(a.replay.Results, row.Machine)
}

// rest returns a row's time without the host code.
func (a *answer) rest(row *result.Result) result.Seconds { return row.Time - a.hostTime(row) }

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
		text = "Use "
		if !a.IsSearched {
			text = "The fastest single policy is "
		}
		text += listOr(a.tiedNames()) + ": " + a.gain(a.Current)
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

// leavesAdviceOpen reports whether the adviser would decide, but has not been asked, since that would take long.
func (a *answer) leavesAdviceOpen() bool {
	return !a.IsSearched && (a.Action == result.Keep || a.Action == result.Switch)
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
	case a.isMostlyHostCode() && restSpeedup > result.TieRatio && (isClose || a.Current.IsTied):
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
	if a.isMostlyHostCode() && a.rest(a.Target) > 0 {
		hostCode := "host code"
		if a.hostTime(before) == a.hostTime(a.Target) {
			hostCode = "the " + formatDuration(a.hostTime(before)) + " of host code"
		}
		text += fmt.Sprintf(", or %s times without %s",
			units.Number(result.Speedup(a.rest(before), a.rest(a.Target))), hostCode)
	}
	return text + "."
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
