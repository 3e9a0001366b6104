package scope

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/polltune/polltune/model"
	"github.com/polltune/polltune/model/human"
)

// Members is some of a group's members.
type Members struct {
	Indexes []int
	// Share is the part of them that is meant. It is below 1 when the application
	// has fewer consumers than there are members that could be its own.
	Share float64
}

// Count is how many consumers are meant.
func (m Members) Count() float64 { return m.Share * float64(len(m.Indexes)) }

// Everyone is all of the group's members.
func (f *Facts) Everyone() Members {
	return Members{f.where(func(*model.Member) bool { return true }), 1}
}

func (f *Facts) where(chosen func(*model.Member) bool) (indexes []int) {
	for i := range f.Members {
		if chosen(&f.Members[i]) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// coverage says how Covered was found.
type coverage struct {
	by        basis
	consumers int
}

type basis int

const (
	wholeGroup basis = iota
	matched
	counted
	followed
	// These two stand in for consumers that join no group.
	assigned
	committed
)

// Coverage says in words which members are covered.
func (f *Facts) Coverage() string {
	members := len(f.Members)
	switch {
	case f.coverage.by == assigned:
		return human.Count(members, "consumer") + " in this process that assigned the partitions without joining"
	case f.coverage.by == committed:
		return human.Count(members, "consumer") + " that assigned the partitions without joining; every partition with a commit is taken to be read here"
	case members == 0:
		return ""
	case f.coverage.by == matched:
		return fmt.Sprintf("%s of %d", human.Count(f.coverage.consumers, "local member"), members)
	case f.coverage.by == counted:
		return fmt.Sprintf("the application's %s, of %s; the broker's addresses and client ids do not show which they are",
			human.Count(f.coverage.consumers, "consumer"), human.Count(members, "member"))
	case f.coverage.by == followed:
		return fmt.Sprintf("1 member of %d, taken at random because none runs here", members)
	default:
		return "all " + human.Count(members, "member")
	}
}

// address tells whether a broker's view of a member's address is this host.
type address func(host string) bool

func locate(cluster *model.Cluster, host model.Host) address {
	// Unless the brokers are on this machine too, a member on loopback is behind the broker's own proxy.
	loopbackIsHere := cluster != nil && slices.ContainsFunc(cluster.Brokers, func(broker model.Broker) bool {
		parsed, err := netip.ParseAddr(broker.Host)
		return broker.Host == "localhost" || (err == nil && parsed.IsLoopback())
	})
	return func(text string) bool {
		parsed, err := netip.ParseAddr(text)
		if parsed = parsed.Unmap().WithZone(""); parsed.IsLoopback() {
			return loopbackIsHere
		}
		return err == nil && slices.Contains(host.Addresses, parsed)
	}
}

// findMembers finds the members that run here: by address, narrowed by the client ids that the
// application reports. Behind NAT only the ids are left, and replicas often share those.
func (f *Facts) findMembers(here address, direct []*model.Observation) {
	var ids []string
	consumers := 0
	for _, o := range direct {
		ids, consumers = append(ids, o.ClientIDs...), max(consumers, len(o.ClientIDs), o.Members.Value)
	}
	named := func(m *model.Member) bool { return slices.Contains(ids, m.ClientID) }
	f.Local = f.where(func(m *model.Member) bool { return here(m.Host) && (len(ids) == 0 || named(m)) })
	candidates := f.Local
	if len(candidates) == 0 && len(ids) > 0 {
		if candidates = f.where(named); len(candidates) <= consumers {
			f.Local = candidates
		}
	}
	if len(candidates) == 0 {
		candidates = f.Everyone().Indexes
	}
	f.Covered = Members{candidates, 1}
	switch {
	case consumers > 0 && consumers < len(candidates):
		f.Covered.Share, f.coverage = float64(consumers)/float64(len(candidates)), coverage{counted, consumers}
	case len(f.Local) > 0:
		f.coverage = coverage{matched, len(f.Local)}
	}
}

// standIn gives members to a group that has commits and none, if the application fetches all the same,
// as Flink's does. It shares their partitions among the application's consumers: all that have a commit, unless the agent has seen which.
func (s *Scope) standIn(f *Facts, direct []*model.Observation) bool {
	if len(f.Members) > 0 || f.Group.State == "" || f.Group.Status == model.StatusStopped {
		return false
	}
	var held []model.TopicPartition
	consumers := 0
	for _, o := range direct {
		held, consumers = append(held, o.Assigned...), max(consumers, o.Members.Value)
	}
	for i := range s.Joined {
		if seen := s.Joined[i].Connections; seen != nil && consumers == 0 && s.Host.ProcessGiven && len(s.Named) == 1 {
			consumers = seen.PerBroker
		}
	}
	// A group that has had members keeps their protocol, and its consumers may only be joining again.
	if consumers == 0 || f.Group.ProtocolType != "" && f.Group.CommitRate.Value == 0 || len(f.Group.Partitions) == 0 {
		return false
	}
	by := assigned
	if len(held) == 0 {
		for _, partition := range f.Group.Partitions {
			by, held = committed, append(held, partition.TopicPartition)
		}
	}
	slices.SortFunc(held, model.TopicPartition.Compare)
	held = slices.Compact(held)
	f.SelfAssigned, f.Members = true, make([]model.Member, min(consumers, len(held)))
	for i, tp := range held {
		member := &f.Members[i%len(f.Members)]
		member.ID, member.Assigned = fmt.Sprint("self-assigned-", i%len(f.Members)), append(member.Assigned, tp)
	}
	f.Covered = f.Everyone()
	f.Local, f.coverage = f.Covered.Indexes, coverage{by, len(f.Members)}
	return true
}

// follow gives the shadow a covered member that keeps up, and stays with it for as long as it does.
func (f *Facts) follow(memory *remembered) {
	// The shadow imitates neither a fetch for each partition nor a share group.
	if f.Unread || f.snapshot.HealthOf(model.SourceShadow) == nil || f.Traits.ConnectionPerPartition || f.Group.Type == "share" {
		return
	}
	candidates := slices.DeleteFunc(slices.Clone(f.Covered.Indexes), func(i int) bool { return !f.keepsUp(i) })
	if len(candidates) == 0 {
		return
	}
	at := slices.IndexFunc(candidates, func(i int) bool { return f.Members[i].ID == memory.followed })
	if at < 0 {
		at = int(f.snapshot.Host.Seed % uint64(len(candidates)))
	}
	f.Followed, memory.followed = model.Some(candidates[at]), f.Members[candidates[at]].ID
}

// Directory answers the direct sources' questions about a cluster before they are read.
type Directory struct {
	cluster *model.Cluster
	here    address
}

// NewDirectory accepts a nil cluster.
func NewDirectory(cluster *model.Cluster, host model.Host) Directory {
	return Directory{cmp.Or(cluster, &model.Cluster{}), locate(cluster, host)}
}

// AnyoneHere reports whether any group has a member at this host's addresses.
func (d Directory) AnyoneHere() bool {
	return slices.ContainsFunc(d.cluster.Groups, func(g *model.Group) bool {
		return slices.ContainsFunc(g.Members, func(m model.Member) bool { return d.here(m.Host) })
	})
}

// GroupOf returns the group of the consumer on this host that has the client id, or "" if that cannot be told.
func (d Directory) GroupOf(clientID string) string {
	var local, anywhere []string
	for _, group := range d.cluster.Groups {
		for _, member := range group.Members {
			if member.ClientID == clientID {
				if anywhere = append(anywhere, group.Name); d.here(member.Host) {
					local = append(local, group.Name)
				}
			}
		}
	}
	for _, groups := range [][]string{slices.Compact(local), slices.Compact(anywhere)} {
		if len(groups) == 1 {
			return groups[0]
		}
	}
	return ""
}
