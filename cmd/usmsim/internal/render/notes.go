package render

// This file turns failures and warnings into the numbered notes under a table.

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/usmsim/usmsim/model/result"
)

// A note is something that holds for some rows. Notes of a lower rank are the last to be left out for lack of room.
type note struct {
	brief string
	full  string
	rank  int
	rows  []*result.Result
}

// The ranks of notes.
const (
	// changesChoice is for what may make another row the best.
	changesChoice = iota
	explainsFailure
	// weakensTimes is the rank of a warning that has no other.
	weakensTimes
	explainsUnsupported
	// fromTrace is for a trace's own notes, which are many and long.
	fromTrace
	background
)

// A briefing is the rank of a warning's code, and its brief text if the message's first clause is not that.
type briefing struct {
	rank int
	text string
}

var briefings = map[string]briefing{
	result.CodeUnknownReuse: {changesChoice, `a lower bound, never called best; rebuild with "usmsim cc" to compare`},
	result.CodeSameData:     {changesChoice, "holds only if repeated transfers carry the same data"},
	result.CodeEstimatedKernelTime: {
		changesChoice, "kernel times are estimates; state them with --kernel-time or --times",
	},
	"raised-kernel-time":  {rank: changesChoice},
	"no-migration":        {rank: changesChoice},
	"brk-heap":            {changesChoice, "malloc's brk heap never migrates; try MALLOC_MMAP_THRESHOLD_=131072"},
	"mixed-precision":     {rank: changesChoice},
	"separate-computers":  {rank: changesChoice},
	"spill":               {rank: changesChoice},
	"eviction":            {weakensTimes, "the data does not fit the device, and eviction is the least certain cost"},
	"thrashing":           {weakensTimes, "pages thrash, and the driver throttles them"},
	"assumed-access":      {weakensTimes, "some accesses are assumed, not observed"},
	"bounded-kernel-time": {weakensTimes, "kernel times without their stalls are estimates"},
	"pages-only":          {weakensTimes, `only pages were recorded; rebuild with "usmsim cc" to see more`},
	"kept-copies":         {weakensTimes, "some copies stay, to keep the program's results"},
	"added-wait":          {weakensTimes, "includes waits that keep the program's results"},

	result.CodeKnowsFuture: {background, "a best case, which knows every access in advance"},
	result.CodeTraceNote:   {rank: fromTrace},
}

// isAboutCommandLine reports whether a warning says that the user did not get what they asked for. Such warnings go
// to standard error in every format.
func isAboutCommandLine(w result.Warning) bool {
	return slices.Contains([]string{"ignored-setting", "failed-baseline", "cut-short"}, w.Code)
}

// collectNotes returns each note once, in order of rank. Brief notes are one if their brief texts are. It leaves out
// what the answer and the alerts before it say.
func collectNotes(rows []result.Result, a *answer, isBrief bool) []*note {
	var notes []*note
	byText := map[string]*note{}
	add := func(n note, row *result.Result) {
		text := n.text(isBrief)
		if byText[text] == nil {
			byText[text] = &n
			notes = append(notes, &n)
		}
		known := byText[text]
		known.rank = min(known.rank, n.rank)
		if !slices.Contains(known.rows, row) {
			known.rows = append(known.rows, row)
		}
	}
	for i := range rows {
		row := &rows[i]
		isAlerted := a.Current != nil && row.Reason == a.Current.Reason
		if row.Verdict != result.OK && !isAlerted {
			add(failureNote(row), row)
		}
		for _, warning := range row.Warnings {
			isInAnswer := warning.Code == result.CodeOneThread && warning.Message == a.oneThreadWarning()
			if row.Verdict.Runs() && isNoted(warning, isBrief) && !isInAnswer {
				add(warningNote(warning, row, a), row)
			}
		}
	}
	slices.SortStableFunc(notes, func(x, y *note) int { return cmp.Compare(x.rank, y.rank) })
	return notes
}

func isNoted(w result.Warning, isBrief bool) bool {
	if w.Code == result.CodeDivergentCopies || isAboutCommandLine(w) {
		return false
	}
	// In brief, the table's marks say the first, and the note on estimated kernel times stands for the second.
	return !isBrief || w.Code != result.CodeTooClose && w.Code != result.CodeKernelTimeThreshold
}

func failureNote(row *result.Result) note {
	rank := explainsFailure
	if row.Verdict == result.Unsupported {
		rank = explainsUnsupported
	}
	return note{brief: firstClause(row.Reason), full: row.Reason, rank: rank}
}

func warningNote(w result.Warning, row *result.Result, a *answer) note {
	b, isKnown := briefings[w.Code]
	switch {
	case !isKnown:
		b.rank = weakensTimes
	case w.Code == result.CodeKnowsFuture && row == a.Target:
		b.rank = weakensTimes // The answer gives this time.
	case w.Code == result.CodeTraceNote && slices.Contains(strings.Fields(firstClause(w.Message)), row.Machine):
		b.rank = changesChoice // An importer names a preset only where it had to guess the card.
	}
	return note{brief: cmp.Or(b.text, firstClause(w.Message)), full: w.Message, rank: b.rank}
}

// firstClause returns the cause of a message, whose remedy follows a semicolon.
func firstClause(message string) string {
	cause, _, _ := strings.Cut(message, "; ")
	return cause
}

func (n *note) text(isBrief bool) string {
	if isBrief {
		return withShortNames(n.brief)
	}
	return n.full
}

// holdsForAll reports whether a note is about every row that runs, so that it needs no mark on each.
func (n *note) holdsForAll(rows []result.Result) bool {
	for i := range rows {
		if rows[i].Verdict.Runs() != slices.Contains(n.rows, &rows[i]) {
			return false
		}
	}
	return true
}

// noteMark returns what refers to the note of some index.
func noteMark(index int) string { return fmt.Sprintf("[%d]", index+1) }
