package render

import (
	"cmp"
	"io"
	"slices"
	"strconv"

	"github.com/usmsim/usmsim/internal/units"
	"github.com/usmsim/usmsim/model/result"
)

// Replay writes the report of a replay. The text begins with the answer, which takes the adviser's report into
// account unless that is nil. With details, it has each note in full, and each row's breakdown, counters, phases,
// kernels and buffers. A single row always has those tables.
func Replay(w io.Writer, format Format, report, advice *result.Report, details bool) error {
	return write(w, format, report,
		func(text *textWriter) { writeReplayText(text, report, advice, details) },
		func() [][]string { return resultRecords(report) })
}

func writeReplayText(w *textWriter, report, advice *result.Report, details bool) {
	a := newAnswer(report, advice)
	s := newScreen(report, a, !details)
	if details {
		s.remarks = append(costRemarks(report), a.nextStep())
	} else {
		s.fit(a.why(), a.nextStep())
	}
	s.writeAnswer(w)
	s.writeTable(w)
	for i := range report.Results {
		row := &report.Results[i]
		if row.Verdict.Runs() && (details || len(report.Results) == 1) {
			writeDetails(w, rowName(report, row), row)
		}
	}
}

func title(report *result.Report) string {
	named := *report
	named.Trace = shortName(report.Trace)
	named.Phase = shortName(report.Phase)
	text := named.Subject()
	if !hasSeveralMachines(report) {
		text += " on " + shortName(report.Results[0].Machine)
	}
	return text + " (simulated)"
}

// hasSeveralMachines needs to look only at the ends, since rows come machine by machine, also within a sweep's point.
func hasSeveralMachines(report *result.Report) bool {
	return report.Results[0].Machine != report.Results[len(report.Results)-1].Machine
}

// rowName returns the shortest name that tells a row from the report's others.
func rowName(report *result.Report, row *result.Result) string {
	if hasSeveralMachines(report) {
		return row.Policy + " on " + row.Machine
	}
	return row.Policy
}

// byteColumns are the overview's counts of bytes. A narrow screen loses the last first.
var byteColumns = []string{"PEER", "TO DEVICE", "TO HOST", "REMOTE"}

// largestByteCounts returns the largest count of any row for each of byteColumns.
func largestByteCounts(rows []result.Result) []int64 {
	largest := make([]int64, len(byteColumns))
	for i := range rows {
		c := &rows[i].Counters
		for column, bytes := range []int64{c.PeerBytes, c.H2DBytes, c.D2HBytes, c.RemoteBytes} {
			largest[column] = max(largest[column], bytes)
		}
	}
	return largest
}

// overview returns the main table, with a line for each row. If host code hides their differences, a column has
// the rest.
func overview(report *result.Report, withMachine bool) table {
	t := table{{
		"MACHINE", "POLICY", "VERDICT", "TIME", "RANGE", "SPEEDUP", "REST", "TO DEVICE", "TO HOST", "REMOTE", "PEER",
	}}
	baseline := report.BaselineRow()
	for i := range report.Results {
		row := &report.Results[i]
		cells := []string{row.Machine, row.Policy, string(row.Verdict)}
		if !row.Verdict.Runs() {
			t.add(append(cells, slices.Repeat([]string{noValue}, len(t[0])-len(cells))...)...)
			continue
		}
		speedup := noValue
		rest := noValue
		if row.Verdict == result.OK {
			speedup = formatRowSpeedup(row, baseline)
			rest = formatDuration(row.Time - result.HostTime(report.Results, row.Machine))
		}
		c := &row.Counters
		t.add(append(cells, formatRowTime(row), formatRowRange(row), speedup, rest,
			units.Bytes(c.H2DBytes), units.Bytes(c.D2HBytes), units.Bytes(c.RemoteBytes), units.Bytes(c.PeerBytes))...)
	}
	if !withMachine {
		t = t.without("MACHINE")
	}
	if !result.IsMostlyHostCode(report.Results) {
		t = t.without("REST")
	}
	if !slices.ContainsFunc(report.Results, func(row result.Result) bool { return row.Counters.PeerBytes > 0 }) {
		t = t.without("PEER")
	}
	return t
}

func writeDetails(w *textWriter, name string, row *result.Result) {
	w.blankLine()
	w.linef("Details of %s", name)

	parts := table{{"PART", "TIME", "SHARE"}}
	for i, duration := range row.Breakdown {
		part := result.Part(i)
		if duration > 0 {
			parts.add(part.String(), units.Duration(duration), formatPercent(shareOfTime(row, part), 0))
		}
	}
	w.table(parts)

	counts := table{{"COUNTER", "VALUE"}}
	for _, c := range counters(&row.Counters) {
		if c.value > 0 || !c.isRare {
			counts.add(c.name, c.format(c.value))
		}
	}
	w.table(counts)

	w.timedTable(totalsTable("PHASE", row.Phases))
	w.timedTable(totalsTable("KERNEL", row.Kernels))
	w.timedTable(buffersTable(row.Buffers))
}

