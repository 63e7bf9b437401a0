package render

// This file words the remarks that follow the answer where there is room.

import (
	"fmt"

	"github.com/usmsim/usmsim/model/policy"
	"github.com/usmsim/usmsim/model/result"
)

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
