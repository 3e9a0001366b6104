//go:build realkafka && linux

package deploy

import (
	"fmt"
	"math"
	"net/http"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	prommodel "github.com/prometheus/common/model"

	"github.com/polltune/polltune/test/must"
	"github.com/polltune/polltune/test/testbed"
)

// Two Spring pods share a group, one of them a canary with tuned settings. The other is then frozen.
func TestRealPrometheusScrapesTwoSidecars(t *testing.T) {
	r := newRig(t, 1000)
	usual, canary := r.addPod("usual", "orders", "spring", nil), r.addPod("canary", "orders", "spring", tuned())
	// promtool's tests cover how long each alert waits.
	hurried := strings.NewReplacer("interval: 1m", "interval: 1s", "offset 10m", "offset 3s", "offset 30m", "offset 9s",
		// Severity follows the saving, and a busy machine makes too few fetches for a warning.
		`callers", severity!="info"`, `callers"`).Replace(read(t, "alerts/rules.yaml"))
	r.monitor(time.Second, regexp.MustCompile(`for: \w+`).ReplaceAllString(hurried, "for: 3s"))

	r.await(`ALERTS{alertname="PolltuneAdviceStands", alertstate="firing", rule="fetch/small"}`)
	time.Sleep(time.Until(r.began.Add(22 * time.Second)))
	for _, p := range r.pods {
		own := p.consumer.Read()
		r.checkRates(p, "app", own, "fetches", "fetched_bytes", "records")
		r.checkRates(p, "socket", own, "fetches", "fetched_bytes")
		checkExposition(t, p)
	}
	if fired := r.query(`max_over_time(ALERTS{severity!="info", alertstate="firing"}[1h])`); len(fired) > 0 {
		t.Errorf("a healthy group raised %v", fired)
	}

	usual.consumer.Freeze()
	const stalled = `ALERTS{alertname="PolltuneConsumerStalled", alertstate="firing", group="orders"}`
	r.await(stalled)
	if alerts := r.query(stalled); len(alerts) != 1 {
		t.Errorf("two sidecars raised %v", alerts)
	}

	// A rate needs the shadow's second sample, a minute after its first. One sample is a few fetches, so this
	// shows only that the rule divides by the sampled time. The long test holds several samples to 15%.
	r.await(`instance:polltune_fetches:rate5m{instance="canary", source="shadow"}`)
	r.checkRatesWithin(0.75, canary, "shadow", canary.consumer.Read(), "fetches", "fetched_bytes", "records")

	r.checkLagIsCountedOnce()
	for _, q := range dashboardQueries(t) {
		r.checkGaveData(q)
	}
	for _, rule := range rules(t) {
		if rule.Record != "" {
			r.checkGaveData(query{where: "a recording rule", expr: rule.Record})
		}
		// This ends the test on an error, such as a match that real labels make ambiguous.
		r.query(rule.Expr)
	}

	usual.consumer.Thaw()
	r.await("absent(" + stalled + ")")
}

func checkExposition(t *testing.T, p *pod) {
	t.Helper()
	response, err := http.Get("http://" + p.address + "/metrics")
	must.Succeed(t, err)
	defer response.Body.Close()
	check := exec.Command("promtool", "check", "metrics")
	check.Stdin = response.Body
	if out, err := check.CombinedOutput(); err != nil {
		t.Errorf("promtool check metrics: %v\n%s", err, out)
	}
}

// asGrafana fills in the variables. The windows are short, as the run is.
func asGrafana(expr string) string {
	return strings.NewReplacer("$job", ".+", "$instance", ".+", "$namespace", ".*", "$kafka_cluster", ".*", "$group", "orders",
		"$sampler", "shadow", "$canary", "canary", "$before", "10s", "$price", "30", "$__rate_interval", "4m").Replace(expr)
}

func (r *rig) checkLagIsCountedOnce() {
	must.Succeed(r.t, r.producer.Stop())
	var lag float64
	testbed.Eventually(r.t, "the recorded lag to equal Kafka's", func() bool {
		groups, err := r.cluster.Admin.Lag(r.t.Context(), "orders")
		must.Succeed(r.t, err)
		lag = float64(groups["orders"].Lag.Total())
		return lag > 0 && len(r.query(fmt.Sprintf("group:polltune_lag_offsets:sum == %f and on () sum(polltune_topic_lag_offsets) == 2 * %[1]f", lag))) == 1
	})
	checked := 0
	for _, q := range dashboardQueries(r.t) {
		if strings.HasSuffix(q.where, ": Lag (group)") || strings.HasSuffix(q.where, ": Lag by topic (group)") {
			if checked++; r.value(asGrafana(q.expr)) != lag {
				r.t.Errorf("%s shows %v, and Kafka %v", q.where, r.value(asGrafana(q.expr)), lag)
			}
		}
	}
	if checked == 0 {
		r.t.Error("no panel shows the lag")
	}
}

// checkGaveData wants a number at some moment of the run, with each label that the legend shows.
func (r *rig) checkGaveData(q query) {
	matrix := r.history(asGrafana(q.expr))
	// No settings change in this run, and Spring's metrics have no record wait. promtool's tests give these queries their data.
	mayBeEmpty := regexp.MustCompile(`^group:polltune_(change_harm|new_settings)|made things worse|Record wait, p99`)
	if len(matrix) == 0 && !mayBeEmpty.MatchString(q.expr) && !mayBeEmpty.MatchString(q.where) {
		r.t.Errorf("%s gave no data: %s", q.where, asGrafana(q.expr))
	}
	for _, series := range matrix {
		if slices.ContainsFunc(series.Values, func(s prommodel.SamplePair) bool {
			return math.IsNaN(float64(s.Value)) || math.IsInf(float64(s.Value), 0)
		}) {
			r.t.Errorf("%s gave %s a value that is no number", q.where, series.Metric)
		}
		for _, label := range regexp.MustCompile(`{{(\w+)}}`).FindAllStringSubmatch(q.legend, -1) {
			if series.Metric[prommodel.LabelName(label[1])] == "" {
				r.t.Errorf("the legend of %s shows %s, which %s lacks", q.where, label[1], series.Metric)
			}
		}
	}
}
