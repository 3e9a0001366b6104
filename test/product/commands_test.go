package product

import (
	"math"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/polltune/polltune/cmd/polltune/cli"
	"github.com/polltune/polltune/internal/traffic"
	"github.com/polltune/polltune/model"
	"github.com/polltune/polltune/test/clitest"
)

// startFake runs a broker with the topic "orders".
func startFake(t *testing.T, options ...kfake.Opt) *kfake.Cluster {
	t.Helper()
	broker, err := kfake.NewCluster(append([]kfake.Opt{kfake.NumBrokers(1), kfake.SeedTopics(2, "orders")}, options...)...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(broker.Close)
	return broker
}

// startGroup produces to the topic "orders" and consumes it in a group of that name, and returns once the first record is read.
func startGroup(t *testing.T, brokers []string, rate float64) {
	t.Helper()
	const group, topic = "orders", "orders"
	producer, err := traffic.Start(t.Context(), traffic.Config{Brokers: brokers, Topic: topic, Rate: rate, Seed: 1})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = producer.Stop() })
	client, err := kgo.NewClient(kgo.SeedBrokers(brokers...), kgo.ConsumerGroup(group), kgo.ConsumeTopics(topic))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	client.PollFetches(t.Context())
	go func() {
		for t.Context().Err() == nil {
			client.PollFetches(t.Context())
		}
	}()
}

// closedPort returns a loopback port on which nothing listens.
func closedPort(t *testing.T) int {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

func tempFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestDemoMeasuresItsConsumerThroughTheHook(t *testing.T) {
	t.Parallel()
	address := "127.0.0.1:" + strconv.Itoa(closedPort(t))
	demo := &clitest.Sidecar{T: t, URL: "http://" + address, Log: &clitest.Buffer{}}
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() {
		cli.Execute(t.Context(), cli.Process{Stdout: demo.Log, Stderr: demo.Log}, []string{"demo", "--serve", "--web.listen-address", address})
	})
	demo.Await("it to start", func() bool { return strings.Contains(demo.Log.String(), "polltune is measuring it") })
	demo.AwaitMetric(`polltune_records_per_poll_bucket{group="orders",source="hook"`)
}

func TestMistakesNameTheirCause(t *testing.T) {
	t.Parallel()
	broker := startFake(t)
	startGroup(t, broker.ListenAddrs(), 20)
	live, dead := broker.ListenAddrs()[0], "127.0.0.1:"+strconv.Itoa(closedPort(t))
	for _, c := range []struct {
		args string
		code int
		want string
	}{
		{"advise --brokers " + live + " --group ordres", clitest.ExitFailure, `"ordres"`},
		{"advise --brokers " + dead + " --group orders", clitest.ExitFailure, "refused"},
		{"advise --brokers kafka", clitest.ExitUsage, `"kafka" is not HOST:PORT`},
		{"advise --group orders", clitest.ExitUsage, "give --brokers"},
		{"run --group orders --web.listen-address 127.0.0.1:0", clitest.ExitUsage, "give --brokers"},
		{"advise --broker " + live, clitest.ExitUsage, `did you mean "--brokers"`},
		{"advise --brokers " + live + " --latency-budget 100", clitest.ExitUsage, "--latency-budget"},
		{"advise --brokers " + live + " --sources sockets", clitest.ExitUsage, `unknown source "sockets"`},
		{"advise --brokers " + live + " --set fetch.min.byte=5", clitest.ExitUsage, "fetch.min.bytes"},
		{"advise --brokers " + live + " --try fetch.min.bytes", clitest.ExitUsage, "--try"},
		{"advise --brokers " + live + " --consumer-config missing.properties", clitest.ExitFailure, "missing.properties"},
		{"advise --brokers " + live + " --baseline " + tempFile(t, "before.json", "Group orders"), clitest.ExitFailure, "--output json"},
		{"advise --config " + tempFile(t, "polltune.yml", "brokers: a:1\nlatency: 5ms\n"), clitest.ExitUsage, `:2: unknown key "latency"`},
	} {
		if result := clitest.Run(t, strings.Fields(c.args)...); result.Code != c.code || !strings.Contains(result.Stderr, c.want) || result.Stdout != "" {
			t.Errorf("%s: exit %d: %s%s", c.args, result.Code, result.Stdout, result.Stderr)
		}
	}
}

func TestHelpHasExamplesAndVersionHasAName(t *testing.T) {
	for args, want := range map[string]string{"": "polltune demo", "advise --help": "Examples:", "run --help": "POLLTUNE_WEB_LISTEN_ADDRESS", "--version": "polltune "} {
		if result := clitest.Run(t, strings.Fields(args)...); result.Code != 0 || !strings.Contains(result.Stdout, want) {
			t.Errorf("%q: exit %d: %s%s", args, result.Code, result.Stdout, result.Stderr)
		}
	}
}

