package group

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/polltune/polltune/model"
	"github.com/polltune/polltune/test/must"
)

func TestLagIsOverstatedRatherThanHiddenWhenOffsetsMoveDuringACollection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, kfake.SeedTopics(1, "t"))
		w.produce("t", 0, 100)
		w.commit("g", "t", 90)
		w.fake.ControlKey(kmsg.ListOffsets.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
			w.fake.DropControl()
			w.fake.SleepControl(func() {
				w.produce("t", 0, 50)
				w.commit("g", "t", 140)
			})
			return nil, nil, false
		})
		is(t, "lag", w.group(0, w.source(Options{})).Lag, 60)
	})
}

func TestAPartitionWithoutACommitCountsFromTheLogStart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, kfake.SeedTopics(2, "t", "unrelated"))
		w.produce("t", 0, 100)
		w.produce("t", 1, 100)
		w.produce("unrelated", 0, 100)
		w.deleteBefore("t", 0, 100)
		w.deleteBefore("t", 1, 40)
		w.join("g", []string{"t"})
		source := w.source(Options{})

		g := w.group(0, source)
		equal(t, "partitions", len(g.Partitions), 2)
		for i, want := range []int64{0, 60} {
			is(t, "lag", g.Partitions[i].Lag, want)
			equal(t, "commit known", g.Partitions[i].Commit.Known, false)
			equal(t, "flagged", g.Partitions[i].Flags.Has(model.NoCommit), true)
		}
		// It may have started at the end, so old records do not make it stalled; new ones do.
		equal(t, "status with only old records", w.group(time.Hour, source).Partitions[1].Status, model.StatusUnknown)
		w.produce("t", 1, 5)
		w.group(time.Second, source)
		equal(t, "status with new records", w.group(time.Hour, source).Partitions[1].Status, model.StatusStalled)
	})
}

func TestAnUnknownPartitionDoesNotSpoilTheTotals(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, kfake.SeedTopics(2, "t"))
		w.produce("t", 0, 50)
		w.commit("g", "t", 8, 0)
		w.fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.ListOffsets}, Partitions: []int32{1}, Err: kerr.OffsetNotAvailable, Count: -1})

		cluster := w.after(0, w.source(Options{}))
		total := cluster.Group("g").Topics[0]
		is(t, "sum", total.Lag, 42)
		is(t, "max", total.MaxLag, 42)
		equal(t, "unknown", total.UnknownPartitions, 1)
		equal(t, "lag known", total.Partitions[1].Lag.Known, false)
		mentions(t, cluster.Warnings[0], "1 of the partitions", "OFFSET_NOT_AVAILABLE")
	})
}

func TestOffsetsLostToRetentionAreNotLag(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, kfake.SeedTopics(1, "t"))
		checkRetention(t, w, "t", "g")
	})
}

func checkRetention(t *testing.T, w *world, topic, group string) {
	w.produce(topic, 0, 100)
	w.commit(group, topic, 10)
	source := w.readingSource(Options{Groups: []string{group}})
	is(t, "headroom", w.after(0, source).Groups[0].Headroom, 10)

	w.deleteBefore(topic, 0, 60)
	g := w.after(time.Second, source).Groups[0]
	is(t, "lag", g.Lag, 40)
	is(t, "expired", g.Expired, 50)
	is(t, "headroom", g.Headroom, 0)
	within(t, "age", g.Age, time.Second)

	w.deleteBefore(topic, 0, 100)
	w.sent.take()
	g = w.after(time.Second, source).Groups[0]
	is(t, "lag", g.Lag, 0)
	is(t, "expired", g.Expired, 90)
	equal(t, "age", g.Age, model.Some[time.Duration](0))
	equal(t, "fetches from an empty log", w.sent.fetches(), 0)
}

// transactional returns a producer with a transaction open.
func (w *world) transactional(id string) *kgo.Client {
	client := w.client(kgo.TransactionalID(id), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	must.Succeed(w.t, client.BeginTransaction())
	return client
}

// awaitEnd waits for a transaction's marker, which a real broker writes after it answers.
func (w *world) awaitEnd(topic string, end int64) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		offsets, _ := w.admin.ListCommittedOffsets(w.t.Context(), topic)
		if offset, _ := offsets.Lookup(topic, 0); offset.Offset == end {
			return
		}
	}
	w.t.Fatalf("%s never reached offset %d", topic, end)
}

func TestATrailingMarkerIsLagInOffsetsButNotInSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		checkMarkers(t, newWorld(t, kfake.SeedTopics(1, "marked", "plain")), "g")
	})
}

