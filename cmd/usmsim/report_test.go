package main

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"golang.org/x/image/font/gofont/gomono"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/font/liberation"
)

var screenshots = flag.String("screenshots", "", "also save what the browser shows in this directory, to look at")

// A browser notes all that a page does besides showing itself.
type browser struct {
	ctx       context.Context
	mutex     sync.Mutex
	incidents []string
}

// startBrowser starts Chromium with these additions to its environment.
func startBrowser(t *testing.T, environment ...string) *browser {
	names := []string{"chromium", "chromium-browser", "google-chrome"}
	at := slices.IndexFunc(names, func(name string) bool {
		_, err := exec.LookPath(name)
		return err == nil
	})
	if at < 0 {
		t.Skip("Chromium is not on PATH, so the report is not tested in a browser")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(names[at]), chromedp.DisableGPU,
		chromedp.Env(environment...),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	b := &browser{ctx: ctx}
	if err := chromedp.Listen(ctx, b.note); err != nil {
		t.Fatal(err)
	}
	return b
}

func (b *browser) note(event any) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		if !strings.HasSuffix(e.Request.URL, ".html") {
			b.incidents = append(b.incidents, "request for "+e.Request.URL)
		}
	case *log.EventEntryAdded:
		b.incidents = append(b.incidents, "console: "+e.Entry.Text)
	case *runtime.EventConsoleAPICalled, *runtime.EventExceptionThrown, *cdppage.EventJavascriptDialogOpening:
		b.incidents = append(b.incidents, fmt.Sprintf("script: %T", e))
	}
}

// open shows a file in a window of some width, and returns the incidents.
func (b *browser) open(t *testing.T, name string, width int64) []string {
	address := url.URL{Scheme: "file", Path: filepath.ToSlash(name)}
	err := chromedp.Do(b.ctx, chromedp.EmulateViewport(width, 800), chromedp.Navigate(address.String()))
	if err != nil {
		t.Fatal(err)
	}
	b.list(t, "[]") // Events that came before a reply have been noted.
	b.mutex.Lock()
	defer b.mutex.Unlock()
	incidents := b.incidents
	b.incidents = nil
	return incidents
}

func (b *browser) list(t *testing.T, expression string) []string {
	list, err := chromedp.Run(b.ctx, chromedp.Evaluate[[]string](expression))
	if err != nil {
		t.Fatal(err)
	}
	return list
}

// texts returns the text of the elements that match, are shown and meet a condition on e.
func (b *browser) texts(t *testing.T, selector, condition string) []string {
	const script = `[...document.querySelectorAll(%q)].filter(e => e.checkVisibility() && (%s)).map(e => e.textContent)`
	return b.list(t, fmt.Sprintf(script, selector, condition))
}

func (b *browser) keep(t *testing.T, name string, picture chromedp.Action[[]byte]) {
	if *screenshots == "" {
		return
	}
	content, err := chromedp.Run(b.ctx, picture)
	if err == nil {
		err = os.WriteFile(filepath.Join(*screenshots, path.Base(t.Name())+"-"+name), content, 0o666)
	}
	if err != nil {
		t.Error(err)
	}
}

