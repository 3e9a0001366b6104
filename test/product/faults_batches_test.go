//go:build realkafka && linux

package product

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// memoryBoundMiB is the bound in docs/connecting.md.
const memoryBoundMiB = 64

// outsize describes one batch in each partition of a topic of that name.
type outsize struct {
	name                      string
	partitions, records, size int
	codec                     kgo.CompressionCodec
	// shows is what the sidecar's output has once it has met the batch.
	shows string
}

func outsizeBatches() []outsize {
	const tooLarge, timeLag = "too large for polltune to read", "\npolltune_lag_seconds{"
	return []outsize{
		{"50MB", 1, 100, 500_000, kgo.NoCompression(), tooLarge},
		{"15MiB-in-each-partition", 3, 30, 512 << 10, kgo.NoCompression(), tooLarge},
		{"200MB-as-gzip", 1, 400, 500_000, kgo.GzipCompression(), timeLag},
		{"200MB-as-zstd", 1, 400, 500_000, kgo.ZstdCompression(), timeLag},
		{"200MB-as-lz4", 1, 400, 500_000, kgo.Lz4Compression(), timeLag},
		{"200MB-as-snappy", 1, 400, 500_000, kgo.SnappyCompression(), `polltune_source_up{source="trace"}`},
	}
}

// write leaves a group with a member just before the batch's last record, so that
// time lag has to walk through the whole batch, and the trace has a topic to read.
func (o outsize) write(t *testing.T, brokers []string) {
	newClient := func(options ...kgo.Opt) *kgo.Client {
		client, err := kgo.NewClient(append(options, kgo.SeedBrokers(brokers...), kgo.MetadataMinAge(100*time.Millisecond))...)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(client.Close)
		return client
	}
	client := newClient(kgo.ManualFlushing(), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(o.codec),
		kgo.ProducerBatchMaxBytes(250<<20), kgo.BrokerMaxWriteBytes(256<<20))
	admin := kadm.NewClient(client)
	if _, err := admin.CreateTopic(t.Context(), int32(o.partitions), 1, map[string]*string{"max.message.bytes": new("300000000")}, o.name); err != nil {
		t.Fatal(err)
	}
	value := make([]byte, o.size)
	if o.codec == kgo.NoCompression() {
		_, _ = rand.NewChaCha8([32]byte{}).Read(value) // never fails
	}
	var commits kadm.Offsets
	for partition := range int32(o.partitions) {
		for range o.records {
			client.Produce(t.Context(), &kgo.Record{Topic: o.name, Partition: partition, Value: value}, func(_ *kgo.Record, err error) {
				if err != nil {
					t.Error(err)
				}
			})
		}
		commits.AddOffset(o.name, partition, int64(o.records-1), -1)
	}
	if err := client.Flush(t.Context()); err != nil {
		t.Fatal(err)
	}
	if err := admin.CommitAllOffsets(t.Context(), o.name, commits); err != nil {
		t.Fatal(err)
	}
	newClient(kgo.ConsumerGroup(o.name), kgo.ConsumeTopics(o.name), kgo.DisableAutoCommit()).PauseFetchTopics(o.name)
}

// requireBoundedMemory runs the shipped binary until it has met the batch and collected for two seconds more.
func (o outsize) requireBoundedMemory(t *testing.T, binary string, brokers []string) {
	sidecar := startSidecarProcess(t, binary, "--brokers", brokers[0], "--group", o.name, "--interval", "250ms")
	sidecar.Await(o.shows, func() bool { return strings.Contains(everything(sidecar.Sidecar), o.shows) })
	sidecar.Await("a trace", func() bool {
		return strings.Contains(sidecar.Log.String(), `"source":"trace"`)
	})
	since := time.Now().Add(2 * time.Second)
	sidecar.Await("later collections", func() bool { return samplesOf(sidecar.Sidecar).collectedSince(since) })
	if lags := samplesOf(sidecar.Sidecar).lags(o.name, o.name); len(lags) != o.partitions || slices.Min(lags) != 1 || slices.Max(lags) != 1 {
		t.Errorf("the lags are %v", lags)
	}
	_, peak := sidecar.memory()
	t.Logf("peak RSS %.1f MiB", peak)
	if peak > memoryBoundMiB {
		t.Errorf("that is above %d MiB", memoryBoundMiB)
	}
	sidecar.terminate()
}

// TestRealProcessStaysWithinItsMemory uses fake brokers, since no real one sends a damaged batch.
func TestRealProcessStaysWithinItsMemory(t *testing.T) {
	binary := buildSidecar(t)
	truncated := outsize{"truncated", 1, 10, 1000, kgo.NoCompression(), `polltune_source_up{source="trace"}`}
	for _, batch := range append(outsizeBatches()[:3], truncated) {
		t.Run(batch.name, func(t *testing.T) {
			cluster := kfake.MustCluster(kfake.NumBrokers(3))
			t.Cleanup(cluster.Close)
			batch.write(t, cluster.ListenAddrs())
			for partition := range int32(batch.partitions) {
				if err := cluster.MoveTopicPartition(batch.name, partition, partition); err != nil {
					t.Fatal(err)
				}
			}
			if batch.name == truncated.name {
				cluster.ControlKey(kmsg.Fetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) { //nolint:revive // kfake's signature
					cluster.KeepControl()
					return truncatedAnswer(request.(*kmsg.FetchRequest)), nil, true
				})
			}
			batch.requireBoundedMemory(t, binary, cluster.ListenAddrs())
		})
	}
}

// truncatedAnswer gives each partition the first megabyte of a batch that claims to be of 2 GB.
func truncatedAnswer(request *kmsg.FetchRequest) kmsg.Response {
	batch := make([]byte, 1<<20)
	binary.BigEndian.PutUint32(batch[8:], 2e9)
	batch[16] = 2
	response := request.ResponseKind().(*kmsg.FetchResponse)
	for _, topic := range request.Topics {
		answer := kmsg.FetchResponseTopic{Topic: topic.Topic, TopicID: topic.TopicID}
		for _, asked := range topic.Partitions {
			partition := kmsg.NewFetchResponseTopicPartition()
			partition.Partition, partition.HighWatermark, partition.RecordBatches = asked.Partition, 10, batch
			answer.Partitions = append(answer.Partitions, partition)
		}
		response.Topics = append(response.Topics, answer)
	}
	return response
}
