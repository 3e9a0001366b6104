//go:build realkafka && linux

package product

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/polltune/polltune/internal/traffic"
	"github.com/polltune/polltune/model"
	"github.com/polltune/polltune/test/clitest"
	"github.com/polltune/polltune/test/testbed"
)

var quickJVM = []string{"-XX:TieredStopAtLevel=1"}

// wantFound fails unless the report has only that group, measured on the process's own connections.
func wantFound(t *testing.T, report *model.Report, group string, client model.Client) {
	t.Helper()
	text, _ := json.Marshal(report)
	if len(report.Groups) != 1 || report.Groups[0].Group != group || report.Groups[0].Client != client {
		t.Fatalf("want only group %s with client %s, got %s", group, client, text)
	}
	if !strings.Contains(string(text), `"source":"socket"`) || slices.ContainsFunc(report.Notes, func(note string) bool { return strings.Contains(note, "could be found") }) {
		t.Errorf("got %s", text)
	}
}

func adviseByPID(t *testing.T, oracle *testbed.Oracle, flags ...string) *model.Report {
	t.Helper()
	testbed.Eventually(t, "steady fetching", func() bool { return oracle.Read().Records > 100 })
	return clitest.Advise(t, append([]string{"--pid", strconv.Itoa(oracle.PID()), "--for", "1s"}, flags...)...)
}

func consumerOfOrders(group string) testbed.Consumer {
	return testbed.Consumer{Group: group, Topics: []string{"orders"}}
}

func TestRealPIDAloneIsEnough(t *testing.T) {
	testbed.InPod(t, func() {
		cluster := testbed.Start(t, testbed.Options{TLS: true})
		cluster.CreateTopic("orders", 3, nil)
		cluster.Produce(traffic.Config{Topic: "orders", Rate: 100})

		t.Run("a sidecar starts first and follows a restart", func(t *testing.T) {
			sidecar := clitest.Start(t, "--pid", "auto", "--interval", "300ms")
			sidecar.Await("it to look", func() bool { return strings.Contains(sidecar.Log.String(), "no process here is fetching") })
			for _, group := range []string{"before", "after"} {
				oracle := cluster.Librdkafka(consumerOfOrders(group), testbed.Launch{})
				sidecar.Await("group "+group, func() bool {
					var report model.Report
					return json.Unmarshal([]byte(sidecar.Get("/advice")), &report) == nil && len(report.Groups) == 1 && report.Groups[0].Group == group
				})
				oracle.Close()
				oracle.Kill()
			}
		})

		// These two differ in nothing that the broker shows but the length of their groups' names.
		first := cluster.Librdkafka(consumerOfOrders("billing"), testbed.Launch{})
		second := cluster.Librdkafka(consumerOfOrders("search-indexer"), testbed.Launch{})
		t.Run("one of two groups of a client", func(t *testing.T) {
			wantFound(t, adviseByPID(t, first), "billing", model.Librdkafka)
		})
		t.Run("a file adds to what was found", func(t *testing.T) {
			file := testbed.WriteFile(t, filepath.Join(t.TempDir(), "consumer.properties"), "fetch.min.bytes=7\n")
			report := adviseByPID(t, second, "--consumer-config", file)
			wantFound(t, report, "search-indexer", model.Librdkafka)
			if got := report.Groups[0].Settings[model.FetchMinBytes]; got != 7 {
				t.Errorf("fetch.min.bytes is %v", got)
			}
		})
		t.Run("a JVM with TLS set in code and its own trust store", func(t *testing.T) {
			consumer := consumerOfOrders("secured")
			consumer.Properties = testbed.Properties{"bootstrap.servers": cluster.Listener(testbed.TLS)[0], "security.protocol": "SSL"}
			trust := []string{"-Djavax.net.ssl.trustStore=" + cluster.Certificates.TrustStore, "-Djavax.net.ssl.trustStorePassword=" + cluster.Certificates.Password}
			report := adviseByPID(t, cluster.Java(consumer, testbed.Launch{JVMArgs: append(trust, quickJVM...)}))
			wantFound(t, report, "secured", model.Java)
			if text, _ := json.Marshal(report); !strings.Contains(string(text), "--attach") || strings.Contains(string(text), cluster.Certificates.Password) {
				t.Errorf("the report must name --attach, and no password: %s", text)
			}
		})
	})
}
