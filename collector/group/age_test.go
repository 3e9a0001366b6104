package group

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/polltune/polltune/model"
	"github.com/polltune/polltune/test/must"
)

// It runs on the real clock, because the zstd decoder with which kfake searches cannot outlive a synctest bubble.
func TestAgeIsTheRecordsOwnInTheMiddleOfACompressedBatch(t *testing.T) {
	w := newWorld(t, kfake.SeedTopics(1, "none", "gzip", "snappy", "lz4", "zstd"))
	w.slack = 20 * time.Second
	checkCodecs(t, w)
}

func checkCodecs(t *testing.T, w *world) {
	for name, codec := range map[string]kgo.CompressionCodec{
		"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(), "lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
	} {
		producer := w.client(kgo.ProducerBatchCompression(codec), kgo.ManualFlushing(), kgo.MetadataMinAge(10*time.Millisecond))
		for minutes := 100; minutes > 0; minutes-- {
			record := &kgo.Record{Topic: name, Timestamp: w.now.Add(-time.Duration(minutes) * time.Minute), Value: bytes.Repeat([]byte(name), 100)}
			producer.Produce(t.Context(), record, nil)
		}
		must.Succeed(t, producer.Flush(t.Context()))
		w.commit("early", name, 37)
		w.commit("late", name, 99)
	}
	source := w.readingSource(Options{Groups: []string{"early", "late"}})
	w.after(0, source)
	cluster := w.after(time.Hour, source)
	for group, want := range map[string]time.Duration{"early": 123 * time.Minute, "late": 61 * time.Minute} {
		equal(t, "partitions", len(cluster.Group(group).Partitions), 5)
		for _, row := range cluster.Group(group).Partitions {
			w.about(group+" in "+row.Topic, row.Age, want)
			equal(t, "flags", row.Flags, model.RecordRead)
		}
	}
}

func TestACompactedTopicsAgeIsThatOfTheNextSurvivor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		must.Succeed(t, w.fake.CreateTopic("t", 1, map[string]string{"cleanup.policy": "compact"}))
		w.writeForCompaction("t")
		w.fake.Compact()
		w.commit("g", "t", 1)

		g := w.group(0, w.readingSource(Options{Groups: []string{"g"}}))
		is(t, "lag", g.Lag, 999)
		w.about("age", g.Age, 500*time.Minute)
	})
}

func TestACachedRecordThatCompactionRemovesIsReplaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		must.Succeed(t, w.fake.CreateTopic("t", 1, map[string]string{"cleanup.policy": "compact"}))
		w.writeForCompaction("t")
		w.commit("g", "t", 1)
		source := w.readingSource(Options{Groups: []string{"g"}})
		w.about("age before", w.group(0, source).Age, 999*time.Minute)
		w.fake.Compact()
		w.about("age after", w.group(recheckAfter+time.Minute, source).Age, 501*time.Minute+recheckAfter)
	})
}

// writeForCompaction writes a record a minute, of which compaction leaves offsets 0, 500 and 999.
func (w *world) writeForCompaction(topic string) {
	var records []*kgo.Record
	for offset := range 1000 {
		key := fmt.Sprint((offset + 499) / 500)
		records = append(records, &kgo.Record{Topic: topic, Key: []byte(key), Value: []byte("v"), Timestamp: w.now.Add(time.Duration(offset-1000) * time.Minute)})
	}
	must.Succeed(w.t, w.app.ProduceSync(w.t.Context(), records[:999]...).FirstErr())
	must.Succeed(w.t, w.app.ProduceSync(w.t.Context(), records[999]).FirstErr())
}

