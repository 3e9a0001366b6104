//go:build realkafka

package product

import (
	"strings"
	"testing"
	"time"

	"github.com/polltune/polltune/internal/traffic"
	"github.com/polltune/polltune/model"
	"github.com/polltune/polltune/test/clitest"
	"github.com/polltune/polltune/test/testbed"
)

func TestRealAdviceOutlastsASilentBrokerButNotAFrozenConsumer(t *testing.T) {
	cluster := testbed.Start(t, testbed.Options{})
	for topic, rate := range map[string]float64{"orders": 600, "left-out": 5} {
		cluster.CreateTopic(topic, 3, nil)
		cluster.Produce(traffic.Config{Topic: topic, Rate: rate, Seed: 1})
	}
	java := cluster.Java(testbed.Consumer{Group: "orders", Topics: []string{"orders", "left-out"},
		Properties: testbed.Properties{"auto.commit.interval.ms": "500", "session.timeout.ms": "120000"}}, testbed.Launch{})
	time.Sleep(5 * time.Second)
	sidecar := clitest.Start(t, "--brokers", cluster.Bootstrap(), "--group", "orders", "--topic-exclude", "left-out", "--interval", "1s", "--sources", "group,trace,shadow")
	advised := sidecar.AwaitGroup("advice", func(g *model.GroupReport) bool { return g.Verdict == model.VerdictChange })

	cluster.Brokers[0].Freeze()
	unread := sidecar.AwaitGroup("a failed collection", func(g *model.GroupReport) bool { return g.State == "" })
	cluster.Brokers[0].Thaw()
	sidecar.AwaitGroup("Kafka", func(g *model.GroupReport) bool { return g.Status == "ok" })
	if unread.Paste != advised.Paste || strings.Contains(sidecar.Log.String(), `"advice cleared","group":"orders","rule":"fetch/small"`) {
		t.Errorf("%q became %q; the log:\n%s", advised.Paste, unread.Paste, sidecar.Log)
	}

	java.Freeze()
	frozen := sidecar.AwaitGroup("the stall", func(g *model.GroupReport) bool { return g.Finding("lag/stuck") != nil })
	java.Thaw()
	if frozen.Verdict != model.VerdictLook || frozen.Observed.FetchesPerSecond != nil || len(frozen.Tuning()) != 1 {
		t.Errorf("while frozen: %s, %+v fetches a second, %+v", frozen.Verdict, frozen.Observed.FetchesPerSecond, frozen.Advice)
	}
	if recovered := sidecar.AwaitGroup("recovery", func(g *model.GroupReport) bool { return g.Status == "ok" }); recovered.Finding("lag/stuck") != nil {
		t.Errorf("once recovered: %+v", recovered.Advice)
	}
}
