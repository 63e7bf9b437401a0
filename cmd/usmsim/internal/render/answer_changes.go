package render

// This file words the adviser's changes as one instruction.

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/usmsim/usmsim/model/policy"
	"github.com/usmsim/usmsim/model/result"
)

// changes names the adviser's changes as an instruction.
func (a *answer) changes() string {
	var steps []string
	for _, f := range a.Changes {
		if len(f.Settings) > 0 {
			steps = append(steps, "set "+strings.TrimPrefix(f.Edit, "export "))
		}
	}
	steps = append(steps, a.placementSteps()...)
	isPool := func(f result.Finding) bool { return f.Policy == "" && len(f.Settings) == 0 }
	if slices.ContainsFunc(a.Changes, isPool) {
		steps = append(steps, "reuse freed memory")
	}
	return joinLast(steps, ", and ")
}

// copyEdits say what the policy copy amounts to for a buffer that the program copies already.
var copyEdits = map[result.Cause]string{
	result.RedundantMap: "hoist the maps or copies of %s out of the loop",
	result.UnusedCopy:   "drop the unused copies of %s",
}

// placementSteps names the policies that the advice gives the whole program and its buffers.
func (a *answer) placementSteps() (steps []string) {
	causes := map[string]result.Cause{}
	for _, f := range a.Changes {
		for _, buffer := range append([]string{f.Buffer}, f.Others...) {
			causes[buffer] = f.Cause
		}
	}
	placement := a.Target.Placement
	var byEdit, byPolicy grouping[string]
	for _, buffer := range slices.Sorted(maps.Keys(placement.Places)) {
		name := placement.Places[buffer]
		if edit := copyEdits[causes[buffer]]; edit != "" && name == string(policy.Copy) {
			byEdit.add(edit, buffer)
		} else {
			byPolicy.add(name, buffer)
		}
	}
	for _, edit := range byEdit.keys {
		steps = append(steps, fmt.Sprintf(edit, nameBuffers(byEdit.names[edit])))
	}

	var uses []string
	for _, name := range byPolicy.keys {
		uses = append(uses, name+" for "+nameBuffers(byPolicy.names[name]))
	}
	switch {
	case placement.Policy == a.Current.Policy:
	case len(uses) == 0:
		uses = []string{placement.Policy}
	default:
		uses = append(uses, placement.Policy+" for the rest")
	}
	switch {
	case len(uses) > maxNamed:
		return []string{fmt.Sprintf("give %d buffers policies of their own", len(placement.Places))}
	case len(uses) > 0:
		steps = append(steps, "use "+listAnd(uses))
	}
	return steps
}

func nameBuffers(names []string) string {
	switch len(names) {
	case 1:
		return fmt.Sprintf("%q", names[0])
	case 2:
		return fmt.Sprintf("%q and %q", names[0], names[1])
	}
	return fmt.Sprintf("%d buffers", len(names))
}
