package group

import (
	"time"

	"github.com/polltune/polltune/model"
)

// judge sets the ages, statuses and summaries of a group whose partitions are placed.
func (g *reading) judge(now instant) {
	h := g.history
	if !h.firstSeen.Known {
		h.firstSeen = model.Some(g.at)
	}
	g.Watched = g.at - h.firstSeen.Value
	g.Rebalances = h.rebalances.observe(g)

	empty := g.State != "" && len(g.Members) == 0
	for i := range g.Partitions {
		if row, past := &g.Partitions[i], &h.partitions[i]; empty && len(h.members) == 0 && past.last.at != 0 && row.Commit.Value > past.last.offset {
			h.selfAssigned = true
		}
	}
	h.selfAssigned, h.members = h.selfAssigned && empty, g.Members
	// Only a group that has had members has a protocol. Without one, its consumers may be assigning partitions themselves.
	deserted := empty && g.ProtocolType != "" && !h.selfAssigned

	var whole summary
	for first := 0; first < len(g.Partitions); {
		topic := model.GroupTopic{Name: g.Partitions[first].Topic}
		topic.Left = len(g.Members) > 0 && !g.subscribes(topic.Name) && (g.decoded || g.Rebalancing() && len(g.subscribed) > 0)
		var sum summary
		next := first
		for ; next < len(g.Partitions) && g.Partitions[next].Topic == topic.Name; next++ {
			row, past := &g.Partitions[next], &h.partitions[next]
			var log *model.Partition
			if row.Lag.Known {
				log = past.state()
				past.judge(row, log, now, sight{at: g.at, deserted: deserted, unowned: empty || topic.Left})
			}
			sum.add(row, log)
			if !topic.Left {
				whole.add(row, log)
			}
		}
		topic.Partitions, topic.LagSummary = g.Partitions[first:next:next], sum.result()
		g.Topics = append(g.Topics, topic)
		first = next
	}
	g.LagSummary = whole.result()
	g.UsualProduceRate = h.usualRate.observe(g.at, g.ProduceRate.Value, g.ProduceRate.Known && g.Backlog == model.BacklogNone)
}

// runningMean weighs values by the time that they stood, over about the last half hour that counted.
type runningMean struct {
	mean   float64
	span   time.Duration
	lastAt moment
}

func (m *runningMean) observe(at moment, value float64, counts bool) model.Maybe[float64] {
	const memory = 30 * time.Minute
	if step := min(at-m.lastAt, memory); counts && step > 0 {
		m.span = min(m.span+step, memory)
		m.mean += (value - m.mean) * float64(step) / float64(m.span)
	}
	m.lastAt = at
	return model.Maybe[float64]{Value: m.mean, Known: m.span > 0}
}

// judge completes a row whose lag is known. The sight comes with what the group as a whole shows.
func (p *progress) judge(row *model.GroupPartition, log *model.Partition, now instant, s sight) {
	position, held := row.Position(log).Value, row.Held(log).Value
	s.commit, s.end, s.unread, s.produceRate = row.Commit.Value, log.End.Value-held, row.Lag.Value-held, log.ProduceRate

	if s.unread > 0 {
		s.waited = p.waited(position)
	}
	age, flags := p.age(position, s, now)
	row.Age, row.Flags = age, row.Flags|flags
	if flags.Has(model.OnlyMarkers) {
		s.unread = 0
	} else if !flags.Has(model.AgeIsLowerBound) {
		s.age = age
	}

	if row.Flags.Has(model.NoCommit) {
		// A consumer that starts at the end has nothing to commit until a record comes,
		// so only what has arrived since it was first seen can be held against it.
		s.commit = s.end
		if p.last.at != 0 && p.uncommitted {
			s.commit = p.last.offset
		}
		s.unread = min(s.unread, max(0, s.end-s.commit))
	} else if p.uncommitted {
		p.last.offset = min(p.last.offset, s.commit) // a first commit is no rewind
	}
	p.uncommitted = row.Flags.Has(model.NoCommit)

	v := p.observe(s)
	row.Status, row.Backlog, row.CommitRate = v.status, v.backlog, v.commitRate
	switch {
	case row.Flags.Has(model.OutOfRange):
		row.Status, row.Backlog = model.StatusOutOfRange, model.BacklogUnknown
	case row.Flags.Has(model.MaybeMarker) && row.Status >= model.StatusStalled,
		row.Flags.Has(model.NoCommit) && row.Status == model.StatusOK && row.Age != model.Some[time.Duration](0):
		row.Status, row.Backlog = model.StatusUnknown, model.BacklogUnknown
	}
}

