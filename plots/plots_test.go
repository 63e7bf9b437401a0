package plots

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/usmsim/usmsim/model/machine"
	"github.com/usmsim/usmsim/model/policy"
	"github.com/usmsim/usmsim/model/result"
)

var awkwardNames = []string{
	`</text><script>alert("x")</script> & =1+1`,
	"узел-Ωμέγα-café 日本語のノード",
	strings.Repeat("a-very-long-name-", 20) + "1",
	"bell\a\nline\xff\u202e",
}

// run is a made-up result of which a third is kernels, and the rest depends on the policy.
func run(machine string, p policy.Policy, total time.Duration) result.Result {
	r := result.Result{
		Machine:  machine,
		Policy:   string(p),
		Verdict:  result.OK,
		Speedup:  1 / max(total, 1).Seconds(),
		Time:     result.Seconds(total),
		TimeLow:  result.Seconds(total - total/8),
		TimeHigh: result.Seconds(total + total/5),
	}
	r.Breakdown[result.Kernel] = total / 3
	r.Breakdown[result.Host] = total / 10
	r.Breakdown[result.Launch+result.Part(len(p)%6)] += total - r.Breakdown.Total()
	return r
}

func failure(machine string, p policy.Policy) result.Result {
	return result.Result{Machine: machine, Policy: string(p), Verdict: result.OutOfMemory}
}

func reportOf(trace string, results ...result.Result) *result.Report {
	report := &result.Report{Trace: trace, Results: results}
	for _, r := range results {
		if r.Verdict == result.OK && report.Baseline == nil {
			report.Baseline = &result.Baseline{Machine: r.Machine, Policy: r.Policy}
		}
	}
	for i := range slices.Backward(results) {
		results[i].Speedup /= max(results[0].Speedup, 1e-30)
	}
	return report
}

// allPolicies makes each policy slower than the one before by a factor, and lets those of system memory fail.
func allPolicies(factor float64, machines ...string) (results []result.Result) {
	for m, name := range machines {
		for i, p := range policy.All() {
			if p.Allocator() == policy.SystemAllocator {
				results = append(results, failure(name, p))
				continue
			}
			results = append(results, run(name, p, time.Duration(3e4*math.Pow(factor, float64(i))/float64(m+1))))
		}
	}
	return results
}

func awkward() (results []result.Result) {
	for _, name := range awkwardNames {
		results = append(results, run(name, policy.Copy, time.Second), run(name, policy.Policy(name), 2*time.Second))
	}
	return results
}

func TestBreakdown(t *testing.T) {
	onHost := run("fpga", policy.System, time.Second)
	onHost.Verdict = result.HostFallback
	check(t, "one", Breakdown(reportOf("add", run("t4", policy.Copy, time.Millisecond))),
		"add on t4, simulated", "1.00 ms", "kernel")
	check(t, "all", Breakdown(reportOf("add", allPolicies(1.2, "t4")...)), "out of memory", "managed-device")
	check(t, "decades", Breakdown(reportOf("add", allPolicies(8, "t4", "gh200")...)),
		"The fastest, enlarged", "gh200", "15.0 us", "503 s")
	check(t, "failing", Breakdown(reportOf("add", failure("t4", policy.Copy), failure("t4", policy.Managed))),
		"out of memory")
	check(t, "fallback", Breakdown(reportOf("add", onHost)), "on the host: 1.00 s")
	startingUp := allPolicies(1.2, "t4")
	for i := range startingUp {
		r := &startingUp[i]
		rest := r.Time - result.Seconds(r.Breakdown[result.Host])
		r.Breakdown[result.Host] = 9 * time.Second
		r.Time = rest + result.Seconds(9*time.Second)
		r.TimeLow = r.Time - rest/2
		r.TimeHigh = r.Time + rest
	}
	check(t, "start-up", Breakdown(reportOf("add", startingUp...)), "Without host code")
	check(t, "instant", Breakdown(reportOf("empty", run("t4", policy.Copy, 0))))
	check(t, "none", Breakdown(reportOf("")))
	check(t, "names", Breakdown(reportOf(awkwardNames[2], awkward()...)),
		awkwardNames[0], awkwardNames[1], `bell\a\nline`, "name-1\n")
}

func TestBuffers(t *testing.T) {
	r := run("t4", policy.Managed, time.Second)
	check(t, "failing", Buffers(reportOf("add", failure("t4", policy.Copy))), "No policy runs")
	check(t, "none", Buffers(reportOf("add", failure("t4", policy.Copy), r)))
	for i, name := range slices.Concat(awkwardNames, strings.Fields("a b c d e f g h i j k l")) {
		b := result.Buffer{Name: name, Time: result.Seconds(time.Duration(20-i) * time.Millisecond)}
		b.Breakdown[result.Allocation] = time.Millisecond
		b.Breakdown[result.Fault] = time.Duration(b.Time) - time.Millisecond
		r.Buffers = append(r.Buffers, b)
	}
	slices.Reverse(r.Buffers)
	check(t, "many", Buffers(reportOf("add", failure("t4", policy.Copy), r)),
		"<script>", "20.0 ms", "the other 4\n26.0 ms")
}

