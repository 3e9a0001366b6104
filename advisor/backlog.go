package advisor

import (
	"time"

	"github.com/polltune/polltune/model"
)

// lag is the group's lag on its assigned partitions.
func (s *subject) lag() model.Maybe[int64] {
	var total model.Maybe[int64]
	for _, partition := range s.group.Partitions {
		if partition.Lag.Known && (partition.Owner.Known || len(s.group.Members) == 0) {
			total = model.Some(total.Value + partition.Lag.Value)
		}
	}
	return total
}

// backlogged reports whether the group has more unread than commits and waits explain.
func (s *subject) backlogged() bool {
	for _, partition := range s.group.Partitions {
		if s.hasBacklog(partition) {
			return true
		}
	}
	return false
}

func (s *subject) hasBacklog(partition model.GroupPartition) bool {
	log := s.cluster.Partition(partition.TopicPartition)
	if log == nil || !partition.Owner.Known || !partition.Commit.Known || !log.ProduceRate.Known {
		return false
	}
	slack := 2*s.duration(model.AutoCommitInterval).Or(5*time.Second) + 2*s.duration(model.FetchMaxWait).Value
	return float64(partition.Lag.Value) > 1000+slack.Seconds()*log.ProduceRate.Value
}
