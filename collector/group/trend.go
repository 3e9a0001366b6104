package group

import (
	"math"
	"time"

	"github.com/polltune/polltune/model"
)

// Without fresh evidence a trend stands for twice the time that it took to show, within these bounds.
// They are chosen, not measured; the lower spans five of the longest common commit intervals.
const (
	minTrendMemory = 5 * time.Minute
	maxTrendMemory = time.Hour
)

// trend follows a lag, and turns only on a change that is greater than the noise.
type trend struct {
	// pivot is the lag at the last such change.
	pivot offsetAt
	// delay is the age of the oldest unread record at the pivot, in seconds; 0 is unknown.
	delay float32
	// memory is in seconds.
	memory    uint16
	direction model.Backlog
	// pivotUncertain is set if the pivot may be too high by more than the noise, so that only growth from it counts.
	pivotUncertain bool
	// state says what the age did between the pivot and the last commit.
	state delayState
}

type delayState uint8

const (
	delayChanged delayState = iota
	delaySteady
	// delayBusier is a steady delay with more offsets behind it.
	delayBusier
)

// leastDelay is the least age that counts as a delay: twice what a default commit interval adds.
const leastDelay = 10 * time.Second

func seconds(age model.Maybe[time.Duration]) float32 { return float32(age.Value.Seconds()) }

func (t *trend) usualDelay() time.Duration {
	return time.Duration(float64(t.delay) * float64(time.Second))
}

// compareDelay allows for the error of two estimates, but not for a consumer that loses a quarter of the time.
// At a constant rate of traffic, the age of a slow consumer grows in proportion to its lag.
func (t *trend) compareDelay(lag offsetAt, age time.Duration) delayState {
	rise, elapsed := age-t.usualDelay(), lag.at-t.pivot.at
	switch {
	case age < leastDelay || rise.Abs() > min(max(2*ageTolerance, age/10), elapsed/4):
		return delayChanged
	case elapsed >= 2*ageTolerance && lag.offset > t.pivot.offset && 2*rise.Seconds()/age.Seconds() < 1-float64(t.pivot.offset)/float64(lag.offset):
		return delayBusier
	}
	return delaySteady
}

// noise is how much too high a lag can read when the commit may be that stale:
// at 100 offsets a second and 15 s, 1,500, and a few more for those in flight.
func noise(commitRate, produceRate float64, stale time.Duration) float64 {
	return min(commitRate, produceRate)*stale.Seconds() + backlogOffsets
}

// observe does not take more offsets at the same age for growth: that is more traffic behind a fixed delay, as a retry listener has.
func (t *trend) observe(lag offsetAt, age model.Maybe[time.Duration], noise float64) {
	change, elapsed := float64(lag.offset-t.pivot.offset), lag.at-t.pivot.at
	if t.state = t.compareDelay(lag, age.Value); t.state == delaySteady && (age.Value-t.usualDelay()).Abs() <= ageTolerance {
		// Behind a fixed delay the lag is a count of random arrivals. This is three standard deviations between two such counts.
		noise += 3 * math.Sqrt(float64(lag.offset+t.pivot.offset))
	}
	switch {
	case change > noise && t.state != delayBusier:
		t.direction = model.BacklogGrowing
	case change < -noise && !t.pivotUncertain:
		t.direction = model.BacklogShrinking
	case !t.pivotUncertain:
		if elapsed > time.Duration(t.memory)*time.Second {
			t.direction = model.BacklogUnknown
		}
		return
	}
	t.memory = uint16(min(max(2*elapsed, minTrendMemory), maxTrendMemory) / time.Second)
	if t.pivot, t.pivotUncertain = lag, false; t.state == delayChanged || t.direction == model.BacklogGrowing {
		t.delay = seconds(age)
	}
}

// totalTrend follows the lag of several partitions together.
type totalTrend struct {
	trend
	// known is the number of partitions in the total; another number makes another total.
	known int
}

// correct lets the total's trend overrule those of the partitions. A consumer that is behind often takes
// its partitions in turns, so that each one's lag rises and falls whatever the whole is doing.
func (t *totalTrend) correct(s *model.LagSummary, partitions int, at moment) {
	lag := offsetAt{s.Lag.Value - s.Held.Value, at}
	if known := partitions - s.UnknownPartitions; !s.Backlog.Real() || known != t.known {
		*t = totalTrend{trend{pivot: lag, delay: seconds(s.Age)}, known}
		return
	}
	// Members commit at their own times, so the total is never just after a commit.
	t.observe(lag, s.Age, noise(s.CommitRate.Value, s.ProduceRate.Value, longestCommitInterval))
	switch {
	case t.direction == model.BacklogGrowing:
		s.Backlog = model.BacklogGrowing
		if s.Status == model.StatusOK {
			s.Status = model.StatusFallingBehind
		}
	case t.direction == model.BacklogShrinking && s.Status <= model.StatusFallingBehind:
		s.Backlog, s.Status = model.BacklogShrinking, model.StatusOK
	}
}
