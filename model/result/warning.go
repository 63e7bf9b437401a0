package result

import "slices"

// A Warning is something that the answer rests on or leaves out.
type Warning struct {
	Code    string `json:"code"` // Programs should test this and not the message: it is stable across releases.
	Message string `json:"message"`
}

// The codes of the warnings that the outputs treat specially.
const (
	// CodeTooClose marks the rows of one machine that the model's uncertainty cannot tell from its best.
	CodeTooClose = "too-close"
	// CodeKernelTimeThreshold says how slow kernels with no stated time must be for the policy not to matter.
	CodeKernelTimeThreshold = "kernel-time-threshold"
	// CodeEstimatedKernelTime says that a kernel has no stated time, and is priced by its memory traffic.
	CodeEstimatedKernelTime = "estimated-kernel-time"
	// CodeDivergentCopies says that the program as it is depends on its maps making copies, which may be a bug.
	CodeDivergentCopies = "divergent-copies"
	// CodeUnknownReuse marks a row whose time is a LowerBound.
	CodeUnknownReuse = "unknown-reuse"
	// CodeKnowsFuture marks the row of an oracle.
	CodeKnowsFuture = "knows-future"
	// CodeOneThread marks a row whose time is mostly that of a kernel with one thread.
	CodeOneThread = "one-thread"
	// CodeTraceNote passes on one of the notes in a trace's header.
	CodeTraceNote = "trace-note"
	// CodeSameData marks a row that has IfChunks.
	CodeSameData = "same-data"
)

// HasWarning reports whether the row has a warning with this code.
func (r *Result) HasWarning(code string) bool {
	return slices.ContainsFunc(r.Warnings, func(w Warning) bool { return w.Code == code })
}
