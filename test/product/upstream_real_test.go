//go:build realkafka

package product

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/polltune/polltune/internal/traffic"
	"github.com/polltune/polltune/model"
	"github.com/polltune/polltune/test/clitest"
	"github.com/polltune/polltune/test/testbed"
)

// follow reads a topic in the group of the same name until the test ends, and returns once the group is stable.
func follow(t *testing.T, cluster *testbed.Cluster, name string, members int) {
	t.Helper()
	for range members {
		client := cluster.Client(kgo.ConsumerGroup(name), kgo.ConsumeTopics(name), kgo.ConsumeStartOffset(kgo.NewOffset().AtEnd()),
			kgo.FetchMinBytes(1<<20), kgo.FetchMaxWait(200*time.Millisecond), kgo.HeartbeatInterval(200*time.Millisecond), kgo.AutoCommitInterval(500*time.Millisecond))
		go func() {
			for t.Context().Err() == nil {
				client.PollFetches(t.Context())
			}
		}()
	}
	testbed.Eventually(t, "the group "+name, func() bool {
		groups, err := cluster.Admin.DescribeGroups(t.Context(), name)
		return err == nil && groups[name].State == "Stable" && len(groups[name].Members) == members && len(groups.AssignedPartitions()) > 0
	})
}

func adviseOn(t *testing.T, cluster *testbed.Cluster, group string, flags ...string) *model.GroupReport {
	t.Helper()
	return &clitest.Advise(t, append([]string{"--brokers", cluster.Bootstrap(), "--group", group, "--sources", "group,trace", "--for", "1s"}, flags...)...).Groups[0]
}

func asidesOf(group *model.GroupReport) string {
	var rules []string
	for _, advice := range group.Asides() {
		rules = append(rules, advice.Rule)
	}
	return strings.Join(rules, " ")
}

// requireAsides fails unless these rules, and no others beyond the fetch, have a finding.
func requireAsides(t *testing.T, group *model.GroupReport, rules string) {
	t.Helper()
	if got := asidesOf(group); got != rules {
		t.Fatalf("%s: found %q, want %q:\n%+v\nnot assessed: %+v", group.Group, got, rules, group.Asides(), group.NotAssessed)
	}
	for _, advice := range group.Asides() {
		t.Logf("%s: %s %s: %s", group.Group, advice.Severity, advice.Rule, advice.Summary)
	}
}

// lingerCase is the traffic of some like producers to a topic of its own.
type lingerCase struct {
	testbed.Producer
	partitions, producers int
	lingerNow, budget     string
}

// checkLinger applies the advised lines to Java producers, and compares their batches with the prediction.
func checkLinger(t *testing.T, cluster *testbed.Cluster, java *testbed.Producers, c lingerCase, window time.Duration) error {
	t.Helper()
	defer java.Clear()
	produce := func(properties testbed.Properties) {
		java.Clear()
		c.Properties = properties
		for range c.producers {
			java.Add(c.Producer)
		}
	}
	cluster.CreateTopic(c.Topic, c.partitions, nil)
	follow(t, cluster, c.Topic, 1)
	produce(testbed.Properties{"linger.ms": c.lingerNow})
	time.Sleep(window)
	group := adviseOn(t, cluster, c.Topic, "--client", "java", "--latency-budget", c.budget)
	advice := group.Finding("producer/tiny-batches")
	if advice == nil || len(advice.Batching.Producers) != c.producers {
		return fmt.Errorf("%s, at %.1f records a batch: %+v; not assessed: %+v", c.Topic, cluster.RecordsPerBatch(c.Topic, time.Second), group.Advice, group.NotAssessed)
	}
	produce(pasted(advice.Paste))
	measured := cluster.RecordsPerBatch(c.Topic, window)
	miss := advice.Batching.RecordsPerBatch/measured - 1
	t.Logf("%s: %.1f records a batch; at linger.ms=%d predicted %.1f, measured %.1f (%+.1f%%)",
		c.Topic, advice.Batching.RecordsPerBatchNow, advice.Set[model.Linger], advice.Batching.RecordsPerBatch, measured, 100*miss)
	if math.Abs(miss) <= 0.15 {
		return nil
	}
	return fmt.Errorf("%s: the prediction is out by more than 15%%", c.Topic)
}

// warmProducers returns a JVM whose code, and the brokers', no longer stalls to be compiled.
func warmProducers(cluster *testbed.Cluster, length time.Duration) *testbed.Producers {
	cluster.CreateTopic("warm", 3, nil)
	java := cluster.JavaProducers()
	java.Add(testbed.Producer{Topic: "warm", Rate: 2000, Keyed: true, Properties: testbed.Properties{"linger.ms": "0"}})
	time.Sleep(length)
	java.Clear()
	return java
}

func TestRealFindingsBeyondTheFetch(t *testing.T) {
	cluster := testbed.Start(t, testbed.Options{})
	checkTopicFaults(t, cluster)
	checkChurn(t, cluster)
	keyed := lingerCase{Producer: testbed.Producer{Topic: "keyed", Rate: 600, Keyed: true}, partitions: 2, producers: 1, lingerNow: "0", budget: "500ms"}
	requireLinger(t, cluster, warmProducers(cluster, 3*time.Second), keyed, 5*time.Second)
}

