package product

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/polltune/polltune/test/clitest"
)

// laggingCluster has groups that are each 3 records behind on the topic "orders", and a topic that none reads.
func laggingCluster(t *testing.T, groups ...string) *kfake.Cluster {
	cluster := kfake.MustCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "orders", "unread"))
	t.Cleanup(cluster.Close)
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.DefaultProduceTopic("orders"))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	if err := client.ProduceSync(t.Context(), kgo.StringRecord("a"), kgo.StringRecord("b"), kgo.StringRecord("c")).FirstErr(); err != nil {
		t.Fatal(err)
	}
	var commits kadm.Offsets
	commits.AddOffset("orders", 0, 0, -1)
	for _, group := range groups {
		if err := kadm.NewClient(client).CommitAllOffsets(t.Context(), group, commits); err != nil {
			t.Fatal(err)
		}
	}
	return cluster
}

func TestWholeClusterFlagsShapeTheMetrics(t *testing.T) {
	broker := laggingCluster(t, "app-1", "app-22", "app-test", "other").ListenAddrs()[0]
	config := filepath.Join(t.TempDir(), "polltune.yml")
	if err := os.WriteFile(config, []byte("group-include: ['^app-\\d{1,2}$', test]\nlabel: {cluster: eu}\nshard: 1/1\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	sidecar := clitest.Start(t, "--brokers", broker, "--config", config, "--group-exclude", "t{1,2}est", "--topic-exclude", "", "--kafka-exporter-metrics", "--max-partitions", "1")
	sidecar.AwaitMetric(`polltune_lag_offsets{cluster="eu",group="app-1",topic="orders",partition="0"} 3`)
	page := sidecar.Get("/metrics")
	for text, want := range map[string]bool{
		`polltune_topic_lag_offsets{cluster="eu",group="app-22",topic="orders"} 3`: true,
		`polltune_dropped_partitions{cluster="eu"} 1`:                              true,
		`kafka_topic_partitions{cluster="eu",topic="unread"} 1`:                    true,
		`"app-test"`: false, `"other"`: false,
	} {
		if strings.Contains(page, text) != want {
			t.Errorf("%s: present is %v", text, !want)
		}
	}
}

func TestBadWholeClusterFlagsNameTheCause(t *testing.T) {
	for flags, want := range map[string]string{
		"--group-include ^(?!x)": "--group-exclude", "--topic-exclude (": "missing closing )", "--shard 4/3": "not a shard",
		"--group g --shard 0/2": "use one way", "--label topic=x": "already", "--max-partitions 0": "at least 1",
	} {
		result := clitest.Run(t, append([]string{"run", "--brokers", startFake(t).ListenAddrs()[0], "--web.listen-address", "127.0.0.1:0"}, strings.Fields(flags)...)...)
		if result.Code != clitest.ExitUsage || !strings.Contains(result.Stderr, want) {
			t.Errorf("%s: exit %d with %q", flags, result.Code, result.Stderr)
		}
	}
}

func TestTenScrapersCauseNoKafkaRequest(t *testing.T) {
	cluster := laggingCluster(t, "g")
	var requests, fetches atomic.Int64
	cluster.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		if requests.Add(1); request.Key() == kmsg.Fetch.Int16() {
			fetches.Add(1)
		}
		return nil, nil, false
	})
	sidecar := clitest.Start(t, "--brokers", cluster.ListenAddrs()[0], "--sources", "group", "--interval", "1h")
	sidecar.AwaitMetric("polltune_up 1")

	before := requests.Load()
	var scrapers sync.WaitGroup
	for range 10 {
		scrapers.Go(func() {
			for range 5 {
				if !strings.Contains(sidecar.Get("/metrics"), "polltune_lag_offsets") {
					t.Error("a scrape has no lag")
				}
			}
		})
	}
	scrapers.Wait()
	if added := requests.Load() - before; added != 0 || before == 0 || fetches.Load() != 0 {
		t.Errorf("%d requests before the scrapes and %d during them; %d fetches", before, added, fetches.Load())
	}
}
