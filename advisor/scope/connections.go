package scope

import (
	"slices"

	"github.com/polltune/polltune/model"
)

func (s *Scope) onlyGroupHere() (only *Facts) {
	if s.Cluster == nil && len(s.Named) == 1 {
		return s.Group(s.Named[0])
	}
	for _, f := range s.Groups {
		if len(f.Local) > 0 && only != nil {
			return nil
		} else if len(f.Local) > 0 {
			only = f
		}
	}
	return only
}

// joinConnections gives the only group here what was counted on the host's connections, if its
// members need just those. Any other number means that some belong to another group, or are not seen.
func (s *Scope) joinConnections() {
	for i := range s.Joined {
		o := &s.Joined[i]
		if o.Connections == nil {
			continue
		}
		if s.Here != nil && s.Here.needs(o.Connections) && !s.Here.tooIdleFor(o) {
			o.Group, o.Members = s.Here.Group.Name, model.Some(max(1, len(s.Here.Local)))
		}
		for _, f := range s.Groups {
			// Behind NAT no member is matched, but a group that was named is the one that polltune was put beside.
			if len(f.Local) > 0 || f.coverage.by == counted || len(s.Named) > 0 && s.Host.ProcessGiven {
				f.Process = *o.Connections
			}
		}
	}
}

func (f *Facts) needs(seen *model.FetchConnections) bool {
	if f.Cluster == nil {
		return seen.PerBroker == 1 && seen.Processes <= 1
	}
	var least, most, working int
	for _, i := range f.Local {
		assigned, known := f.Members[i].Assigned, len(f.ByConnection(i))
		// A partition of a topic that is not watched may be on any broker.
		possible := known + len(slices.DeleteFunc(slices.Clone(assigned), func(tp model.TopicPartition) bool { return f.Cluster.Partition(tp) != nil }))
		if !f.Traits.ConnectionPerPartition {
			possible = min(possible, max(known, len(f.Cluster.Brokers)))
		}
		least, most, working = least+max(known, min(1, len(assigned))), most+possible, working+min(1, len(assigned))
	}
	return f.Covered.Share == 1 && least <= seen.Count && seen.Count <= most && (f.Traits.ConnectionPerPartition || seen.PerBroker <= working)
}

// tooIdleFor reports that the connections bring records though the local members have had none to read. They are
// then a neighbour's: an idle consumer's own connections show only after some seconds.
func (f *Facts) tooIdleFor(o *model.Observation) bool {
	// These are more than an empty response takes, with TLS and from a client that names every partition.
	const emptyResponse, emptyPartition = 150, 80
	if f.Cluster == nil {
		return false
	}
	held := f.Partitions(f.Local)
	unread := slices.ContainsFunc(f.Group.Partitions, func(p model.GroupPartition) bool {
		return p.Owner.Known && slices.Contains(f.Local, p.Owner.Value) && (p.Lag != model.Some[int64](0) || p.CommitRate.Value > 0)
	})
	return !unread && f.ProduceRate(held) == model.Some(0.0) &&
		model.Ratio(o.Recent.Bytes, o.Recent.Fetches).Value > float64(emptyResponse+emptyPartition*len(held))
}
