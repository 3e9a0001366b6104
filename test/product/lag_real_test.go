//go:build realkafka

package product

import (
	"strings"
	"testing"
	"time"

	"github.com/polltune/polltune/internal/traffic"
	"github.com/polltune/polltune/test/clitest"
	"github.com/polltune/polltune/test/testbed"
)

func TestRealASlowConsumerIsNamedWithItsOwner(t *testing.T) {
	cluster := testbed.Start(t, testbed.Options{})
	cluster.CreateTopic("orders", 4, nil)
	cluster.Fill(traffic.Config{Topic: "orders"}, 40_000)
	cluster.Produce(traffic.Config{Topic: "orders", Rate: 600, Linger: 20 * time.Millisecond})
	cluster.Java(testbed.Consumer{
		Group: "orders", Topics: []string{"orders"}, HandlerDelay: 5 * time.Millisecond, CommitEachPoll: true,
		Properties: testbed.Properties{"auto.offset.reset": "earliest", "max.poll.records": "20", "client.id": "slowpoke"},
	}, testbed.Launch{}).Measure(time.Second)

	group := &clitest.Advise(t, "--brokers", cluster.Bootstrap(), "--group", "orders").Groups[0]
	advice := group.Finding("lag/slow")
	if advice == nil {
		t.Fatalf("advice: %+v", group.Advice)
	}
	text := advice.Summary + " " + strings.Join(advice.Evidence, " ")
	t.Log(text)
	for _, part := range []string{"Slow processing", "member slowpoke at 127.0.0.1", "More replicas would"} {
		if !strings.Contains(text, part) {
			t.Errorf("the advice lacks %q", part)
		}
	}
}
