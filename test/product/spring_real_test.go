//go:build realkafka && linux

package product

import (
	"math"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/polltune/polltune/internal/traffic"
	"github.com/polltune/polltune/model"
	"github.com/polltune/polltune/test/clitest"
	"github.com/polltune/polltune/test/testbed"
)

// countBetweenScrapes relays the shop's metrics and takes the listeners' own counts from the first scrape
// to the last. Over any other span they would differ, since records per poll follow the machine's load.
func countBetweenScrapes(t *testing.T, shop *testbed.Spring) (metricsURL string, counts func(group string) testbed.Stats) {
	target, err := url.Parse(shop.MetricsURL)
	if err != nil {
		t.Fatal(err)
	}
	var mu sync.Mutex
	latest := map[string]testbed.Stats{}
	relay := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(request *httputil.ProxyRequest) { request.Out.URL = target },
		ModifyResponse: func(*http.Response) error {
			mu.Lock()
			defer mu.Unlock()
			if len(latest) == 0 {
				shop.Mark()
			}
			for _, group := range testbed.ShopGroups() {
				latest[group] = shop.ReadGroup(group)
			}
			return nil
		},
	})
	t.Cleanup(relay.Close)
	// The first page takes a cold JVM so long that its counters are stale when it arrives.
	warmUp, err := http.Get(shop.MetricsURL)
	if err != nil {
		t.Fatal(err)
	}
	warmUp.Body.Close()
	return relay.URL, func(group string) testbed.Stats {
		mu.Lock()
		defer mu.Unlock()
		return latest[group]
	}
}

func TestRealSpringApplicationIsUnderstoodFromItsProcessAndMetrics(t *testing.T) {
	cluster := testbed.Start(t, testbed.Options{})
	groups := testbed.ShopGroups()
	cluster.CreateTopics(groups, 6, nil)
	cluster.Produce(traffic.Config{Topic: groups[0], Rate: 300, Seed: 1})
	cluster.Produce(traffic.Config{Topic: groups[1], Rate: 900, Seed: 2, Linger: 40 * time.Millisecond})

	for _, c := range []struct {
		name              string
		profiles          []string
		minBytes, maxWait int64
	}{
		{"record listeners on defaults", nil, 1, 500},
		{"batch listeners tuned", []string{"batch", "tuned"}, 8192, 80},
	} {
		shop := cluster.Shop(testbed.Shop{Profiles: c.profiles})
		time.Sleep(2 * time.Second)
		metricsURL, ownCounts := countBetweenScrapes(t, shop)
		report := clitest.Advise(t, "--pid", strconv.Itoa(shop.PID()), "--app-metrics-url", metricsURL)
		if len(report.Groups) != len(groups) {
			t.Fatalf("%s: want the groups %q, got %+v", c.name, groups, report)
		}
		for _, group := range report.Groups {
			own, found := ownCounts(group.Group).RecordsPerPoll(), group.Observed.RecordsPerPoll
			t.Logf("%s, %s: %+v records per poll; the listener counted %.4g", c.name, group.Group, found, own)
			if found == nil || found.Source != model.SourceApp || !(math.Abs(found.Value/own-1) <= 0.1) {
				t.Errorf("%s, %s: records per poll are not from app and within 10%%", c.name, group.Group)
			}
			if group.Client != model.Spring || group.Members != testbed.ShopMembers || group.SettingsAssumed ||
				group.Settings[model.FetchMinBytes] != c.minBytes || group.Settings[model.FetchMaxWait] != c.maxWait || group.Settings[model.MaxPollRecords] != 400 {
				t.Errorf("%s: got %+v", c.name, group)
			}
		}
		shop.Close()
		shop.Kill()
		// The next case must not start with this one's backlog.
		if deleted, err := cluster.Admin.DeleteGroups(t.Context(), groups...); err != nil || deleted.Error() != nil {
			t.Fatal(err, deleted.Error())
		}
	}
}
