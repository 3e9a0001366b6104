//go:build realkafka

package testbed_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/polltune/polltune/internal/traffic"
	"github.com/polltune/polltune/test/testbed"
)

// The oracles judge polltune, so they are checked against the wire and the producer's count.
func TestRealOraclesAgreeWithTheWire(t *testing.T) {
	cluster := testbed.Start(t, testbed.Options{Watch: true})
	for name, start := range map[string]func(testbed.Consumer, testbed.Launch) *testbed.Oracle{
		"java": cluster.Java, "librdkafka": cluster.Librdkafka,
	} {
		cluster.CreateTopic(name, 4, nil)
		oracle := start(testbed.Consumer{Group: name, Topics: []string{name}, CommitEachPoll: true, Properties: testbed.Properties{
			"bootstrap.servers": cluster.Listener(testbed.Watched)[0], "auto.offset.reset": "earliest",
		}}, testbed.Launch{})
		cluster.Watcher.Reset()
		generator := cluster.Produce(traffic.Config{Topic: name, Rate: 200, ClockSkew: -time.Hour})
		time.Sleep(1500 * time.Millisecond)
		if err := generator.Stop(); err != nil {
			t.Fatal(err)
		}
		testbed.Eventually(t, "every record", func() bool { return oracle.Read().Records == generator.Delivered() })
		stats := oracle.Read()
		var fetches, bytes int64
		for _, request := range cluster.Watcher.Requests() {
			if request.Key == kmsg.Fetch && request.ResponseSize > 0 {
				fetches++
				bytes += int64(request.ResponseSize)
			}
		}
		t.Logf("%s: %+v; on the wire %d fetches of %d bytes", name, stats, fetches, bytes)
		// A fetch may be in flight at either end of the window, and bring several records on a busy machine.
		if max(fetches-stats.Fetches, stats.Fetches-fetches) > 2 || max(bytes-stats.FetchBytes, stats.FetchBytes-bytes) > bytes/20 {
			t.Errorf("%s disagrees with the wire", name)
		}
		if stats.Commits == 0 || stats.AgeP50 <= 0 || stats.AgeMax > time.Minute {
			t.Errorf("%s: want commits, and ages that ignore the skewed timestamps", name)
		}
		oracle.Close()
	}
	if groups := strings.Fields(cluster.ConsumerGroups("--list")); !slices.Contains(groups, "java") {
		t.Errorf("Kafka's tool lists %q", groups)
	}
}
