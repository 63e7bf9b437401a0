package render

// This file lays out the answer, the table and the notes as one screen of text.

import (
	"fmt"
	"slices"
	"strings"

	"github.com/usmsim/usmsim/model/result"
)

// maxWords is how many words a plain replay prints beside its table, on both streams together.
const maxWords = 120

// The marks after a row's speedup.
const (
	bestMark = "*"
	tiedMark = "~"
)

// A screen is the text of a replay, but for the details of each row.
type screen struct {
	report  *result.Report // Its rows are the table's.
	answer  *answer
	isBrief bool

	alerts  []string
	lead    string
	remarks []string // They follow the lead, in the same paragraph.
	notes   []*note
	omitted int // How many notes there is no room for.
}

func newScreen(report *result.Report, a *answer, isBrief bool) *screen {
	s := &screen{report: report, answer: a, isBrief: isBrief, alerts: a.alerts(isBrief), lead: a.sentences()}
	s.notes = collectNotes(report.Results, a, isBrief)
	return s
}

// fit takes in as many notes and remarks as there is room for, the most important first.
func (s *screen) fit(remarks ...string) {
	all := s.notes
	s.notes = nil
	s.omitted = len(all)
	if warning := warnOfProfileError(s.report.Recorded); warning != "" {
		s.remarks = []string{warning}
	}
	s.shortenAlerts()

	firstLesser := slices.IndexFunc(all, func(n *note) bool { return n.rank > weakensTimes })
	if firstLesser < 0 {
		firstLesser = len(all)
	}
	// A lesser note must not stand where a warning found no room.
	allFit := s.fitNotes(all[:firstLesser])
	for _, remark := range remarks {
		s.remarks = append(s.remarks, remark)
		if remark == "" || s.words() > maxWords {
			s.remarks = s.remarks[:len(s.remarks)-1]
		}
	}
	if allFit {
		s.fitNotes(all[firstLesser:])
	}
}

// shortenAlerts cuts the alerts if they leave no room for the answer: first a failure's remedy, then their ends.
func (s *screen) shortenAlerts() {
	if s.words() > maxWords && s.answer.hasFailingProgram() {
		last := len(s.alerts) - 1
		s.alerts[last] = strings.TrimSuffix(firstClause(s.alerts[last]), ".") + "."
	}
	const minAlertWords = 8
	for limit := maxWords; limit >= minAlertWords && s.words() > maxWords; limit-- {
		for i, alert := range s.alerts {
			s.alerts[i] = firstWords(alert, limit)
		}
	}
}

// fitNotes takes in notes until one has no room, and then only others of its rank. It reports whether all had room.
func (s *screen) fitNotes(notes []*note) bool {
	var firstOmitted *note
	for _, n := range notes {
		if firstOmitted != nil && n.rank > firstOmitted.rank {
			break
		}
		s.notes = append(s.notes, n)
		s.omitted--
		if s.words() > maxWords {
			s.notes = s.notes[:len(s.notes)-1]
			s.omitted++
			firstOmitted = n
		}
	}
	return firstOmitted == nil
}

func (s *screen) words() int {
	lines := slices.Concat(s.alerts, []string{s.lead, s.caption()}, s.remarks, s.footer(),
		commandLineWarnings(s.report.Results))
	return len(strings.Fields(strings.Join(lines, " ")))
}

// caption names the trace and the machine, and refers to the notes that hold for all rows.
func (s *screen) caption() string {
	marks := s.marks(func(n *note) bool { return n.holdsForAll(s.report.Results) })
	return strings.TrimSpace(title(s.report) + " " + marks)
}

func (s *screen) marks(applies func(*note) bool) string {
	var marks string
	for i, n := range s.notes {
		if applies(n) {
			marks += noteMark(i)
		}
	}
	return marks
}

// rank returns the mark of a row's place among the others, or "".
func (s *screen) rank(row *result.Result) string {
	best := result.Best(s.report.Results)
	switch {
	case len(s.report.Results) == 1:
		return ""
	case row == best:
		return bestMark
	case best != nil && s.answer.CannotTell(row, best):
		return tiedMark
	}
	return ""
}

