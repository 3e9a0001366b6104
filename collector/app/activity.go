package app

import (
	"time"

	"github.com/polltune/polltune/model"
)

const (
	// commitResponseBytes is the response to a commit of one partition, measured on Kafka 4.4.
	commitResponseBytes = 40
	// averageSpan is how long the Java client's averages go on including its very first sample.
	averageSpan = 58 * time.Second
	// autoCommitSeconds is the client's default auto.commit.interval.ms.
	autoCommitSeconds = 5
	// enoughEvents keeps the error from a fetch or poll that straddles a scrape to a tenth.
	enoughEvents = 10
	// slack is how far a count from an average may exceed one from totals and still be the same count.
	slack = 1.2
)

// activity is what one Java consumer did between two scrapes.
type activity struct {
	before, after *javaClient
	from, to      time.Time
}

func (a activity) window() float64 { return a.to.Sub(a.from).Seconds() }

func (a activity) growth(metric javaMetric) model.Maybe[float64] {
	return model.Growth(a.before.values[metric], a.after.values[metric])
}

// fetchBytes takes commit responses out of all that the client received. The
// series for each connection would be exact, but Micrometer finds them a minute late.
func (a activity) fetchBytes() model.Maybe[float64] {
	received := a.growth(incomingBytesTotal)
	received.Value = max(0, received.Value-commitResponseBytes*a.growth(commitTotal).Value)
	return received
}

// allPolls counts polls, empty ones included, from their mean interval.
func (a activity) allPolls() model.Maybe[float64] {
	interval := a.after.seconds(pollIntervalAvg)
	// A young client's mean is weighed down by its wait to join the group. But it
	// covers its whole life, so the age over the mean is a running count.
	started := time.UnixMilli(int64(a.after.values[startTime].Value))
	if started.Before(a.from) && a.to.Sub(started) < averageSpan {
		polls := model.Growth(
			model.Ratio(model.Some(a.from.Sub(started).Seconds()), a.before.seconds(pollIntervalAvg)),
			model.Ratio(model.Some(a.to.Sub(started).Seconds()), interval))
		if polls.Value > 0 {
			return polls
		}
	}
	return model.Ratio(model.Some(a.window()), interval)
}

// fetchesWithRecords leaves out empty responses, as records-per-request-avg does.
func (a activity) fetchesWithRecords() float64 {
	records, fetches := a.growth(recordsTotal), a.growth(fetchTotal).Value
	return min(fetches, records.Value, model.Ratio(records, a.after.values[recordsPerRequest]).Or(fetches))
}

// commitsEveryPoll reports whether there is a commit or more for each poll with records.
func (a activity) commitsEveryPoll() bool {
	commits := a.growth(commitTotal).Value
	// Spring turns automatic commits off. Elsewhere they keep pace with slow polls by chance.
	if commits == 0 || (!a.after.spring && commits <= a.window()/autoCommitSeconds+1) {
		return false
	}
	fewestPolls := min(a.fetchesWithRecords(), a.allPolls().Or(a.fetchesWithRecords()))
	return commits >= 0.7*fewestPolls && (a.after.spring || a.growth(recordsTotal).Value > 0)
}

// idleBelow tests the idle ratio, which is about a half for an empty poll and 0 for one that did not
// wait. The client times polls in whole milliseconds, which makes the ratio of quick polls worthless.
func (a activity) idleBelow(limit float64) bool {
	idle := a.after.values[pollIdleRatio]
	return idle.Known && idle.Value < limit && a.after.values[pollIntervalAvg].Value >= 10
}

// records is unknown for a consumer that works through a few large responses:
// the client counts a response's records only once all are handed out.
func (a activity) records() model.Maybe[float64] {
	fetches := a.growth(fetchTotal).Value
	sliced := a.commitsEveryPoll() && a.growth(commitTotal).Value-1 > slack*fetches
	if fetches < enoughEvents && (sliced || a.idleBelow(0.25)) {
		return model.Maybe[float64]{}
	}
	return a.growth(recordsTotal)
}

// polls counts the polls that returned records, for which the client has no metric.
func (a activity) polls() model.Maybe[float64] {
	records, commits := a.records(), a.growth(commitTotal)
	if records == model.Some(0.0) {
		return records
	}
	all := a.allPolls()
	commitsEveryRecord := commits.Value > 0.97*records.Value && a.growth(fetchTotal).Value < 0.9*commits.Value
	if !records.Known {
		commitsEveryRecord = commits.Value > slack*all.Value+1
	}
	switch {
	case a.commitsEveryPoll() && !commitsEveryRecord:
		return model.Some(min(commits.Value, records.Or(commits.Value)))
	case !all.Known:
		return all
	case a.idleBelow(0.05):
		// A consumer that hardly waits has no empty polls.
		return model.Some(min(all.Value, records.Or(all.Value)))
	case all.Value <= slack*a.fetchesWithRecords():
		// Any excess is polls that timed out or slices of a response. Halfway is within 10% of either.
		return model.Some(min(all.Value, (all.Value+a.fetchesWithRecords())/2, records.Value))
	}
	return model.Maybe[float64]{}
}

// busySeconds is the time spent on records, where it stands out from the error of measuring it.
func (a activity) busySeconds() model.Maybe[float64] {
	if a.records() == model.Some(0.0) {
		return model.Some(0.0)
	}
	c := a.after
	// The classic consumer waits for the network on the application's own thread, so the rest of
	// that thread's time is work. A wait counts when it ends, so either scrape can be off by one wait.
	if waited := a.growth(ioWaitNanosTotal); waited.Known && c.values[joinTotal].Known {
		const defaultMaxWait = 0.5
		oneWait := min(c.seconds(fetchLatencyMax).Or(defaultMaxWait), c.seconds(pollIntervalMax).Or(defaultMaxWait))
		if busy := a.window() - waited.Value/1e9; busy >= 3*oneWait {
			return model.Some(busy)
		}
	}
	// The idle ratio r sets a poll against itself plus a whole interval, so the idle share is
	// r/(1-r): 0.5 is all idle, 0.2 a quarter. Being a mean of ratios, it needs even intervals.
	r, longest := c.values[pollIdleRatio].Value, c.values[pollIntervalMax]
	if a.idleBelow(0.4) && longest.Known && longest.Value <= 2*c.values[pollIntervalAvg].Value {
		return model.Some(a.window() * (1 - r/(1-r)))
	}
	return model.Maybe[float64]{}
}
