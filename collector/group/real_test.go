//go:build realkafka

package group

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/polltune/polltune/collector/broker"
	"github.com/polltune/polltune/internal/traffic"
	"github.com/polltune/polltune/model"
	"github.com/polltune/polltune/test/must"
	"github.com/polltune/polltune/test/testbed"
)

// TestRealLag shares one broker among the cases whose answer depends on the broker.
func TestRealLag(t *testing.T) {
	cluster := testbed.Start(t, testbed.Options{Properties: testbed.Properties{
		"log.cleaner.backoff.ms": "200", "group.streams.initial.rebalance.delay.ms": "0",
		"log.message.timestamp.after.max.ms": "86400000", // the tests' clock runs ahead
	}})
	cluster.CreateTopics([]string{"retained", "marked", "plain", "open", "modern", "shared", "streamed", "odd", "ahead", "none", "gzip", "snappy", "lz4", "zstd"}, 1, nil)
	for name, check := range map[string]func(*testing.T, *world){
		"equals the consumer-groups tool":   func(t *testing.T, w *world) { checkAgainstTool(t, w, cluster) },
		"leaves out what retention removed": func(t *testing.T, w *world) { checkRetention(t, w, "retained", "retained") },
		"sees through markers":              func(t *testing.T, w *world) { checkMarkers(t, w, "marked") },
		"sets open transactions apart":      func(t *testing.T, w *world) { checkOpenTransaction(t, w, "open", "open") },
		"reads every codec":                 checkCodecs,
		"reads a KIP-848 group":             func(t *testing.T, w *world) { checkKIP848(t, w, "modern", "modern") },
		"reads a share group":               checkRealShareGroup,
		"reads a streams group":             checkStreamsGroup,
		"reads a compacted topic":           func(t *testing.T, w *world) { checkCompaction(t, w, cluster) },
		"passes over a huge batch":          func(t *testing.T, w *world) { checkHugeBatch(t, w, cluster) },
		"is not fooled by a clock ahead":    func(t *testing.T, w *world) { checkClockAhead(t, w, "ahead") },
		"reads odd names":                   checkOddNames,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := worldAt(t, []kgo.Opt{kgo.SeedBrokers(cluster.Addrs()...)})
			w.slack = 20 * time.Second
			check(t, w)
		})
	}
}

func checkAgainstTool(t *testing.T, w *world, cluster *testbed.Cluster) {
	cluster.CreateTopic("orders", 6, nil)
	cluster.Fill(traffic.Config{Topic: "orders"}, 3000)
	w.commit("ordinary", "orders", 1, 2, 3, 4, 5, 0)
	consumer := testbed.Consumer{Group: "ordinary", Topics: []string{"orders"}, Members: 2, Properties: testbed.Properties{"enable.auto.commit": "false"}}
	oracle := cluster.Java(consumer, testbed.Launch{})
	source := w.source(Options{Groups: []string{"ordinary"}})
	g := w.after(0, source).Groups[0]

	want := map[string]string{}
	for line := range strings.Lines(cluster.ConsumerGroups("--describe", "--group", "ordinary")) {
		if f := strings.Fields(line); len(f) == 9 && f[0] == "ordinary" {
			want[f[2]] = fmt.Sprint(f[3], " ", f[5], " ", f[6], " ", f[7]) // commit, lag, member and host
		}
	}
	got := map[string]string{}
	for _, row := range g.Partitions {
		owner := g.Members[row.Owner.Value]
		got[strconv.Itoa(int(row.Partition))] = fmt.Sprintf("%d %d %s /%s", row.Commit.Value, row.Lag.Value, owner.ID, owner.Host)
	}
	if diff := cmp.Diff(want, got); diff != "" || len(want) != 6 {
		t.Errorf("-tool +polltune:\n%s", diff)
	}
	is(t, "total", g.Lag, 2985)

	oracle.Close()
	g = w.after(time.Second, source).Groups[0]
	equal(t, "status once it has left", g.Status, model.StatusStopped)
	equal(t, "rebalances", g.Rebalances.Total, 1)
}

func checkRealShareGroup(t *testing.T, w *world) {
	request := kmsg.NewPtrIncrementalAlterConfigsRequest()
	request.Resources = []kmsg.IncrementalAlterConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeGroupConfig, ResourceName: "shared",
		Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: "share.auto.offset.reset", Value: new("earliest")}},
	}}
	_, err := request.RequestWith(t.Context(), w.app)
	must.Succeed(t, err)
	checkShareGroup(t, w, "shared", "shared")
}

