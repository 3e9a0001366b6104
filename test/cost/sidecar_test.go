//go:build realkafka && long && linux

package cost

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/polltune/polltune/internal/traffic"
	"github.com/polltune/polltune/test/testbed"
)

// The wide cluster is there to show that its size does not matter to a sidecar.
func TestRealSidecarCost(t *testing.T) {
	duration := time.Duration(setting(t, "COST_SECONDS", 600)) * time.Second
	cluster := startWide(t, setting(t, "COST_GROUPS", 200), nil)
	cluster.CreateTopic("orders", 6, nil)
	cluster.Produce(traffic.Config{Topic: "orders", Rate: 2000})
	application := cluster.Spring(testbed.Consumer{Group: "orders", Topics: []string{"orders"}}, testbed.Launch{})
	time.Sleep(10 * time.Second) // traffic for the first trace

	application.Mark()
	began := time.Now()
	sidecar := polltune(t, "--group", "orders", "--client", "spring", "--app-metrics-url", application.MetricsURL).start(t, cluster.Bootstrap())
	var page string
	for elapsed := interval; elapsed <= duration; elapsed += interval {
		time.Sleep(elapsed - time.Since(began))
		page, _, _ = sidecar.scrape()
	}
	share, peak := sidecar.CPU().Seconds()/time.Since(began).Seconds(), sidecar.peakMiB()
	consumer := application.Read()
	fmt.Printf("Over %v the consumer read %.0f records a second with %.1f%% of a core.\n", duration, consumer.RecordRate(), 100*consumer.Cores())
	target{what: "The sidecar's CPU, start-up included, in percent of a core", goal: 0.5}.check(t, 100*share)
	target{what: "Its peak RSS in MiB", goal: 30}.check(t, peak)

	for _, source := range []string{"group", "trace", "shadow", "socket", "app"} {
		if !slices.Contains(series(page, "polltune_source_up"), fmt.Sprintf("polltune_source_up{source=%q} 1\n", source)) {
			t.Errorf("the source %s is not up", source)
		}
	}
}
