package product

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/polltune/polltune/test/clitest"
)

// samples is one scrape, by each series' name and labels as written.
type samples map[string]float64

func scrapeSamples(url string) (samples, error) {
	response, err := (&http.Client{Timeout: clitest.WaitLimit}).Get(url + "/metrics")
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	found := samples{}
	for line := range strings.Lines(string(body)) {
		if at := strings.LastIndexByte(line, ' '); at > 0 && line[0] != '#' && err == nil {
			found[line[:at]], err = strconv.ParseFloat(strings.TrimSpace(line[at:]), 64)
		}
	}
	return found, err
}

func samplesOf(s *clitest.Sidecar) samples {
	s.T.Helper()
	found, err := scrapeSamples(s.URL)
	if err != nil {
		s.T.Fatal(err)
	}
	return found
}

// lags returns the lag of each of a topic's partitions that has a series.
func (s samples) lags(group, topic string) (lags []float64) {
	for series, value := range s {
		if strings.HasPrefix(series, fmt.Sprintf(`polltune_lag_offsets{group=%q,topic=%q,`, group, topic)) {
			lags = append(lags, value)
		}
	}
	return lags
}

func (s samples) sourceUp(source string) bool {
	return s[`polltune_source_up{source="`+source+`"}`] == 1
}

const (
	// parkedGroup has no members, so its lag is known at every moment: parkedLag in each partition.
	parkedGroup = "parked"
	parkedLag   = 20
)

// park writes records to each partition of a topic, and commits parkedGroup parkedLag before their end.
func park(t testing.TB, brokers []string, topic string, partitions, records int) {
	t.Helper()
	client, err := kgo.NewClient(kgo.SeedBrokers(brokers...), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.MetadataMinAge(100*time.Millisecond))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	var batch []*kgo.Record
	var commits kadm.Offsets
	for partition := range int32(partitions) {
		for range records {
			batch = append(batch, &kgo.Record{Topic: topic, Partition: partition, Value: []byte("payload-that-must-not-show")})
		}
		commits.AddOffset(topic, partition, int64(records-parkedLag), -1)
	}
	if err := client.ProduceSync(t.Context(), batch...).FirstErr(); err != nil {
		t.Fatal(err)
	}
	if err := kadm.NewClient(client).CommitAllOffsets(t.Context(), parkedGroup, commits); err != nil {
		t.Fatal(err)
	}
}

// faultWatch scrapes a sidecar without pause while faults are injected, and holds every scrape to the rules.
type faultWatch struct {
	*clitest.Sidecar
	// limit is how soon a fault or a recovery must show.
	limit   time.Duration
	slowest atomic.Int64
	// inFlux names a topic whose true lag is changing.
	inFlux atomic.Pointer[string]
	// stop ends the scraping before the test does.
	stop func()
}

func watchFaults(t *testing.T, sidecar *clitest.Sidecar, limit time.Duration, topics ...string) *faultWatch {
	w := &faultWatch{Sidecar: sidecar, limit: limit}
	w.inFlux.Store(new(""))
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		for ; ctx.Err() == nil && !t.Failed(); time.Sleep(50 * time.Millisecond) {
			began, inFlux := time.Now(), w.inFlux.Load()
			page, err := scrapeSamples(w.URL)
			if err != nil {
				t.Errorf("a scrape failed: %v", err)
				return
			}
			w.slowest.Store(max(w.slowest.Load(), int64(time.Since(began))))
			for _, topic := range topics {
				if topic != *inFlux && topic != *w.inFlux.Load() {
					requireTrueLag(t, page, topic)
				}
			}
		}
	}()
	w.stop = sync.OnceFunc(func() {
		stop()
		<-ended
		t.Logf("the slowest scrape took %s", time.Duration(w.slowest.Load()).Round(time.Millisecond))
	})
	t.Cleanup(w.stop)
	return w
}

