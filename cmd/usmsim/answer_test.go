package main

import (
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/usmsim/usmsim/scenarios"
)

// runPiped runs usmsim as a user does whose output is not a terminal, and returns both streams together.
func runPiped(args ...string) (string, error) {
	command := exec.Command("usmsim", args...)
	command.Env = append(os.Environ(), "COLUMNS=")
	output, err := command.CombinedOutput()
	return string(output), err
}

func printed(t *testing.T, args ...string) string {
	t.Helper()
	output, err := runPiped(args...)
	if err != nil {
		t.Fatalf("usmsim %s: %v\n%s", strings.Join(args, " "), err, output)
	}
	return output
}

var overviewTable = regexp.MustCompile(`(?m)^POLICY .*\n(.+\n)+`)

func wantOneScreen(t *testing.T, text string) string {
	t.Helper()
	if !overviewTable.MatchString(text) {
		t.Fatalf("there is no table in\n%s", text)
	}
	if words := len(strings.Fields(overviewTable.ReplaceAllString(text, ""))); words > 120 {
		t.Errorf("%d words stand beside the table in\n%s", words, text)
	}
	for line := range strings.SplitSeq(text, "\n") {
		if len(line) > 100 {
			t.Errorf("this line has %d columns: %s", len(line), line)
		}
	}
	return text
}

var answerSentence = regexp.MustCompile(`(?m)^(Use|Set|Hoist|Drop|Give|Reuse|Keep|Apart from that|It does not run|It runs)(?s:.*?)\.\s`)

// wantOneAnswer checks that advise and report have the answer of replay, word for word.
func wantOneAnswer(t *testing.T, trace string) {
	t.Helper()
	oneLine := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	answer := oneLine(answerSentence.FindString(wantOneScreen(t, printed(t, "replay", trace))))
	if answer == "" {
		t.Fatal("replay gives no answer")
	}
	advice := printed(t, "advise", trace)
	if got := oneLine(answerSentence.FindString(advice)); got != answer {
		t.Errorf("replay says %q, and advise %q", answer, got)
	}
	page := printed(t, "report", "-o", "-", trace)
	if !strings.Contains(html.UnescapeString(page), `<p class="lead">`+answer) {
		t.Errorf("the report does not say %q", answer)
	}
}

func TestEveryScenarioAndExampleHasOneAnswerOnOneScreen(t *testing.T) {
	traces, err := filepath.Glob("../../examples/*.json")
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range scenarios.List() {
		traces = append(traces, "scenario:"+s.Name)
	}
	for _, trace := range traces {
		t.Run(filepath.Base(trace), func(t *testing.T) {
			t.Parallel()
			wantOneAnswer(t, trace)
			for _, machine := range []string{"mi300a", "jetson-nano:xnack=true"} {
				wantOneScreen(t, printed(t, "replay", trace, "--machine", machine))
			}
		})
	}
}

func TestAReplayThatDoesNotSearchGivesNoAdvice(t *testing.T) {
	t.Parallel()
	var trace strings.Builder
	trace.WriteString(`{"usmsim_trace": 1}`)
	trace.WriteString(`{"op": "alloc", "buffer": "b", "bytes": "1MiB", "memory": "device"}`)
	const kernel = `{"op": "kernel", "accesses": [{"buffer": "b", "mode": "write"}]}`
	trace.WriteString(strings.Repeat(kernel, 50_000)) // These make the search long.
	name := filepath.Join(t.TempDir(), "long.jsonl")
	if err := os.WriteFile(name, []byte(trace.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	text := wantOneScreen(t, printed(t, "replay", name))
	if answerSentence.MatchString(text) || !strings.Contains(text, `"usmsim advise"`) {
		t.Errorf("this gives advice, or does not say where to get it:\n%s", text)
	}
}

func TestEverySampleFitsOneScreen(t *testing.T) {
	const samples = "../../../shared/samples"
	first, _ := filepath.Glob(samples + "/*.*")
	more, _ := filepath.Glob(samples + "/more/*.*")
	files := slices.DeleteFunc(slices.Concat(first, more), func(name string) bool { return filepath.Ext(name) == ".md" })
	if len(files) == 0 {
		t.Skip("there are no samples in ../shared")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			text, err := runPiped("replay", file)
			// Some samples lack what a replay needs. The importers' tests know which.
			if err == nil || !strings.HasPrefix(text, "usmsim: "+file) {
				wantOneScreen(t, text)
			}
		})
	}
}
