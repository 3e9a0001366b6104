package advisor

import (
	"slices"
	"time"

	"github.com/polltune/polltune/model"
)

// lag is the group's lag, apart from topics that it has left.
func (s *subject) lag() model.Maybe[int64] { return s.group.Lag }

// backlogged reports whether the group has more unread than commits and waits explain.
func (s *subject) backlogged() bool { return slices.ContainsFunc(s.group.Partitions, s.hasBacklog) }

// backloggedHere counts the partitions with a backlog in each fetch of the members
// in scope. Only these explain what a direct source sees; one that is not moving explains nothing.
func (s *subject) backloggedHere() (counts []int) {
	moving := map[model.TopicPartition]bool{}
	for _, partition := range s.group.Partitions {
		if s.hasBacklog(partition) && partition.Status != model.StatusStalled {
			moving[partition.TopicPartition] = true
		}
	}
	if len(moving) == 0 {
		return nil
	}
	for _, i := range s.scope {
		for _, partitions := range s.byConnection(s.group.Members[i].Assigned) {
			counts = append(counts, len(slices.DeleteFunc(partitions, func(tp model.TopicPartition) bool { return !moving[tp] })))
		}
	}
	return counts
}

// behindHere reports whether a member in scope is working through a backlog.
func (s *subject) behindHere() bool {
	return slices.ContainsFunc(s.backloggedHere(), func(count int) bool { return count > 0 })
}

// hasBacklog asks for a backlog that is large enough to bear on fetch settings.
func (s *subject) hasBacklog(partition model.GroupPartition) bool {
	const fewest = 100
	return partition.Owner.Known && partition.Commit.Known && partition.Lag.Value >= fewest && s.behind(&partition)
}

// behind adds what the settings say to the group source's verdict: a long
// fetch wait or commit interval holds records back with the consumer idle.
func (s *subject) behind(partition *model.GroupPartition) bool {
	if !partition.Backlog.Real() {
		return false
	}
	slack := 2 * s.duration(model.FetchMaxWait).Value
	if interval := s.duration(model.AutoCommitInterval).Value; interval > time.Minute {
		slack += interval
	}
	log := s.cluster.Partition(partition.TopicPartition)
	return log != nil && float64(partition.Lag.Value) > slack.Seconds()*log.ProduceRate.Value
}
