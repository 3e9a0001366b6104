//go:build realkafka

package app_test

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/polltune/polltune/collector"
	"github.com/polltune/polltune/collector/app"
	"github.com/polltune/polltune/internal/traffic"
	"github.com/polltune/polltune/model"
	"github.com/polltune/polltune/test/must"
	"github.com/polltune/polltune/test/testbed"
)

// application is a running consumer with a real exporter.
type application struct {
	*testbed.Oracle
	url    string
	client model.Client
	groups []string
	read   func(group string) testbed.Stats
	delay  time.Duration
}

var tuned = testbed.Properties{"fetch.min.bytes": "8192", "fetch.max.wait.ms": "80"}

func startCluster(t *testing.T, brokers int) *testbed.Cluster {
	cluster := testbed.Start(t, testbed.Options{Brokers: brokers})
	cluster.CreateTopics([]string{"orders", "payments", "web.clicks"}, 6, nil)
	cluster.Produce(traffic.Config{Topic: "orders", Rate: 200})
	cluster.Produce(traffic.Config{Topic: "payments", Rate: 200, Burst: traffic.Burst{Period: 100 * time.Millisecond, Size: 20}})
	return cluster
}

func withJMX(t *testing.T, cluster *testbed.Cluster, version, rules string, consumer testbed.Consumer, launch testbed.Launch) application {
	libs := filepath.Dir(testbed.Jars(t, "io.prometheus.jmx:jmx_prometheus_javaagent:"+version))
	config, err := filepath.Abs("testdata/jmx-" + rules + ".yml")
	must.Succeed(t, err)
	addr := testbed.FreeAddr(t, "127.0.0.1")
	launch.JVMArgs = []string{"-XX:TieredStopAtLevel=1", "-javaagent:" + libs + "/jmx_prometheus_javaagent-" + version + ".jar=" + addr + ":" + config}
	oracle := cluster.Java(consumer, launch)
	return single(oracle, "http://"+addr+"/metrics", model.Java, consumer)
}

func single(oracle *testbed.Oracle, url string, client model.Client, consumer testbed.Consumer) application {
	return application{oracle, url, client, []string{consumer.Group}, func(string) testbed.Stats { return oracle.Read() }, consumer.HandlerDelay}
}

// record takes two pages, as far apart as advise does.
func (a application) record(t *testing.T, mayBeUnknown string) *recording {
	source, err := app.New(a.url)
	must.Succeed(t, err)
	defer source.Close()
	time.Sleep(time.Second)
	_, err = source.Collect(t.Context(), time.Now(), collector.Request{})
	must.Succeed(t, err)

	r := &recording{Client: a.client, Groups: map[string]truth{}, MayBeUnknown: mayBeUnknown}
	r.pages[0], r.Times[0] = get(t, a.url)
	a.Mark()
	time.Sleep(5 * time.Second)
	r.pages[1], r.Times[1] = get(t, a.url)
	for _, group := range a.groups {
		own := a.read(group)
		r.Groups[group] = truth{
			Members: own.Assigned, FetchRate: own.FetchRate(), BytesPerFetch: float64(own.FetchBytes) / float64(max(1, own.Fetches)),
			RecordsPerPoll: own.RecordsPerPoll(), SecondsPerRecord: a.delay.Seconds(), Cores: own.Cores(),
			CommitsEveryPoll: own.Commits >= own.NonEmptyPolls*9/10 && own.Commits > 0,
		}
	}
	return r
}

func get(t *testing.T, url string) (string, time.Time) {
	response, err := http.Get(url)
	must.Succeed(t, err)
	defer response.Body.Close()
	at := time.Now()
	body, err := io.ReadAll(response.Body)
	must.Succeed(t, err)
	return string(body), at
}

// worthKeeping matches the series that are read and their lookalikes.
var worthKeeping = regexp.MustCompile(`^(spring_kafka_listener|process_cpu|system_cpu_count|kafka_(app|consumer)_\w*(` +
	`_fetch(_total)?\{|fetch_(size|latency|throttle_time)_|records_consumed(_total)?\{|per_request|_commit(_total)?\{|join(_total)?\{|` +
	`incoming_byte(_total)?\{|io_wait_time_ns(_total)?\{|between_poll|idle_ratio|last_poll|start_time_ms|version_info))|^kafka_consumer_(\w*between_poll|poll_idle|last_poll|io_wait_time_ns(_total)?\{|incoming_byte(_total)?\{|version_info)`)

// save keeps a trimmed copy for the quick tests, when RECORD is set.
func (r *recording) save(t *testing.T, name string) {
	if os.Getenv("RECORD") == "" {
		return
	}
	comment, err := json.MarshalIndent(r, "", " ")
	must.Succeed(t, err)
	archive := &txtar.Archive{Comment: comment}
	for i, name := range []string{"before", "after"} {
		var kept []byte
		for line := range strings.Lines(r.pages[i]) {
			if worthKeeping.MatchString(line) {
				kept = append(kept, line...)
			}
		}
		archive.Files = append(archive.Files, txtar.File{Name: name, Data: kept})
	}
	testbed.WriteFile(t, "testdata/"+name+".txtar", string(txtar.Format(archive)))
}

// Micrometer meets the real thing in cmd/polltune's test of a Spring application.
func TestRealJMXExporterAgreesWithTheConsumer(t *testing.T) {
	cluster := startCluster(t, 1)
	consumer := testbed.Consumer{Group: "orders", Topics: []string{"orders"}, Properties: tuned}
	withJMX(t, cluster, "1.0.1", "no-rules", consumer, testbed.Launch{}).record(t, "s/record").check(t)
}