// requireTrueLag allows a figure to be missing, and never to be wrong.
func requireTrueLag(t *testing.T, page samples, topic string) {
	lags := page.lags(parkedGroup, topic)
	for _, lag := range lags {
		if lag != parkedLag {
			t.Errorf("topic %s has lags %v, not %d", topic, lags, parkedLag)
		}
	}
	labels := fmt.Sprintf("{group=%q,topic=%q}", parkedGroup, topic)
	if total, shown := page["polltune_topic_lag_offsets"+labels]; shown && (total == 0 || total != float64(parkedLag*len(lags))) {
		t.Errorf("topic %s has a total lag of %v from partitions with %v", topic, total, lags)
	}
	if len(lags) > 0 && page["polltune_up"] != 1 {
		t.Errorf("topic %s has lag while Kafka is down", topic)
	}
}

// expect waits for a state, which must come within the limit.
func (w *faultWatch) expect(what string, reached func(samples) bool) {
	w.T.Helper()
	began := time.Now()
	w.Await(what, func() bool { return reached(samplesOf(w.Sidecar)) })
	took := time.Since(began)
	w.T.Logf("%s: %.1f s", what, took.Seconds())
	if took > w.limit {
		w.T.Errorf("%s took %s, more than %s; the sidecar logged:\n%s", what, took, w.limit, w.Log)
	}
}

// collectedSince reports whether the page comes from a collection that ended after that time.
func (s samples) collectedSince(since time.Time) bool {
	return s[`polltune_source_last_success_timestamp_seconds{source="group"}`] > float64(since.UnixMilli())/1000
}

// kafkaIsDown holds when nothing that comes from Kafka is passed off as current.
func kafkaIsDown(page samples) bool {
	for series := range page {
		if strings.HasPrefix(series, "polltune_lag_") || strings.HasPrefix(series, "polltune_topic_") || strings.HasPrefix(series, "polltune_group_") {
			return false
		}
	}
	up, shown := page["polltune_up"]
	return shown && up == 0 && !page.sourceUp("group") && !page.sourceUp("trace") && !page.sourceUp("shadow")
}

// flakyApplication is a Java consumer's metrics page that can hang or have no end.
type flakyApplication struct {
	url            string
	hangs, endless atomic.Bool
}

func startFlakyApplication(t testing.TB, clientID string) *flakyApplication {
	application, began := &flakyApplication{}, time.Now()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if application.hangs.Load() {
			<-r.Context().Done()
			return
		}
		fetches := 100 + time.Since(began).Milliseconds()
		fmt.Fprintf(w, "kafka_consumer_fetch_manager_fetch_total{client_id=%q} %d\n", clientID, fetches)
		fmt.Fprintf(w, "kafka_consumer_fetch_manager_records_consumed_total{client_id=%q} %d\n", clientID, 2*fetches)
		filler := []byte(strings.Repeat(`http_server_requests_seconds_count{uri="/orders/1234567890"} 1`+"\n", 1000))
		for application.endless.Load() && r.Context().Err() == nil {
			_, _ = w.Write(filler) // the context ends when the reader has gone
		}
	}))
	t.Cleanup(server.Close)
	application.url = server.URL
	return application
}

// expectApplicationFaults needs the sidecar to show Kafka as whole throughout.
func (w *faultWatch) expectApplicationFaults(application *flakyApplication, whole func(samples) bool) {
	w.T.Helper()
	hasFigures := func(page samples) bool {
		for series := range page {
			if strings.HasPrefix(series, "polltune_fetches_total") && strings.Contains(series, `source="app"`) {
				return true
			}
		}
		return false
	}
	for name, fault := range map[string]*atomic.Bool{"hanging": &application.hangs, "endless": &application.endless} {
		fault.Store(true)
		w.expect("the application's "+name+" page shows", func(page samples) bool { return !page.sourceUp("app") && !hasFigures(page) && whole(page) })
		fault.Store(false)
		w.expect("recovery from the "+name+" page", func(page samples) bool { return page.sourceUp("app") && hasFigures(page) && whole(page) })
	}
}
