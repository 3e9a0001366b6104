//go:build realkafka && linux

package deploy

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	prommodel "github.com/prometheus/common/model"

	"github.com/polltune/polltune/internal/traffic"
	"github.com/polltune/polltune/test/must"
	"github.com/polltune/polltune/test/testbed"
)

const topic = "orders"

// rig is a real broker with traffic, pods that each hold a consumer and a sidecar, and a real Prometheus.
type rig struct {
	t        *testing.T
	cluster  *testbed.Cluster
	producer *traffic.Generator
	binary   string
	pods     []*pod
	api      string
	// began is when Prometheus had first scraped every pod's figures, and the consumers' own counts were marked.
	began time.Time
}

type pod struct {
	name, group, address string
	dir                  string
	consumer             *testbed.Oracle
	flags                []string
	sidecar              *testbed.Process
}

func newRig(t *testing.T, recordsPerSecond float64) *rig {
	r := &rig{t: t, binary: filepath.Join(t.TempDir(), "polltune")}
	testbed.Run(t, root, "env", "CGO_ENABLED=0", "go", "build", "-trimpath", "-o", r.binary, "./cmd/polltune")
	r.cluster = testbed.Start(t, testbed.Options{})
	r.cluster.CreateTopic(topic, 6, nil)
	r.producer = r.cluster.Produce(traffic.Config{Topic: topic, Rate: recordsPerSecond, Seed: 1})
	return r
}

func tuned() testbed.Properties {
	return testbed.Properties{"fetch.min.bytes": "16384", "fetch.max.wait.ms": "80"}
}

func (r *rig) addPod(name, group, client string, settings testbed.Properties) *pod {
	// The long session keeps a frozen member in its group.
	settings = settings.With(testbed.Properties{
		"bootstrap.servers": r.cluster.Bootstrap(), "group.id": group, "max.poll.records": "500",
		"heartbeat.interval.ms": "1000", "session.timeout.ms": "300000",
	})
	p := &pod{name: name, group: group, dir: r.t.TempDir(), flags: []string{"--consumer-config", "consumer.properties", "--client", client, "--group", group}}
	testbed.WriteFile(r.t, filepath.Join(p.dir, "consumer.properties"), settings.String())
	consumer := testbed.Consumer{Group: group, Topics: []string{topic}, Properties: settings}
	if client == "spring" {
		// All pods have one address here, so the client id tells them apart.
		spring := r.cluster.Spring(consumer, testbed.Launch{JVMArgs: []string{"-XX:TieredStopAtLevel=1", "-Dspring.kafka.consumer.client-id=" + name}})
		p.consumer, p.flags = spring.Oracle, append(p.flags, "--app-metrics-url", spring.MetricsURL)
	} else {
		p.consumer = r.cluster.Java(consumer, testbed.Launch{})
	}
	p.flags = append(p.flags, "--pid", strconv.Itoa(p.consumer.PID()))
	r.pods = append(r.pods, p)
	return p
}

// monitor starts the sidecars and Prometheus. They collect, scrape and evaluate the rules at one interval.
func (r *rig) monitor(interval time.Duration, rules string) {
	dir := r.t.TempDir()
	testbed.WriteFile(r.t, filepath.Join(dir, "rules.yaml"), rules)
	config := fmt.Sprintf("global: {scrape_interval: %[1]s, evaluation_interval: %[1]s}\nrule_files: [rules.yaml]\nscrape_configs:\n- job_name: polltune\n  static_configs:\n", interval)
	for _, p := range r.pods {
		p.address = testbed.FreeAddr(r.t, "127.0.0.1")
		run := exec.Command(r.binary, append([]string{"run", "--interval", interval.String(), "--web.listen-address", p.address}, p.flags...)...)
		run.Dir = p.dir
		p.sidecar = testbed.StartProcess(r.t, run)
		config += fmt.Sprintf("  - {targets: [%q], labels: {instance: %s}}\n", p.address, p.name)
	}
	address := testbed.FreeAddr(r.t, "127.0.0.1")
	prometheus := testbed.StartProcess(r.t, exec.Command("prometheus", "--web.listen-address", address, "--storage.tsdb.path", filepath.Join(dir, "data"),
		"--config.file", testbed.WriteFile(r.t, filepath.Join(dir, "prometheus.yml"), config)))
	r.api = "http://" + address + "/api/v1/"
	testbed.Eventually(r.t, "Prometheus to be ready", func() bool { return strings.Contains(prometheus.Log(), "Server is ready") })
	r.await(fmt.Sprintf(`count(polltune_fetches_total{source="socket", group!=""}) == %d`, len(r.pods)))
	r.began = time.Now()
	for _, p := range r.pods {
		p.consumer.Mark()
	}
}

