//go:build realkafka

package product

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/polltune/polltune/internal/traffic"
	"github.com/polltune/polltune/test/clitest"
	"github.com/polltune/polltune/test/testbed"
)

// quotaWindow is the longest time over which a broker averages a quota by default.
const quotaWindow = 11 * time.Second

// quotaCase is a group that uses 85% of a quota which its sidecars share, since all connect as ANONYMOUS.
type quotaCase struct {
	members, sidecars int
	load              traffic.Config
	// length is the least time for which the sidecars run.
	length time.Duration
}

// throttles counts the responses in which a broker throttled the application.
type throttles struct{ atomic.Int64 }

func (c *throttles) OnBrokerThrottle(_ kgo.BrokerMetadata, wait time.Duration, _ bool) {
	if wait > 0 {
		c.Add(1)
	}
}

// run returns the share of the group's bytes that the sidecars downloaded.
func (c quotaCase) run(t *testing.T, cluster *testbed.Cluster) (share float64) {
	name := fmt.Sprint("quota-", time.Now().UnixNano())
	cluster.CreateTopic(name, 10, nil)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var throttled throttles
	for range c.members {
		member := cluster.Client(kgo.ConsumerGroup(name), kgo.ConsumeTopics(name), kgo.WithHooks(&throttled), kgo.HeartbeatInterval(500*time.Millisecond))
		defer member.Close()
		go func() {
			for open := true; open && ctx.Err() == nil; {
				open = !member.PollFetches(ctx).IsClientClosed()
			}
		}()
	}
	testbed.Eventually(t, "the members to join", func() bool {
		described, err := cluster.Admin.DescribeGroups(ctx, name)
		return err == nil && described[name].State == "Stable" && len(described[name].Members) == c.members
	})
	// A record's framing and that of the response which brings it take about 150 bytes.
	bytesPerSecond := c.load.Rate * float64(c.load.Size+150)
	quota := kadm.AlterClientQuotaEntry{
		Entity: kadm.ClientQuotaEntity{{Type: "user", Name: new("ANONYMOUS")}},
		Ops:    []kadm.AlterClientQuotaOp{{Key: "consumer_byte_rate", Value: float64(int(bytesPerSecond / 0.85))}},
	}
	if altered, err := cluster.Admin.AlterClientQuotas(ctx, []kadm.AlterClientQuotaEntry{quota}); err != nil || altered[0].Err != nil {
		t.Fatal(altered, err)
	}
	c.load.Topic = name
	load := cluster.Produce(c.load)
	defer func() { _ = load.Stop() }()
	time.Sleep(quotaWindow)

	cluster.Watcher.Reset()
	began := time.Now()
	var sidecars []*clitest.Sidecar
	for range c.sidecars {
		sidecars = append(sidecars, clitest.Start(t, "--brokers", cluster.Listener(testbed.Watched)[0], "--group", name, "--interval", "1s"))
	}
	for _, sidecar := range sidecars {
		sidecar.AwaitMetric(`polltune_source_up{source="trace"} 1`)
	}
	traced := time.Since(began)
	time.Sleep(max(c.length-traced, 3*time.Second))

	all, most := fetchedBytes(cluster.Watcher.Requests())
	share = all / (bytesPerSecond * time.Since(began).Seconds())
	t.Logf("%d members, %d sidecars, %.0f records/s of %d bytes: all traced after %.1f s; downloaded %.2f s of traffic at once and %.2f%% in %.0f s; %d throttles",
		c.members, c.sidecars, c.load.Rate, c.load.Size, traced.Seconds(), most/bytesPerSecond, 100*share, time.Since(began).Seconds(), throttled.Load())
	if throttled.Load() > 0 || most == 0 {
		t.Error("the application must never be throttled, and the sidecars must read something")
	}
	return share
}

// fetchedBytes adds up the responses to polltune's fetches: all of them, and the most within one quota window.
func fetchedBytes(requests []testbed.Request) (all, most float64) {
	var window []testbed.Request
	var inWindow float64
	for _, request := range requests {
		if request.Key != kmsg.Fetch || !strings.HasPrefix(request.ClientID, "polltune-") {
			continue
		}
		for ; len(window) > 0 && request.At.Sub(window[0].At) > quotaWindow; window = window[1:] {
			inWindow -= float64(window[0].ResponseSize)
		}
		window, inWindow, all = append(window, request), inWindow+float64(request.ResponseSize), all+float64(request.ResponseSize)
		most = max(most, inWindow)
	}
	return all, most
}

// mediumRecords arrive at random, and are few enough for chance to use up a good part of the quota's headroom.
var mediumRecords = traffic.Config{Rate: 150, Size: 4000, Seed: 1}

func TestRealTenSidecarsThatStartTogetherThrottleNobody(t *testing.T) {
	quotaCase{members: 10, sidecars: 10, load: mediumRecords}.run(t, testbed.Start(t, testbed.Options{Watch: true}))
}
