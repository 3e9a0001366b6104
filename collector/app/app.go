// Package app reads what an application publishes about its own consumers:
// the Java client's metrics through Micrometer or the JMX exporter, and those
// of polltune's hook.
//
// Counts come from differences of totals, because the client's own averages
// mislead: its fetch size is uncompressed, and an idle consumer's idle ratio
// is a half. What cannot be derived honestly stays unknown.
package app

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/polltune/polltune/collector"
	"github.com/polltune/polltune/model"
)

// Source scrapes one endpoint. It is not safe for concurrent use.
type Source struct {
	endpoint *endpoint
	cpu      cpuClock
	// groupOf remembers members' groups, since a rebalance hides them for a while.
	groupOf map[string]string
	java    map[string]*javaGroup
	hooks   HookReader
}

// New checks the URL, which may hold a user and password, and does not connect.
func New(url string) (*Source, error) {
	endpoint, err := newEndpoint(url)
	if err != nil {
		return nil, err
	}
	return &Source{endpoint: endpoint}, nil
}

// Close drops the idle connection.
func (s *Source) Close() { s.endpoint.client.CloseIdleConnections() }

// RestartWindow makes the next observations count from the last scrape.
func (s *Source) RestartWindow() {
	s.hooks.RestartWindow()
	for _, group := range s.java {
		group.history.Restart()
	}
}

// Collect scrapes once and returns an observation for each group that the
// application consumes in, watched or not, sorted by name. Consumers whose
// group cannot be told share one with an empty name. Rates and most means need
// a second call.
func (s *Source) Collect(ctx context.Context, now time.Time, request collector.Request) ([]model.Observation, error) {
	p, took, err := s.endpoint.scrape(ctx)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", s.endpoint.shown, err)
	}
	// A cold JVM can take a good part of a short window to answer.
	now = now.Add(took)
	cpu := s.cpu.read(now, p.process)
	found := append(s.observeJava(now, p, request.GroupOf, cpu), s.hooks.observe(now, p, cpu)...)
	if len(found) == 0 {
		return nil, fmt.Errorf("%s has no Kafka consumer metrics: the consumer has not started, or is not bound to Micrometer, the JMX exporter or polltune's hook", s.endpoint.shown)
	}
	slices.SortStableFunc(found, func(a, b model.Observation) int { return cmp.Compare(a.Group, b.Group) })
	return found, nil
}

func (s *Source) observeJava(now time.Time, p *page, joined func(clientID string) string, cpu model.Maybe[float64]) []model.Observation {
	s.groupOf = groupsOf(p, joined, s.groupOf)
	clients := map[string]map[string]*javaClient{}
	for id, group := range s.groupOf {
		entry(clients, group, func() map[string]*javaClient { return map[string]*javaClient{} })[id] = p.clients[id]
	}
	timers := listenerTimers(p.containers, clients)
	var found []model.Observation
	present := map[string]*javaGroup{}
	for name, members := range clients {
		present[name] = cmp.Or(s.java[name], &javaGroup{})
		found = append(found, present[name].observe(name, &javaReading{at: now, clients: members, timer: timers[name], cpu: cpu}))
	}
	s.java = present
	return found
}

// entry returns the map's value for key, adding a new one if there is none.
func entry[V any](m map[string]V, key string, create func() V) V {
	value, ok := m[key]
	if !ok {
		value = create()
		m[key] = value
	}
	return value
}
