package planning

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"github.com/usmsim/usmsim/internal/units"
	"github.com/usmsim/usmsim/model/policy"
	"github.com/usmsim/usmsim/model/result"
	"github.com/usmsim/usmsim/model/usage"
	"github.com/usmsim/usmsim/traces"
)

const (
	often   = 3   // How many times make a pattern of something.
	clearly = 1.5 // The ratio of bytes that rounding to pages does not explain.
	// pageGroup is how much the driver moves together for one fault.
	pageGroup = 64 * units.KiB
)

// A diagnosis says why a buffer costs time. It is empty if a test finds nothing.
type diagnosis struct {
	cause   result.Cause
	problem string // A sentence.
	site    string // Where it shows, besides the allocation.
}

// bufferCosts is a group's main buffer, with what the group costs before and after a change.
type bufferCosts struct {
	buffer   *usage.Buffer
	bytes    float64 // Of the group.
	before   *result.Buffer
	after    *result.Buffer
	minimal  *result.Buffer // With the fewest copies; nil where the program's own are gone.
	from, to *trial
	policy   policy.Policy // That of the group before the change.
	// isUnchanged means that the group is still as the program has it.
	isUnchanged bool
}

// diagnose returns the first cause that the trace and the replays bear out.
func (a *adviser) diagnose(g int, from, to *trial) diagnosis {
	c := &bufferCosts{
		buffer:      a.main(g),
		bytes:       a.bytes(g),
		before:      &from.costs[g],
		after:       &to.costs[g],
		from:        from,
		to:          to,
		policy:      cmp.Or(from.of[g], from.whole),
		isUnchanged: from.of[g] == unchanged,
	}
	fewest := a.ideal[policy.Copy]
	// Data that is staged because it does not fit cannot do with the fewest copies.
	mustStream := c.buffer.IsStaged && c.bytes > float64(a.machine.Device.Memory)*float64(c.buffer.Devices)
	if c.isUnchanged && fewest.runs() && fewest.of[g] == policy.Copy && !mustStream {
		c.minimal = &fewest.costs[g]
	}
	for _, test := range []func(*bufferCosts) diagnosis{
		failure, stagedCopies, needlessCopies, needlessPrefetches, a.falseSharing, pingPong, a.oversubscription, sparseUse,
		repeatedAllocation,
	} {
		if d := test(c); d.cause != "" {
			return d
		}
	}
	return largestGain(c)
}

func (c *bufferCosts) diagnosis(cause result.Cause, site, format string, args ...any) diagnosis {
	problem := strconv.Quote(c.buffer.Name) + " " + fmt.Sprintf(format, args...) + "."
	return diagnosis{cause: cause, problem: problem, site: site}
}

func size[T int64 | float64](bytes T) string { return units.Bytes(int64(min(float64(bytes), 1<<62))) }

func at(site string) string {
	if site == "" {
		return ""
	}
	return " at " + site
}

// downloaded returns the bytes of a buffer that come back to the host, other than by eviction.
func downloaded(b *result.Buffer) int64 { return b.D2HBytes - b.EvictedBytes }

// received returns the bytes of a buffer that go to devices, from the host or from their peers.
func received(b *result.Buffer) int64 { return b.H2DBytes + b.PeerBytes }

func failure(c *bufferCosts) diagnosis {
	switch verdict := c.from.result.Verdict; verdict {
	case result.OK:
		return diagnosis{}
	case result.OutOfMemory:
		return c.diagnosis(result.Oversubscription, "",
			"takes %s, and the program runs out of memory%s", size(c.bytes), c.sparseness())
	default:
		return c.diagnosis(result.DoesNotRun, c.buffer.Device.Uses.Site,
			"is a reason why the program ends in %s", verdict)
	}
}

// sparseness returns a clause about how little of the buffer kernels touch, or "" if that is much.
func (c *bufferCosts) sparseness() string {
	device := &c.buffer.Device
	if device.Uses.Total == 0 || device.Touched > c.buffer.Bytes/8 {
		return ""
	}
	return "; kernels touch only " + size(device.Touched) + " of it in all"
}

