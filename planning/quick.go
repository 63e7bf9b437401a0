package planning

import (
	"context"
	"errors"
	"math"
	"sync/atomic"

	"github.com/usmsim/usmsim/model"
	"github.com/usmsim/usmsim/model/machine"
	"github.com/usmsim/usmsim/model/result"
	"github.com/usmsim/usmsim/traces"
)

// These are in steps of effort, of which a second has some twenty million. They are counts and no
// times, so that the same input gives the same answer.
const (
	// maxQuickSearch is what the adviser may spend on the answer to a replay.
	maxQuickSearch = 24_000_000
	// maxQuickReplay is the effort of a replay beyond which a search seldom ends within that.
	maxQuickReplay = maxQuickSearch / 4

	// A replay's own count leaves out setting up its buffers, and passing over the events after a failure.
	effortPerBuffer = 16
	effortPerEvent  = 2
	// devicesToDouble is the number of devices with which a step takes twice as long as with one.
	devicesToDouble = 32
)

var errOverBudget = errors.New("the search for advice is over its budget")

// A budget bounds the effort of all replays of a search. Whether it runs out does not depend on their order.
type budget struct {
	limit int64
	spent atomic.Int64
}

func unlimitedBudget() *budget { return &budget{limit: math.MaxInt64} }

// spend counts some effort on a machine, and returns errOverBudget once there has been too much.
func (b *budget) spend(effort int64, m *machine.Machine) error {
	if b.spent.Add(effort+effort*int64(len(m.Devices())-1)/devicesToDouble) > b.limit {
		return errOverBudget
	}
	return nil
}

// AdviseIfQuick returns the advice that the answer to a replay rests on. It returns nil where advice would not
// change that answer, or where the search is long.
func AdviseIfQuick(
	ctx context.Context, source traces.Source, options model.Options, replay *result.Report,
) (*result.Report, error) {
	if !replay.IsChoiceForOneProgram() || replay.Effort > maxQuickReplay {
		return nil, nil
	}
	options.Memory = false
	options.Timeline = false
	options.Chosen = nil
	options.Progress = nil
	advice, err := adviseWithin(ctx, source, options, &budget{limit: maxQuickSearch})
	if errors.Is(err, errOverBudget) {
		return nil, nil
	}
	return advice, err
}