func totalsTable(heading string, totals []result.Total) timedTable {
	t := timedTable{columns: []string{heading, "COUNT", "TIME"}}
	for _, total := range totals {
		t.add(total.Time, total.Name, formatCount(total.Count), formatDuration(total.Time))
	}
	return t
}

func buffersTable(buffers []result.Buffer) timedTable {
	t := timedTable{columns: []string{"BUFFER", "TIME", "TO DEVICE", "TO HOST", "EVICTED", "REMOTE"}}
	usesPeers := slices.ContainsFunc(buffers, func(b result.Buffer) bool { return b.PeerBytes > 0 })
	if usesPeers {
		t.columns = append(t.columns, "PEER")
	}
	t.columns = append(t.columns, "SITE")
	for _, b := range buffers {
		cells := []string{
			b.Name, formatDuration(b.Time),
			units.Bytes(b.H2DBytes), units.Bytes(b.D2HBytes), units.Bytes(b.EvictedBytes), units.Bytes(b.RemoteBytes),
		}
		if usesPeers {
			cells = append(cells, units.Bytes(b.PeerBytes))
		}
		t.add(b.Time, append(cells, cmp.Or(b.Site, noValue))...)
	}
	return t
}

// A counter is one field of result.Counters, under its JSON key.
type counter struct {
	name   string
	value  int64
	format func(int64) string // For people.
	isRare bool               // The text leaves it out if it is zero.
}

func counters(c *result.Counters) []counter {
	return []counter{
		{name: "h2d_bytes", value: c.H2DBytes, format: units.Bytes},
		{name: "d2h_bytes", value: c.D2HBytes, format: units.Bytes},
		{name: "h2d_transfers", value: c.H2DTransfers, format: formatCount},
		{name: "d2h_transfers", value: c.D2HTransfers, format: formatCount},
		{name: "gpu_fault_batches", value: c.GPUFaultBatches, format: formatCount},
		{name: "cpu_faults", value: c.CPUFaults, format: formatCount},
		{name: "evicted_bytes", value: c.EvictedBytes, format: units.Bytes},
		{name: "remote_bytes", value: c.RemoteBytes, format: units.Bytes},
		{name: "peak_device_bytes", value: c.PeakDeviceBytes, format: units.Bytes},
		{name: "peak_host_bytes", value: c.PeakHostBytes, format: units.Bytes},
		{name: "peer_bytes", value: c.PeerBytes, format: units.Bytes, isRare: true},
	}
}

func resultRecords(report *result.Report) [][]string {
	hasLowerBounds := slices.ContainsFunc(report.Results, isLowerBound)
	return csvRecords(report.Results, func(row *result.Result) csvLine {
		return resultLine(report, row, hasLowerBounds)
	})
}

// resultLine returns the CSV line of a row. A row that does not run has no numbers. A sweep's lines begin with
// the point, and name the row that their speedup refers to.
func resultLine(report *result.Report, row *result.Result, hasLowerBounds bool) csvLine {
	var line csvLine
	if report.Sweep != nil {
		for _, axis := range report.Sweep.Axes {
			line.add(axis.Key, row.Point[axis.Key].String())
		}
	}
	line.addText("machine", row.Machine)
	line.add("policy", row.Policy)
	line.add("verdict", string(row.Verdict))
	line.addText("reason", row.Reason)

	runs := row.Verdict.Runs()
	line.addIf(runs, "time_s", row.Time.String())
	line.addIf(runs, "time_low_s", row.TimeLow.String())
	line.addIf(runs, "time_high_s", row.TimeHigh.String())
	line.addIf(row.Verdict == result.OK, "speedup", formatExact(row.Speedup))
	for part, duration := range row.Breakdown {
		line.addIf(runs, result.Part(part).String()+"_s", result.Seconds(duration).String())
	}
	for _, c := range counters(&row.Counters) {
		line.addIf(runs, c.name, formatCount(c.value))
	}

	if report.Sweep != nil {
		var baseline result.Baseline
		if row.Verdict == result.OK {
			baseline = *cmp.Or(row.Baseline, report.Baseline)
		}
		line.addText("baseline_machine", baseline.Machine)
		line.add("baseline_policy", baseline.Policy)
	}
	if hasLowerBounds {
		line.addIf(runs, "lower_bound", strconv.FormatBool(row.LowerBound))
	}
	return line
}
