package survey

import (
	"cmp"
	"maps"
	"slices"

	"github.com/usmsim/usmsim/model/internal/dataflow"
	"github.com/usmsim/usmsim/model/usage"
	"github.com/usmsim/usmsim/traces"
)

// Describe surveys a trace in the detail that the adviser needs.
func Describe(flow *dataflow.Flow, source traces.Source, scale float64) (*usage.Program, error) {
	s := New(flow, scale)
	d := &detailer{
		survey:  s,
		byName:  map[string]*usage.Buffer{},
		states:  map[*Usage]*useState{},
		kernels: map[string]*kernelUses{},
		freed:   map[sizeClass]*Usage{},
	}
	s.details = d
	if err := flow.Walk(source, s.Add); err != nil {
		return nil, err
	}
	program := &usage.Program{Events: s.Events, OpenMP: s.OpenMP}
	for _, u := range s.Usages {
		d.finish(u)
		program.DependsOnMaps = program.DependsOnMaps || u.Buffer.Mapped && u.Buffer.Separate != nil
	}
	for _, kernel := range d.kernels {
		for _, a := range kernel.arguments {
			a.buffer.IsSwapped = a.buffer.IsSwapped || a.isSwapped()
		}
	}
	program.Groups = d.groups(flow)
	for i := range flow.Divergences {
		program.Divergences = append(program.Divergences, d.describeDivergence(&flow.Divergences[i]))
	}
	return program, nil
}

// finish adds what the data flow and the survey know of one buffer.
func (d *detailer) finish(u *Usage) {
	flow := u.Buffer
	for _, home := range flow.Homes {
		b := d.byName[home.Name]
		if !slices.Contains(b.DeviceBuffers, flow.Name) {
			b.DeviceBuffers = append(b.DeviceBuffers, flow.Name)
		}
		_, offset := flow.Home(0, nil)
		b.IsStaged = b.IsStaged || offset != 0 || flow.IsStaging() && len(flow.Homes) == 1
	}
	if len(flow.Homes) > 0 {
		return
	}
	state := d.stateOf(u)
	b := state.buffer
	b.Born = cmp.Or(b.Born, u.Born)
	b.Died = max(b.Died, u.Died)
	b.Devices = max(b.Devices, len(u.Devices()))
	b.IsSharedByDevices = b.IsSharedByDevices || u.IsSharedByDevices()
	b.HasMaps = b.HasMaps || u.HasMaps
	b.IsRemapped = b.IsRemapped || flow.IsRemapped
	mayHaveMissed := !state.hasKnownKernelAccess || dataflow.IsFixed(flow.Memory)
	b.IsAssumed = b.IsAssumed || state.hasAssumedAccess && mayHaveMissed
	b.MayBeChunks = b.MayBeChunks || flow.MayBeChunks
	b.IsReadAtEnd = b.IsReadAtEnd || state.sinceKernel.Reads.Happens
	if flow.Separate != nil && b.KeptBecause == "" {
		b.KeptBecause = flow.Separate.String()
	}
	for _, t := range flow.Transfers {
		addTransfer(b, describeTransfer(t, flow))
	}
}

func describeTransfer(t *dataflow.Transfer, of *dataflow.Buffer) usage.Transfer {
	described := usage.Transfer{
		Site: t.Site, Op: t.Op, Kind: t.Kind, ToDevice: t.ToDevice, DeviceBuffer: t.Device, Resets: t.Resets,
	}
	switch {
	case of.IsUnknown || t.MinNeed == dataflow.Always:
		described.Need = usage.Always
	case t.Need == dataflow.Needless:
		described.Need = usage.Never
	case t.Need == dataflow.FirstRound:
		described.Need = usage.FirstRound
	default:
		described.Need = usage.Sometimes
	}
	return described
}

// addTransfer joins a transfer with that of the same line in an earlier allocation of the buffer.
func addTransfer(b *usage.Buffer, t usage.Transfer) {
	for i := range b.Transfers {
		known := &b.Transfers[i]
		same := known.Site == t.Site && known.Op == t.Op && known.Kind == t.Kind && known.ToDevice == t.ToDevice
		if !same || known.DeviceBuffer != t.DeviceBuffer {
			continue
		}
		known.Resets = known.Resets || t.Resets
		if known.Need != t.Need {
			known.Need = usage.Sometimes
		}
		return
	}
	b.Transfers = append(b.Transfers, t)
}

// groups joins the names whose allocations share a group of the data flow, since a policy is given by name.
func (d *detailer) groups(flow *dataflow.Flow) []*usage.Group {
	groupOf := map[string]*usage.Group{}
	for _, b := range d.buffers {
		groupOf[b.Name] = &usage.Group{Buffers: []*usage.Buffer{b}, IsPlaceable: true}
	}
	join := func(one, other string) {
		larger, smaller := groupOf[one], groupOf[other]
		if larger == smaller {
			return
		}
		if len(larger.Buffers) < len(smaller.Buffers) {
			larger, smaller = smaller, larger
		}
		for _, member := range smaller.Buffers {
			groupOf[member.Name] = larger
		}
		larger.Buffers = append(larger.Buffers, smaller.Buffers...)
	}
	for _, b := range flow.Buffers {
		if len(b.Homes) == 0 {
			join(b.Group.Buffers[0].Name, b.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(d.kernels)) {
		arguments := d.kernels[name].changingArguments()
		for _, b := range arguments {
			join(arguments[0].Name, b.Name)
		}
	}
	for _, b := range flow.Buffers {
		if namesake := groupOf[b.Name]; namesake != nil && namesake != groupOf[b.Group.Buffers[0].Name] {
			namesake.IsPlaceable = false
		}
	}

	var groups []*usage.Group
	isListed := map[*usage.Group]bool{}
	for _, b := range d.buffers {
		group := groupOf[b.Name]
		if !isListed[group] {
			isListed[group] = true
			slices.SortStableFunc(group.Buffers, func(x, y *usage.Buffer) int { return cmp.Compare(y.Bytes, x.Bytes) })
			groups = append(groups, group)
		}
	}
	return groups
}

func (d *detailer) describeDivergence(found *dataflow.Divergence) usage.Divergence {
	described := usage.Divergence{
		Buffer:      d.byName[found.Buffer.Name],
		NeedsUpdate: found.NeedsUpdate,
		IsPartial:   found.Span.Len() < found.Buffer.Bytes,
		WriteSite:   found.Write.Site,
		ReadSite:    found.Read.Site,
		Message:     found.String(),
	}
	switch {
	case found.Kind == dataflow.OutsideAllocation:
		described.Kind = usage.OutsideAllocation
	case found.Kind == dataflow.NotCopiedBack:
		described.Kind = usage.MissingDownload
	case found.Write.IsKernel():
		described.Kind = usage.MissingBoth
	default:
		described.Kind = usage.MissingUpload
	}
	return described
}