func checkMarkers(t *testing.T, w *world, group string) {
	producer := w.transactional("markers")
	w.produceAt(producer, "marked", 0, w.now, w.now, w.now)
	must.Succeed(t, producer.EndTransaction(t.Context(), kgo.TryCommit))
	w.awaitEnd("marked", 4)
	w.produce("plain", 0, 4)
	w.commit(group, "marked", 3)
	w.commit(group, "plain", 3)
	reading, withoutRead := w.readingSource(Options{Groups: []string{group}}), w.source(Options{Groups: []string{group}})
	w.after(0, reading)
	w.after(0, withoutRead)

	rows := w.after(time.Hour, reading).Groups[0].Partitions
	marked, plain := rows[0], rows[1]
	is(t, "lag behind a marker", marked.Lag, 1)
	equal(t, "its age", marked.Age, model.Some[time.Duration](0))
	equal(t, "its flags", marked.Flags, model.OnlyMarkers)
	equal(t, "its status", marked.Status, model.StatusOK)
	is(t, "lag behind a record", plain.Lag, 1)
	w.about("its age", plain.Age, time.Hour)
	equal(t, "its status", plain.Status, model.StatusStopped)

	for _, row := range w.after(0, withoutRead).Groups[0].Partitions {
		equal(t, "flags without Read", row.Flags.Has(model.MaybeMarker), true)
		equal(t, "status without Read", row.Status, model.StatusUnknown)
	}

	must.Succeed(t, producer.BeginTransaction())
	w.produceAt(producer, "marked", 0, w.now, w.now)
	must.Succeed(t, producer.EndTransaction(t.Context(), kgo.TryAbort))
	w.awaitEnd("marked", 7)
	marked = w.after(time.Minute, reading).Groups[0].Partitions[0]
	is(t, "lag behind aborted records", marked.Lag, 4)
	equal(t, "its flags", marked.Flags, model.OnlyMarkers)

	must.Succeed(t, producer.BeginTransaction())
	w.produceAt(producer, "marked", 0, w.now)
	must.Succeed(t, producer.EndTransaction(t.Context(), kgo.TryCommit))
	w.awaitEnd("marked", 9)
	w.about("age of the record after them", w.after(time.Minute, reading).Groups[0].Partitions[0].Age, time.Minute)
}

func TestAnOpenTransactionIsNotTheConsumersLag(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		checkOpenTransaction(t, newWorld(t, kfake.SeedTopics(1, "t")), "t", "g")
	})
}

func checkOpenTransaction(t *testing.T, w *world, topic, group string) {
	w.produce(topic, 0, 200)
	w.commit(group, topic, 200)
	w.produceAt(w.transactional("open"), topic, 0, w.now)
	w.produce(topic, 0, 1462)
	source := w.readingSource(Options{Groups: []string{group}})
	w.sent.take()
	w.after(0, source)

	cluster := w.after(time.Hour, source)
	g := cluster.Groups[0]
	w.about("open for", model.Some(cluster.Topics[topic].Partitions[0].OpenFor), time.Hour)
	is(t, "lag", g.Lag, 1463)
	is(t, "held", g.Held, 1463)
	equal(t, "age", g.Age, model.Some[time.Duration](0))
	equal(t, "status", g.Status, model.StatusOK)
	equal(t, "backlog", g.Backlog, model.BacklogNone)
	equal(t, "fetches", w.sent.fetches(), 0)

	w.commit(group, topic, 300) // only a read_uncommitted consumer gets here
	g = w.after(time.Second, source).Groups[0]
	is(t, "held from a consumer past it", g.Held, 0)
	within(t, "its age", g.Age, time.Hour+time.Second)
}

func TestARecreatedTopicHasNoHistory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, kfake.SeedTopics(1, "t"))
		w.produce("t", 0, 1000)
		w.commit("g", "t", 2)
		source := w.readingSource(Options{})
		w.group(0, source)
		w.about("age in the old topic", w.group(time.Hour, source).Age, time.Hour)

		must.Succeed(t, w.fake.DeleteTopic("t"))
		must.Succeed(t, w.fake.CreateTopic("t", 1, nil))
		w.app.PurgeTopicsFromClient("t")
		w.produce("t", 0, 5)
		w.commit("g", "t", 2)
		cluster := w.after(time.Second, source)
		g := cluster.Group("g")
		is(t, "lag", g.Lag, 3)
		within(t, "age", g.Age, time.Second)
		equal(t, "status", g.Status, model.StatusUnknown)
		equal(t, "produce rate known", cluster.Topics["t"].Partitions[0].ProduceRate.Known, false)

		w.commit("g", "t", 1000)
		row := w.group(time.Second, source).Partitions[0]
		is(t, "lag past the end", row.Lag, 0)
		equal(t, "age", row.Age, model.Some[time.Duration](0))
		equal(t, "flags", row.Flags, model.OutOfRange)
		equal(t, "status", row.Status, model.StatusOutOfRange)
	})
}

