package plots

import (
	"slices"
	"time"

	"gonum.org/v1/plot/vg"

	"github.com/usmsim/usmsim/internal/units"
	"github.com/usmsim/usmsim/model/result"
)

// maxLegibleRatio is how many times shorter than the longest a bar may be before its parts cannot be made out.
const maxLegibleRatio = 12

// Breakdown draws each row's time as a bar, split by cause. Where host code is most of the time, they are drawn again
// without it. Where slow rows dwarf the fastest, those are drawn again, enlarged.
func Breakdown(report *result.Report) *Figure {
	drawBody := func(p *page) {
		rows := report.Results
		legend := partEntries(rows)
		if len(legend) == 0 {
			p.drawStackedBars(barRows(rows, keepAll))
			return
		}
		p.drawLegend(append(legend, whiskerEntry))
		p.drawStackedBars(barRows(rows, keepAll))

		rest := withoutHostCode(rows)
		if result.IsMostlyHostCode(rows) && 2*slices.Max(runningTimes(rest)) < slices.Max(runningTimes(rows)) {
			rows = rest
			p.drawBarsUnder("Without host code", barRows(rows, keepAll))
		}
		times := runningTimes(rows)
		if slices.Max(times) > maxLegibleRatio*slices.Min(times) {
			// The limit enlarges the bars at least three times, and leaves the shortest legible.
			limit := min(maxLegibleRatio*slices.Min(times), slices.Max(times)/3)
			isFast := func(r *result.Result) bool { return r.Verdict.Runs() && seconds(r.Time) <= limit }
			p.drawBarsUnder("The fastest, enlarged", barRows(rows, isFast))
		}
	}
	subtitle := describeReport(report)
	if bounds := describeLowerBounds(report); bounds != "" {
		subtitle += "." + bounds
	}
	return &Figure{title: "Where the time goes", subtitle: subtitle, drawBody: drawBody}
}

func runningTimes(results []result.Result) (times []float64) {
	for _, r := range results {
		if r.Verdict.Runs() {
			times = append(times, seconds(r.Time))
		}
	}
	return times
}

// withoutHostCode returns the rows that are OK, less their machine's host code and its share of their ranges.
func withoutHostCode(results []result.Result) (rest []result.Result) {
	for _, r := range results {
		if r.Verdict != result.OK {
			continue
		}
		host := result.HostTime(results, r.Machine)
		spread := 1 + r.RelativeErrors[result.Host]
		r.Breakdown[result.Host] -= time.Duration(host)
		r.Time -= host
		r.TimeLow = min(max(r.TimeLow-result.Seconds(float64(host)/spread), 0), r.Time)
		r.TimeHigh = max(r.TimeHigh-result.Seconds(float64(host)*spread), r.Time)
		rest = append(rest, r)
	}
	return rest
}

// partEntries names the parts that occur.
func partEntries(results []result.Result) []legendEntry {
	var entries []legendEntry
	for part, partColor := range partColors {
		if slices.ContainsFunc(results, func(r result.Result) bool { return r.Breakdown[part] > 0 }) {
			entries = append(entries, colorEntry(result.Part(part).String(), partColor))
		}
	}
	return entries
}

func (p *page) drawBarsUnder(heading string, rows []barRow) {
	p.skip(gap)
	p.writeParagraph(headingText, heading)
	p.skip(gap / 2)
	p.drawStackedBars(rows)
}

func (p *page) drawStackedBars(rows []barRow) {
	chart := barChart{rows: rows, axisTitle: "Time", value: formatRowTime, drawBar: drawStackedBar}
	for _, row := range rows {
		if row.result != nil && row.result.Verdict.Runs() {
			end := 1.02 * seconds(max(row.result.Time, row.result.TimeHigh))
			chart.axis = axis{kind: units.KindSeconds, max: max(chart.axis.max, end, minTimeSpan)}
		}
	}
	chart.draw(p)
}

func formatRowTime(r *result.Result) string {
	switch r.Verdict {
	case result.OK:
		if r.LowerBound {
			return "> " + formatDuration(r.Time)
		}
		return formatDuration(r.Time)
	case result.HostFallback:
		return "on the host: " + formatDuration(r.Time)
	}
	return ""
}

func drawStackedBar(p *page, f frame, y vg.Length, r *result.Result) {
	var end time.Duration
	for part, duration := range r.Breakdown {
		start := end
		end += duration
		if duration > 0 {
			p.fillBar(partColors[part], f.xAt(start.Seconds()), f.xAt(end.Seconds()), y)
		}
	}
	if end > 0 && f.xAt(end.Seconds()) < f.Min.X+1 {
		// A bar that is too short to see gets one point, so that it does not pass for zero.
		p.fillBar(partColors[r.Breakdown.Largest()], f.Min.X, f.Min.X+1, y)
	}
	p.drawWhisker(f.xAt(seconds(r.TimeLow)), f.xAt(seconds(r.TimeHigh)), y)
}
