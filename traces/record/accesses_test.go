package record_test

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/usmsim/usmsim/internal/testcc"
	"github.com/usmsim/usmsim/traces"
)

// history lists what happens to a buffer, in the order of the trace's text. A ? marks an assumed access.
func history(events []traces.Event, buffer string) (steps []string) {
	for _, e := range events {
		if e.Op == traces.OpRepeat {
			body := strings.Join(history(e.Events, buffer), ", ")
			steps = append(steps, fmt.Sprintf("%d(%s)", e.Count, body))
		}
		if e.Op == traces.OpCopy {
			steps = append(steps, "copy "+e.From+" to "+e.To)
		}
		for _, m := range e.Maps {
			if m.Buffer == buffer && e.Kind == traces.Update {
				steps = append(steps, "update "+string(m.Type))
			}
		}
		for _, a := range e.Accesses {
			if a.Buffer != buffer {
				continue
			}
			step := fmt.Sprint(e.Op, " ", a.Mode)
			if cmp.Or(a.Evidence, e.Evidence) == traces.Assumed {
				step += "?"
			}
			steps = append(steps, step)
		}
	}
	return steps
}

// markedLines returns the site of each line of a program, by the comment at its end.
func markedLines(t *testing.T, name string) map[string]string {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	sites := map[string]string{}
	for i, line := range strings.Split(string(text), "\n") {
		_, mark, _ := strings.Cut(line, "; // ")
		sites[mark] = fmt.Sprintf("%s:%d", name, i+1)
	}
	return sites
}

func TestAccesses(t *testing.T) {
	lines := markedLines(t, "accesses.c")
	testcc.ForEach(t, cCompilers, func(t *testing.T, compiler string) {
		program := build(t, compiler, "accesses.c", append([]string{"-O1", "-g"}, askAtRunTime...)...)
		t.Run("evidence", func(t *testing.T) { testEvidence(t, program) })
		t.Run("reset", func(t *testing.T) { testReset(t, program) })
		t.Run("sites", func(t *testing.T) { testSites(t, program, lines) })
		t.Run("crossed", func(t *testing.T) { testCopyToADeviceCopy(t, program) })
		// The program prints what its calls return, and recordRun compares that with a run on its own.
		t.Run("named", func(t *testing.T) { recordRun(t, program, "named") })
		t.Run("overrun", func(t *testing.T) { testOverrun(t, program) })
	})
}

func testEvidence(t *testing.T, program string) {
	for _, c := range []struct{ name, buffer, want string }{
		{"increment", "a", "host write, kernel readwrite"},
		{"hidden", "a", "host write, 3(update to, kernel read?, kernel write)"},
		{"flag", "bad", "host write, update from, host read?, host write"},
		{"copies", "a", "host write, copy a to d, copy d to a"},
		{"copies", "d", "copy a to d, kernel readwrite, copy d to a"},
		{"results", "few", "host write, kernel readwrite, kernel readwrite, host read"},
		{"original", "small", "host write, copy small to d, host read?"},
	} {
		got := strings.Join(history(recordRun(t, program, c.name).Events, c.buffer), ", ")
		if got != c.want {
			t.Errorf("in %s, %s has %s; want %s", c.name, c.buffer, got, c.want)
		}
	}

	r := recordRun(t, program, "neighbours")
	input := history(r.Events, "input")
	output := history(r.Events, "output")
	if slices.Contains(input, "kernel write") || !slices.Contains(output, "kernel write") {
		t.Errorf("only the output is written, yet the input has %q and the output %q", input, output)
	}
	if slices.Contains(output, "host read") || !slices.Contains(output, "host read?") {
		t.Errorf("the host's read of a small variable cannot be seen, yet the output has %q", output)
	}
}

func testReset(t *testing.T, program string) {
	steps := history(recordRun(t, program, "reset").Events, "count")
	got := strings.ReplaceAll(strings.Join(steps, ", "), "?", "")
	if !strings.Contains(got, "write, host write, update to, kernel") {
		t.Errorf("the host's write between the rounds is missing from %q", steps)
	}
}

func testCopyToADeviceCopy(t *testing.T, program string) {
	r := recordRun(t, program, "crossed")
	for buffer, want := range map[string]string{
		"other": "host write, host read?",
		"a":     "host write, host write?, update to, kernel readwrite",
	} {
		if got := strings.Join(history(r.Events, buffer), ", "); got != want {
			t.Errorf("%s has %s; want %s", buffer, got, want)
		}
	}
}

func testSites(t *testing.T, program string, lines map[string]string) {
	r := recordRun(t, program, "sites")
	var got []string
	for _, e := range find(r.Events, traces.OpHost) {
		for _, a := range e.Accesses {
			got = append(got, fmt.Sprint(a.Mode, " ", a.Site))
		}
	}
	// The first write comes before the array is watched. The six rounds fold, with the sites of the first.
	want := []string{
		"write ",
		"read " + lines["even"],
		"write " + lines["refill"],
		"read " + lines["library"],
		"read " + lines["call"],
	}
	if !slices.Equal(got, want) {
		t.Errorf("the host's accesses are %q, want %q", got, want)
	}
	if granule := find(r.Events, traces.OpAlloc)[0].Granule; granule != 16<<10 {
		t.Errorf("a sixteenth of the array is 16 KiB, yet its granule is %d", granule)
	}
}

func testOverrun(t *testing.T, program string) {
	const halfBytes = 128 << 10
	secondHalf := traces.Range{Buffer: "a", Offset: halfBytes, Bytes: halfBytes}
	got := find(recordRun(t, program, "overrun").Events, traces.OpKernel)[0].Maps
	for _, want := range []traces.Map{
		{Range: secondHalf, Type: traces.MapAlloc, Overrun: halfBytes},
		{Range: traces.Range{Buffer: "fixed"}, Type: traces.MapAlloc, Overrun: 8},
	} {
		if !slices.Contains(got, want) {
			t.Errorf("%+v is missing from %+v", want, got)
		}
	}
}
