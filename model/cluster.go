package model

import "time"

// Cluster is what the group source saw in one collection.
type Cluster struct {
	At      time.Time
	Brokers []Broker
	// Topics holds the topics of the watched groups, by name.
	Topics map[string]*Topic
	// Groups is sorted by name.
	Groups []*Group
	// RoundTrip is the quickest request to the slowest broker.
	RoundTrip Maybe[time.Duration]
}

// Broker is one node of the cluster.
type Broker struct {
	ID   int32
	Host string
	Port int32
	Rack string
}

// Topic is one topic; Partitions is indexed by partition number.
type Topic struct {
	Name string
	// ID is zero on brokers without topic ids.
	ID         [16]byte
	Partitions []Partition
}

// NoLeader is the Leader of a partition that has none.
const NoLeader = -1

// Partition is the state of one partition's log.
type Partition struct {
	Leader      int32
	LeaderEpoch int32
	Replicas    []int32
	InSync      []int32
	// Start is the log start, End the high watermark and Stable the last stable offset.
	Start, End, Stable Maybe[int64]
	// ProduceRate is the growth of End per second; it needs two collections.
	ProduceRate Maybe[float64]
}

// TopicPartition names one partition.
type TopicPartition struct {
	Topic     string
	Partition int32
}

// Partition returns the partition's state, or nil when it is not known.
func (c *Cluster) Partition(tp TopicPartition) *Partition {
	topic := c.Topics[tp.Topic]
	if topic == nil || tp.Partition < 0 || int(tp.Partition) >= len(topic.Partitions) {
		return nil
	}
	return &topic.Partitions[tp.Partition]
}

// Group is one consumer group.
type Group struct {
	Name string
	// Type is classic, consumer (KIP-848), share or streams.
	Type string
	// ProtocolType is consumer, connect, empty or the like.
	ProtocolType string
	Assignor     string
	State        string
	Members      []Member
	// Partitions is the union of committed, assigned and subscribed partitions, sorted.
	Partitions []GroupPartition
	// Problem says why the group could not be read: it does not exist, or access is denied.
	Problem string
}

// Member is one consumer of a group.
type Member struct {
	ID         string
	InstanceID string
	ClientID   string
	// Host is a bare IP address.
	Host     string
	Assigned []TopicPartition
	// Local is set when the member runs beside this sidecar.
	Local bool
}

// GroupPartition is a group's position in one partition.
type GroupPartition struct {
	TopicPartition
	// Owner indexes the group's Members.
	Owner  Maybe[int]
	Commit Maybe[int64]
	// Lag is in offsets, to the high watermark.
	Lag Maybe[int64]
	// CommitRate is the growth of Commit per second; it needs two commits.
	CommitRate Maybe[float64]
}
