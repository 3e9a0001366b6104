package engine

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/polltune/polltune/advisor"
	"github.com/polltune/polltune/advisor/scope"
	"github.com/polltune/polltune/collector"
	"github.com/polltune/polltune/collector/group"
	"github.com/polltune/polltune/collector/meter"
	"github.com/polltune/polltune/internal/connection"
	"github.com/polltune/polltune/model"
	"github.com/polltune/polltune/test/brokertest"
)

// world is a broker with applications and sidecars. It counts what the sidecars send and download.
type world struct {
	*brokertest.Cluster
	t *testing.T

	mu       sync.Mutex
	requests int
	// downloaded holds the bytes of fetch responses in each second.
	downloaded map[int64]int
}

func newWorld(t *testing.T, partitions int32, topics ...string) *world {
	return &world{Cluster: brokertest.Start(t, kfake.SeedTopics(partitions, topics...)), t: t, downloaded: map[int64]int{}}
}

func (w *world) OnBrokerE2E(_ kgo.BrokerMetadata, key int16, e2e kgo.BrokerE2E) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.requests++; key == int16(kmsg.Fetch) {
		w.downloaded[time.Now().Unix()] += e2e.BytesRead
	}
}

// mostDownloaded returns the most bytes in any stretch of that length.
func (w *world) mostDownloaded(length time.Duration) (most float64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for start := range w.downloaded {
		sum := 0
		for second := range int64(length.Seconds()) {
			sum += w.downloaded[start+second]
		}
		most = max(most, float64(sum))
	}
	return most
}

// produce sends batches at random times.
func (w *world) produce(topic string, batchesPerSecond float64, records, size int) {
	random := rand.New(rand.NewPCG(1, uint64(len(topic))))
	producer := w.Client(kgo.ManualFlushing(), kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.RecordPartitioner(kgo.StickyPartitioner()))
	w.Every(0, func(ctx context.Context) error {
		time.Sleep(time.Duration(random.ExpFloat64() / batchesPerSecond * float64(time.Second)))
		for range records {
			producer.Produce(ctx, &kgo.Record{Topic: topic, Value: make([]byte, size)}, nil)
		}
		return producer.Flush(ctx)
	})
}

// consume commits with a request of its own. During a rebalance kgo's commits wait for a mutex,
// and the simulated clock, which the rebalance needs, stands still while they do.
func (w *world) consume(group string, topics ...string) {
	member := w.Client(kgo.ConsumerGroup(group), kgo.ConsumeTopics(topics...), kgo.DisableAutoCommit())
	w.Every(500*time.Millisecond, func(ctx context.Context) error {
		member.PollFetches(ctx)
		commit := kmsg.NewPtrOffsetCommitRequest()
		commit.Group = group
		commit.MemberID, commit.Generation = member.GroupMetadata()
		for topic, partitions := range member.UncommittedOffsets() {
			offsets := kmsg.OffsetCommitRequestTopic{Topic: topic, TopicID: w.TopicInfo(topic).TopicID}
			for partition, at := range partitions {
				offsets.Partitions = append(offsets.Partitions, kmsg.OffsetCommitRequestTopicPartition{Partition: partition, Offset: at.Offset, LeaderEpoch: at.Epoch})
			}
			commit.Topics = append(commit.Topics, offsets)
		}
		_, err := commit.RequestWith(ctx, member)
		return err
	})
}

func (w *world) engine(log *zap.Logger, groups ...string) *Engine {
	e, err := New(Config{
		Kafka: connection.Config{Brokers: w.ListenAddrs(), Options: []kgo.Opt{kgo.Dialer(w.Network.DialContext), kgo.WithHooks(w)}},
		Watch: group.Options{Groups: groups}, Advisor: advisor.Options{Budgets: advisor.Budgets{General: 300 * time.Millisecond}},
		Sources: []model.Source{model.SourceGroup, model.SourceTrace, model.SourceShadow, model.SourceHook}, Log: log,
	})
	if err != nil {
		w.t.Fatal(err)
	}
	w.t.Cleanup(e.Close)
	return e
}

// run starts a sidecar, and returns the way to its latest scope.
func (w *world) run(e *Engine, interval time.Duration) *atomic.Pointer[scope.Scope] {
	var (
		latest  atomic.Pointer[scope.Scope]
		running sync.WaitGroup
	)
	w.t.Cleanup(running.Wait)
	running.Go(func() { e.Run(w.t.Context(), interval, func(s *scope.Scope, _ *model.Report) { latest.Store(s) }) })
	return &latest
}

