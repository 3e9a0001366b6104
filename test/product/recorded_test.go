package product

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/polltune/polltune/test/clitest"
	"github.com/polltune/polltune/test/must"
)

// recordedSources need no live traffic.
const recordedSources = "group,trace"

// startRecordedGroups gives each group one member that has caught up with a new topic.
//
// The topic's log is written beforehand, one record a batch, with timestamps that run evenly at the rate from before
// now until after the test. So the trace finds that rate whenever it looks, however fast this machine can produce or consume.
func startRecordedGroups(t *testing.T, broker *kfake.Cluster, topic string, rate int, groups ...string) {
	t.Helper()
	const (
		// Many partitions let one request carry many batches.
		partitions = 50
		history    = 30 * time.Second
		// Two such records do not fit into the smallest batch that franz-go allows.
		recordBytes, batchBytes = 256, 512
	)
	seeds := kgo.SeedBrokers(broker.ListenAddrs()...)
	producer, err := kgo.NewClient(seeds, kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchMaxBytes(batchBytes), kgo.ProducerBatchCompression(kgo.NoCompression()))
	must.Succeed(t, err)
	defer producer.Close()
	admin := kadm.NewClient(producer)
	_, err = admin.CreateTopic(t.Context(), partitions, 1, nil, topic)
	must.Succeed(t, err)

	var records []*kgo.Record
	value, now := make([]byte, recordBytes), time.Now()
	for at := -history; at < clitest.WaitLimit; at += time.Second / time.Duration(rate) {
		records = append(records, &kgo.Record{Topic: topic, Partition: int32(len(records) % partitions), Value: value, Timestamp: now.Add(at)})
	}
	must.Succeed(t, producer.ProduceSync(t.Context(), records...).FirstErr())
	ends, err := admin.ListEndOffsets(t.Context(), topic)
	must.Succeed(t, err)

	for _, group := range groups {
		must.Succeed(t, admin.CommitAllOffsets(t.Context(), group, ends.Offsets()))
		member, err := kgo.NewClient(seeds, kgo.ConsumerGroup(group), kgo.ConsumeTopics(topic))
		must.Succeed(t, err)
		t.Cleanup(member.Close)
		_, err = broker.WaitGroupStable(t.Context(), group, 1)
		must.Succeed(t, err)
	}
}
