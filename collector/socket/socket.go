// Package socket measures a consumer's fetches from the kernel's TCP counters.
//
// A consumer has one fetch in flight on each connection, so the segments that it sends count its
// fetches and the bytes that it receives give their size. That holds in any language and through
// TLS, and Linux shows the counters to every process in the network namespace.
package socket

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"strings"
	"time"

	"github.com/polltune/polltune/collector"
	"github.com/polltune/polltune/model"
)

// The reasons for which Collect has no figures.
var (
	ErrUnavailable = errors.New("the kernel's TCP counters are unavailable")
	ErrNoConsumer  = errors.New("no connection to the brokers is making fetches")
	ErrNobodyHere  = errors.New("no group has a member here: give --group or --pid to measure this host's connections all the same")
	ErrAmbiguous   = errors.New("the consumer's connections cannot be told from others")
)

// Target is what is known of the cluster and of the application's client.
type Target collector.Request

// kernel is the part of the operating system that a Source reads.
type kernel interface {
	// dump lists the connections to those remote ports.
	dump(remote ports) ([]connection, error)
	// closed returns the last counters of the connections to those ports that ended since the previous call.
	closed(remote ports) []connection
	// refresh reads one connection again.
	refresh(c connection) (counters, error)
	// listening returns the local ports that accept connections.
	listening() (map[uint16]bool, error)
	close()
}

// Source reads the counters. It is not safe for concurrent use.
type Source struct {
	open      func() (kernel, error)
	kernel    kernel
	processes processes
	resolver  resolver
	prober    prober

	// tracked holds every connection of the last dump by cookie, and watched that dump's ports.
	tracked map[uint64]*tracked
	watched ports
	// listening has the local ports whose connections were accepted, and are left out. Only a Survey needs it.
	listening map[uint16]bool

	fetches, bytes float64
	last           time.Time
	window         model.Window
	habits         habits
	cpu            cpuClock
	// counting says that the last Collect gave a reading.
	counting bool
}

// New returns a Source for the process pid and its descendants or, if pid is 0, for the whole
// network namespace. It does no I/O.
func New(pid int) *Source {
	return &Source{
		open:      openKernel,
		processes: processes{root: "/proc", pid: pid},
		resolver:  resolver{lookup: net.DefaultResolver.LookupNetIP},
	}
}

// Close releases the Source's sockets.
func (s *Source) Close() {
	s.prober.stop()
	if s.kernel != nil {
		s.kernel.close()
		s.kernel = nil
	}
}

// Collect returns one observation, the total over every consumer found. Its Group is empty, and of its
// counts only Fetches, Bytes and, for a given process, CPUSeconds are known.
// Recent covers only stretches that were counted in full: after a gap, Window is zero again.
func (s *Source) Collect(ctx context.Context, now time.Time, request collector.Request) ([]model.Observation, error) {
	s.prober.stop()
	reading, err := s.collect(ctx, now, Target(request))
	if s.counting = err == nil; err != nil {
		return nil, err
	}
	return []model.Observation{reading}, nil
}

// RestartWindow makes the next counts begin at the last reading. Habits keep their longer history.
func (s *Source) RestartWindow() { s.window.Restart() }

func (s *Source) collect(ctx context.Context, now time.Time, target Target) (model.Observation, error) {
	// The host's other Kafka clients are costly to tell apart.
	if target.NobodyHere {
		return model.Observation{}, ErrNobodyHere
	}
	first := s.tracked == nil
	if err := s.update(target.ports()); err != nil {
		s.tracked, s.watched = nil, nil
		return model.Observation{}, err
	}
	elapsed := now.Sub(s.last)
	previous := s.last
	s.last = now
	app := s.application(s.brokers(ctx, now, target), target)
	sum := count(app, elapsed, target)
	markSharing(app, target)
	s.prober.start(s.kernel, app)
	before := s.totals()
	s.cpu.advance(&s.processes, app)
	if err := s.check(app, first); err != nil {
		return model.Observation{}, err
	}

	if sum.reclassified || !s.counting {
		s.habits.restart(previous)
	}
	if sum.reclassified || sum.gap || !s.counting {
		s.window = model.Window{}
		if !first && !sum.gap {
			s.window.Add(previous, before)
		}
	}
	s.fetches += sum.fetches
	s.bytes += sum.bytes
	reading := model.Observation{Source: model.SourceSocket, At: now, Totals: s.totals(), Connections: describe(app)}
	if first {
		s.habits.restart(now)
	} else {
		s.habits.fill(reading.Connections, sum, now, elapsed)
	}
	reading.Recent, reading.Window = s.window.Add(now, reading.Totals)
	if sum.sizeUnknown || first && reading.Connections.Count == 0 {
		reading.Totals = model.Counts{} // standing still would read as a rate of zero
	}
	reading.Caveat = strings.Join(caveats(app, sum, reading, target, s.processes.pid), "; ")
	return reading, nil
}

func (s *Source) totals() model.Counts {
	return model.Counts{Fetches: model.Some(s.fetches), Bytes: model.Some(s.bytes), CPUSeconds: s.cpu.total}
}

func describe(app []*tracked) *model.FetchConnections {
	found := &model.FetchConnections{}
	perBroker := map[netip.AddrPort]int{}
	owners := map[owner]bool{}
	for _, c := range app {
		if c.fetching() {
			perBroker[c.remote]++
			owners[c.owner.owner] = true
			found.Count, found.PerBroker, found.Processes = found.Count+1, max(found.PerBroker, perBroker[c.remote]), len(owners)
		}
	}
	return found
}
