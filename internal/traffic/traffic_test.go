package traffic

import (
	"bytes"
	"context"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/polltune/polltune/test/must"
)

func fakeCluster(t *testing.T) []string {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(3, "orders"))
	must.Succeed(t, err)
	t.Cleanup(cluster.Close)
	return cluster.ListenAddrs()
}

type batchCounter struct{ batches chan kgo.FetchBatchMetrics }

func (b batchCounter) OnFetchBatchRead(_ kgo.BrokerMetadata, _ string, _ int32, batch kgo.FetchBatchMetrics) {
	b.batches <- batch
}

func consume(t *testing.T, brokers []string, count int) ([]*kgo.Record, chan kgo.FetchBatchMetrics) {
	hook := batchCounter{make(chan kgo.FetchBatchMetrics, 2*count)}
	client, err := kgo.NewClient(kgo.SeedBrokers(brokers...), kgo.ConsumeTopics("orders"), kgo.WithHooks(hook))
	must.Succeed(t, err)
	defer client.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var records []*kgo.Record
	for len(records) < count {
		fetches := client.PollFetches(ctx)
		must.Succeed(t, fetches.Err())
		records = append(records, fetches.Records()...)
	}
	return records, hook.batches
}

func TestSchedulesKeepTheRate(t *testing.T) {
	for name, burst := range map[string]Burst{"random": {}, "bursts": {Period: 70 * time.Millisecond, Jitter: 20 * time.Millisecond}} {
		start := time.Unix(0, 0)
		plan, sent := schedule{rate: 333, burst: burst, random: rand.New(rand.NewPCG(1, 2)), beat: start}, 0
		for plan.advance(); plan.due.Sub(start) < 1000*time.Second; plan.advance() {
			sent += plan.count
		}
		if math.Abs(float64(sent)/333_000-1) > 0.01 {
			t.Errorf("%s: %d records in 1000 s at 333 a second", name, sent)
		}
	}
}

func TestASeedFixesTheRecords(t *testing.T) {
	config, now := Config{Seed: 5, EventTime: time.Hour}, time.Now()
	one, err := newRecords(config, 6)
	must.Succeed(t, err)
	two, err := newRecords(config, 6)
	must.Succeed(t, err)
	for range 100 {
		if a, b := one.next(now), two.next(now); !bytes.Equal(a.Value, b.Value) || a.Partition != b.Partition || !a.Timestamp.Equal(b.Timestamp) {
			t.Fatal("the sequences differ")
		}
	}
}

func TestUnbatchedRecordsCarryTheirSendTime(t *testing.T) {
	config := Config{Brokers: fakeCluster(t), Topic: "orders", ClockSkew: -time.Hour, Weights: []float64{0, 1}, Burst: Burst{Period: 10 * time.Millisecond}}
	generator, err := Start(t.Context(), config)
	must.Succeed(t, err)
	generator.SetRate(2000)
	consume(t, config.Brokers, 50)
	must.Succeed(t, generator.Stop())

	records, batches := consume(t, config.Brokers, int(generator.Delivered()))
	if len(batches) != len(records) {
		t.Errorf("%d records in %d batches", len(records), len(batches))
	}
	for _, record := range records {
		if skew := SentAt(record.Value).Sub(record.Timestamp).Truncate(time.Millisecond); len(record.Value) != 400 || record.Partition != 1 || skew != time.Hour {
			t.Fatalf("%d bytes in partition %d, skewed by %s", len(record.Value), record.Partition, skew)
		}
	}
}

func TestABacklogIsCompressedAndTransactional(t *testing.T) {
	config := Config{Brokers: fakeCluster(t), Topic: "orders", Codec: "lz4", Transaction: time.Second}
	must.Succeed(t, Fill(t.Context(), config, 3000))
	records, batches := consume(t, config.Brokers, 3000)
	var stored, plain int
	for range len(batches) {
		batch := <-batches
		stored, plain = stored+batch.CompressedBytes, plain+batch.UncompressedBytes
	}
	if len(records) != 3000 || !records[0].Attrs.IsTransactional() || 2*stored > plain {
		t.Errorf("%d records, transactional %t, %d bytes stored as %d", len(records), records[0].Attrs.IsTransactional(), plain, stored)
	}
}

func TestBadConfigsNameTheCause(t *testing.T) {
	brokers := fakeCluster(t)
	for cause, config := range map[string]Config{
		"brotli": {Topic: "orders", Codec: "brotli"}, "missing": {Topic: "missing"}, "4 weights": {Topic: "orders", Weights: []float64{1, 1, 1, 1}},
	} {
		config.Brokers = brokers
		if _, err := Start(t.Context(), config); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v", cause, err)
		}
	}
}
