// Package traffic produces seeded, evenly paced test traffic.
package traffic

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	stampSize = 8
	// batchOverhead covers a batch's header and one record's framing.
	batchOverhead = 128
	// smallestBatchLimit is the least that franz-go accepts.
	smallestBatchLimit = 512
)

// Config describes traffic to one existing topic.
type Config struct {
	Brokers []string
	Topic   string
	// Seed fixes arrivals, partitions and payloads.
	Seed uint64
	// Rate is the mean number of records a second, arriving at random unless there is a Burst.
	Rate float64
	// Size is the bytes in each value, 400 if zero. The first 8 are the send time; see SentAt.
	Size  int
	Burst Burst
	// Weights are the partitions' shares of the records, from partition 0. Nil is even.
	Weights []float64

	// Linger is how long the producer gathers a batch. With none, each record is a batch of its
	// own, but for records under 220 bytes, which can share one when they queue.
	Linger time.Duration
	// Codec is gzip, snappy, lz4 or zstd, and makes the payloads compressible text. Empty is none.
	Codec string
	// Transaction, if set, is how long each transaction stays open.
	Transaction time.Duration
	// AbortEvery aborts every nth transaction.
	AbortEvery int

	// ClockSkew is added to each record's timestamp.
	ClockSkew time.Duration
	// EventTime, if set, moves each timestamp into the past by a random time up to this.
	EventTime time.Duration

	// Options go to the producer last, such as TLS.
	Options []kgo.Opt
}

// Burst sends records in groups instead of one by one.
type Burst struct {
	// Period is the time between bursts.
	Period time.Duration
	// Size is the records in each; Rate times Period if zero.
	Size int
	// Jitter moves each burst by a random time up to this, either way.
	Jitter time.Duration
}

// SentAt returns the time at which a value from this package was handed to the producer.
func SentAt(value []byte) time.Time {
	return time.Unix(0, int64(binary.BigEndian.Uint64(value)))
}

func (c Config) size() int { return max(stampSize, cmp.Or(c.Size, 400)) }

func (c Config) producerOptions() ([]kgo.Opt, error) {
	codec, known := map[string]kgo.CompressionCodec{
		"": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(),
		"lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
	}[c.Codec]
	if !known {
		return nil, fmt.Errorf("codec %q: want gzip, snappy, lz4 or zstd", c.Codec)
	}
	options := []kgo.Opt{
		kgo.SeedBrokers(c.Brokers...), kgo.ClientID("traffic"), kgo.DefaultProduceTopic(c.Topic),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(c.Linger), kgo.ProducerBatchCompression(codec),
		kgo.MetadataMinAge(250 * time.Millisecond),
	}
	if c.Linger == 0 {
		options = append(options, kgo.ProducerBatchMaxBytes(int32(max(smallestBatchLimit, c.size()+batchOverhead))))
	}
	if c.Transaction > 0 {
		options = append(options, kgo.TransactionalID(fmt.Sprintf("traffic-%s-%d", c.Topic, c.Seed)))
	}
	return append(options, c.Options...), nil
}
