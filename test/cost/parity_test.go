//go:build realkafka && long && linux

package cost

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/common/expfmt"
	prommodel "github.com/prometheus/common/model"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/polltune/polltune/internal/traffic"
	"github.com/polltune/polltune/test/must"
	"github.com/polltune/polltune/test/testbed"
)

func TestRealSameValuesAsKafkaExporter(t *testing.T) {
	given := peers(t)
	at := slices.IndexFunc(given, func(e exporter) bool { return strings.Contains(e.name, "kafka_exporter") })
	if at < 0 {
		t.Skip("EXPORTERS has no kafka_exporter")
	}
	cluster := testbed.Start(t, testbed.Options{Brokers: 2})
	cluster.CreateTopics([]string{"orders", "payments", "unread"}, 4, nil)
	for _, topic := range []string{"orders", "payments", "unread"} {
		cluster.Fill(traffic.Config{Topic: topic}, 1000)
	}
	commit := func(group, topic string, offsets ...int64) {
		var commits kadm.Offsets
		for partition, offset := range offsets {
			commits.AddOffset(topic, int32(partition), offset, -1)
		}
		must.Succeed(t, cluster.Admin.CommitAllOffsets(t.Context(), group, commits))
	}
	commit("ordinary", "orders", 1, 20, 30, 40)
	commit("ordinary", "payments", 0, 0, 5, 5)
	commit("partly", "orders", 7, 9)
	commit("past-the-end", "payments", 1_000_000, 0, 0, 0)
	var trim kadm.Offsets
	trim.AddOffset("orders", 0, 10, -1)
	_, err := cluster.Admin.DeleteRecords(t.Context(), trim)
	must.Succeed(t, err)
	cluster.Java(testbed.Consumer{Group: "uncommitted", Topics: []string{"orders"}, Members: 2, Properties: testbed.Properties{"enable.auto.commit": "false"}}, testbed.Launch{})

	theirs, ours := given[at].start(t, cluster.Addrs()[0]), polltune(t, "--kafka-exporter-metrics").start(t, cluster.Addrs()[0])
	testbed.Eventually(t, "a collection", func() bool { return len(kafkaSeries(t, ours)) > 0 })
	// kafka_exporter sometimes leaves the last series out of a scrape.
	want := map[string]float64{}
	for range 5 {
		maps.Copy(want, kafkaSeries(t, theirs))
	}
	if diff := cmp.Diff(want, kafkaSeries(t, ours)); diff != "" || len(want) < 100 {
		t.Fatalf("of %d series, -kafka_exporter +polltune:\n%s", len(want), diff)
	}
	fmt.Printf("All %d series equal kafka_exporter's.\n", len(want))
}

func kafkaSeries(t *testing.T, i *instance) map[string]float64 {
	page, _, _ := i.scrape()
	parser := expfmt.NewTextParser(prommodel.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(page))
	must.Succeed(t, err)
	values := map[string]float64{}
	for name, family := range families {
		if !strings.HasPrefix(name, "kafka_") || name == "kafka_exporter_build_info" {
			continue
		}
		for _, metric := range family.Metric {
			labels := map[string]string{}
			for _, pair := range metric.Label {
				labels[pair.GetName()] = pair.GetValue()
			}
			values[fmt.Sprint(family.GetType(), " ", name, labels)] = metric.GetGauge().GetValue()
		}
	}
	return values
}
