package group

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/polltune/polltune/model"
)

const (
	// maxRounds bounds a collection's searches of one broker; the next collection carries on.
	// A request names a partition once, so groups that stand far apart in one partition take a round each.
	maxRounds = 48
	// searchTime keeps a distant broker from holding up the lag in offsets. It is chosen, not measured.
	searchTime = 3 * time.Second

	// ladderStep reaches a month back in ten rounds.
	ladderStep = 4
	// In a tiered log the ladder takes small steps, and stops short of the oldest fifth of what
	// is local. At a steady rate its last step then stays out of remote storage.
	tieredLadderStep = 1.2
	tieredMargin     = 5

	// skewTolerance is how far ahead a timestamp may be before it counts as a clock's fault. It is chosen, not measured.
	skewTolerance = time.Second
)

// place puts an offset on its partition's timeline.
func (ref logRef) place(wanted int64, now instant) placement {
	past, log := ref.history(), ref.state()
	offset, step := wanted, float64(ladderStep)
	if past.localStart > log.Start.Value {
		offset, step = max(offset, past.localStart+(log.End.Value-past.localStart)/tieredMargin), tieredLadderStep
	}
	if past.localStart >= log.End.Value || offset >= log.End.Value {
		return placement{}
	}
	placed := past.timeline.place(offset, now.unixMilli, step)
	if offset > wanted {
		return placement{probe: placed.probe, latest: max(placed.latest, placed.timestamp)}
	}
	return placed
}

// searchTimes asks the leaders for offsets by time until the timelines place every lagging commit.
func (s *Source) searchTimes(ctx context.Context, c *collection, readings []*reading, now instant) {
	count := 0
	for _, g := range readings {
		count += len(g.Partitions)
	}
	lagging := map[int32][]*progress{}
	eachLagging(readings, func(_ *reading, _ *model.GroupPartition, p *progress) {
		if leader := p.state().Leader; !p.hasRecordTime() {
			if lagging[leader] == nil {
				lagging[leader] = make([]*progress, 0, count/max(1, len(c.Brokers)))
			}
			lagging[leader] = append(lagging[leader], p)
		}
	})
	until := time.Now().Add(searchTime)
	if deadline, ok := ctx.Deadline(); ok {
		until = time.Now().Add(min(searchTime, time.Until(deadline)/2))
	}
	var future atomic.Int64
	eachBroker(lagging, func(node int32, waiting []*progress) {
		lister := offsetLister{collection: c, node: node}
		for round := 0; round < maxRounds && time.Now().Before(until); round++ {
			if waiting, lister.refs = planProbes(waiting, lister.refs[:0], now); len(waiting) == 0 {
				return
			}
			err := lister.search(ctx, func(ref logRef, answer *listedOffset) {
				if ref.noteAnswer(answer) && answer.Timestamp > c.instant().unixMilli+skewTolerance.Milliseconds() {
					future.Add(1)
				}
			})
			if err != nil {
				c.warn(fmt.Sprintf("lag in seconds is only a lower bound for some partitions, because a search by time failed: %v", err))
			}
			// A probe that still stands got no usable answer, and asking again at once would not help.
			waiting = slices.DeleteFunc(waiting, func(p *progress) bool { return p.history().probe != 0 })
			for _, ref := range lister.refs {
				ref.history().probe = 0
			}
		}
	})
	s.futureTimestamps += future.Load()
}

// planProbes gives each partition the probe of one of its commits. It returns the commits that are still unplaced, and their partitions.
func planProbes(waiting []*progress, refs []logRef, now instant) ([]*progress, []logRef) {
	waiting = slices.DeleteFunc(waiting, func(p *progress) bool {
		past := p.history()
		if past.probe != 0 {
			return false
		}
		if past.probe = p.place(p.firstUnread(), now).probe; past.probe != 0 {
			refs = append(refs, p.logRef)
		}
		return past.probe == 0
	})
	slices.SortFunc(refs, func(a, b logRef) int { return a.log.order - b.log.order })
	return waiting, refs
}

// noteAnswer puts the answer to the partition's probe on its timeline, and reports whether it named a record that was not known.
func (ref logRef) noteAnswer(answer *listedOffset) bool {
	past := ref.history()
	found := mark{offset: answer.Offset, before: past.probe, stamp: answer.Timestamp}
	switch {
	case answer.Offset < 0, answer.Offset >= past.end && answer.Timestamp < 0:
		found.offset, found.stamp = past.end, 0
	case answer.Timestamp < past.probe:
		return false // this service does not search by time
	}
	known := past.timeline.stamped(found.offset)
	fresh := found.stamp != 0 && (known < 0 || past.timeline[known].offset != found.offset)
	past.timeline.add(found)
	past.probe = 0
	return fresh
}

// pruneTimelines keeps what the commits and open transactions rest on, also for a group that could not be read this time.
func (s *Source) pruneTimelines(now instant) {
	for _, h := range s.groups {
		for i := range h.partitions {
			if p := &h.partitions[i]; int(p.partition) < len(p.log.partitions) {
				p.history().timeline.pin(p.firstUnread())
				if p.uncommitted {
					p.history().timeline.pin(p.last.offset)
				}
			}
		}
	}
	for _, log := range s.logs {
		for i := range log.partitions {
			past := &log.partitions[i]
			if past.stable >= 0 && past.stable < past.end {
				past.timeline.pin(past.stable)
			}
			past.timeline.prune(now.unixMilli)
		}
	}
}

// eachLagging visits the partitions in which a group has something to read.
func eachLagging(readings []*reading, visit func(*reading, *model.GroupPartition, *progress)) {
	for _, g := range readings {
		for i := 0; g.Cause == model.NoCause && i < len(g.Partitions); i++ {
			if row, p := &g.Partitions[i], &g.history.partitions[i]; row.Lag.Value > 0 && row.Lag.Value > row.Held(p.state()).Value {
				visit(g, row, p)
			}
		}
	}
}