// waited is the least time that the offset at position has been in the log.
func (p *progress) waited(position int64) time.Duration {
	return max(0, p.history().readAt-p.seen.observe(p.logRef, position))
}

// summary adds partitions up.
type summary struct {
	model.LagSummary
	// unjudged is the lag of the partitions without a verdict, and judged that of the rest.
	unjudged, judged int64
}

// add takes a nil log for a partition whose lag is unknown.
func (s *summary) add(row *model.GroupPartition, log *model.Partition) {
	s.AgeIsLowerBound = s.AgeIsLowerBound || !row.Age.Known || row.Flags.Has(model.AgeIsLowerBound)
	if log == nil {
		s.UnknownPartitions++
		return
	}
	addKnown(&s.Lag, row.Lag)
	addKnown(&s.Expired, row.Expired(log))
	addKnown(&s.Held, row.Held(log))
	s.MaxLag = model.Some(max(s.MaxLag.Value, row.Lag.Value))
	if headroom := row.Headroom(log); headroom.Known {
		s.Headroom = model.Some(min(s.Headroom.Or(headroom.Value), headroom.Value))
	}
	if row.Age.Known {
		s.Age = model.Some(max(s.Age.Value, row.Age.Value))
	}
	if row.CommitRate.Known && log.ProduceRate.Known {
		addKnown(&s.CommitRate, row.CommitRate)
		addKnown(&s.ProduceRate, log.ProduceRate)
	}
	s.Status, s.Backlog = max(s.Status, row.Status), max(s.Backlog, row.Backlog)
	switch {
	case row.Backlog != model.BacklogUnknown && row.Status != model.StatusUnknown:
		s.judged += row.Lag.Value
	case !row.Flags.Has(model.NoCommit | model.MaybeMarker):
		s.unjudged += row.Lag.Value
	}
}

// catchUpMargin is how much faster than production commits must run to count as catching up, when no trend confirms it.
const catchUpMargin = 1.1

func (s *summary) result() model.LagSummary {
	// Idle partitions must not vouch for the busy ones.
	if s.unjudged > s.judged {
		if s.Status == model.StatusOK {
			s.Status = model.StatusUnknown
		}
		if s.Backlog == model.BacklogNone {
			s.Backlog = model.BacklogUnknown
		}
	}
	if s.AgeIsLowerBound && s.Age.Value == 0 {
		s.Age = model.Maybe[time.Duration]{}
	}
	gain := s.CommitRate.Value - s.ProduceRate.Value
	switch {
	case s.Lag == model.Some[int64](0) && s.UnknownPartitions == 0:
		s.CatchUp = model.Some[time.Duration](0)
	case gain > 0 && (s.Backlog == model.BacklogShrinking || s.CommitRate.Value > catchUpMargin*s.ProduceRate.Value):
		const century = 100 * 365 * 24 * 3600 // keeps the result within a Duration
		if seconds := float64(s.Lag.Value) / gain; seconds < century {
			s.CatchUp = model.Some(time.Duration(seconds * float64(time.Second)))
		}
	}
	return s.LagSummary
}

func addKnown[T model.Number](sum *model.Maybe[T], value model.Maybe[T]) {
	if value.Known {
		*sum = model.Some(sum.Value + value.Value)
	}
}