func TestSteadyTrafficGetsOneAdvisoryLineWithinTheReadBudget(t *testing.T) {
	// The rate is well away from those at which a change becomes worth a mention or a deploy.
	const recordsPerSecond, size, length = 45, 400, 13 * time.Minute
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 1, "orders")
		w.produce("orders", recordsPerSecond, 1, size)
		w.consume("orders", "orders")
		time.Sleep(30 * time.Second)
		core, logged := observer.New(zap.InfoLevel)
		latest := w.run(w.engine(zap.New(core), "orders"), 15*time.Second)
		time.Sleep(length)

		share := w.mostDownloaded(length) / (recordsPerSecond * size * length.Seconds())
		if age := time.Since(latest.Load().Trace.At); share > 0.03 || age > traceEvery {
			t.Errorf("downloaded %.1f%% of the traffic, and the trace is %s old", 100*share, age)
		}
		// The count includes the group source, which the budget does not even cover.
		if w.mu.Lock(); float64(w.requests) > 5*length.Seconds() {
			t.Errorf("%d requests in %s", w.requests, length)
		}
		w.mu.Unlock()
		if lines := logged.FilterField(zap.String("rule", "fetch/small")).All(); len(lines) != 1 {
			t.Errorf("logged %v", logged.All())
		}
	})
}

func TestTenSidecarsShareOneBudget(t *testing.T) {
	const sidecars, recordsPerSecond, size = 10, 150, 4000
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, sidecars, "orders")
		w.produce("orders", recordsPerSecond, 1, size)
		for range sidecars {
			w.consume("orders", "orders")
		}
		time.Sleep(25 * time.Second)
		var all []*atomic.Pointer[scope.Scope]
		for range sidecars {
			all = append(all, w.run(w.engine(zap.NewNop(), "orders"), 2*time.Second))
		}
		time.Sleep(15 * time.Second)
		// A broker averages a quota over at most 11 s.
		if seconds := w.mostDownloaded(11*time.Second) / (recordsPerSecond * size); seconds > 0.7 {
			t.Errorf("they downloaded %.2f s of the traffic at once", seconds)
		}
		for _, latest := range all {
			if topic := latest.Load().Trace.Topics["orders"]; topic.SizesUnknown || topic.Rate < 0.9*recordsPerSecond || topic.Recent.Span < 2*time.Second {
				t.Errorf("a sidecar has %.0f records a second over %s, sizes unknown: %t", topic.Rate, topic.Recent.Span, topic.SizesUnknown)
			}
		}
	})
}

func TestABatchBeyondASidecarsBudgetIsLeftByTraceAndShadowAlike(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 10, "orders")
		w.produce("orders", 4, 1, 250_000)
		for range 10 {
			w.consume("orders", "orders")
		}
		time.Sleep(25 * time.Second)
		e, unlucky := w.engine(zap.NewNop(), "orders"), schedule{drawn: time.Now()}
		e.collect(t.Context(), collectTimeout)
		for range 3 {
			e.accept(e.sampler.run(t.Context(), e.nextJob(&unlucky)))
		}
		if bytes := w.mostDownloaded(time.Minute); bytes > 1000 || e.samples.trace.Topics["orders"].Rate == 0 {
			t.Errorf("downloaded %.0f bytes for %+v", bytes, e.samples.trace.Topics["orders"])
		}
	})
}

func TestASampleThatAFaultCutShortIsTakenAgain(t *testing.T) {
	const interval = 2 * time.Second
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 1, "orders")
		w.produce("orders", 100, 1, 400)
		w.consume("orders", "orders")
		var mended atomic.Bool
		w.ControlKey(kmsg.Fetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) { //nolint:revive // kfake's signature
			w.KeepControl()
			// Only polltune fetches without a session.
			return nil, errors.New("hanging up"), !mended.Load() && request.(*kmsg.FetchRequest).SessionEpoch == -1
		})
		time.Sleep(5 * time.Second)
		latest := w.run(w.engine(zap.NewNop(), "orders"), interval)
		expect := func(up bool) {
			t.Helper()
			for _, source := range []model.Source{model.SourceTrace, model.SourceShadow} {
				if health := latest.Load().HealthOf(source); health.Up != up || health.Cause == model.Pending {
					t.Fatalf("%+v", *health)
				}
			}
		}
		time.Sleep(10 * time.Second)
		expect(false)
		mended.Store(true)
		// The usual schedule would leave them down for a minute or more.
		time.Sleep(15 * time.Second)
		expect(true)
		if s := latest.Load(); s.Trace.Topics["orders"].SizesUnknown || s.Groups[0].Observed.RecordsPerPoll == nil {
			t.Errorf("the samples are not back: %+v", s.Groups[0].Observed)
		}
	})
}

// hooked stands in for an application that imports the hook, and makes a small fetch every 5 ms.
type hooked struct {
	meter    *meter.Meter
	observer meter.Observer
	until    time.Time
	// pause, if set, gives the time from each fetch to the next.
	pause func(at time.Time) time.Duration
}

