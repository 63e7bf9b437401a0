package render

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/usmsim/usmsim/model/result"
)

func timedRowOf(policy string, milliseconds result.Seconds) result.Result {
	return result.Result{Machine: "t4", Policy: policy, Verdict: result.OK, Time: milliseconds * 1_000_000}
}

func TestNeitherOfTwoTiedRowsIsCalledFastest(t *testing.T) {
	rows := []result.Result{timedRowOf("copy", 100), timedRowOf("managed", 170)}
	rows[0].IsTied = true
	rows[1].IsTied = true
	report := &result.Report{Results: rows, Baseline: &result.Baseline{Machine: "t4", Policy: "copy"}}
	const want = "No row is clearly fastest: copy takes 100 ms, and managed may match it."
	if got := newAnswer(report, nil).sentences(); got != want {
		t.Errorf("the answer is %q", got)
	}

	rows[0].Warnings = []result.Warning{{Code: result.CodeTooClose}}
	if got := describeFastest(rows, "t4"); got != "100 ms copy ~" {
		t.Errorf("a sweep's cell is %q", got)
	}
}

func TestAGainOverALowerBoundIsALowerBound(t *testing.T) {
	rows := []result.Result{timedRowOf("zero-copy", 170), timedRowOf("copy", 100)}
	rows[0].LowerBound = true
	report := &result.Report{Results: rows, Baseline: &result.Baseline{Machine: "t4", Policy: "zero-copy"}}
	const want = "Fastest is copy: against zero-copy, that saves at least 70.0 ms of 170 ms or more."
	if got := newAnswer(report, nil).sentences(); got != want {
		t.Errorf("the answer is %q", got)
	}
}

func TestNoSwitchIsToARowThatIsSlowerThanTheProgram(t *testing.T) {
	rows := []result.Result{
		timedRowOf("as-recorded", 100), timedRowOf("copy", 50), timedRowOf("zero-copy", 60), timedRowOf("managed", 120),
	}
	for i := range rows[1:] {
		rows[1+i].IsTied = true
	}
	report := &result.Report{Results: rows, Current: "as-recorded"}
	const want = "The fastest single policy is copy or zero-copy: that is 2.00 times as fast"
	if got := newAnswer(report, nil).sentences(); !strings.HasPrefix(got, want) {
		t.Errorf("the answer is %q", got)
	}
}

func TestTheGainOnTheRestIsGivenThoughItIsUnsure(t *testing.T) {
	rows := []result.Result{timedRowOf("as-recorded", 105), timedRowOf("zero-copy", 100)}
	for i := range rows {
		rows[i].IsTied = true
		rows[i].Breakdown[result.Host] = 90 * time.Millisecond
	}
	report := &result.Report{Results: rows, Current: "as-recorded"}
	const want = "The rest, 15.0 ms, would take 10.0 ms under zero-copy, which is 1.50 times as fast, but within"
	if got := newAnswer(report, nil).sentences(); !strings.Contains(got, want) {
		t.Errorf("the answer is %q", got)
	}
}

func TestEachMachineHasItsOwnHostCode(t *testing.T) {
	rows := []result.Result{timedRowOf("copy", 100), timedRowOf("copy", 30)}
	rows[0].Breakdown[result.Host] = 60 * time.Millisecond
	rows[1].Breakdown[result.Host] = 20 * time.Millisecond
	rows[1].Machine = "gh200"
	report := &result.Report{Results: rows, Baseline: &result.Baseline{Machine: "t4", Policy: "copy"}}
	if got := newAnswer(report, nil).sentences(); !strings.HasSuffix(got, "or 4.00 times without host code.") {
		t.Errorf("the answer is %q", got)
	}
	if lines := overview(report, true).lines(); !strings.Contains(lines[1], " 40.0 ms ") {
		t.Errorf("the table is %q", lines)
	}
}

func TestANarrowTableLosesATriflingColumnFirst(t *testing.T) {
	row := timedRowOf("copy", 100)
	row.Counters = result.Counters{H2DBytes: 1 << 30, PeerBytes: 9}
	report := &result.Report{Results: []result.Result{row}}
	whole := overview(report, false)
	width := whole.without("REMOTE").without("TO HOST").width() - 1
	if heading := narrowed(whole, report.Results, width)[0]; heading[len(heading)-1] != "TO DEVICE" {
		t.Errorf("the columns are %q", heading)
	}
}

func TestAPolicyForTheWholeProgramIsNamedLast(t *testing.T) {
	placement := &result.Placement{Policy: "managed", Places: map[string]string{"x": "copy"}}
	current := timedRowOf("as-recorded", 100)
	a := answer{Answer: result.Answer{Current: &current, Target: &result.Result{Placement: placement}}}
	if got := a.changes(); got != `use copy for "x" and managed for the rest` {
		t.Errorf("the changes are %q", got)
	}
}

func TestALesserNoteDoesNotTakeAWarningsPlace(t *testing.T) {
	row := timedRowOf("managed", 100)
	row.Warnings = []result.Warning{{Code: "knows-future"}, {Code: "spill", Message: strings.Repeat("word ", maxWords)}}
	report := &result.Report{Results: []result.Result{row}}
	s := newScreen(report, newAnswer(report, nil), true)
	s.fit()
	if len(s.notes) != 0 || s.omitted != 2 {
		t.Errorf("under the table stands %q", s.footer())
	}
}

func TestTablesFitANarrowScreen(t *testing.T) {
	const width = 60
	failed := result.Result{Machine: "t4", Policy: "managed-prefetch", Verdict: result.OutOfMemory}
	report := &result.Report{Results: []result.Result{timedRowOf("copy", 100), failed}}
	narrow := narrowed(overview(report, true), report.Results, width)
	if narrow.width() > width || !strings.Contains(narrow.lines()[2], string(result.OutOfMemory)) {
		t.Errorf("the table is\n%s", strings.Join(narrow.lines(), "\n"))
	}

	cell := strings.Repeat("x", 20)
	parts := table{{"size", cell, cell, cell}}.split(width)
	if len(parts) != 2 || len(parts[0][0]) != 3 || parts[1][0][0] != "size" {
		t.Errorf("the parts are %q", parts)
	}
}

func TestACharacterInTwoWritesIsEscaped(t *testing.T) {
	var out strings.Builder
	err := WriteEscaped(&out, func(w io.Writer) error {
		_, err := io.Copy(w, iotest.OneByteReader(strings.NewReader("\"é\u202e\u009b温\"\n")))
		return err
	})
	if err != nil || out.String() != `"é\u202e\u009b温"`+"\n" {
		t.Errorf("%q, %v", out.String(), err)
	}
}
