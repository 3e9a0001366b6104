package socket

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
)

// application returns the connections that the application has, or just had, to the brokers.
func (s *Source) application(brokers map[netip.AddrPort]bool, target Target) []*tracked {
	candidates := s.toBrokers(brokers, target)
	servers, meshes := map[owner]bool{}, map[owner]bool{}
	for _, c := range candidates {
		if c.server != nil {
			servers[c.server.owner] = true
			meshes[c.server.owner] = meshes[c.server.owner] || c.redirected
		}
	}
	var app, shortLived []*tracked
	// The brokers to which the application, and anyone else, lost what may be a fetch connection.
	dropped, othersDropped := map[netip.AddrPort]holder{}, map[netip.AddrPort]bool{}
	for _, c := range candidates {
		// A broker's replication and a proxy's upstream leg both look like a consumer.
		relay := c.owner.broker || servers[c.owner.owner] && !c.servedByOwner() || meshes[c.owner.owner] && !c.redirected
		drop := c.ended && (c.fetch || c.downloads())
		switch {
		case c.owner == holder{} && (c.ended || c.inode == 0):
			shortLived = append(shortLived, c)
		case !c.owner.polltune && !c.owner.other && !relay:
			app = append(app, c)
			if drop {
				dropped[c.remote] = c.owner
			}
		case drop:
			othersDropped[c.remote] = true
		}
	}
	// Nobody is known to hold a connection that opened and closed between two readings.
	// It is the application's if that was reconnecting to the same broker, and unknowable if others were too.
	for _, c := range shortLived {
		if holder, reconnecting := dropped[c.remote]; reconnecting && c.newlyOpened {
			c.owner, c.lost = holder, othersDropped[c.remote]
			app = append(app, c)
		}
	}
	return app
}

func (c *tracked) servedByOwner() bool { return c.server != nil && c.server.owner == c.owner.owner }

// toBrokers picks the connections whose remote address is a broker's, or is guessed to be.
func (s *Source) toBrokers(brokers map[netip.AddrPort]bool, target Target) []*tracked {
	var picked, rest []*tracked
	clients := map[owner]bool{}
	for _, c := range s.tracked {
		if c.toBroker = c.toBroker || brokers[c.remote]; c.toBroker {
			picked = append(picked, c)
			clients[c.owner.owner] = true
		} else {
			rest = append(rest, c)
		}
	}
	if !target.guessing() {
		return picked
	}
	for _, c := range rest {
		for _, seed := range target.addresses() {
			// A seed may be a load balancer that the application has long since hung up on.
			samePort := c.remote.Port() == seed.port && !brokersAreLocal(brokers)
			neighbourPort := brokers[netip.AddrPortFrom(c.remote.Addr(), seed.port)] && clients[c.owner.owner] && neighbours(seed.port).contain(c.remote.Port())
			if guessable(seed.port) && (samePort || neighbourPort) {
				picked = append(picked, c)
				break
			}
		}
	}
	return picked
}

func brokersAreLocal(brokers map[netip.AddrPort]bool) bool {
	return len(brokers) > 0 && !slices.ContainsFunc(slices.Collect(maps.Keys(brokers)), func(b netip.AddrPort) bool { return !b.Addr().IsLoopback() })
}

// check fails if the connections give no figure, or might give a wrong one.
func (s *Source) check(app []*tracked, first bool) error {
	// An idle consumer shows only once its connections have been watched for a while.
	if !slices.ContainsFunc(app, func(c *tracked) bool { return c.fetch || first }) {
		if s.processes.pid != 0 {
			return fmt.Errorf("%w in process %d: its consumer has not started, has stopped, or is busy with the records of one poll", ErrNoConsumer, s.processes.pid)
		}
		return fmt.Errorf("%w in this network namespace: the consumer runs elsewhere, is not running, or is busy with the records of one poll", ErrNoConsumer)
	}
	served := map[netip.AddrPort]bool{}
	for _, c := range app {
		if c.fetch && c.owner.pid == 0 && c.servedByOwner() && !c.redirected {
			served[c.remote] = true
		}
	}
	if len(served) > 1 {
		return fmt.Errorf("%w: local brokers or proxies share its user and cgroup; run polltune as that user", ErrAmbiguous)
	}
	return nil
}
