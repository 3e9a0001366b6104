package meter

import (
	"time"

	"github.com/polltune/polltune/model"
)

// Reading is a meter's state at one moment. Counts run from the meter's start.
type Reading struct {
	Histograms model.Histograms
	// LimitedPolls counts the polls with records that had a limit, and FullPolls those that reached it.
	LimitedPolls, FullPolls model.Maybe[float64]
	// ProcessingSeconds is the time between polls that went on ProcessedRecords.
	ProcessingSeconds, ProcessedRecords model.Maybe[float64]
	// SlowRecordSeconds is the time for each record in the slowest recent stretch of polls.
	SlowRecordSeconds model.Maybe[float64]
	// ThrottleSeconds is the longest recent delay that a quota imposed.
	ThrottleSeconds model.Maybe[float64]

	// The meter cannot see these three. Whoever can sets them before Observe.
	Commits, CPUSeconds, SampledSeconds model.Maybe[float64]

	// Only the JVM agent gives the rest. model.Observation says what they mean.
	CurrentPollSeconds, SinceProgressSeconds, FetchCPUSeconds model.Maybe[float64]
	CPU                                                       CPUSamples
}

// Counts returns the reading's totals.
func (r *Reading) Counts() model.Counts {
	return model.Counts{
		Fetches:         model.Some(float64(r.Histograms.BytesPerFetch.Count)),
		Bytes:           model.Some(r.Histograms.BytesPerFetch.Sum),
		Records:         model.Some(r.Histograms.RecordsPerPoll.Sum),
		Polls:           model.Some(float64(r.Histograms.RecordsPerPoll.Count)),
		Commits:         r.Commits,
		CPUSeconds:      r.CPUSeconds,
		FetchCPUSeconds: r.FetchCPUSeconds,
		SampledSeconds:  r.SampledSeconds,
	}
}

// Observer turns successive readings of one meter into observations. The zero value is ready.
type Observer struct {
	history model.History[*Reading]
}

// Observe fills in every figure; Source, Group, Members and Consumer are the
// caller's. Means cover the Window, so a first reading has none: to have them
// at once, observe the new meter before it measures anything.
func (o *Observer) Observe(now time.Time, reading Reading) model.Observation {
	totals := reading.Counts()
	old, span := o.history.Add(now, &reading, func(previous *Reading) bool { return totals.FellFrom(previous.Counts()) })
	seen := model.Observation{
		At:                      now,
		Totals:                  totals,
		Histograms:              &reading.Histograms,
		SlowProcessingPerRecord: model.Seconds(reading.SlowRecordSeconds),
		PollIntervalMax:         model.Seconds(reading.Histograms.PollInterval.RecentMax),
		Throttle:                model.Seconds(reading.ThrottleSeconds),
		CurrentPoll:             model.Seconds(reading.CurrentPollSeconds),
		SinceProgress:           model.Seconds(reading.SinceProgressSeconds),
	}
	if seen.CurrentPoll.Value > seen.PollIntervalMax.Value {
		seen.PollIntervalMax = seen.CurrentPoll
	}
	if span == 0 {
		return seen
	}
	seen.Recent, seen.Window = totals.Since(old.Counts()), span
	seen.RecordsPerPoll = model.Ratio(seen.Recent.Records, seen.Recent.Polls)
	seen.FullPolls = model.Ratio(model.Growth(old.FullPolls, reading.FullPolls), model.Growth(old.LimitedPolls, reading.LimitedPolls))
	seen.ProcessingPerRecord = model.Seconds(model.Ratio(
		model.Growth(old.ProcessingSeconds, reading.ProcessingSeconds), model.Growth(old.ProcessedRecords, reading.ProcessedRecords)))
	seen.PollInterval = meanSince(old.Histograms.PollInterval, reading.Histograms.PollInterval)
	seen.FetchDuration = meanSince(old.Histograms.FetchDuration, reading.Histograms.FetchDuration)
	seen.RecordWaitP99 = quantileSince(old.Histograms.RecordWait, reading.Histograms.RecordWait, 0.99)
	seen.CPUPerFetch = model.Seconds(model.Ratio(reading.CPU.since(old.CPU).overhead(seen.Recent), seen.Recent.Fetches))
	// A stretch that has not ended yet can be slower than all that have.
	if seen.ProcessingPerRecord.Value > seen.SlowProcessingPerRecord.Value {
		seen.SlowProcessingPerRecord = seen.ProcessingPerRecord
	}
	return seen
}

// RestartWindow makes the next means count from the last reading.
func (o *Observer) RestartWindow() { o.history.Restart() }

func meanSince(old, current model.Histogram) model.Maybe[time.Duration] {
	return model.Seconds(model.Ratio(model.Some(current.Sum-old.Sum), model.Some(float64(current.Count)-float64(old.Count))))
}

// quantileSince takes the values in a bucket to be spread evenly, up to the largest that was seen.
func quantileSince(old, current model.Histogram, quantile float64) model.Maybe[time.Duration] {
	if current.Count <= old.Count || len(old.Cumulative) != len(current.Cumulative) {
		return model.Maybe[time.Duration]{}
	}
	rank := quantile * float64(current.Count-old.Count)
	var lower, below float64
	for i, upper := range current.Bounds {
		upTo := float64(current.Cumulative[i]) - float64(old.Cumulative[i])
		if upTo >= rank {
			upper = max(lower, min(upper, current.RecentMax.Or(upper)))
			return model.Seconds(model.Some(lower + (upper-lower)*(rank-below)/(upTo-below)))
		}
		lower, below = upper, upTo
	}
	return model.Seconds(current.RecentMax)
}
