package model

import (
	"errors"

	"github.com/usmsim/usmsim/traces"
)

var errReaderGone = errors.New("the events are no longer wanted")

// A readAhead is a source that decodes on one core while its caller works on another.
type readAhead struct {
	source traces.Source
}

// Unwrap returns the source whose events Read passes on, for traces.Validate.
func (r readAhead) Unwrap() traces.Source { return r.source }

// Read implements traces.Source.
func (r readAhead) Read(yield func(*traces.Event) error) (traces.Header, error) {
	batches := make(chan []*traces.Event, 1)
	stop := make(chan struct{})
	var header traces.Header
	var readErr error
	go func() {
		defer close(batches)
		header, readErr = r.readBatches(batches, stop)
	}()

	for batch := range batches {
		for _, e := range batch {
			if err := yield(e); err != nil {
				close(stop)
				// The caller may close the source as soon as this returns, so the goroutine must have ended.
				for range batches { //nolint:revive // The loop only waits.
				}
				return traces.Header{}, err
			}
		}
	}
	return header, readErr
}

// readBatches sends all events before an error too, since the caller may find an earlier error in them.
func (r readAhead) readBatches(batches chan<- []*traces.Event, stop <-chan struct{}) (traces.Header, error) {
	var batch []*traces.Event
	batchedWeight := 0
	header, err := r.source.Read(func(e *traces.Event) error {
		batch = append(batch, e)
		batchedWeight += weight(e)
		if batchedWeight < chunkWeight {
			return nil
		}
		batches <- batch
		batch = make([]*traces.Event, 0, len(batch))
		batchedWeight = 0
		select {
		case <-stop:
			return errReaderGone
		default:
			return nil
		}
	})
	batches <- batch
	return header, err
}
