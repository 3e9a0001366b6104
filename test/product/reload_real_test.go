//go:build realkafka

package product

import (
	"context"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/polltune/polltune/collector/layout"
	"github.com/polltune/polltune/internal/traffic"
	"github.com/polltune/polltune/model"
	"github.com/polltune/polltune/test/clitest"
	"github.com/polltune/polltune/test/testbed"
)

func TestRealMovesAndTwins(t *testing.T) {
	bed := startSecuredBed(t)
	t.Run("the old brokers never get the new password", bed.testMove)
	t.Run("a loop is found with Describe alone", bed.testTwins)
}

// The broker asks for a new login every 3 s, and would reject the next cluster's password.
func (b securedBed) testMove(t *testing.T) {
	address, next := b.Listener(testbed.Passwords)[0], startGuardedFake(t, "next-secret")
	file := settingsFile(t, append(scramLogin("reader", scramPassword), "bootstrap.servers="+address, "group.id="+parkedGroup)...)
	follows := clitest.Start(t, "--consumer-config", file, "--interval", "250ms")
	stays := clitest.Start(t, "--consumer-config", file, "--interval", "250ms", "--brokers", address)
	follows.AwaitMetric("polltune_lag_offsets")
	stays.AwaitMetric("polltune_lag_offsets")

	replaceFile(t, file, next.settings("group.id=second")...)
	afterLogin := time.Now().Add(5 * time.Second)
	follows.AwaitText(func() string { return compactAdvice(follows) }, `"group":"second"`)
	follows.Await("a login to the next cluster", func() bool { return next.logins.Load() > 0 })
	stays.AwaitText(stays.Log.String, "change or remove --brokers")
	stays.Await("lag after a new login", func() bool {
		page := samplesOf(stays)
		return page.collectedSince(afterLogin) && len(page.lags(parkedGroup, "still")) == 2
	})
	for _, sidecar := range []*clitest.Sidecar{follows, stays} {
		if requireNoSecret(t, everything(sidecar), next.password, scramPassword); strings.Contains(sidecar.Log.String(), "rejected") {
			t.Error(sidecar.Log)
		}
	}
}

func (b securedBed) testTwins(t *testing.T) {
	visible := []string{"ping", "pong", "clicks", "views"}
	b.CreateTopics(append(slices.Clone(visible), "ping.reply"), 3, nil)
	b.Allow(kadm.NewACLs().Allow("User:reader").Topics(visible...).Operations(kadm.OpDescribe))
	for i, topic := range []string{"clicks", "views", "ping.reply"} {
		b.Produce(traffic.Config{Topic: topic, Rate: 500, Seed: uint64(i + 1)})
	}
	b.callAndWait(t, "ping", "pong")
	cluster := &model.Cluster{
		Topics: map[string]*model.Topic{"ping": {}, "pong": {}},
		Groups: []*model.Group{{Topics: []model.GroupTopic{{Name: "ping"}, {Name: "pong"}}}},
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(b.Listener(testbed.Passwords)...), kgo.SASL(scram.Auth{User: "reader", Pass: scramPassword}.AsSha512Mechanism()))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	// A starved machine may need a second survey.
	for surveys := 1; ; surveys++ {
		source := layout.New(client, false)
		source.Collect(t.Context(), time.Now(), cluster)
		time.Sleep(5 * time.Second)
		twins := source.Collect(t.Context(), time.Now(), cluster).Twins
		if t.Logf("survey %d: %v", surveys, twins); twins["ping"].Topic == "pong" && twins["pong"].Topic == "ping" {
			return
		}
		if surveys == 10 {
			t.Fatal("the loop was not found")
		}
	}
}

// callAndWait runs a service, and twelve callers that each wait for its reply and then think for about 5 ms.
func (b securedBed) callAndWait(t *testing.T, requests, replies string) {
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	t.Cleanup(func() {
		stop()
		running.Wait()
	})
	service, callers := b.Client(kgo.ConsumeTopics(requests), kgo.ProducerLinger(0)), b.Client(kgo.ConsumeTopics(replies), kgo.ProducerLinger(0))
	answered := map[string]chan struct{}{}
	for caller := range 12 {
		key, answer := strconv.Itoa(caller), make(chan struct{}, 1)
		answered[key] = answer
		running.Go(func() {
			for ctx.Err() == nil {
				callers.Produce(ctx, &kgo.Record{Topic: requests, Key: []byte(key)}, nil)
				select {
				case <-ctx.Done():
				case <-answer:
					time.Sleep(rand.N(10 * time.Millisecond))
				}
			}
		})
	}
	for client, handle := range map[*kgo.Client]func(*kgo.Record){
		service: func(r *kgo.Record) { service.Produce(ctx, &kgo.Record{Topic: replies, Key: r.Key}, nil) },
		callers: func(r *kgo.Record) { answered[string(r.Key)] <- struct{}{} },
	} {
		running.Go(func() {
			for ctx.Err() == nil {
				client.PollFetches(ctx).EachRecord(handle)
			}
		})
	}
}