func TestCollectingNeverCreatesJoinsOrCommits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, kfake.SeedTopics(1, "t"), kfake.AllowAutoTopicCreation())
		w.produce("t", 0, 5)
		w.commit("g", "t", 1)
		source := w.readingSource(Options{Groups: []string{"g"}}, kgo.AllowAutoTopicCreation())
		w.group(0, source)
		w.fake.ControlKey(kmsg.Metadata.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
			if len(request.(*kmsg.MetadataRequest).Topics) > 0 {
				w.fake.DropControl()
				w.fake.SleepControl(func() { must.Succeed(t, w.fake.DeleteTopic("t")) })
			}
			return nil, nil, false
		})

		equal(t, "partitions", len(w.after(time.Second, source).Groups[0].Partitions), 0)
		if w.fake.TopicInfo("t") != nil {
			t.Error("the topic came back")
		}
		sent := w.sent.take()
		for key := range sent {
			switch key {
			case kmsg.Metadata, kmsg.FindCoordinator, kmsg.DescribeGroups, kmsg.ConsumerGroupDescribe, kmsg.OffsetFetch, kmsg.ListOffsets, kmsg.Fetch:
			default:
				t.Errorf("sent %s", key.Name())
			}
		}
	})
}

func TestADeletedGroupVanishesWithItsHistory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, kfake.SeedTopics(1, "t"))
		w.commit("g", "t", 0)
		source := w.source(Options{})
		w.group(0, source)
		_, err := w.admin.DeleteGroup(t.Context(), "g")
		must.Succeed(t, err)

		cluster := w.after(time.Second, source)
		equal(t, "groups and topics", len(cluster.Groups)+len(cluster.Topics), 0)
		equal(t, "histories", len(source.groups)+len(source.logs), 0)
		mentions(t, cluster.Warnings[0], "lists no group")
	})
}

func TestAGroupWithoutMembersKeepsItsLag(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, kfake.SeedTopics(1, "t"))
		w.produce("t", 0, 100)
		w.commit("g", "t", 10)

		g := w.group(0, w.source(Options{}))
		is(t, "lag", g.Lag, 90)
		equal(t, "members", len(g.Members), 0)
		equal(t, "state", g.State, "Empty")
	})
}

func TestATopicThatTheGroupLeftKeepsItsSeriesButNotTheGroupsStatus(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, kfake.SeedTopics(1, "new", "old"))
		w.commit("g", "old", 0)
		w.join("g", []string{"new"}).commit("new", 0)
		w.produce("old", 0, 30)
		source := w.source(Options{})
		w.group(0, source)

		g := w.group(time.Hour, source)
		old := g.Topics[1]
		is(t, "the old topic's lag", old.Lag, 30)
		equal(t, "left", old.Left && !g.Topics[0].Left, true)
		equal(t, "its status", old.Status, model.StatusStopped)
		is(t, "the group's lag", g.Lag, 0)
		equal(t, "the group's status", g.Status, model.StatusOK)

		excluding := w.source(Options{TopicFilter: Filter{Exclude: patterns(t, "^old$")}})
		equal(t, "topics after the exclude", len(w.group(0, excluding).Topics), 1)
	})
}

func TestRatesAndTimeToCatchUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, kfake.SeedTopics(1, "t"))
		w.produce("t", 0, 4000)
		w.commit("g", "t", 0)
		source := w.source(Options{})
		equal(t, "a rate from one collection", w.group(0, source).CommitRate.Known, false)

		w.produce("t", 0, 6000)
		w.commit("g", "t", 9000)
		g := w.group(time.Minute, source)
		is(t, "lag", g.Lag, 1000)
		near(t, "produce rate", g.ProduceRate, 100)
		near(t, "commit rate", g.CommitRate, 150)
		w.about("catch up", g.CatchUp, 20*time.Second)

		w.produce("t", 0, 6000)
		w.commit("g", "t", 10000)
		equal(t, "catch up known while falling behind", w.group(time.Minute, source).CatchUp.Known, false)
	})
}