// legend explains the marks and the columns that the table has, or returns "".
func (s *screen) legend() string {
	var parts []string
	meanings := [][2]string{{bestMark, "fastest"}, {tiedMark, "cannot be told from it"}}
	for _, meaning := range meanings {
		for i := range s.report.Results {
			if s.rank(&s.report.Results[i]) == meaning[0] {
				parts = append(parts, meaning[0]+" "+meaning[1])
				break
			}
		}
	}
	if s.answer.isMostlyHostCode() {
		parts = append(parts, "REST leaves out host code")
	}
	return strings.Join(parts, "; ")
}

// footer returns the lines under the table.
func (s *screen) footer() []string {
	var lines []string
	if legend := s.legend(); legend != "" {
		lines = append(lines, legend)
	}
	for i, n := range s.notes {
		lines = append(lines, noteMark(i)+" "+n.text(s.isBrief))
	}
	if s.omitted > 0 {
		lines = append(lines, fmt.Sprintf(`"replay --details" has %d more.`, s.omitted))
	}
	return lines
}

// table returns the overview with each row's rank after its speedup, and a last column for its notes.
func (s *screen) table(withMachine bool) table {
	rows := s.report.Results
	t := overview(s.report, withMachine)
	speedup := slices.Index(t[0], "SPEEDUP")
	t[0] = append(t[0], "")
	for i := range rows {
		row := &rows[i]
		cells := t[i+1]
		cells[speedup] = strings.TrimSpace(cells[speedup] + " " + s.rank(row))
		marks := s.marks(func(n *note) bool { return slices.Contains(n.rows, row) && !n.holdsForAll(rows) })
		t[i+1] = append(cells, marks)
	}
	return t
}

// narrowed takes columns out of the table of some rows if it is too wide: counts of bytes that are next to nothing, the
// other counts, which --details has, and then the verdicts and the ranges.
func narrowed(t table, rows []result.Result, width int) table {
	const negligibleRatio = 1000
	largest := largestByteCounts(rows)
	for i, column := range byteColumns {
		if t.width() > width && largest[i] <= slices.Max(largest)/negligibleRatio {
			t = t.without(column)
		}
	}
	for _, column := range slices.Backward(byteColumns) {
		if t.width() > width {
			t = t.without(column)
		}
	}
	if t.width() > width {
		t = withVerdictsAsTimes(t)
	}
	if t.width() > width {
		t = t.without("RANGE")
	}
	return t
}

// withVerdictsAsTimes drops the column of verdicts, and puts each that is not ok in place of its row's time.
func withVerdictsAsTimes(t table) table {
	verdict := slices.Index(t[0], "VERDICT")
	time := slices.Index(t[0], "TIME")
	for _, cells := range t[1:] {
		if cells[verdict] != string(result.OK) {
			cells[time] = cells[verdict]
		}
	}
	return t.without("VERDICT")
}

func (s *screen) writeAnswer(w *textWriter) {
	for _, alert := range s.alerts {
		w.paragraph(alertStyle, "", alert)
		w.blankLine()
	}
	w.paragraph(answerStyle, "", s.lead)
	if len(s.remarks) > 0 {
		w.paragraph(plainStyle, "", strings.Join(s.remarks, " "))
	}
}

func (s *screen) writeTable(w *textWriter) {
	w.blankLine()
	w.paragraph(plainStyle, "", s.caption())
	t := narrowed(s.table(hasSeveralMachines(s.report)), s.report.Results, w.width)
	for i, line := range t.lines() {
		style := plainStyle
		if i > 0 {
			style = s.styleOf(&s.report.Results[i-1])
		}
		w.styledLine(style, line)
	}
	footer := s.footer()
	if len(footer) > 0 {
		w.blankLine()
	}
	for _, line := range footer {
		w.hangingParagraph(line)
	}
}

func (s *screen) styleOf(row *result.Result) style {
	switch {
	case row.Verdict == result.Unsupported:
		return faintStyle
	case row.Verdict != result.OK:
		return failureStyle
	case s.rank(row) == bestMark:
		return bestStyle
	case s.rank(row) == tiedMark:
		return tiedStyle
	}
	return plainStyle
}
