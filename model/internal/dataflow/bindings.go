package dataflow

import (
	"cmp"
	"slices"

	"github.com/usmsim/usmsim/internal/spans"
	"github.com/usmsim/usmsim/traces"
)

const (
	// A loop over chunks is walked for three rounds and bindings are taken from the middle one, since
	// a pipeline may upload a chunk one round before it is used, and download it one round after.
	sampledRounds = 3
	middleRound   = 1
	// maxSampledLoops bounds how many such loops inside one another multiply the work.
	maxSampledLoops = 4
)

// A binder guesses which host range each use of a device buffer stands for. Data that was uploaded
// stands for the range that it came from, and data that a kernel created for the range that it is
// next downloaded to. A wrong guess does no harm, because every guess is checked.
type binder struct {
	catalog *catalog
	live    Slots[boundBuffer]
	buffers map[*Buffer]*boundBuffer

	loops   []*sampledLoop // Those around the current event.
	sampled int            // How many of them are walked for several rounds.
	muted   int            // How many of them are not in their middle round.
}

type sampledLoop struct {
	step  *Step
	depth int
	round int64
	end   Position // The position of its last use so far.
}

// A boundBuffer is what the binder knows of one buffer.
type boundBuffer struct {
	buffer *Buffer
	links  spans.Map[*link]
	uses   []linkedUse

	firstUpload   *link
	firstDownload *link
}

// A link ties some bytes of a device buffer to a host buffer. Its home is nil until a copy shows it.
type link struct {
	home   *Buffer
	offset int64
	// A copy whose host end moves has a step, and offset is then that of one round of its loop.
	step  int64
	loop  *sampledLoop
	round int64
	// previous is the link of the data that a kernel has overwritten, in case the new data is never downloaded.
	previous *link
}

// A linkedUse is the first of some uses in a row that have the same link.
type linkedUse struct {
	position Position
	link     *link
	loop     *sampledLoop // The innermost around it.
}

func (b *binder) add(step *Step) {
	e := step.Event
	switch e.Op {
	case traces.OpAlloc:
		buffer := b.catalog.byAlloc[step.Position]
		if b.buffers[buffer] == nil {
			b.buffers[buffer] = &boundBuffer{buffer: buffer}
		}
		b.live.Set(step.Slot(step.Position), b.buffers[buffer])
	case traces.OpFree:
		slot := step.Slot(step.Position)
		b.live[slot].links = nil
		b.live.Set(slot, nil)
	case traces.OpCopy:
		b.copy(step)
	case traces.OpRepeat:
		b.repeat(step)
	case traces.OpKernel, traces.OpHost:
		for i := range e.Accesses {
			a := &e.Accesses[i]
			if used := b.live[step.Slot(step.Access(i))]; used.buffer.Memory == traces.Device {
				b.use(used, step.Access(i), SpanOf(&a.Range, b.round(), used.buffer.Bytes), overwrites(a))
			}
		}
	}
}

func (b *binder) innermost() *sampledLoop {
	if len(b.loops) == 0 {
		return nil
	}
	return b.loops[len(b.loops)-1]
}

func (b *binder) round() int64 {
	if loop := b.innermost(); loop != nil {
		return loop.round
	}
	return 0
}

func (b *binder) repeat(step *Step) {
	loop := &sampledLoop{step: step, depth: len(b.loops), end: endOf(step)}
	b.loops = append(b.loops, loop)
	movesChunks := slices.ContainsFunc(step.Body, func(s Step) bool { return s.Event.FromStep != s.Event.ToStep })
	if movesChunks && step.Event.Count > 1 && b.sampled < maxSampledLoops {
		b.sampled++
		for loop.round = 0; loop.round < sampledRounds; loop.round++ {
			b.walk(step.Body, loop.round != middleRound)
		}
		b.sampled--
	} else {
		b.walk(step.Body, false)
	}
	b.loops = b.loops[:len(b.loops)-1]
}

func (b *binder) walk(body []Step, mute bool) {
	if mute {
		b.muted++
		defer func() { b.muted-- }()
	}
	for i := range body {
		b.add(&body[i])
	}
}

// endOf returns the position after a step and all that it holds.
func endOf(step *Step) Position {
	if len(step.Body) > 0 {
		return endOf(&step.Body[len(step.Body)-1])
	}
	return step.MapItem(len(step.Event.Maps), false)
}