func TestAgeStartsAtTheRecordAfterAnIdleHour(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, kfake.SeedTopics(1, "t"))
		w.produce("t", 0, 10)
		w.commit("g", "t", 10)
		reading, withoutRead := w.readingSource(Options{}), w.source(Options{})
		for _, wait := range []time.Duration{0, time.Hour} {
			equal(t, "age while idle", w.group(wait, reading).Age, model.Some[time.Duration](0))
			equal(t, "age while idle, without Read", w.group(0, withoutRead).Age, model.Some[time.Duration](0))
		}

		w.produce("t", 0, 2)
		w.about("age", w.group(2*time.Second, reading).Age, 2*time.Second)
		w.about("age without Read", w.group(0, withoutRead).Age, 2*time.Second)
		w.sent.take()
		w.about("age later", w.group(time.Minute, withoutRead).Age, 62*time.Second)
		sent := w.sent.take()
		equal(t, "requests for the ends, the starts and no search", sent[kmsg.ListOffsets], 2)
	})
}

func TestAgeIsNeverExtrapolated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, kfake.SeedTopics(1, "t"))
		w.produceAt(w.app, "t", 0, slices.Repeat([]time.Time{w.now.Add(-45 * time.Minute)}, 20_000)...)
		w.commit("g", "t", 15_000)
		source := w.source(Options{})
		for minute := range 30 {
			w.produce("t", 0, 1)
			g := w.group(time.Minute, source)
			within(t, "age", g.Age, time.Duration(46+minute)*time.Minute)
			equal(t, "flags", g.Partitions[0].Flags, model.AgeIsEstimate)
		}
		equal(t, "fetches without a reader", w.sent.fetches(), 0)
	})
}

func TestAClockThatRunsAheadDoesNotHideAStoppedGroup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		checkClockAhead(t, newWorld(t, kfake.SeedTopics(1, "t")), "t")
	})
}

func checkClockAhead(t *testing.T, w *world, name string) {
	ahead := func() { w.produceAt(w.app, name, 0, slices.Repeat([]time.Time{w.now.Add(50 * time.Minute)}, 10)...) }
	ahead()
	w.commit(name, name, 3)
	options := Options{Groups: []string{name}}
	sources := []*Source{w.source(options), w.readingSource(options)}
	for minutes := 0; minutes <= 70; minutes += 10 {
		for _, source := range sources {
			g := w.after(0, source).Groups[0]
			w.about(fmt.Sprint("age after ", minutes, " minutes"), g.Partitions[0].Age, time.Duration(minutes)*time.Minute)
			equal(t, "flagged", g.Partitions[0].Flags.Has(model.ClockAhead) && g.AgeIsLowerBound, true)
		}
		w.now = w.now.Add(10 * time.Minute)
		ahead()
	}
}

func TestARecordIsFetchedWhereOneStampedFarAheadBlindsTheSearch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, kfake.SeedTopics(1, "t"))
		w.produceAt(w.app, "t", 0, w.now.Add(1000*time.Hour))
		w.produce("t", 0, 500)
		w.commit("g", "t", 7)
		w.about("age", w.group(time.Hour, w.readingSource(Options{Groups: []string{"g"}})).Age, time.Hour)
	})
}

func TestSearchesAndFetchesStayOutOfTieredStorage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const records, local = 1000, 600
		w := newWorld(t, kfake.SeedTopics(1, "t"))
		stamp := func(offset int) time.Time { return w.now.Add(time.Duration(offset-records) * time.Second) }
		for offset := range records {
			w.produceAt(w.app, "t", 0, stamp(offset))
		}
		w.commit("remote", "t", 100)
		w.commit("local", "t", 900)
		oldestLocal := stamp(local).UnixMilli()
		w.fake.ControlKey(kmsg.ListOffsets.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
			w.fake.KeepControl()
			asked := r.(*kmsg.ListOffsetsRequest).Topics[0].Partitions[0].Timestamp
			if asked >= 0 && asked < oldestLocal {
				t.Errorf("searched %d ms before the local log", oldestLocal-asked)
			}
			response := r.ResponseKind().(*kmsg.ListOffsetsResponse)
			response.Topics = []kmsg.ListOffsetsResponseTopic{{Topic: "t", Partitions: []listedOffset{{Offset: local}}}}
			return response, nil, asked == earliestLocal
		})

		cluster := w.after(0, w.readingSource(Options{Groups: []string{"local", "remote"}}))
		within(t, "the local age", cluster.Group("local").Age, 100*time.Second)
		if g := cluster.Group("remote"); !g.AgeIsLowerBound || g.Age.Value < 5*time.Minute || g.Age.Value > 400*time.Second {
			t.Errorf("the remote age = %+v, want most of the 400 s that are local, as a lower bound", g.LagSummary)
		}
		equal(t, "fetches, for the local commit", w.sent.fetches(), 1)
	})
}

