package result

import "slices"

// An Action is what an Answer says to do.
type Action int

// The actions.
const (
	// NothingRuns means that no row is OK, and no change that was tried makes one so.
	NothingRuns Action = iota
	// OnlyBounds means that the rows that run have only lower bounds for their times.
	OnlyBounds
	// Compare means that the rows are not a choice for one program on one machine: there are several machines, or only
	// one row, or none for the program as it is.
	Compare
	// Keep means that the program is best left as it is.
	Keep
	// Switch means that the whole program should follow another policy.
	Switch
	// Edit means that the program should take the adviser's changes.
	Edit
)

// unsureRatio is the speedup below which a policy that cannot be told from the program is not worth a try.
const unsureRatio = 1.1

// An Answer is what every command that shows a replay begins with.
type Answer struct {
	Action Action
	// Current is the row of the program as it is, on the first machine. It may fail, and is nil if there is none.
	Current *Result
	// Best is the fastest comparable row of a whole policy, or nil.
	Best *Result
	// Target is the row that the action leads to: Current, Best or the advised row.
	Target *Result
	// Changes are the findings that lead to the advised row.
	Changes []Finding
	// IsSearched says that the adviser has tried each buffer on its own. Without that, Keep and Switch only rank the
	// whole policies, and are no advice: the adviser may find a better edit, or none that can be written.
	IsSearched bool
	// IsUnsure says that the model's error could undo the gain.
	IsUnsure bool
}

// IsChoiceForOneProgram reports whether a replay sets a program as it is against other policies, on one machine.
// Only then does advice change its Answer.
func (r *Report) IsChoiceForOneProgram() bool {
	return len(r.Results) > 1 && len(Machines(r.Results)) == 1 && r.currentRow() != nil
}

func (r *Report) currentRow() *Result {
	i := slices.IndexFunc(r.Results, func(row Result) bool { return row.Policy == r.Current })
	if i < 0 {
		return nil
	}
	return &r.Results[i]
}

// WithoutAdvice returns the replay within an adviser's report.
func (r *Report) WithoutAdvice() *Report {
	replay := *r
	replay.Findings = nil
	replay.Results = slices.DeleteFunc(slices.Clone(r.Results), func(row Result) bool { return row.Policy == Advised })
	return &replay
}

// Decide returns the answer of a replay. The adviser's report on the same question may be nil. If it is there it
// decides, since it knows which changes can be written and tries more of them.
func Decide(replay, advice *Report) Answer {
	a := Answer{Current: replay.currentRow(), Best: Best(replay.Results)}
	isChoice := replay.IsChoiceForOneProgram()
	a.IsSearched = isChoice && advice != nil
	if a.IsSearched && a.takeAdvice(advice) {
		return a
	}
	a.Target = a.Best
	switch {
	case FirstOK(replay.Results) == nil:
		a.Action = NothingRuns
	case a.Best == nil:
		a.Action = OnlyBounds
	case !isChoice:
		a.Action = Compare
	case a.Current.Verdict == OK && (a.IsSearched || !a.isWorthSwitching()):
		a.Action = Keep
		a.Target = a.Current
	default:
		a.Action = Switch
		a.IsUnsure = a.Current.IsTied
	}
	return a
}

// takeAdvice makes the answer an Edit, unless the adviser has found no change.
func (a *Answer) takeAdvice(advice *Report) bool {
	advised := &advice.Results[0]
	a.Changes = slices.DeleteFunc(slices.Clone(advice.Findings), func(f Finding) bool {
		return f.Cause == DivergentCopies
	})
	if len(a.Changes) == 0 || advised.Verdict != OK {
		return false
	}
	a.Action = Edit
	a.Target = advised
	a.IsUnsure = a.CannotTell(a.Current, advised)
	return true
}

// CannotTell reports whether the evidence cannot rank a row against a faster one, which is Best or an advised row.
func (a *Answer) CannotTell(row, faster *Result) bool {
	if row.Policy != Advised && faster.Policy != Advised {
		return row.IsTied
	}
	// The replay's own comparison with Best also tries other estimates of the accesses. It holds for a row no faster.
	tiesWithBest := row.Policy != Advised && row.IsTied && a.Best.IsAboutAsFast(faster)
	return tiesWithBest || row.MayMatch(faster)
}

func (a *Answer) isWorthSwitching() bool {
	ratio := TieRatio
	if a.Current.IsTied {
		ratio = unsureRatio
	}
	return Speedup(a.Current.Time, a.Best.Time) > ratio
}

// IsMostlyHostCode reports whether host code is most, but not all, of the fastest row's time, and so hides the
// differences between the rows.
func IsMostlyHostCode(rows []Result) bool {
	best := Best(rows)
	if best == nil {
		return false
	}
	host := HostTime(rows, best.Machine)
	return 2*host > best.Time && host < best.Time
}

// HostTime returns the time of the host code that all of one machine's rows have, of those that are OK.
func HostTime(rows []Result, machine string) Seconds {
	var times []Seconds
	for i := range rows {
		if rows[i].Machine == machine && rows[i].Verdict == OK {
			times = append(times, Seconds(rows[i].Breakdown[Host]))
		}
	}
	if len(times) == 0 {
		return 0
	}
	return slices.Min(times)
}
