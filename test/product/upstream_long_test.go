//go:build realkafka && long

package product

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/polltune/polltune/internal/traffic"
	"github.com/polltune/polltune/model"
	"github.com/polltune/polltune/test/clitest"
	"github.com/polltune/polltune/test/testbed"
)

func TestRealLingerTable(t *testing.T) {
	for brokers, cases := range map[int][]lingerCase{
		1: {
			{testbed.Producer{Topic: "keyed", Rate: 2000, Keyed: true}, 6, 1, "0", "100ms"},
			{testbed.Producer{Topic: "keyless", Rate: 1500}, 6, 1, "0", "500ms"},
			{testbed.Producer{Topic: "default-linger", Rate: 2000, Keyed: true}, 6, 1, "5", "500ms"},
			{testbed.Producer{Topic: "three-producers", Rate: 500, Keyed: true}, 3, 3, "0", "500ms"},
			{testbed.Producer{Topic: "bursts", Rate: 2000, Burst: 10, Keyed: true}, 6, 1, "0", "500ms"},
			{testbed.Producer{Topic: "tight-budget", Rate: 1500}, 6, 1, "0", "49ms"},
		},
		3: {
			{testbed.Producer{Topic: "keyed", Rate: 800, Keyed: true}, 3, 1, "0", "500ms"},
			{testbed.Producer{Topic: "keyless", Rate: 800}, 6, 1, "0", "500ms"},
		},
	} {
		t.Run(fmt.Sprint(brokers, " brokers"), func(t *testing.T) {
			cluster := testbed.Start(t, testbed.Options{Brokers: brokers})
			java := warmProducers(cluster, 12*time.Second)
			for _, c := range cases {
				requireLinger(t, cluster, java, c, 6*time.Second)
			}
		})
	}
}

func TestRealReplicationFindings(t *testing.T) {
	cluster := testbed.Start(t, testbed.Options{Brokers: 3})
	for name, minimum := range map[string]string{"sound": "2", "lax": "1", "strict": "3"} {
		cluster.CreateTopic(name, 3, testbed.Properties{"min.insync.replicas": minimum})
		cluster.Produce(traffic.Config{Topic: name, Rate: 50, Linger: 100 * time.Millisecond, Codec: "lz4"})
		follow(t, cluster, name, 1)
	}
	under := func(profile, group string) *model.GroupReport {
		return adviseOn(t, cluster, group, "--profile", profile, "--set", "auto.offset.reset=earliest,enable.auto.commit=true,auto.commit.interval.ms=500")
	}
	for _, profile := range []string{"realtime", "near-realtime", "durable"} {
		sound := under(profile, "sound")
		requireAsides(t, sound, "")
		if gaps := fmt.Sprint(sound.NotAssessed); strings.Contains(gaps, "reliability/") {
			t.Errorf("silent only for lack of evidence: %s", gaps)
		}
	}
	requireAsides(t, under("durable", "strict"), "reliability/min-isr")
	lax := under("durable", "lax")
	requireAsides(t, lax, "reliability/min-isr")
	_, arguments, _ := strings.Cut(strings.ReplaceAll(lax.Asides()[0].Paste, "\\\n", ""), `"$BROKERS"`)
	cluster.Tool("org.apache.kafka.tools.ConfigCommand", strings.Fields(arguments)...)
	requireAsides(t, under("durable", "lax"), "")

	cluster.Brokers[2].Stop()
	for group, severity := range map[string]model.Severity{"sound": model.Warning, "strict": model.Critical} {
		var found *model.Advice
		testbed.Eventually(t, "a lost replica in "+group, func() bool {
			found = under("durable", group).Finding("reliability/under-replicated")
			return found != nil
		})
		if t.Log(found.Summary); found.Severity != severity {
			t.Errorf("%s: %+v", group, found)
		}
	}
}

func TestRealSlowMembersFindings(t *testing.T) {
	cluster := testbed.Start(t, testbed.Options{})
	cluster.CreateTopics([]string{"narrow", "blocked"}, 2, nil)
	watch := func(group string) *clitest.Sidecar {
		return clitest.Start(t, "--brokers", cluster.Bootstrap(), "--group", group, "--sources", "group", "--interval", "1s")
	}

	// A member that is busy with one record holds up the rebalance that another starts.
	blocker := testbed.Consumer{Group: "blocked", Topics: []string{"blocked"}, HandlerDelay: 5 * time.Minute}
	java := cluster.Java(blocker, testbed.Launch{})
	cluster.Fill(traffic.Config{Topic: "blocked"}, 1)
	testbed.Eventually(t, "the slow record", func() bool { return java.Read().Records > 0 })
	blocked := watch("blocked")
	joiner := cluster.Client(kgo.ConsumerGroup("blocked"), kgo.ConsumeTopics("blocked"), kgo.Balancers(kgo.RangeBalancer()))
	go joiner.PollFetches(t.Context())

	// Each member manages a little under 100 records a second, and 475 arrive: 6.2 to 7 members with headroom.
	cluster.Java(testbed.Consumer{
		Group: "narrow", Topics: []string{"narrow"}, Members: 2, HandlerDelay: 10 * time.Millisecond, CommitEachPoll: true, Properties: testbed.Properties{"max.poll.records": "20"},
	}, testbed.Launch{})
	cluster.Produce(traffic.Config{Topic: "narrow", Rate: 475, Linger: 100 * time.Millisecond})
	narrow := watch("narrow")

	requireAsides(t, blocked.AwaitFinding("group/rebalances"), "group/rebalances")
	java.Kill()
	group := narrow.AwaitFinding("partition/too-few")
	requireAsides(t, group, "partition/too-few")
	if summary := group.Asides()[0].Summary; !strings.Contains(summary, "takes 7 partitions") {
		t.Error(summary)
	}
}

func TestRealCrowdedBrokerFinding(t *testing.T) {
	cluster := testbed.Start(t, testbed.Options{})
	cluster.CreateTopic("orders", 2, nil)
	follow(t, cluster, "orders", 1)
	whole := func() *model.GroupReport {
		return &clitest.Advise(t, "--brokers", cluster.Bootstrap(), "--for", "1s").Groups[0]
	}
	requireAsides(t, whole(), "")
	cluster.CreateTopics([]string{"a", "b", "c", "d"}, 1001, nil)
	requireAsides(t, whole(), "partition/too-many")
}