func (b *binder) copy(step *Step) {
	e := step.Event
	from, to := b.live[step.Slot(step.Source())], b.live[step.Slot(step.Target())]
	fromSpan, toSpan := CopySpans(e, b.round(), from.buffer.Bytes, to.buffer.Bytes)
	fromDevice, toDevice := from.buffer.Memory == traces.Device, to.buffer.Memory == traces.Device
	switch {
	case fromDevice && toDevice:
		b.use(from, step.Source(), fromSpan, false)
		b.use(to, step.Target(), toSpan, true)
	case toDevice:
		upload := b.newLink(from.buffer, fromSpan.Start-toSpan.Start, e.FromStep-e.ToStep)
		to.firstUpload = cmp.Or(to.firstUpload, upload)
		to.links.Set(toSpan, upload)
		b.note(to, step.Target(), upload)
	case fromDevice:
		download := b.newLink(to.buffer, toSpan.Start-fromSpan.Start, e.ToStep-e.FromStep)
		from.firstDownload = cmp.Or(from.firstDownload, download)
		for _, l := range from.links.Within(fromSpan) {
			if l != nil && l.home == nil {
				*l = *download
			}
		}
		b.note(from, step.Source(), cmp.Or(firstLink(from.links, fromSpan), download))
	}
}

func (b *binder) newLink(home *Buffer, offset, step int64) *link {
	return &link{home: home, offset: offset, step: step, loop: b.innermost(), round: b.round()}
}

func firstLink(links spans.Map[*link], span spans.Span) *link {
	for _, l := range links.Within(span) {
		if l != nil {
			return l
		}
	}
	return nil
}

// use notes an access to a device buffer. One that overwrites uploaded data starts a new link.
func (b *binder) use(used *boundBuffer, position Position, span spans.Span, overwrites bool) {
	l := firstLink(used.links, span)
	if l == nil || overwrites && l.home != nil {
		l = &link{previous: l}
		used.links.Set(span, l)
	}
	b.note(used, position, l)
}

func (b *binder) note(used *boundBuffer, position Position, l *link) {
	if b.muted > 0 {
		return
	}
	use := linkedUse{position: position, link: l, loop: b.innermost()}
	// A long trace that is not folded into loops would otherwise keep an entry for each of its events.
	last := len(used.uses) - 1
	if last > 0 && used.uses[last].isLike(used.uses[last-1]) {
		used.uses = used.uses[:last]
		last--
	}
	if last < 0 || !use.isLike(used.uses[last]) {
		used.uses = append(used.uses, use)
	}
}

// isLike reports whether two uses are sure to have the same binding.
func (u linkedUse) isLike(other linkedUse) bool {
	if u.link == other.link {
		return u.loop == other.loop
	}
	isFixed := u.link.home != nil && u.link.step == 0 && other.link.step == 0
	return isFixed && u.link.home == other.link.home && u.link.offset == other.link.offset
}

// bindingAt returns what a link means for a use at some position, in all rounds of the link's loop.
func (l *link) bindingAt(use Position) binding {
	if l.step == 0 {
		return binding{home: l.home, offset: l.offset}
	}
	switch loop := l.loop; {
	case use < loop.step.Position:
		return binding{home: l.home, offset: l.offset}
	case use >= loop.end:
		// The loop has left the data of its last round behind.
		return binding{home: l.home, offset: l.offset + l.step*(loop.step.Event.Count-1-l.round)}
	case loop.round < sampledRounds:
		// The loop was walked only once.
		return binding{home: l.home, offset: l.offset, step: l.step, depth: loop.depth}
	default:
		return binding{home: l.home, offset: l.offset - l.step*middleRound, step: l.step, depth: loop.depth}
	}
}

// finish gives each device buffer its guesses, the most promising first.
func (b *binder) finish() {
	for buffer, bound := range b.buffers {
		first := cmp.Or(bound.firstDownload, bound.firstUpload)
		if first == nil {
			continue
		}
		guesses := []guess{bound.followingCopies(first)}
		// If following the copies fails, it may still stand for one fixed range, with the other copies kept.
		for _, l := range []*link{bound.firstDownload, bound.firstUpload} {
			if l != nil && l.step == 0 {
				guesses = append(guesses, guess{{binding: binding{home: l.home, offset: l.offset}}})
			}
		}
		for _, g := range guesses {
			isKnown := slices.ContainsFunc(buffer.guesses, func(known guess) bool { return slices.Equal(known, g) })
			if !isKnown && g.isPossible() {
				buffer.guesses = append(buffer.guesses, g)
			}
		}
		if len(buffer.guesses) == 0 {
			buffer.Separate = &Conflict{Kind: NoHome}
		}
	}
}

// followingCopies returns the guess in which each use has the binding of its own link.
func (b *boundBuffer) followingCopies(fallback *link) guess {
	var g guess
	for _, use := range b.uses {
		l := use.link
		if l.home == nil {
			l = cmp.Or(l.previous, fallback)
		}
		if bound := l.bindingAt(use.position); len(g) == 0 || g[len(g)-1].binding != bound {
			g = append(g, boundFrom{position: use.position, binding: bound})
		}
	}
	g[0].position = 0
	return g
}

// isPossible reports whether all homes of a guess can take a device buffer. A buffer with
// maps cannot, so that its merged memory shows just what unified memory would do to it.
func (g guess) isPossible() bool {
	return !slices.ContainsFunc(g, func(entry boundFrom) bool { return entry.binding.home.hasMaps })
}
