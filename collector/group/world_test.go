package group

import (
	"context"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/polltune/polltune/collector/logread"
	"github.com/polltune/polltune/model"
	"github.com/polltune/polltune/test/brokertest"
	"github.com/polltune/polltune/test/must"
)

// world is a cluster, fake or real, with a clock that only the test moves.
type world struct {
	t     testing.TB
	fake  *brokertest.Cluster
	seeds []kgo.Opt
	app   *kgo.Client
	admin *kadm.Client
	now   time.Time
	sent  requestLog
	// slack allows for the time that a collection of a real cluster takes. In a synctest bubble it takes none.
	slack time.Duration
}

func newWorld(t testing.TB, options ...kfake.Opt) *world {
	t.Helper()
	fake := brokertest.Start(t, options...)
	w := worldAt(t, fake.ClientOptions())
	w.fake, w.slack = fake, time.Millisecond
	return w
}

func worldAt(t testing.TB, seeds []kgo.Opt, options ...kgo.Opt) *world {
	w := &world{t: t, seeds: seeds, now: time.Now(), slack: 1500 * time.Millisecond}
	w.app = w.client(append(options, kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0), kgo.MetadataMinAge(10*time.Millisecond))...)
	w.admin = kadm.NewClient(w.app)
	return w
}

func (w *world) client(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(slices.Concat(w.seeds, options, []kgo.Opt{kgo.DisableClientMetrics()})...)
	must.Succeed(w.t, err)
	w.t.Cleanup(client.Close)
	return client
}

// source returns a source that may not fetch.
func (w *world) source(options Options, client ...kgo.Opt) *Source {
	return New(w.client(append(client, kgo.WithHooks(&w.sent))...), options)
}

// readingSource returns a source with the whole read budget.
func (w *world) readingSource(options Options, client ...kgo.Opt) *Source {
	allowance := logread.NewBudget(func() time.Time { return w.now }).Allow(15) // as if the group read 15 times the floor
	options.Reader = logread.NewReader(w.client(slices.Concat(client, logread.ClientOptions(), []kgo.Opt{kgo.WithHooks(&w.sent)})...), allowance, "")
	return w.source(options, client...)
}

// produce writes records stamped with the world's time.
func (w *world) produce(topic string, partition int32, count int) {
	w.t.Helper()
	w.produceAt(w.app, topic, partition, slices.Repeat([]time.Time{w.now}, count)...)
}

func (w *world) produceAt(client *kgo.Client, topic string, partition int32, times ...time.Time) {
	w.t.Helper()
	records := make([]*kgo.Record, len(times))
	for i, at := range times {
		records[i] = &kgo.Record{Topic: topic, Partition: partition, Timestamp: at, Value: []byte(strings.Repeat("payload ", 8))}
	}
	must.Succeed(w.t, client.ProduceSync(w.t.Context(), records...).FirstErr())
}

// commit sets the offsets of partitions 0, 1 and so on for a group without members. It skips negative ones.
func (w *world) commit(group, topic string, offsets ...int64) {
	w.t.Helper()
	var commits kadm.Offsets
	for partition, offset := range offsets {
		if offset >= 0 {
			commits.AddOffset(topic, int32(partition), offset, -1)
		}
	}
	must.Succeed(w.t, w.admin.CommitAllOffsets(w.t.Context(), group, commits))
}

func (w *world) deleteBefore(topic string, partition int32, offset int64) {
	w.t.Helper()
	var offsets kadm.Offsets
	offsets.AddOffset(topic, partition, offset, -1)
	deleted, err := w.admin.DeleteRecords(w.t.Context(), offsets)
	must.Succeed(w.t, err)
	must.Succeed(w.t, deleted.Error())
}

// member is a consumer that holds partitions and commits only when told to.
type member struct {
	*kgo.Client
	w *world
}