// stagedCopies finds data that the program passes from one device to another by way of the host, although
// they have a peer link.
func stagedCopies(c *bufferCosts) diagnosis {
	b := c.buffer
	spared := c.before.D2HBytes - c.after.D2HBytes
	// Other copies back may be dropped too. Those are the cause if they are the greater part.
	isStaged := c.before.PeerBytes == 0 && spared > 0 && 2*c.after.PeerBytes >= spared
	if !isStaged || len(b.DeviceBuffers) == 0 || c.before.Breakdown[result.Copy] <= c.before.Breakdown[result.Fault] {
		return diagnosis{}
	}
	return c.diagnosis(result.CopyCost, b.Moves.Site,
		"passes from one device to another through the host%s, although they have a peer link: %s",
		at(b.Moves.Site), size(c.after.PeerBytes))
}

func needlessCopies(c *bufferCosts) diagnosis {
	b := c.buffer
	hasCopies := b.Moves.Total > 0 || c.from.whole.Movement() == policy.MapsPerKernel
	if c.minimal == nil || !hasCopies || c.before.Breakdown[result.Copy] <= c.before.Breakdown[result.Fault] {
		return diagnosis{}
	}
	in, out := float64(c.before.H2DBytes), float64(downloaded(c.before))
	neededIn, neededOut := float64(c.minimal.H2DBytes), float64(c.minimal.D2HBytes)
	once := c.bytes * b.Allocations
	isRepeated := in > clearly*max(neededIn, once) || out > clearly*max(neededOut, once) ||
		b.Moves.Total > often*often*b.Allocations && in+out > often*(neededIn+neededOut)
	site := b.Moves.Site
	unused := func(format string, args ...any) diagnosis {
		return c.diagnosis(result.UnusedCopy, site, format, args...)
	}
	switch {
	case b.Device.Uses.Total == 0 && neededIn+neededOut == 0 && in > 0:
		return unused("is copied to the device%s (%s), and no kernel touched it in this run", at(site), size(in))
	case b.Memory != traces.Managed && isRepeated:
		return c.diagnosis(result.RedundantMap, site,
			"is mapped or copied again and again%s: %s go to the device and %s come back, where %s and %s would do",
			at(site), size(in), size(out), size(neededIn), size(neededOut))
	case in > 0 && neededIn == 0:
		return unused("is copied to the device%s (%s), and no kernel read that data in this run", at(site), size(in))
	case out > 0 && neededOut == 0:
		return unused("is copied back%s (%s), and the host did not read that data in this run", at(site), size(out))
	case in > clearly*neededIn || out > clearly*neededOut:
		return unused("has %s copied%s, of which this run needed only %s",
			size(in+out), at(site), size(neededIn+neededOut))
	default:
		return diagnosis{}
	}
}

// needlessPrefetches finds a program's own prefetches that move far more than its kernels need.
func needlessPrefetches(c *bufferCosts) diagnosis {
	b := c.buffer
	isByPrefetches := c.before.Breakdown[result.Copy] > c.before.Breakdown[result.Fault]
	movesFarMore := float64(received(c.before)) > clearly*max(float64(received(c.after)), c.bytes)
	isPrefetched := c.isUnchanged && b.Memory == traces.Managed && b.HasHints && b.Moves.Total > 0
	if !isPrefetched || !isByPrefetches || !movesFarMore {
		return diagnosis{}
	}
	format := "is prefetched%s where it is not needed: %s go to the device, where %s would do"
	if b.Devices > 1 {
		format = "is prefetched%s to devices that each use only part of it: %s go to them, where %s would do"
	}
	return c.diagnosis(result.NeedlessPrefetch, b.Moves.Site, format,
		at(b.Moves.Site), size(received(c.before)), size(received(c.after)))
}

func (a *adviser) oversubscription(c *bufferCosts) diagnosis {
	before := c.from.result
	if c.to.result.Breakdown[result.Eviction] >= before.Breakdown[result.Eviction] {
		return diagnosis{}
	}
	return c.diagnosis(result.Oversubscription, "",
		"takes %s and competes for the device's %s, so the driver evicts and %s cross the link%s",
		size(c.bytes), size(a.machine.Device.Memory), size(before.Counters.H2DBytes+before.Counters.D2HBytes),
		c.sparseness())
}