// onlyFont returns the setting under which fontconfig, and so Chromium on Linux, sees no font but this one.
func onlyFont(t *testing.T, font []byte) string {
	folder := t.TempDir()
	config := fmt.Sprintf("<fontconfig><dir>%s</dir><cachedir>%s</cachedir></fontconfig>", folder, t.TempDir())
	for name, content := range map[string][]byte{"font.ttf": font, "fonts.conf": []byte(config)} {
		if err := os.WriteFile(filepath.Join(folder, name), content, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return "FONTCONFIG_FILE=" + filepath.Join(folder, "fonts.conf")
}

func TestReportInABrowser(t *testing.T) {
	var liberationSans bytes.Buffer
	face := font.NewCache(liberation.Collection()).Lookup(font.Font{Typeface: "Liberation", Variant: "Sans"}, 10)
	if _, err := face.Face.WriteSourceTo(nil, &liberationSans); err != nil {
		t.Fatal(err)
	}
	t.Run("installed", func(t *testing.T) { checkReport(t, startBrowser(t)) })
	t.Run("liberation", func(t *testing.T) { checkReport(t, startBrowser(t, onlyFont(t, liberationSans.Bytes()))) })
	// A monospaced font is a third wider than the one that the plots are laid out for.
	t.Run("wide", func(t *testing.T) { checkReport(t, startBrowser(t, onlyFont(t, gomono.TTF))) })
}

func checkReport(t *testing.T, b *browser) {
	name := filepath.Join(t.TempDir(), "report.html")

	// Silence proves something only if a noisy page is heard.
	const noisyPage = `<!DOCTYPE html><img src="absent.png"><script>throw 1</script>`
	if err := os.WriteFile(name, []byte(noisyPage), 0o666); err != nil {
		t.Fatal(err)
	}
	heard := strings.Join(b.open(t, name, 1000), "\n")
	for _, incident := range []string{"request for", "script:", "console:"} {
		if !strings.Contains(heard, incident) {
			t.Fatalf("of a noisy page, only this was heard: %s", heard)
		}
	}

	command := exec.Command("usmsim", "report", "testdata/awkward.json", "-o", name, "--machine", "t4,gh200")
	printed, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, printed)
	}
	for _, width := range []int64{1000, 360} {
		incidents := b.open(t, name, width)
		if len(incidents) > 0 {
			t.Errorf("the page is not quiet: %q", incidents)
		}
		b.keep(t, fmt.Sprintf("report-%d-folded.png", width), chromedp.FullScreenshot(100))
		folded := b.list(t, `[...document.querySelectorAll("section > details:not([open], .block)")].map(e => {
			e.open = true
			return e.querySelector("h2").textContent
		})`)
		if !slices.Equal(folded, sections[3:]) {
			t.Errorf("the folded sections are %q", folded)
		}
		checkPage(t, b)
		b.keep(t, fmt.Sprintf("report-%d.png", width), chromedp.FullScreenshot(100))
	}
	b.keep(t, "report.pdf", chromedp.PrintToPDF())

	// Long host code gives the table one more column.
	command = exec.Command("usmsim", "report", "-", "-o", name)
	command.Stdin = strings.NewReader(`{"usmsim_trace": 1, "events": [
		{"op": "alloc", "buffer": "x", "bytes": "100MiB", "memory": "managed"},
		{"op": "host", "time": "600ms", "accesses": [{"buffer": "x", "mode": "write"}]},
		{"op": "kernel", "accesses": [{"buffer": "x", "mode": "readwrite"}]},
		{"op": "host", "accesses": [{"buffer": "x", "mode": "read"}]}]}`)
	if printed, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, printed)
	}
	b.open(t, name, 1000)
	if !slices.Contains(b.texts(t, "th", "true"), "REST") {
		t.Error("the table has no column REST")
	}
	if cut := b.texts(t, ".table", "e.scrollWidth > e.clientWidth"); len(cut) > 0 {
		t.Errorf("tables are cut off: %q", cut)
	}
}

var sections = []string{
	"Answer", "Advice", "Policies", "Speedup and memory", "Buffers", "Kernels", "Assumptions", "Command",
}

func checkPage(t *testing.T, b *browser) {
	if got := b.texts(t, "h2", "true"); !slices.Equal(got, sections) {
		t.Errorf("the sections are %q", got)
	}
	for _, place := range []string{"td", "svg text"} {
		for _, buffer := range []string{"<script>", "=1+1", "</svg>&amp;{{.}}", "温度場 поле"} {
			if !slices.Contains(b.texts(t, place, "true"), buffer) {
				t.Errorf("no %s says %q", place, buffer)
			}
		}
	}
	const box = "e.getBoundingClientRect()"
	const figure = "e.ownerSVGElement.getBoundingClientRect()"
	const (
		injected  = `[...document.querySelectorAll("script, img, b, float")].map(e => e.outerHTML)`
		isClipped = box + ".left < " + figure + ".left || " + box + ".right > " + figure + ".right"
		isTooWide = "e.getBBox().width > e.getAttribute('textLength') * 1.01 + 2"
	)
	for fault, found := range map[string][]string{
		"names became elements":         b.list(t, injected),
		"the page scrolls sideways":     b.list(t, `document.documentElement.scrollWidth > innerWidth ? ["html"] : []`),
		"tables overflow a wide window": b.texts(t, ".table", "innerWidth > 900 && e.scrollWidth > e.clientWidth"),
		"labels are clipped":            b.texts(t, "svg text", isClipped),
		// The tests of package plots show that labels of these widths touch nothing.
		"labels are wider than planned": b.texts(t, "svg text", isTooWide),
		"labels are too small":          b.texts(t, "svg text", box+".height < 11"),
	} {
		if len(found) > 0 {
			t.Errorf("%s: %q", fault, found)
		}
	}
}
