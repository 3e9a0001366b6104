package app

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/polltune/polltune/model"
)

// javaReading is one group's Java consumers, by client id, in one scrape.
type javaReading struct {
	at      time.Time
	clients map[string]*javaClient
	timer   timer
	cpu     model.Maybe[float64]
}

func (r *javaReading) restartedSince(earlier *javaReading) bool {
	return !maps.EqualFunc(r.clients, earlier.clients, func(now, before *javaClient) bool { return !now.restartedSince(before) }) ||
		(r.cpu.Known && r.cpu.Value < earlier.cpu.Value)
}

// work is what a group's consumers did between two readings.
type work struct {
	model.Counts
	// drained is the client's own count of records, which is right in the long run even when Records is unknown.
	drained          model.Maybe[float64]
	secondsPerRecord model.Maybe[float64]
	commitsEveryPoll bool
	// fewPolls is set when polls under way hold too large a share of Records to divide them by Polls.
	fewPolls bool
}

func (r *javaReading) since(earlier *javaReading) work {
	zero := model.Some(0.0)
	w := work{Counts: model.Counts{Fetches: zero, Bytes: zero, Records: zero, Polls: zero, Commits: zero}, drained: zero}
	w.CPUSeconds = model.Growth(earlier.cpu, r.cpu)
	busy := zero
	for id, client := range r.clients {
		a := activity{earlier.clients[id], client, earlier.at, r.at}
		w.Fetches = plus(w.Fetches, a.growth(fetchTotal))
		w.Bytes = plus(w.Bytes, a.fetchBytes())
		w.Records = plus(w.Records, a.records())
		w.drained = plus(w.drained, a.growth(recordsTotal))
		w.Polls = plus(w.Polls, a.polls())
		w.Commits = plus(w.Commits, a.growth(commitTotal))
		w.commitsEveryPoll = w.commitsEveryPoll || a.commitsEveryPoll()
		busy = plus(busy, a.busySeconds())
	}
	w.secondsPerRecord = model.Ratio(busy, w.Records)
	w.refine(r.timer.since(earlier.timer), len(r.clients))
	return w
}

// javaGroup follows one group's Java consumers from scrape to scrape.
type javaGroup struct {
	history  model.History[*javaReading]
	previous *javaReading
	// totals are added up here, so that they do not fall when one consumer of several goes.
	totals model.Counts
	steps  []step
}

// step is the processing time for each record between two successive scrapes.
type step struct {
	end              time.Time
	secondsPerRecord model.Maybe[float64]
}

func (g *javaGroup) observe(name string, r *javaReading) model.Observation {
	seen := r.describe(name)
	oldest, span := g.history.Add(r.at, r, r.restartedSince)
	previous := g.previous
	g.previous = r
	if span == 0 {
		g.steps = nil
		seen.Totals = g.totals
		return seen
	}
	last, recent := r.since(previous), r.since(oldest)
	g.addToTotals(last)
	g.steps = slices.DeleteFunc(append(g.steps, step{r.at, last.secondsPerRecord}), func(s step) bool { return !s.end.After(oldest.at) })

	seen.Totals, seen.Recent, seen.Window = g.totals, recent.Counts, span
	if !recent.fewPolls {
		seen.RecordsPerPoll = model.Ratio(recent.Records, recent.Polls)
	}
	// Only a poll that empties the buffer is not full, and it takes a response to refill it.
	if short := model.Ratio(recent.Fetches, recent.Polls); short.Known && short.Value <= 1.0/3 {
		seen.FullPolls = model.Some(1 - short.Value)
	}
	seen.ProcessingPerRecord = model.Seconds(recent.secondsPerRecord)
	slow := recent.secondsPerRecord
	for _, s := range g.steps {
		slow = larger(slow, s.secondsPerRecord)
	}
	seen.SlowProcessingPerRecord = model.Seconds(slow)
	seen.Consumer.CommitsEveryPoll = recent.commitsEveryPoll
	return seen
}

// addToTotals leaves out polls, which are often estimated and sometimes unknown.
func (g *javaGroup) addToTotals(grown work) {
	add := func(total *model.Maybe[float64], growth model.Maybe[float64]) {
		if growth.Known {
			*total = model.Some(total.Value + growth.Value)
		}
	}
	add(&g.totals.Fetches, grown.Fetches)
	add(&g.totals.Bytes, grown.Bytes)
	add(&g.totals.Records, grown.drained)
	add(&g.totals.Commits, grown.Commits)
	add(&g.totals.CPUSeconds, grown.CPUSeconds)
}

// describe gives what a single scrape tells.
func (r *javaReading) describe(group string) model.Observation {
	ids := slices.Sorted(maps.Keys(r.clients))
	consumer := &model.Consumer{Group: group, Client: model.Java, ClientBasis: "the application's metrics"}
	var longestInterval, throttle model.Maybe[float64]
	for _, id := range ids {
		c := r.clients[id]
		consumer.ClientVersion = cmp.Or(consumer.ClientVersion, c.version)
		if streamsID.MatchString(id) {
			consumer.Client = model.Streams
		} else if c.spring {
			consumer.Client = model.Spring
		}
		longestInterval = larger(longestInterval, c.seconds(pollIntervalMax))
		// The interval of a consumer that is stuck has not been counted yet.
		if since := c.values[secondsSincePoll]; since.Value > 0 {
			longestInterval = larger(longestInterval, since)
		}
		throttle = larger(throttle, larger(c.seconds(throttleMax), c.seconds(throttleAvg)))
	}
	return model.Observation{
		Source: model.SourceApp, Group: group, At: r.at, Members: model.Some(len(ids)), ClientIDs: ids, Consumer: consumer,
		PollInterval:    r.meanOverEvents(pollIntervalAvg),
		PollIntervalMax: model.Seconds(longestInterval),
		FetchDuration:   r.meanOverEvents(fetchLatencyAvg),
		Throttle:        model.Seconds(throttle),
	}
}

// meanOverEvents is the harmonic mean of the consumers' means, since a consumer's share of polls or fetches is the inverse of their length.
func (r *javaReading) meanOverEvents(metric javaMetric) model.Maybe[time.Duration] {
	var consumers, rate float64
	for _, c := range r.clients {
		if mean := c.seconds(metric).Value; mean > 0 {
			consumers++
			rate += 1 / mean
		}
	}
	return model.Seconds(model.Ratio(model.Some(consumers), model.Some(rate)))
}