func (w *world) join(group string, topics []string, options ...kgo.Opt) member {
	w.t.Helper()
	assigned := make(chan struct{})
	signal := sync.OnceFunc(func() { close(assigned) })
	client := w.client(append([]kgo.Opt{
		kgo.ConsumerGroup(group), kgo.ConsumeTopics(topics...), kgo.DisableAutoCommit(), kgo.FetchMaxWait(20 * time.Millisecond),
		kgo.Balancers(kgo.RangeBalancer()), kgo.HeartbeatInterval(100 * time.Millisecond),
		kgo.OnPartitionsAssigned(func(_ context.Context, _ *kgo.Client, partitions map[string][]int32) {
			if len(partitions) > 0 {
				signal()
			}
		}),
	}, options...)...)
	select {
	case <-assigned:
	case <-time.After(time.Minute):
		w.t.Fatalf("the member of %q got no partitions", group)
	}
	return member{client, w}
}

func (m member) commit(topic string, offsets ...int64) {
	m.w.t.Helper()
	commits := map[int32]kgo.EpochOffset{}
	for partition, offset := range offsets {
		commits[int32(partition)] = kgo.EpochOffset{Epoch: -1, Offset: offset}
	}
	var err error
	m.CommitOffsetsSync(m.w.t.Context(), map[string]map[int32]kgo.EpochOffset{topic: commits},
		func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, _ *kmsg.OffsetCommitResponse, failure error) {
			err = failure
		})
	must.Succeed(m.w.t, err)
}

// after moves the clock on and collects.
func (w *world) after(wait time.Duration, source *Source) *model.Cluster {
	w.t.Helper()
	w.now = w.now.Add(wait)
	cluster, err := source.Collect(w.t.Context(), w.now)
	must.Succeed(w.t, err)
	return cluster
}

// group moves the clock on, collects and returns group "g".
func (w *world) group(wait time.Duration, source *Source) *model.Group {
	w.t.Helper()
	g := w.after(wait, source).Group("g")
	if g == nil || g.Problem != "" || len(g.Partitions) == 0 {
		w.t.Fatalf("group g = %+v", g)
	}
	return g
}

// requestLog counts the sources' requests.
type requestLog struct {
	mu    sync.Mutex
	byKey map[kmsg.Key]int
}

func (l *requestLog) OnBrokerE2E(_ kgo.BrokerMetadata, key int16, _ kgo.BrokerE2E) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byKey == nil {
		l.byKey = map[kmsg.Key]int{}
	}
	if kmsg.Key(key) != kmsg.ApiVersions {
		l.byKey[kmsg.Key(key)]++
	}
}

// take returns the counts since the last call.
func (l *requestLog) take() (byKey map[kmsg.Key]int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	byKey, l.byKey = l.byKey, nil
	return byKey
}

func (l *requestLog) fetches() int {
	byKey := l.take()
	return byKey[kmsg.Fetch]
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %+v, want %+v", what, got, want)
	}
}

func is(t testing.TB, what string, got model.Maybe[int64], want int64) {
	t.Helper()
	equal(t, what, got, model.Some(want))
}

func (w *world) about(what string, got model.Maybe[time.Duration], want time.Duration) {
	w.t.Helper()
	if !got.Known || (got.Value-want).Abs() > w.slack {
		w.t.Errorf("%s = %+v, want about %v", what, got, want)
	}
}

// within checks the documented tolerance of an estimated age.
func within(t testing.TB, what string, got model.Maybe[time.Duration], want time.Duration) {
	t.Helper()
	if !got.Known || (got.Value-want).Abs() > max(5*time.Second, want/10) {
		t.Errorf("%s = %+v, want within 10%% or 5 s of %v", what, got, want)
	}
}

func near(t testing.TB, what string, got model.Maybe[float64], want float64) {
	t.Helper()
	if !got.Known || math.Abs(got.Value-want) > 0.1*want {
		t.Errorf("%s = %+v, want about %v", what, got, want)
	}
}

func mentions(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q does not mention %q", text, part)
		}
	}
}