func sparseUse(c *bufferCosts) diagnosis {
	moved := c.before.H2DBytes
	movesFarMore := float64(moved) >= 4*c.buffer.Device.Touched && moved > pageGroup
	if c.sparseness() == "" || !movesFarMore || 2*c.after.H2DBytes > moved {
		return diagnosis{}
	}
	return c.diagnosis(result.SparseUse, c.buffer.Device.Uses.Site,
		"has %s moved to the device%s", size(moved), c.sparseness())
}

func repeatedAllocation(c *bufferCosts) diagnosis {
	setUp := c.before.Breakdown[result.Allocation]
	if received(c.before)+c.before.D2HBytes == 0 {
		setUp += c.before.Breakdown[result.Fault] // First touches.
	}
	if c.buffer.Allocations < often || c.from.pool || 2*setUp < time.Duration(c.before.Time) {
		return diagnosis{}
	}
	return c.diagnosis(result.AllocationInLoop, "",
		"is allocated %.0f times, and setting up its memory takes %s",
		c.buffer.Allocations, units.Duration(setUp))
}

// shrunkPart returns the part of the time that a change shrinks most.
func shrunkPart(from, to *trial) result.Part {
	gains := from.result.Breakdown
	for part, d := range to.result.Breakdown {
		gains[part] -= d
	}
	return gains.Largest()
}

// causeOfGain names that part as a cause, for a change that is about no one buffer.
func causeOfGain(from, to *trial) result.Cause {
	if !from.runs() {
		return result.DoesNotRun
	}
	none := new(result.Buffer)
	return largestGain(&bufferCosts{buffer: new(usage.Buffer), before: none, after: none, from: from, to: to}).cause
}

// largestGain is the diagnosis where no test finds a better one.
func largestGain(c *bufferCosts) diagnosis {
	b := c.buffer
	part := shrunkPart(c.from, c.to)
	spent := units.Duration(c.before.Breakdown[part])
	moved := size(received(c.before) + c.before.D2HBytes)
	kernelSite := b.Device.Uses.Site
	memory := cmp.Or(c.policy.Allocator().Memory(), b.Memory)
	isPageable := memory != traces.Pinned && memory != traces.Managed && memory != traces.Device
	isInCalls := part == result.Copy || part == result.Launch
	switch {
	case part == result.Allocation:
		return c.diagnosis(result.AllocationCost, "",
			"takes %s to allocate, pin, touch for the first time and free", spent)
	case part == result.Fault || part == result.Eviction:
		return c.diagnosis(result.PageFaults, kernelSite, "is provided and moved by page faults, which take %s", spent)
	case part == result.Remote:
		return c.diagnosis(result.RemoteAccess, kernelSite,
			"is used over the link: %s, which takes %s", size(c.before.RemoteBytes+c.before.PeerBytes), spent)
	case isInCalls && memory == traces.Device && b.Moves.Total > 0 && received(c.before)+c.before.D2HBytes == 0:
		// The bytes of a copy are charged to its host end.
		return c.diagnosis(result.CopyCost, b.Moves.Site, "is copied from or to other buffers, and each copy takes a call")
	case isInCalls && b.HasMaps && c.before.Breakdown[result.Copy] == 0:
		return c.diagnosis(result.CopyCost, b.Moves.Site, "is named in maps, which take time even where they copy nothing")
	case part == result.Copy && isPageable:
		return c.diagnosis(result.PageableCopy, b.Moves.Site,
			"is copied from or to pageable memory: %s, which takes %s", moved, spent)
	case isInCalls:
		return c.diagnosis(result.CopyCost, b.Moves.Site, "has %s copied, with the calls that this takes", moved)
	default:
		return c.diagnosis(result.SlowMemory, kernelSite,
			"lies in memory that is slower to use on this machine than another kind")
	}
}