func TestABrokerThatCannotSearchGivesALowerBoundAndAWarning(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, kfake.SeedTopics(1, "t"))
		w.produce("t", 0, 10)
		w.commit("g", "t", 2)
		searches := 0
		w.fake.ControlKey(kmsg.ListOffsets.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
			w.fake.KeepControl()
			if r.(*kmsg.ListOffsetsRequest).Topics[0].Partitions[0].Timestamp < 0 {
				return nil, nil, false
			}
			searches++
			response := r.ResponseKind().(*kmsg.ListOffsetsResponse)
			response.Topics = []kmsg.ListOffsetsResponseTopic{{Topic: "t", Partitions: []listedOffset{{Offset: 0, Timestamp: -1}}}}
			return response, nil, true
		})
		source := w.source(Options{})
		w.after(0, source)
		cluster := w.after(time.Minute, source)
		w.about("age", cluster.Groups[0].Age, time.Minute)
		equal(t, "flags", cluster.Groups[0].Partitions[0].Flags, model.AgeIsLowerBound)
		equal(t, "searches", searches, 2)
		mentions(t, cluster.Warnings[0], "lower bound")
	})
}

func TestUnusableTimestampsGiveNoWrongAge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		old := kversion.Stable()
		old.SetMaxKeyVersion(kmsg.ListOffsets.Int16(), 4)
		w := newWorld(t, kfake.SeedTopics(3, "t"), kfake.MaxVersions(old))
		year := 365 * 24 * time.Hour
		for partition, at := range []time.Time{w.now.Add(time.Minute), time.UnixMilli(-1), w.now.Add(-year)} {
			w.produceAt(w.app, "t", int32(partition), at)
		}
		w.commit("g", "t", 0, 0, 0)
		source := w.readingSource(Options{})

		cluster := w.after(0, source)
		rows := cluster.Group("g").Partitions
		equal(t, "age of a future record", rows[0].Age, model.Some[time.Duration](0))
		equal(t, "future timestamps", cluster.FutureTimestamps, 1)
		equal(t, "age known without a timestamp", rows[1].Age.Known, false)
		w.about("age of a replayed record", rows[2].Age, year)

		row := w.group(10*time.Second, source).Partitions[1]
		w.about("lower bound without a timestamp", row.Age, 10*time.Second)
		equal(t, "flags", row.Flags.Has(model.AgeIsLowerBound), true)
	})
}

func TestADeniedTopicIsNotFetchedAgainAtEachCollection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, kfake.SeedTopics(1, "t"))
		w.produce("t", 0, 10)
		w.commit("g", "t", 0)
		denial := w.fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Err: kerr.TopicAuthorizationFailed, Count: -1})
		source := w.readingSource(Options{})
		w.after(time.Minute, source)

		cluster := w.after(time.Minute, source)
		equal(t, "fetches", w.sent.fetches(), 1)
		mentions(t, strings.Join(cluster.Warnings, "\n"), "marker", `Read on topic "t"`)
		w.about("age", cluster.Groups[0].Age, 2*time.Minute)

		denial.Remove()
		g := w.group(retryAfter, source)
		equal(t, "flags once granted", g.Partitions[0].Flags, model.RecordRead)
	})
}

func TestCommitsThatMoveCostNoFetch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, kfake.SeedTopics(1, "t"))
		consumer := w.join("g", []string{"t"})
		source := w.readingSource(Options{Groups: []string{"g"}})
		for step := range int64(20) {
			w.produce("t", 0, 100)
			consumer.commit("t", 50*step)
			within(t, "age", w.group(15*time.Second, source).Age, time.Duration(step-step/2+1)*15*time.Second)
		}
		equal(t, "fetches", w.sent.fetches(), 0)
	})
}