// checkStreamsGroup plays a Kafka Streams member's heartbeats, as franz-go has no such client.
func checkStreamsGroup(t *testing.T, w *world) {
	w.produce("streamed", 0, 10)
	w.commit("streamed", "streamed", 4)
	heartbeat := kmsg.NewPtrStreamsGroupHeartbeatRequest()
	heartbeat.Group, heartbeat.MemberID, heartbeat.ProcessID, heartbeat.RebalanceTimeoutMillis = "streamed", "member", new("process"), 60_000
	heartbeat.Topology = &kmsg.StreamsGroupHeartbeatRequestTopology{
		Subtopologies: []kmsg.StreamsGroupHeartbeatRequestTopologySubtopology{{SubtopologyID: "0", SourceTopics: []string{"streamed"}}},
	}
	heartbeat.ActiveTasks, heartbeat.StandbyTasks, heartbeat.WarmupTasks = []kmsg.TaskIDs{}, []kmsg.TaskIDs{}, []kmsg.TaskIDs{}
	source := w.source(Options{Groups: []string{"streamed"}})
	var g *model.Group
	testbed.Eventually(t, "the member's task", func() bool {
		response, err := heartbeat.RequestWith(t.Context(), w.app.Broker(1))
		must.Succeed(t, err)
		if response.ErrorCode != 0 {
			t.Fatalf("heartbeat: %v: %s", kerr.ErrorForCode(response.ErrorCode), broker.Text(response.ErrorMessage))
		}
		heartbeat.MemberEpoch, heartbeat.Topology = response.MemberEpoch, nil
		g = w.after(0, source).Groups[0]
		return len(g.Partitions) == 1 && g.Partitions[0].Owner.Known
	})
	equal(t, "type", g.Type, "streams")
	equal(t, "members", len(g.Members), 1)
	is(t, "lag", g.Lag, 6)
}

func checkCompaction(t *testing.T, w *world, cluster *testbed.Cluster) {
	cluster.CreateTopic("compacted", 1, testbed.Properties{"cleanup.policy": "compact", "segment.ms": "1", "min.cleanable.dirty.ratio": "0"})
	w.writeForCompaction("compacted")
	w.commit("compacted", "compacted", 1)
	testbed.Eventually(t, "the age of offset 500", func() bool {
		g := w.after(0, w.readingSource(Options{Groups: []string{"compacted"}})).Groups[0]
		return g.Lag.Value == 999 && g.Age.Value.Truncate(time.Minute) == 500*time.Minute
	})
}

// A batch past the reader's limit must cost neither memory nor the other partitions' ages.
func checkHugeBatch(t *testing.T, w *world, cluster *testbed.Cluster) {
	cluster.CreateTopic("huge", 2, testbed.Properties{"max.message.bytes": "60000000"})
	producer := w.client(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchMaxBytes(60e6), kgo.ProducerBatchCompression(kgo.NoCompression()))
	must.Succeed(t, producer.ProduceSync(t.Context(), &kgo.Record{Topic: "huge", Value: make([]byte, 50e6)}).FirstErr())
	w.produce("huge", 0, 10)
	w.produce("huge", 1, 2)
	w.commit("huge", "huge", 0, 0)
	source := w.readingSource(Options{Groups: []string{"huge"}})
	w.after(time.Minute, source)
	w.sent.take()

	rows := w.after(time.Minute, source).Groups[0].Partitions
	w.about("the huge batch's age", rows[0].Age, 2*time.Minute)
	w.about("the other's age", rows[1].Age, 2*time.Minute)
	equal(t, "fetches after the first collection", w.sent.fetches(), 0)
}

func checkOddNames(t *testing.T, w *world) {
	odd := []string{`a"b`, "a\nb", "$Default", ""}
	w.produce("odd", 0, 7)
	for _, name := range odd {
		w.commit(name, "odd", 2)
	}
	for _, options := range []Options{{}, {Groups: odd}} {
		cluster := w.after(0, w.source(options))
		for _, name := range odd {
			if g := cluster.Group(name); g == nil || g.Lag != model.Some[int64](5) {
				t.Errorf("group %q = %+v", name, g)
			}
		}
	}
}

func TestRealOneBrokerDownLeavesTheOthersLag(t *testing.T) {
	cluster := testbed.Start(t, testbed.Options{Brokers: 3, Properties: testbed.Properties{"default.replication.factor": "1"}})
	cluster.CreateTopic("t", 3, nil)
	w := worldAt(t, []kgo.Opt{kgo.SeedBrokers(cluster.Addrs()...)})
	for partition := range int32(3) {
		w.produce("t", partition, 10)
	}
	w.commit("g", "t", 3, 3, 3)
	source := w.source(Options{})
	is(t, "lag with all brokers", w.group(0, source).Lag, 21)

	// Stopping the coordinator too makes the source find the next one.
	coordinator := w.admin.FindGroupCoordinators(t.Context(), "g")["g"].NodeID
	cluster.Brokers[coordinator-1].Stop()
	testbed.Eventually(t, "the other partitions' lag", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		w.now = w.now.Add(time.Second)
		collected, err := source.Collect(ctx, w.now)
		if err != nil {
			return false
		}
		g := collected.Group("g")
		if g == nil {
			t.Fatalf("the group vanished: %q", collected.Warnings)
		}
		return g.Lag.Value == 14 && g.UnknownPartitions == 1
	})
}