func TestMemory(t *testing.T) {
	withMemory := func(capacity int64, devices, samples int, results ...result.Result) *result.Report {
		for i := range results {
			device := result.DeviceMemory{Capacity: capacity}
			for j := range samples {
				used := min(16<<30, int64(j%500+1)*int64(i+1)<<23)
				start := results[i].Time * result.Seconds(j) / result.Seconds(samples)
				device.Samples = append(device.Samples, result.Sample{Start: start, Low: used * 3 / 4, High: used})
			}
			if results[i].Verdict.Runs() {
				results[i].Timeline = &result.Timeline{Memory: slices.Repeat([]result.DeviceMemory{device}, devices)}
			}
		}
		return reportOf("add", results...)
	}
	check(t, "one", Memory(withMemory(80<<30, 1, 1, run("h100", policy.Copy, time.Second))), "peak 8 MiB of 80 GiB")
	check(t, "all", Memory(withMemory(16<<30, 1, result.MaxSamples, allPolicies(4, "t4")...)),
		"capacity", "peak 16 GiB of 16 GiB", "out of memory")
	check(t, "devices", Memory(withMemory(16<<30, 2, 9, run("node", policy.Copy, time.Second))), "copy, device 1")
	check(t, "failing", Memory(withMemory(1, 1, 1, failure("t4", policy.Copy))), "out of memory")
	check(t, "instant", Memory(withMemory(0, 1, 0, run("t4", policy.Copy, 0))))
	check(t, "names", Memory(withMemory(16<<30, 1, 5, awkward()...)), "copy on узел")
}

func TestSpeedup(t *testing.T) {
	check(t, "one", Speedup(reportOf("add", run("t4", policy.Copy, time.Millisecond))),
		"1.00×", "The baseline is copy on t4")
	check(t, "machines", Speedup(reportOf("add", allPolicies(1.2, "t4", "a100-pcie4", "gh200")...)),
		"Speedup by machine", "3.00×", "out of memory")
	check(t, "decades", Speedup(reportOf("add", allPolicies(8, "t4")...)), "0.125×")
	check(t, "failing", Speedup(reportOf("add", failure("t4", policy.Copy), failure("t4", policy.Managed))),
		"out of memory")
	check(t, "instant", Speedup(reportOf("empty", run("t4", policy.Copy, 0))))
	check(t, "names", Speedup(reportOf(awkwardNames[0], awkward()...)), awkwardNames[0])
}

func TestScatter(t *testing.T) {
	c := Comparison{
		Title:     "Predicted against measured",
		Subtitle:  "made-up cases",
		XTitle:    "Measured",
		YTitle:    "Predicted",
		Unit:      string(machine.Seconds),
		Tolerance: 0.25,
	}
	check(t, "none", Scatter(c))
	c.Points = []Point{{Observed: 1e-3, Predicted: 1e-3}}
	check(t, "one", Scatter(c), "within a factor of 1.25", "Measured", "Predicted")
	groups := []string{"copies", "faults", "prefetch", "oversubscription", "zero copy", "allocation", "APU"}
	groups = append(groups, awkwardNames...)
	c.Points = []Point{{Observed: 1}, {Observed: math.NaN(), Predicted: 1}, {Observed: 1, Predicted: math.Inf(1)}}
	for i := range 70 {
		observed := 1e-5 * math.Pow(1.25, float64(i))
		predicted := observed * math.Exp(0.4*math.Sin(float64(i*i)))
		c.Points = append(c.Points, Point{groups[i%len(groups)], observed, predicted, predicted / 1.4, predicted * 1.3})
	}
	check(t, "many", Scatter(c), "3 of 73", "100 us\n", "10 s\n")
}

func TestEveryPolicyHasItsOwnColorAndMarker(t *testing.T) {
	rows := append(policy.All(), result.Advised, "other")
	for i, p := range rows {
		style := policyStyle(string(p))
		for _, earlier := range rows[:i] {
			other := policyStyle(string(earlier))
			if style.color == other.color || style.shape == other.shape && style.hollow == other.hollow {
				t.Errorf("%s and %s share a colour or a marker", earlier, p)
			}
		}
	}
}

func TestPolicyNamesAreWholeOnAPhone(t *testing.T) {
	svg := Breakdown(reportOf("add", allPolicies(1.2, "t4")...)).SVG(minWidth)
	if strings.Contains(svg, "…") {
		t.Errorf("a label is shortened:\n%s", svg)
	}
}