func ask[T prommodel.Vector | prommodel.Matrix](r *rig, endpoint string, form url.Values) T {
	r.t.Helper()
	response, err := http.PostForm(r.api+endpoint, form)
	must.Succeed(r.t, err)
	defer response.Body.Close()
	var answer struct {
		Error string
		Data  struct{ Result T }
	}
	must.Succeed(r.t, json.NewDecoder(response.Body).Decode(&answer))
	if answer.Error != "" {
		r.t.Fatalf("%s: %s", form.Get("query"), answer.Error)
	}
	return answer.Data.Result
}

func (r *rig) query(expr string) prommodel.Vector {
	r.t.Helper()
	return ask[prommodel.Vector](r, "query", url.Values{"query": {expr}})
}

// history evaluates at every second of the run.
func (r *rig) history(expr string) prommodel.Matrix {
	r.t.Helper()
	return ask[prommodel.Matrix](r, "query_range", url.Values{
		"query": {expr}, "start": {r.began.Format(time.RFC3339Nano)}, "end": {time.Now().Format(time.RFC3339Nano)}, "step": {"1s"},
	})
}

func (r *rig) value(expr string) float64 {
	r.t.Helper()
	result := r.query(expr)
	if len(result) != 1 {
		r.t.Fatalf("%s gave %v, want one series", expr, result)
	}
	return float64(result[0].Value)
}

func (r *rig) await(expr string) {
	r.t.Helper()
	testbed.Eventually(r.t, expr, func() bool {
		time.Sleep(400 * time.Millisecond)
		return len(r.query(expr)) > 0
	})
}

// checkRates holds a source's rates to within 15% of what the consumer counted itself.
func (r *rig) checkRates(p *pod, source string, own testbed.Stats, figures ...string) {
	r.t.Helper()
	r.checkRatesWithin(0.15, p, source, own, figures...)
}

// checkRatesWithin evaluates each recording rule over the consumer's window, since a run is shorter than the rule's.
func (r *rig) checkRatesWithin(tolerance float64, p *pod, source string, own testbed.Stats, figures ...string) {
	r.t.Helper()
	counts := map[string]int64{"fetches": own.Fetches, "fetched_bytes": own.FetchBytes, "records": own.Records}
	all := rules(r.t)
	var results []string
	for _, figure := range figures {
		recording := all[slices.IndexFunc(all, func(x rule) bool { return x.Record == "instance:polltune_"+figure+":rate5m" })]
		got := r.value(fmt.Sprintf(`(%s) and polltune_%s_total{instance=%q, source=%q}`,
			strings.ReplaceAll(recording.Expr, "[5m]", fmt.Sprintf("[%dms]", own.Window.Milliseconds())), figure, p.name, source))
		want := float64(counts[figure]) / own.Window.Seconds()
		off := got/want - 1
		results = append(results, fmt.Sprintf("%s %.0f/s against %.0f (%+.1f%%)", figure, got, want, 100*off))
		if !(math.Abs(off) <= tolerance) {
			r.t.Errorf("%s by %s: %s", p.name, source, results[len(results)-1])
		}
	}
	r.t.Logf("%s by %s: %s", p.name, source, strings.Join(results, ", "))
}