func TestFlagBeatsVariableBeatsFile(t *testing.T) {
	// The message names the address that won.
	file := tempFile(t, "polltune.yml", "\ufeffbrokers:\r\n  - from-file\r\nweb:\r\n  listen_address: 127.0.0.1:0\r\nset:\r\n  fetch.min.bytes: 5\r\n")
	requireWinner := func(want string, args ...string) {
		t.Helper()
		if result := clitest.Run(t, append([]string{"advise"}, args...)...); !strings.Contains(result.Stderr, `"`+want+`" is not HOST:PORT`) {
			t.Errorf("want %s: %s", want, result.Stderr)
		}
	}
	requireWinner("from-file", "--config", file)
	t.Setenv("POLLTUNE_CONFIG", file)
	requireWinner("from-file")
	t.Setenv("POLLTUNE_BROKERS", "from-variable")
	requireWinner("from-variable")
	requireWinner("from-flag", "--brokers", "from-flag")
}

func TestAdviseRanksAndPredicts(t *testing.T) {
	t.Parallel()
	broker := startFake(t)
	startRecordedGroups(t, broker, "busy", 300, "orders")
	startRecordedGroups(t, broker, "quiet", 10, "audit\x1b[2J")
	brokers := broker.ListenAddrs()

	ranking := clitest.Run(t, "advise", "--brokers", brokers[0], "--sources", recordedSources, "--for", "1s", "--fail-on", "info")
	lines := strings.Split(ranking.Stdout, "\n")
	if ranking.Code != clitest.ExitAdvice || !strings.HasPrefix(lines[1], "orders ") || !strings.Contains(lines[1], "*") || !strings.HasPrefix(lines[2], `audit\x1b[2J`) || !strings.Contains(ranking.Stdout, "<- advised") {
		t.Fatalf("exit %d:\n%s%s", ranking.Code, ranking.Stdout, ranking.Stderr)
	}

	settings := tempFile(t, "consumer.properties", "bootstrap.servers="+brokers[0]+"\ngroup.id=orders\n")
	tried := clitest.Advise(t, "--consumer-config", settings, "--sources", recordedSources, "--for", "1s",
		"--try", "fetch.min.bytes=1000000,fetch.max.wait.ms=50", "--try", "fetch.min.bytes=1000000,fetch.max.wait.ms=100").Groups[0].Tried
	// A fetch lasts its wait and a round trip. That is measured, so it cancels out only between the two.
	short, long := 1000/tried[0].Predicted.FetchesPerSecond, 1000/tried[1].Predicted.FetchesPerSecond
	if short < 49 || math.Abs(long-short-50) > 2 {
		t.Errorf("with waits of 50 and 100 ms, fetches are predicted to last %.1f and %.1f ms", short, long)
	}
}

func TestTheShadowAloneProvesNothingAgainstASavedReport(t *testing.T) {
	t.Parallel()
	brokers := startFake(t).ListenAddrs()
	startGroup(t, brokers, 200)
	var group model.GroupReport
	// On a stalled machine the shadow's short sample may end without a fetch.
	for deadline := time.Now().Add(clitest.WaitLimit); group.Observed.FetchesPerSecond == nil; {
		if time.Now().After(deadline) {
			t.Fatalf("no fetch rate in %+v", group)
		}
		group = clitest.Advise(t, "--brokers", brokers[0], "--group", "orders", "--for", "2s", "--baseline", "../../internal/output/report/testdata/report-v1.json").Groups[0]
	}
	if group.Comparison.Verdict != "unproven" || *group.Comparison.Rows[0].Before == 0 || group.Observed.FetchesPerSecond.Source != model.SourceShadow {
		t.Errorf("from the shadow alone: %+v", group.Comparison)
	}
}

func TestRunOutlivesKafkaAndUnreadableSettings(t *testing.T) {
	t.Parallel()
	port := closedPort(t)
	settings := filepath.Join(t.TempDir(), "consumer.properties")
	sidecar := clitest.Start(t, "--consumer-config", settings, "--sources", recordedSources, "--interval", "300ms")
	sidecar.AwaitMetric("polltune_up 0")
	sidecar.Await("the cause in the report", func() bool { return strings.Contains(sidecar.Get("/advice"), "could not be read") })

	replaceFile(t, settings, "bootstrap.servers=127.0.0.1:"+strconv.Itoa(port), "group.id=orders")
	sidecar.Await("the refused connection in the log", func() bool { return strings.Contains(sidecar.Log.String(), "refused") })
	first := startFake(t, kfake.Ports(port))
	sidecar.AwaitMetric("polltune_up 1")
	first.Close()
	sidecar.AwaitMetric("polltune_up 0")

	startRecordedGroups(t, startFake(t, kfake.Ports(port)), "busy", 300, "orders")
	sidecar.AwaitMetric(`polltune_advice{group="orders",rule="fetch/small",severity="warning"} 1`)
	for _, metric := range []string{`polltune_group_members{group="orders"} 1`, "polltune_client_connects_total"} {
		sidecar.AwaitMetric(metric)
	}
	sidecar.Await("the advice in the log", func() bool { return strings.Contains(sidecar.Log.String(), `"rule":"fetch/small"`) })
	if log := sidecar.Log.String(); strings.Count(log, `"rule":"fetch/small"`) != 1 || !strings.Contains(log, `"paste":`) || sidecar.Get("/-/healthy") != "ok\n" {
		t.Errorf("the log:\n%s", log)
	}
}