// requireLinger gives a miss another try, since a machine that starves the producer for seconds changes its batches.
func requireLinger(t *testing.T, cluster *testbed.Cluster, java *testbed.Producers, c lingerCase, window time.Duration) {
	t.Helper()
	if err := checkLinger(t, cluster, java, c, window); err != nil {
		t.Log(err)
		c.Topic += "-again"
		if err := checkLinger(t, cluster, java, c, window); err != nil {
			t.Error(err)
		}
	}
}

// checkTopicFaults gives each fault a topic and a group of its own.
func checkTopicFaults(t *testing.T, cluster *testbed.Cluster) {
	calm := traffic.Config{Rate: 200, Linger: 100 * time.Millisecond, Codec: "lz4"}
	with := func(change func(*traffic.Config)) traffic.Config {
		config := calm
		change(&config)
		return config
	}
	faults := []struct {
		name    string
		members int
		configs testbed.Properties
		traffic traffic.Config
	}{
		{"healthy", 2, nil, calm},
		{"idle", 4, nil, calm},
		{"hot", 1, nil, with(func(c *traffic.Config) { c.Weights = []float64{1, 18, 1} })},
		{"noise", 1, nil, with(func(c *traffic.Config) { c.Codec, c.Size = "", 4000 })},
		{"segments", 1, testbed.Properties{"segment.bytes": "1048576"}, with(func(c *traffic.Config) { c.Codec, c.Size, c.Rate = "", 110_000, 1.5 })},
		{"transactions", 1, nil, with(func(c *traffic.Config) { c.Transaction, c.AbortEvery = 200*time.Millisecond, 2 })},
		{"careless", 1, testbed.Properties{"unclean.leader.election.enable": "true"}, with(func(c *traffic.Config) {
			c.Options = []kgo.Opt{kgo.DisableIdempotentWrite(), kgo.RequiredAcks(kgo.LeaderAck())}
		})},
	}
	for _, fault := range faults {
		fault.traffic.Topic = fault.name
		cluster.CreateTopic(fault.name, 3, fault.configs)
		if fault.name == "hot" {
			cluster.Fill(fault.traffic, 10_000)
		}
		defer func(generator *traffic.Generator) { _ = generator.Stop() }(cluster.Produce(fault.traffic))
		follow(t, cluster, fault.name, fault.members)
	}
	time.Sleep(2 * time.Second)
	for _, c := range []struct{ group, flags, rules string }{
		{"healthy", "--estimate-compression --profile realtime --set enable.auto.commit=true", ""},
		{"idle", "", "partition/idle-members"},
		{"hot", "", "partition/skew"},
		{"noise", "", "producer/uncompressed"},
		{"noise", "--estimate-compression", ""},
		{"segments", "--estimate-compression", "partition/segment-size"},
		{"transactions", "--set session.timeout.ms=6000,auto.commit.interval.ms=10", "group/session-timeout group/commit-interval group/read-committed"},
		{"transactions", "--set isolation.level=read_committed", ""},
		{"careless", "--profile durable --set enable.auto.commit=true",
			"reliability/replication reliability/unclean-election reliability/producer reliability/offset-reset reliability/commit-interval"},
	} {
		requireAsides(t, adviseOn(t, cluster, c.group, append(strings.Fields(c.flags), "--client", "java")...), c.rules)
	}
}

// checkChurn restarts Java members under a sidecar, and then gives them the advised assignor.
func checkChurn(t *testing.T, cluster *testbed.Cluster) {
	cluster.CreateTopic("churn", 4, nil)
	consumer := testbed.Consumer{Group: "churn", Topics: []string{"churn"}, Members: 2, Properties: testbed.Properties{"heartbeat.interval.ms": "100"}}
	java := cluster.Java(consumer, testbed.Launch{})
	defer java.Close()
	sidecar := clitest.Start(t, "--brokers", cluster.Bootstrap(), "--group", "churn", "--sources", "group", "--interval", "100ms", "--set", "enable.auto.commit=true")
	sidecar.AwaitMetric(`polltune_group_members{group="churn"} 2`)
	if strings.Contains(sidecar.Get("/advice"), `"aside"`) {
		t.Errorf("before any restart: %s", sidecar.Get("/advice"))
	}
	for restarts := 0; restarts < 10 && !strings.Contains(sidecar.Get("/advice"), "group/eager"); restarts++ {
		java.Consume(consumer)
	}
	group := sidecar.AwaitFinding("group/eager")
	requireAsides(t, group, "group/rebalances group/eager group/static-membership")
	consumer.Properties = consumer.Properties.With(pasted(group.Finding("group/eager").Paste))
	java.Consume(consumer)
	testbed.Eventually(t, "the cooperative assignor", func() bool {
		groups, err := cluster.Admin.DescribeGroups(t.Context(), "churn")
		return err == nil && groups["churn"].Protocol == "cooperative-sticky"
	})
}
