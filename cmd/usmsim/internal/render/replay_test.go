package render

import (
	"reflect"
	"strings"
	"testing"

	"github.com/usmsim/usmsim/model/result"
)

func TestAnErrorThatRoundsToZeroHasNoMinusSign(t *testing.T) {
	text := describeRecorded(&result.Recorded{
		ObservedTime:  1_000_000,
		ReplayedTime:  999_600,
		ObservedCalls: 1000,
		ReplayedCalls: 999,
	})
	if !strings.Contains(text, "(+0.0%)") || !strings.Contains(text, "(-0.1%)") {
		t.Error(text)
	}
	if got := formatError(-0.004, 0); got != "+0%" {
		t.Errorf("-0.4%% is formatted as %s", got)
	}
}

func TestTheAnswerFollowsTheEvidence(t *testing.T) {
	const ms = 1_000_000
	row := func(policy string, time result.Seconds, isTied bool) result.Result {
		return result.Result{Policy: policy, Verdict: result.OK, Time: time * ms, IsTied: isTied}
	}
	withHost := func(r result.Result) result.Result {
		r.Breakdown[result.Host] = 990 * ms
		return r
	}
	// The adviser has been asked, and has found no edit.
	answers := map[string][]result.Result{
		"Keep the program as it is: it takes 102 ms, and no policy is clearly faster.": {
			row("as-recorded", 102, true), row("managed", 100, true),
		},
		"Keep the program as it is: it takes 108 ms, " +
			"and usmsim knows no edit worth making that reaches the 100 ms of copy.": {
			row("as-recorded", 108, false), row("copy", 100, true),
		},
		"Use copy: the program then runs in 100 ms.": {
			{Policy: "as-recorded", Verdict: result.IllegalAccess}, row("copy", 100, true),
		},
		"Keep the program as it is: nearly all of its 1.00 s is host code. " +
			"The rest, 10.0 ms, would take 5.00 ms under copy, which is 2.00 times as fast.": {
			withHost(row("as-recorded", 1000, false)), withHost(row("copy", 995, true)),
		},
	}
	for want, rows := range answers {
		report := &result.Report{Current: "as-recorded", Results: rows}
		if got := newAnswer(report, report).sentences(); got != want {
			t.Errorf("the answer is %q, not %q", got, want)
		}
	}

	// Where it has not, the answer gives no advice that it could contradict.
	rankings := map[string][]result.Result{
		"No single policy is known to gain much: the program takes 102 ms.": {
			row("as-recorded", 102, true), row("managed", 100, true),
		},
		"No single policy is known to gain much: the program takes 108 ms.": {
			row("as-recorded", 108, true), row("managed", 100, true),
		},
		"The fastest single policy is managed: that is 1.08 times as fast, 100 ms in place of 108 ms.": {
			row("as-recorded", 108, false), row("managed", 100, true),
		},
		"The fastest single policy is managed or copy: that is 2.00 times as fast, 100 ms in place of 200 ms.": {
			row("as-recorded", 200, false), row("copy", 120, true), row("managed", 100, true),
		},
		"The fastest single policy is managed: that is 2.00 times as fast, 100 ms in place of 200 ms. " +
			"That is within the model's error, so measure it.": {
			row("as-recorded", 200, true), row("managed", 100, true),
		},
		"The fastest single policy is copy: that is 1.10 times as fast, 1.00 s in place of 1.10 s, " +
			"or 11.0 times without the 990 ms of host code.": {
			withHost(row("as-recorded", 1100, false)), withHost(row("copy", 1000, true)),
		},
	}
	for want, rows := range rankings {
		want += ` For advice, which takes longer on this trace, run "usmsim advise".`
		report := &result.Report{Current: "as-recorded", Results: rows}
		if got := newAnswer(report, nil).sentences(); got != want {
			t.Errorf("the answer is %q, not %q", got, want)
		}
	}
}

func TestNamesCannotDriveATerminalOrASpreadsheet(t *testing.T) {
	const name = "=a\x1b[2J\u202eb\u2066\x9b\r"
	for _, got := range []string{Printable(name), escapeFormula(name)} {
		if strings.ContainsAny(got, "\x1b\u202e\u2066\r") || !strings.Contains(got, `\u202e`) {
			t.Errorf("%q", got)
		}
	}
}

func TestEveryCounterIsShownUnderItsJSONKey(t *testing.T) {
	var values result.Counters
	fields := reflect.ValueOf(&values).Elem()
	want := map[string]int64{}
	for i := range fields.NumField() {
		fields.Field(i).SetInt(int64(i + 1))
		want[fields.Type().Field(i).Tag.Get("json")] = int64(i + 1)
	}
	got := map[string]int64{}
	for _, c := range counters(&values) {
		got[c.name] = c.value
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("the text and CSV have %v, and the JSON %v", got, want)
	}
}
