package group

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// timeline is one partition's map from offset to time, which all groups share. It is sorted by offset.
// Each collection adds the log end, and searches by time add marks where a commit needs them.
type timeline []mark

// mark is what is known at one offset. Timestamps are in Unix milliseconds.
type mark struct {
	offset int64
	// before is a time by which every earlier record had been stamped, or had arrived.
	before int64
	// stamp is the timestamp of the record at offset, or 0.
	stamp int64
	// seen is when a collection first found the log to end here, or 0.
	seen   tick
	pinned bool
	// kept is set once the mark has outlasted a collection.
	kept bool
}

// tick is a moment in tenths of a second, which keeps a mark to 32 bytes. The first is 1.
type tick uint32

const tickLength = 100 * time.Millisecond

func tickAt(at moment) tick { return tick(at/tickLength) + 1 }

// An age is within this much of the truth, or within a tenth of it if that is more.
const ageTolerance = 5 * time.Second

func toleranceMillis(age int64) int64 { return max(ageTolerance.Milliseconds(), age/10) }

// after returns the index of the first mark past offset.
func (t timeline) after(offset int64) int {
	for i := len(t); i > 0; i-- { // most commits are near the end
		if t[i-1].offset <= offset {
			return i
		}
	}
	return 0
}

func (t *timeline) add(m mark) {
	i := t.after(m.offset)
	for j := range (*t)[:i] {
		(*t)[j].before = min((*t)[j].before, m.before)
	}
	if i < len(*t) {
		m.before = min(m.before, (*t)[i].before)
	}
	if i == 0 || (*t)[i-1].offset != m.offset {
		*t = slices.Insert(*t, i, m)
		return
	}
	old := &(*t)[i-1]
	old.stamp, old.seen = cmp.Or(m.stamp, old.stamp), cmp.Or(old.seen, m.seen)
}

// firstSeen returns the index of the first log end that was past offset, or -1.
func (t timeline) firstSeen(offset int64) int {
	for i := t.after(offset); i < len(t); i++ {
		if t[i].seen != 0 {
			return i
		}
	}
	return -1
}

// stamped returns the index of the last record at or before offset whose timestamp is known, or -1.
func (t timeline) stamped(offset int64) int {
	i := t.after(offset) - 1
	for i >= 0 && t[i].stamp == 0 {
		i--
	}
	return i
}

// placement is what a timeline says of one offset. It has a timestamp, or a probe, or neither if no search can help.
type placement struct {
	timestamp int64
	exact     bool
	// probe is the time to search for next.
	probe int64
	// latest is the timestamp of a later record, or 0. It bounds the age from below.
	latest int64
}

// place interpolates between the marks around an offset, and accepts the result only if it is within
// tolerance of both, so no pattern of traffic can make it wrong. Otherwise it picks a time to search for.
// While no earlier record is known, it goes back in steps of the given factor.
//
// A search finds the first record stamped at or after a time. Where timestamps are out
// of order, the result is therefore the newest timestamp up to the offset.
func (t timeline) place(offset, now int64, factor float64) (p placement) {
	next, known := t.after(offset), t.stamped(offset)
	if known >= 0 && t[known].offset == offset {
		return placement{timestamp: t[known].stamp, exact: true}
	}
	if next == len(t) {
		return p
	}
	upper := t[next]
	p.latest = upper.stamp
	young := max(0, now-upper.before)
	step := toleranceMillis(young)
	between := func(from, timestamp int64) (age, old int64, near bool) {
		old = max(young, now-timestamp)
		age = old - int64(float64(old-young)*float64(offset-from)/float64(upper.offset-from))
		return age, old, age-young <= step && old-age <= toleranceMillis(old)
	}

	var age, old int64
	var near bool
	if known >= 0 {
		if age, old, near = between(t[known].offset, t[known].stamp); t[known].stamp > upper.before {
			return placement{timestamp: t[known].stamp} // stamped later than it arrived
		} else if near {
			return placement{timestamp: now - age}
		}
	}
	// Records after a mark were most likely stamped after it. A search there shows whether they were.
	if next-1 > known && t[next-1].before < upper.before && (known < 0 || t[next-1].before > t[known].stamp) {
		lower := t[next-1]
		if age, old, near = between(lower.offset, lower.before); near || lower.offset == offset || old-young > 4*step && age > step {
			p.probe = lower.before
			return p
		}
	} else if known < 0 {
		if upper.before <= firstMillisecond {
			return placement{timestamp: upper.stamp} // compaction removed all up to here, or nothing is stamped
		}
		p.probe = now - max(int64(factor*float64(young)), young+ageTolerance.Milliseconds())
		if young > longestLadder.Milliseconds() {
			p.probe = firstMillisecond
		}
		return p
	}

	// A commit that has just passed a mark needs the next one as far ahead as the tolerance allows, which lasts longest.
	if ahead := min(old-ageTolerance.Milliseconds(), old*10/11) + 1; known >= 0 && t[known].kept && ahead > young && age >= ahead {
		p.probe = now - ahead
		return p
	}
	if old-young > 4*step && age > step {
		p.probe = now - int64(math.Sqrt(float64(young+step)*float64(old)))
		return p
	}
	// The step that has the estimate in it is tried first, so steady traffic takes the fewest searches.
	steps := min((age-young)/step+1, max(1, (old-young-step/2)/step))
	p.probe = now - young - steps*step
	return p
}

const (
	// longestLadder is the age past which a search goes straight to the start of the log. It is four times the default retention.
	longestLadder = 28 * 24 * time.Hour
	// firstMillisecond is the earliest time that a search can name.
	firstMillisecond = 1
	// spareMarks is how many marks a partition keeps ahead of its commits, to spare later searches. It is chosen, not measured.
	spareMarks = 8
)

// pin keeps the marks that an offset's age rests on through the next prune.
func (t timeline) pin(offset int64) {
	next := t.after(offset)
	for _, i := range [...]int{t.stamped(offset), next - 1, next, t.firstSeen(offset)} {
		if i >= 0 && i < len(t) {
			t[i].pinned = true
		}
	}
}

// prune drops the marks that every commit has passed. Of the others that are
// not pinned it keeps a few, further apart the older they are.
func (t *timeline) prune(now int64) {
	marks := *t
	if len(marks) == 0 {
		return
	}
	marks[len(marks)-1].pinned = true
	marks = slices.Delete(marks, 0, slices.IndexFunc(marks, func(m mark) bool { return m.pinned }))
	for {
		loose, drop, least := 0, 0, math.Inf(1)
		for i, m := range marks {
			if m.pinned {
				continue
			}
			loose++
			if loss := float64(marks[i+1].before-marks[i-1].before) / float64(max(1, now-m.before)); loss < least {
				drop, least = i, loss
			}
		}
		if loose <= spareMarks {
			break
		}
		marks = slices.Delete(marks, drop, drop+1)
	}
	for i := range marks {
		marks[i].pinned, marks[i].kept = false, true
	}
	if cap(marks) > 2*len(marks)+spareMarks {
		marks = slices.Clone(marks) // the first search leaves room for a long ladder
	}
	*t = marks
}
