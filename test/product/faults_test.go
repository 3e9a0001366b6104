package product

import (
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/polltune/polltune/test/clitest"
)

// faultyFake is three fake brokers, each leading one partition of "still", under a watched sidecar.
type faultyFake struct {
	*faultWatch
	cluster     *kfake.Cluster
	application *flakyApplication
	// While set, every request ends its connection, or waits.
	hangsUp, frozen atomic.Bool
}

func startFaultyFake(t *testing.T) *faultyFake {
	f := &faultyFake{cluster: kfake.MustCluster(kfake.NumBrokers(3), kfake.SeedTopics(3, "still")), application: startFlakyApplication(t, parkedGroup)}
	t.Cleanup(f.cluster.Close)
	park(t, f.cluster.ListenAddrs(), "still", 3, 100)
	f.cluster.Control(func(kmsg.Request) (kmsg.Response, error, bool) { //nolint:revive // kfake's signature
		f.cluster.KeepControl()
		if f.hangsUp.Load() {
			return nil, errors.New("hanging up"), true
		}
		if f.frozen.Load() {
			f.cluster.SleepControl(func() {
				for f.frozen.Load() && t.Context().Err() == nil {
					time.Sleep(10 * time.Millisecond)
				}
			})
		}
		return nil, nil, false
	})
	sidecar := clitest.Start(t, "--brokers", f.cluster.ListenAddrs()[0], "--group", parkedGroup, "--interval", "100ms", "--app-metrics-url", f.application.url)
	// These tests are not timed; `make faults` times real brokers.
	f.faultWatch = watchFaults(t, sidecar, clitest.WaitLimit, "still")
	f.expectLags("the start", 3)
	return f
}

func (f *faultyFake) expectLags(what string, partitions int) {
	since := time.Now()
	f.expect(what, func(page samples) bool {
		return page.collectedSince(since) && len(page.lags(parkedGroup, "still")) == partitions
	})
}

func TestLagIsWithheldWhileBrokersHangUpOrFreeze(t *testing.T) {
	t.Parallel()
	f := startFaultyFake(t)
	for name, fault := range map[string]*atomic.Bool{"hanging up": &f.hangsUp, "freezing": &f.frozen} {
		fault.Store(true)
		f.expect(name+" shows", kafkaIsDown)
		fault.Store(false)
		f.expectLags("recovery from "+name, 3)
	}
}

func TestLagFollowsLeadersCoordinatorsAndARecreatedTopic(t *testing.T) {
	t.Parallel()
	f := startFaultyFake(t)
	f.cluster.ShufflePartitionLeaders()
	f.cluster.RehashCoordinators()
	f.expectLags("recovery from the moves", 3)

	client, err := kgo.NewClient(kgo.SeedBrokers(f.cluster.ListenAddrs()...))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	f.inFlux.Store(new("still"))
	if _, err := kadm.NewClient(client).DeleteTopic(t.Context(), "still"); err != nil {
		t.Fatal(err)
	}
	f.expectLags("the deletion", 0)
	if _, err := kadm.NewClient(client).CreateTopic(t.Context(), 2, 1, nil, "still"); err != nil {
		t.Fatal(err)
	}
	park(t, f.cluster.ListenAddrs(), "still", 2, 30)
	f.expect("the new topic", func(page samples) bool {
		lags := page.lags(parkedGroup, "still")
		return len(lags) == 2 && lags[0] == parkedLag && lags[1] == parkedLag
	})
}

func TestAFaultyMetricsPageCostsOnlyItsOwnSource(t *testing.T) {
	t.Parallel()
	f := startFaultyFake(t)
	f.expectApplicationFaults(f.application, func(page samples) bool { return len(page.lags(parkedGroup, "still")) == 3 })
}
