//go:build realkafka

package product

import (
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/polltune/polltune/internal/output/report"
	"github.com/polltune/polltune/internal/traffic"
	"github.com/polltune/polltune/model"
	"github.com/polltune/polltune/test/clitest"
	"github.com/polltune/polltune/test/testbed"
)

// service is a Java consumer that answers each request at once, and its callers.
type service struct {
	*testbed.Loop
	t       *testing.T
	cluster *testbed.Cluster
	java    *testbed.Oracle
	group   string
}

// serve reuses a warm JVM if one is given.
func serve(t *testing.T, cluster *testbed.Cluster, java *testbed.Oracle, callers testbed.Callers) *service {
	cluster.CreateTopics([]string{callers.Requests, callers.Replies}, 3, nil)
	s := &service{t: t, cluster: cluster, java: java, group: "service-" + callers.Requests}
	callers.Group = "callers-" + callers.Requests
	s.Loop = &testbed.Loop{Callers: callers}
	if java == nil {
		s.java = cluster.Java(s.consumer(nil), testbed.Launch{})
	} else {
		s.apply(nil)
	}
	s.Loop = cluster.Call(callers)
	return s
}

func (s *service) consumer(change model.Change) testbed.Consumer {
	return testbed.Consumer{Group: s.group, Topics: []string{s.Requests}, ForwardTo: s.Replies, Properties: propertiesFor(model.Java, change).With(testbed.Properties{"linger.ms": "0"})}
}

func (s *service) apply(change model.Change) { s.java.Consume(s.consumer(change)) }

// beside gives the flags of a sidecar that sees the service's process.
func (s *service) beside(more ...string) []string {
	return append(more, "--brokers", s.cluster.Bootstrap(), "--group", s.group, "--pid", strconv.Itoa(s.java.PID()), "--client", "java")
}

func TestRealCallersThatWaitAreNotHarmedAndHarmIsFound(t *testing.T) {
	cluster := testbed.Start(t, testbed.Options{})
	s := serve(t, cluster, nil, testbed.Callers{Count: 12, Think: 10 * time.Millisecond, Requests: "alpha", Replies: "beta"})
	before := s.Rate(12 * time.Second)
	saved := clitest.Run(t, append([]string{"advise", "--output", "json"}, s.beside("--set", "fetch.min.bytes=1")...)...)
	baseline := testbed.WriteFile(t, filepath.Join(t.TempDir(), "before.json"), saved.Stdout)
	loaded, err := report.Load(baseline)
	if err != nil {
		t.Fatal(err, saved.Stderr)
	}
	// Twelve requests are 5.6 KiB.
	if group := &loaded.Groups[0]; group.Set[model.FetchMinBytes] > 2048 || group.Verdict == model.VerdictUnknown {
		t.Errorf("a loop without a sign got %s %v: %+v", group.Verdict, group.Set, group.Advice)
	}

	harmful := model.Change{model.FetchMinBytes: 16384, model.FetchMaxWait: 150}
	s.apply(harmful)
	collapsed := s.Rate(6 * time.Second)
	result := clitest.Run(t, append([]string{"advise", "--baseline", baseline}, s.beside(clitest.SetFlags(harmful)...)...)...)
	t.Logf("%.0f calls a second fell to %.0f:\n%s", before, collapsed, result.Stdout)
	for _, part := range []string{"CRITICAL fetch/starved-callers", "\nfetch.min.bytes=1\n", "verdict: worse"} {
		if !strings.Contains(result.Stdout, part) || result.Code != clitest.ExitAdvice {
			t.Errorf("advise exited with %d, and should say %q", result.Code, part)
		}
	}
}

// sharing runs a consumer with a habit at 260 records a second, and returns polltune's report from beside it.
func sharing(t *testing.T, cluster *testbed.Cluster, name string, start func(testbed.Consumer) *testbed.Oracle, consumer testbed.Consumer) (*testbed.Oracle, *model.GroupReport) {
	cluster.CreateTopic(name, 3, nil)
	load := cluster.Produce(traffic.Config{Topic: name, Rate: 260, Seed: 1})
	t.Cleanup(func() { _ = load.Stop() })
	consumer.Group, consumer.Topics = name, []string{name}
	oracle := start(consumer)
	t.Cleanup(oracle.Kill)
	time.Sleep(4 * time.Second)
	return oracle, &clitest.Advise(t, "--brokers", cluster.Bootstrap(), "--group", name, "--pid", strconv.Itoa(oracle.PID()), "--latency-budget", name+"=100ms").Groups[0]
}

func TestRealSaramaThatCommitsEachRecordGetsNoMinimum(t *testing.T) {
	cluster := testbed.Start(t, testbed.Options{})
	command := testbed.GoClient(t, "sarama")
	_, group := sharing(t, cluster, "each", func(c testbed.Consumer) *testbed.Oracle { return cluster.StartOracle(c, command...) }, testbed.Consumer{CommitEachPoll: true})
	remote := &clitest.Advise(t, "--brokers", cluster.Bootstrap(), "--group", "each", "--sources", "group,trace", "--for", "2s").Groups[0]
	t.Logf("beside it: %s; from afar: %s", group.Verdict, remote.Verdict)
	if group.Set[model.FetchMinBytes] > 1 || !group.Observed.FetchesPerSecond.Direct() {
		t.Errorf("advised %v: %+v", group.Set, group.Advice)
	}
	if remote.Set[model.FetchMinBytes] > 1 && remote.Observed.LagOffsets.Value < 260/4 {
		t.Errorf("from afar, advised %v: %+v", remote.Set, remote.Advice)
	}
}
