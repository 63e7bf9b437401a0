package model

import (
	"github.com/usmsim/usmsim/internal/spool"
	"github.com/usmsim/usmsim/traces"
)

// An eventCache keeps the events of the first pass, so that a file is decoded and validated only once. It holds one
// chunk of them as they are, and the earlier chunks in a spool.
type eventCache struct {
	spool   spool.Spool[[]traces.Event]
	spooled []spool.Key
	// isBroken means that the spool has failed, as on a full disk. Later passes must then read the file again.
	isBroken bool

	last       []traces.Event
	lastWeight int

	// ballast is never used. Each pass makes garbage of every event and keeps little, so the collector would run every
	// few milliseconds: it waits only until the heap has doubled.
	ballast []byte
}

const (
	ballastBytes = 16 << 20
	// chunksBeforeBallast spares a short trace that memory.
	chunksBeforeBallast = 32
)

func (c *eventCache) add(e *traces.Event) {
	if c.lastWeight >= chunkWeight {
		c.spoolLast()
	}
	if !c.isBroken {
		c.last = append(c.last, *e)
		c.lastWeight += weight(e)
	}
}

func (c *eventCache) spoolLast() {
	key, err := c.spool.Add(&c.last)
	if err != nil {
		c.close()
		c.isBroken = true
	} else {
		c.spooled = append(c.spooled, key)
	}
	if len(c.spooled) == chunksBeforeBallast {
		c.ballast = make([]byte, ballastBytes)
	}
	clear(c.last)
	c.last = c.last[:0]
	c.lastWeight = 0
}

// Read implements traces.Source. Its header is empty, since the first pass has the real one.
func (c *eventCache) Read(yield func(*traces.Event) error) (traces.Header, error) {
	for _, key := range c.spooled {
		events, err := c.spool.Get(key)
		if err != nil {
			return traces.Header{}, err
		}
		if _, err := (&traces.Trace{Events: *events}).Read(yield); err != nil {
			return traces.Header{}, err
		}
	}
	return (&traces.Trace{Events: c.last}).Read(yield)
}

// close removes the temporary file. A failure to do so is not worth failing the replay.
func (c *eventCache) close() { _ = c.spool.Close() }

// heldTrace returns the trace that a source only passes on, if that is in memory already, and else nil.
func heldTrace(source traces.Source) *traces.Trace {
	if wrapper, ok := source.(interface{ Unwrap() traces.Source }); ok {
		return heldTrace(wrapper.Unwrap())
	}
	trace, _ := source.(*traces.Trace)
	return trace
}