func (h *hooked) Close() {}

func (h *hooked) RestartWindow() { h.observer.RestartWindow() }

func (h *hooked) Collect(_ context.Context, now time.Time, _ collector.Request) ([]model.Observation, error) {
	for h.until.Before(now) {
		pause := 5 * time.Millisecond
		if h.pause != nil {
			pause = h.pause(h.until)
		}
		h.meter.Fetch(h.until, 550, time.Millisecond)
		h.meter.Poll(h.until, h.until.Add(time.Millisecond), 1, 0)
		h.until = h.until.Add(pause)
	}
	seen := h.observer.Observe(now, h.meter.Read(now))
	seen.Source, seen.Group, seen.Members = model.SourceHook, "orders", model.Some(1)
	return []model.Observation{seen}, nil
}

func TestADirectSourceWithAllFiguresLeavesTheShadowOnlyItsTrial(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 1, "orders")
		w.produce("orders", 200, 1, 400)
		w.consume("orders", "orders")
		time.Sleep(10 * time.Second)
		e := w.engine(zap.NewNop(), "orders")
		e.direct = []direct{{&hooked{meter: meter.New(), until: time.Now()}, []model.Source{model.SourceHook}}}
		began := time.Now()
		snapshot, _ := e.Measure(t.Context(), 5*time.Second, func(string) {})
		shadowed := slices.ContainsFunc(snapshot.Observations, func(o model.Observation) bool { return o.Source == model.SourceShadow })
		if trial := snapshot.Trials["orders"]; shadowed || trial.Fetches == 0 || trial.Bytes == 0 || !snapshot.HealthOf(model.SourceShadow).Up || time.Since(began) > 10*time.Second {
			t.Errorf("after %s: shadowed %t, trial %+v, %+v", time.Since(began), shadowed, trial, snapshot.Health)
		}
	})
}

func TestTheApplicationIsMeasuredWhilePolltuneRests(t *testing.T) {
	for name, c := range map[string]struct {
		sampling, resting time.Duration
		want              float64
	}{
		"the sampling slowed it":         {6 * time.Millisecond, 5 * time.Millisecond, 200},
		"the rest fell between bursts":   {5 * time.Millisecond, 50 * time.Millisecond, 200},
		"it fetches too seldom to count": {500 * time.Millisecond, 500 * time.Millisecond, 2},
	} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(t, 1, "orders")
			w.produce("orders", 200, 1, 400)
			w.consume("orders", "orders")
			time.Sleep(10 * time.Second)
			e, restsFrom := w.engine(zap.NewNop(), "orders"), time.Now().Add(time.Hour)
			e.direct = []direct{{&hooked{meter: meter.New(), until: time.Now(), pause: func(at time.Time) time.Duration {
				if at.Before(restsFrom) {
					return c.sampling
				}
				return c.resting
			}}, []model.Source{model.SourceHook}}}
			_, report := e.Measure(t.Context(), 5*time.Second, func(step string) {
				if step == "measuring the application" {
					restsFrom = time.Now()
				}
			})
			if got := report.Groups[0].Observed.FetchesPerSecond.Value; math.Abs(got-c.want) > max(0.3, c.want/50) {
				t.Errorf("%s: %.1f fetches a second, want %.0f", name, got, c.want)
			}
		})
	}
}

func TestScreeningFindsTheChattyTopicAndReadsNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		topics := []string{"chatty", "retries"}
		for i := range 30 {
			topics = append(topics, fmt.Sprint("bulk-", i))
		}
		w := newWorld(t, 10, topics...)
		w.produce("chatty", 300, 1, 100)
		w.produce("retries", 2, 1, 100)
		w.consume("chatty", "chatty", "retries")
		for _, topic := range topics[2:] {
			w.produce(topic, 4, 100, 10)
			w.consume(topic, topic)
		}
		time.Sleep(5 * time.Second)
		snapshot, report := w.engine(zap.NewNop()).Measure(t.Context(), 5*time.Second, func(string) {})
		for i, name := range topics {
			if topic := snapshot.Trace.Topics[name]; topic.SizesUnknown != (i >= 2) {
				t.Errorf("%s has %d batches in %s, sizes unknown: %t", name, topic.Recent.Batches(), topic.Recent.Span, topic.SizesUnknown)
			}
		}
		for i, group := range report.Groups {
			if missing := group.Missing(model.FetchSmall); missing != "" || (i == 0) != (group.Set[model.FetchMinBytes] > 1) {
				t.Errorf("place %d has %s with %v: %s", i, group.Group, group.Set, missing)
			}
		}
	})
}
