package model

import "time"

// RecentSpan is how far back "recent" reaches.
const RecentSpan = time.Minute

// History keeps successive readings for about RecentSpan, and always the last
// two. The zero value is empty.
type History[T any] struct {
	readings []reading[T]
}

type reading[T any] struct {
	at    time.Time
	value T
}

// Add stores a reading and returns the oldest one kept, with its age. The age
// is zero for a first reading. When restarted(previous) holds, or time has gone
// back, the earlier readings are dropped: an application usually restarts
// to change its settings, so figures from both sides must not be blended.
func (h *History[T]) Add(at time.Time, value T, restarted func(previous T) bool) (oldest T, age time.Duration) {
	if n := len(h.readings); n > 0 {
		if last := h.readings[n-1]; at.Before(last.at) || restarted(last.value) {
			h.readings = nil
		}
	}
	h.readings = append(h.readings, reading[T]{at, value})
	// The slack keeps a reading that timer jitter made a little too old.
	for len(h.readings) > 2 && at.Sub(h.readings[0].at) > RecentSpan+time.Second {
		h.readings = h.readings[1:]
	}
	return h.readings[0].value, at.Sub(h.readings[0].at)
}

// Restart drops all readings but the last.
func (h *History[T]) Restart() { h.readings = h.readings[max(0, len(h.readings)-1):] }

// Window turns successive totals into an Observation's Recent and Window.
// The zero value is ready; keep one for each source and group.
type Window struct {
	history History[Counts]
}

// Add returns the growth of the totals and the time it took. Both are empty
// for the first reading, and for the first after a counter was reset.
func (w *Window) Add(at time.Time, totals Counts) (recent Counts, span time.Duration) {
	oldest, span := w.history.Add(at, totals, totals.FellFrom)
	if span == 0 {
		return Counts{}, 0
	}
	return totals.Since(oldest), span
}

// Restart makes the next growth count from the last reading.
func (w *Window) Restart() { w.history.Restart() }

// Since returns the growth of each count that is known at both ends.
func (c Counts) Since(earlier Counts) Counts {
	before := earlier.each()
	for i, count := range c.each() {
		*count = Growth(*before[i], *count)
	}
	return c
}

// FellFrom reports whether any count is lower than it was, as after a restart.
func (c Counts) FellFrom(earlier Counts) bool {
	before := earlier.each()
	for i, count := range c.each() {
		if count.Known && before[i].Known && count.Value < before[i].Value {
			return true
		}
	}
	return false
}

func (c *Counts) each() []*Maybe[float64] {
	return []*Maybe[float64]{&c.Fetches, &c.Bytes, &c.Records, &c.Polls, &c.Commits, &c.CPUSeconds, &c.FetchCPUSeconds, &c.SampledSeconds}
}

// Growth is how far a counter rose; unknown if either end is, or if it fell.
func Growth(earlier, later Maybe[float64]) Maybe[float64] {
	if !earlier.Known || !later.Known || later.Value < earlier.Value {
		return Maybe[float64]{}
	}
	return Some(later.Value - earlier.Value)
}

// Seconds turns a number of seconds into a duration.
func Seconds(seconds Maybe[float64]) Maybe[time.Duration] {
	return Maybe[time.Duration]{Value: time.Duration(seconds.Value * float64(time.Second)), Known: seconds.Known}
}
