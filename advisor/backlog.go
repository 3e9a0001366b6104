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

// hasBacklog asks for a backlog that is large enough to bear on fetch settings.
func (s *subject) hasBacklog(partition model.GroupPartition) bool {
	const fewest = 100
	return partition.Owner.Known && partition.Lag.Value >= fewest && s.behind(&partition)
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
