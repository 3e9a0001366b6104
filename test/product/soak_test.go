//go:build realkafka && long && linux

package product

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/polltune/polltune/internal/traffic"
	"github.com/polltune/polltune/test/testbed"
)

// soakRecord holds one sidecar's readings over the soak.
type soakRecord struct {
	name string
	*sidecarProcess
	readings map[string][]float64
}

// TestSoak churns members, groups and topics under a sidecar and a whole-cluster
// instance, each collecting 15 times as often as by default.
func TestSoak(t *testing.T) {
	length, err := time.ParseDuration(cmp.Or(os.Getenv("SOAK"), "20m"))
	if err != nil {
		t.Fatal(err)
	}
	binary := buildSidecar(t)
	cluster := testbed.Start(t, testbed.Options{TLS: true})
	cluster.CreateTopic("orders", 6, nil)
	cluster.Produce(traffic.Config{Topic: "orders", Rate: 50, Seed: 1})
	quick := kgo.HeartbeatInterval(300 * time.Millisecond)
	defer startMember(t, cluster, "orders", "orders", quick)()
	file := testbed.WriteFile(t, t.TempDir()+"/polltune.properties", cluster.Certificates.JavaProperties().String())
	common := []string{"--brokers", cluster.Listener(testbed.TLS)[0], "--kafka-config", file, "--interval", "1s"}
	records := []soakRecord{
		{"sidecar", startSidecarProcess(t, binary, append(common, "--group", "orders", "--app-metrics-url", startFlakyApplication(t, "orders").url)...), map[string][]float64{}},
		{"whole cluster", startSidecarProcess(t, binary, common...), map[string][]float64{}},
	}

	rounds := 0
	for end := time.Now().Add(length); time.Now().Before(end); rounds++ {
		name := fmt.Sprint("job-", rounds)
		cluster.CreateTopic(name, 2, nil)
		leaveOrders, leaveJob := startMember(t, cluster, "orders", "orders", quick), startMember(t, cluster, name, name)
		for _, record := range records {
			if record.name == "whole cluster" {
				record.AwaitMetric(fmt.Sprintf("polltune_group_members{group=%q} 1", name))
			}
		}
		time.Sleep(2 * time.Second)
		for _, record := range records {
			record.read()
		}
		leaveOrders()
		leaveJob()
		_, _ = cluster.Admin.DeleteGroup(t.Context(), name) // an empty group without commits may be gone already
		if _, err := cluster.Admin.DeleteTopic(t.Context(), name); err != nil {
			t.Fatal(err)
		}
		time.Sleep(2 * time.Second)
	}
	t.Logf("%d groups and topics came and went in %s, and as many members of the watched group", rounds, length)
	for _, record := range records {
		record.requireFlat(t)
		record.terminate()
	}
}

func (r soakRecord) read() {
	page := samplesOf(r.Sidecar)
	resident, _ := r.memory()
	for name, value := range map[string]float64{
		"anonymous RSS MiB": resident, "heap goal MiB": page["go_memstats_next_gc_bytes"] / (1 << 20),
		"goroutines": page["go_goroutines"], "open files": page["process_open_fds"], "series": float64(len(page)),
	} {
		r.readings[name] = append(r.readings[name], value)
	}
}

// requireFlat compares the last quarter with the second, since the first includes warming up.
func (r soakRecord) requireFlat(t *testing.T) {
	for name, values := range r.readings {
		var medians [4]float64
		for i := range medians {
			quarter := slices.Sorted(slices.Values(values[i*len(values)/4 : (i+1)*len(values)/4]))
			medians[i] = quarter[len(quarter)/2]
		}
		t.Logf("%s, %s, median of each quarter: %.1f", r.name, name, medians)
		if medians[1] == 0 || medians[3] > 1.05*medians[1]+1 {
			t.Errorf("%s: %s is not flat", r.name, name)
		}
	}
	_, peak := r.memory()
	t.Logf("%s, peak RSS: %.1f MiB", r.name, peak)
}
