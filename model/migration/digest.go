package migration

import (
	"time"

	"github.com/usmsim/usmsim/model/internal/digest"
)

// Digest adds all state that can affect what the driver does from now on. It is for package model, which
// stops replaying a loop once the digest recurs.
//
// Times are relative to now, and those too old to matter all look alike. A field that is not added here
// needs a state tag that says why; package digesttest lists the tags, and a test checks them.
func (d *Driver) Digest(out *digest.Digest, now time.Duration) {
	out.Int(d.host.bytes)
	for _, g := range d.gpus {
		g.digest(out)
	}
	for _, r := range d.space.regions {
		out.Bool(r != nil)
		if r != nil {
			d.digestRegion(out, r, now)
		}
	}
}

func (g *gpu) digest(out *digest.Digest) {
	out.Bool(g.hasHadChunk, g.currentSlab != nil)
	out.Int(g.bytes, g.reservedBytes, g.committedBytes)
	if g.currentSlab != nil {
		out.Int(g.currentSlab.key)
	}
	for _, list := range []*evictionList{&g.used, &g.unused} {
		for c := range list.chunks {
			out.Int(c.block.key)
		}
		out.Int(-1) // The end of the list.
	}
}

func (d *Driver) digestRegion(out *digest.Digest, r *Region, now time.Duration) {
	out.Int(r.key, r.start, r.bytes, r.extraNotifications, int64(r.home.id), int64(r.wholeOn))
	out.Int(int64(r.hadChunkOn), int64(r.committedOn), int64(r.notifiedBy), int64(r.preferredDevices))
	out.Bool(r.isSystem, r.staysOnHost, r.prefersHost, r.readMostly, r.hostReserved)
	for _, b := range r.blocks {
		out.Bool(b != nil)
		if b != nil {
			d.digestBlock(out, b, now)
		}
	}
}

func (d *Driver) digestBlock(out *digest.Digest, b *block, now time.Duration) {
	digestMasks(out, &b.pages[host].resident, &b.pages[host].mapped)
	for device, c := range b.chunks {
		out.Int(int64(device), c.bytes(), int64(c.remoteAccesses))
		digestMasks(out, &b.on(device).resident, &b.on(device).mapped)
	}
	out.Int(-1) // The end of the devices.
	if b.users > 0 {
		// Only in an end block can these two change.
		digestMasks(out, b.allocated)
		out.Text(b.owner.Account.Name)
	}
	out.Bool(b.hostBacked, b.advice != nil, b.thrashing != nil)

	movedRecently := digestTime(out, b.moved, b.movedAt-now, max(d.maxLapse, d.maxRetryFilter))
	if movedRecently {
		out.Int(int64(b.movedTo))
	}
	if a := b.advice; a != nil {
		digestMasks(out, &a.readMostly, &a.readOnly)
		a.preferred.digest(out)
		a.accessedBy.digest(out)
	}
	if b.thrashing != nil {
		b.thrashing.digest(out, now, d.maxLapse)
	}
}

func (t *thrashing) digest(out *digest.Digest, now, lapse time.Duration) {
	digestMasks(out, &t.pages)
	t.pinned.digest(out)
	out.Int(int64(t.resetCount), int64(len(t.records)))
	out.Bool(t.thrashed)
	digestTime(out, t.thrashed && t.resetCount < maxResets, t.thrashedAt-now, epochLapses*lapse)
	for page := range len(t.records) * pagesPerGroup {
		record := t.records.get(page)
		if *record == (pageRecord{}) {
			continue
		}
		out.Int(int64(page), int64(record.events), int64(record.throttles))
		digestTime(out, record.moved, record.movedAt-now, lapse)
		isRunning := digestTime(out, record.until > 0, record.until-now, 0)
		if isRunning {
			out.Bool(record.throttling)
			out.Int(int64(record.unthrottled))
		}
	}
}

func (m processorMasks) digest(out *digest.Digest) {
	for p := range m {
		if !m[p].empty() {
			out.Int(int64(p))
			digestMasks(out, &m[p])
		}
	}
	out.Int(-1) // The end of the list.
}

func digestMasks(out *digest.Digest, masks ...*mask) {
	for _, m := range masks {
		for _, word := range m {
			out.Word(word)
		}
	}
}

// digestTime adds a time, given from now, if it is set and no older than maxAge. It reports whether it did.
func digestTime(out *digest.Digest, isSet bool, fromNow, maxAge time.Duration) bool {
	matters := isSet && -fromNow <= maxAge
	out.Bool(matters)
	if matters {
		out.Int(int64(fromNow))
	}
	return matters
}
