package engine

import (
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"

	"github.com/polltune/polltune/model"
)

func localAddresses() []netip.Addr {
	// Without them, members are matched by client id alone.
	found, _ := net.InterfaceAddrs()
	var addresses []netip.Addr
	for _, address := range found {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil {
			addresses = append(addresses, prefix.Addr().Unmap())
		}
	}
	return addresses
}

// brokersAreLocal reports whether a member that a broker sees on loopback can
// be on this machine. Otherwise it is the broker's own proxy that is on loopback.
func (e *Engine) brokersAreLocal() bool {
	return e.cluster != nil && slices.ContainsFunc(e.cluster.Brokers, func(broker model.Broker) bool {
		address, err := netip.ParseAddr(broker.Host)
		return broker.Host == "localhost" || (err == nil && address.IsLoopback())
	})
}

// markLocal finds the members that run beside us: by address, narrowed by the
// client ids in the application's metrics. Replicas often share ids, so an id
// counts on its own only where a single member has it.
func markLocal(groups []*model.Group, observations []model.Observation, addresses []netip.Addr, loopbackIsLocal bool) {
	for _, group := range groups {
		var ids []string
		for _, observation := range observations {
			if observation.Group == group.Name {
				ids = append(ids, observation.ClientIDs...)
			}
		}
		holders := map[string]int{}
		for i := range group.Members {
			member := &group.Members[i]
			holders[member.ClientID]++
			host, err := netip.ParseAddr(member.Host)
			host = host.Unmap().WithZone("")
			here := err == nil && (host.IsLoopback() && loopbackIsLocal || !host.IsLoopback() && slices.Contains(addresses, host))
			member.Local = here && (len(ids) == 0 || slices.Contains(ids, member.ClientID))
		}
		if hasLocalMember(group) {
			continue
		}
		for i := range group.Members {
			member := &group.Members[i]
			member.Local = holders[member.ClientID] == 1 && slices.Contains(ids, member.ClientID)
		}
	}
}

func hasLocalMember(group *model.Group) bool {
	return slices.ContainsFunc(group.Members, func(m model.Member) bool { return m.Local })
}

// pickShadowed gives the shadow a member of each group to follow: a local one,
// else any. It stays with that member for as long as it qualifies.
func (e *Engine) pickShadowed(groups []*model.Group) {
	if e.sampler.shadow == nil || e.cluster == nil {
		return
	}
	picked := map[string]string{}
	for _, group := range groups {
		anyLocal := hasLocalMember(group)
		var candidates []string
		for _, member := range group.Members {
			if len(member.Assigned) > 0 && member.Local == anyLocal {
				candidates = append(candidates, member.ID)
			}
		}
		if slices.Contains(candidates, e.shadowed[group.Name]) {
			picked[group.Name] = e.shadowed[group.Name]
		} else if len(candidates) > 0 {
			picked[group.Name] = candidates[rand.IntN(len(candidates))]
		}
	}
	e.shadowed = picked
}
