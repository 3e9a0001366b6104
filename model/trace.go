package model

import "time"

// Trace is a sample of the traffic in the watched topics.
type Trace struct {
	Partitions map[TopicPartition]*PartitionTrace
}

// PartitionTrace is a sample of the traffic in one partition.
type PartitionTrace struct {
	Batches []Batch
}

// Batch is one stored record batch.
type Batch struct {
	At      time.Duration
	Bytes   int32
	Records int32
}

// Trial is what the shadow measured with advised settings.
type Trial struct {
	Set Change
}
