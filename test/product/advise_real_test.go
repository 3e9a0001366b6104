//go:build realkafka

package product

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/polltune/polltune/dialect"
	"github.com/polltune/polltune/internal/traffic"
	"github.com/polltune/polltune/model"
	"github.com/polltune/polltune/test/clitest"
	"github.com/polltune/polltune/test/testbed"
)

// pasted reads a block of advice the way that the client would read its file.
func pasted(block string) testbed.Properties {
	properties := testbed.Properties{}
	for line := range strings.SplitSeq(block, "\n") {
		if key, value, isSetting := strings.Cut(line, "="); isSetting && !strings.HasPrefix(line, "#") {
			properties[key] = value
		}
	}
	return properties
}

func propertiesFor(client model.Client, change model.Change) testbed.Properties {
	properties := testbed.Properties{}
	for key, value := range change {
		properties[dialect.Name(client, key)] = strconv.FormatInt(value, 10)
	}
	return properties
}

func TestRealAdviceCutsAJavaConsumersFetchesAndOnlyReads(t *testing.T) {
	cluster := testbed.Start(t, testbed.Options{Watch: true, Properties: testbed.Properties{"auto.create.topics.enable": "true"}})
	cluster.CreateTopic("orders", 6, nil)
	cluster.Produce(traffic.Config{Topic: "orders", Rate: 800, Seed: 1})
	consumer := testbed.Consumer{Group: "orders", Topics: []string{"orders"}}
	java := cluster.Java(consumer, testbed.Launch{})
	// A fresh broker and client fetch far more slowly until they are compiled.
	time.Sleep(12 * time.Second)
	before := java.Measure(3 * time.Second)

	java.Mark()
	began := time.Now()
	group := &clitest.Advise(t, "--brokers", cluster.Listener(testbed.Watched)[0], "--group", "orders").Groups[0]
	took := time.Since(began)
	advice := group.Finding("fetch/small")
	if advice == nil || advice.Paste == "" || advice.Trial == nil {
		t.Fatalf("no tried advice on small fetches: %+v", group)
	}
	if rebalances := java.Read().Rebalances; rebalances > 0 {
		t.Errorf("the application saw %d rebalances", rebalances)
	}
	requireOnlyReads(t, cluster.Watcher.Requests())

	consumer.Properties = pasted(group.Paste)
	java.Consume(consumer)
	time.Sleep(time.Second)
	java.Mark()
	next := &clitest.Advise(t, append(clitest.SetFlags(group.Set), "--brokers", cluster.Bootstrap(), "--group", "orders")...).Groups[0]
	after := java.Read()
	t.Logf("advise took %.1f s and said %v: %.0f fetches/s became %.1f (predicted %.1f); age p99 %s became %s",
		took.Seconds(), group.Set, before.FetchRate(), after.FetchRate(), advice.Predicted.FetchesPerSecond, before.AgeP99, after.AgeP99)
	// How often a consumer fetches at defaults, and how late its records are, depend on the machine. make accuracy checks those.
	if most := 1.25*advice.Predicted.FetchesPerSecond + 2; after.FetchRate() > most || after.FetchRate() > before.FetchRate()/2 {
		t.Errorf("%.0f fetches a second became %.0f, not at most %.0f", before.FetchRate(), after.FetchRate(), most)
	}
	if after.AgeP50 > before.AgeP99+100*time.Millisecond {
		t.Errorf("with the advice, half of the records wait %s", after.AgeP50)
	}
	if next.Verdict != model.VerdictNoChange || len(next.Set) > 0 {
		t.Errorf("once applied, the verdict is %q: %+v", next.Verdict, next.Advice)
	}
}

// requireOnlyReads fails on any request that could change the cluster, and on a first sample past its budget.
func requireOnlyReads(t *testing.T, requests []testbed.Request) {
	t.Helper()
	downloaded, fetches := 0, 0
	for _, request := range requests {
		if !strings.HasPrefix(request.ClientID, "polltune-") {
			t.Fatalf("%s came with the client id %q", request.Key.Name(), request.ClientID)
		}
		if request.Key == kmsg.Fetch {
			downloaded += request.ResponseSize
		}
		decoded, err := request.Decode()
		if err != nil {
			t.Fatal(err)
		}
		switch sent := decoded.(type) {
		case *kmsg.FetchRequest:
			if fetches++; sent.SessionEpoch != -1 {
				t.Fatal("a fetch asked for a session")
			}
		case *kmsg.MetadataRequest:
			if sent.AllowAutoTopicCreation {
				t.Fatal("a metadata request allowed topics to be created")
			}
		default:
			if name := request.Key.Name(); !strings.Contains(name, "Describe") && !strings.HasPrefix(name, "List") &&
				name != "ApiVersions" && name != "FindCoordinator" && name != "OffsetFetch" {
				t.Fatalf("polltune sent %s", name)
			}
		}
	}
	if fetches == 0 || downloaded > 2<<20 {
		t.Errorf("the first sample took %d bytes in %d fetches", downloaded, fetches)
	}
}

func TestRealKcatGetsAdviceInItsOwnDialectAndTheCapTrapIsFound(t *testing.T) {
	cluster := testbed.Start(t, testbed.Options{})
	cluster.CreateTopic("events", 6, nil)
	cluster.Produce(traffic.Config{Topic: "events", Rate: 1000, Seed: 2})
	kcat := cluster.Kcat("tail", "events", nil)
	// A fresh broker on a busy machine answers too slowly for fetches to be worth saving.
	var group *model.GroupReport
	testbed.Eventually(t, "advice", func() bool {
		group = &clitest.Advise(t, "--brokers", cluster.Bootstrap(), "--group", "tail", "--for", "3s").Groups[0]
		return len(group.Set) > 0
	})
	if group.Client != model.Librdkafka || !strings.Contains(group.Paste, "fetch.wait.max.ms=") {
		t.Fatalf("advice for %s:\n%s\n%+v", group.Client, group.Paste, group)
	}
	kcat.Stop()
	// kcat refuses to start on a key that librdkafka does not know.
	cluster.Kcat("tail", "events", pasted(group.Paste)).Stop()

	trap := model.Change{model.FetchMinBytes: 65536, model.MaxPartitionFetchBytes: 4096, model.FetchMaxWait: 100}
	consumer := testbed.Consumer{Group: "trapped", Topics: []string{"events"}, Properties: propertiesFor(model.Java, trap)}
	java := cluster.Java(consumer, testbed.Launch{})
	group = &clitest.Advise(t, append(clitest.SetFlags(trap), "--brokers", cluster.Bootstrap(), "--group", "trapped", "--for", "3s")...).Groups[0]
	trapped := java.Read()
	advice := group.Finding("fetch/min-caps-throughput")
	if advice == nil || advice.Severity != model.Critical || trapped.RecordRate() > 700 {
		t.Fatalf("reading %.0f of 1,000 records a second got %+v", trapped.RecordRate(), group.Advice)
	}
	if predicted := group.Current.RecordsPerFetch * group.Current.FetchesPerSecond; predicted > 1.25*trapped.RecordRate() || predicted < 0.75*trapped.RecordRate() {
		t.Errorf("replay has the trapped consumer read %.0f records a second; it read %.0f", predicted, trapped.RecordRate())
	}
	consumer.Properties = consumer.Properties.With(pasted(group.Paste))
	java.Consume(consumer)
	if freed := java.Measure(3 * time.Second); freed.RecordRate() < 900 {
		t.Errorf("with %v it reads only %.0f records a second", group.Set, freed.RecordRate())
	}
}
