//go:build realkafka && long && linux

package cost

import (
	"fmt"
	"math"
	"math/rand/v2"
	"sort"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/polltune/polltune/test/must"
	"github.com/polltune/polltune/test/testbed"
)

const busyGroups, busyTopics, busyPartitions = 2000, 120, 25

// busy is a cluster of 3,000 partitions and 50,000 commits, of which the test knows every record's timestamp.
// A third of the topics have steady traffic, a third bursts, and a third idle gaps of minutes.
// Nine groups in ten keep up, and the rest are 5 to 20 minutes behind.
type busy struct {
	*testbed.Cluster
	t        *testing.T
	producer *kgo.Client
	random   *rand.Rand
	next     [busyTopics][busyPartitions]time.Time
	stamps   [busyTopics][busyPartitions][]int64
	commits  [busyGroups][busyPartitions]int64
}

func startBusy(t *testing.T) *busy {
	b := &busy{t: t, random: rand.New(rand.NewPCG(1, 2)), Cluster: testbed.Start(t, testbed.Options{FullSpeed: true})}
	names := make([]string, busyTopics)
	for i := range names {
		names[i] = topicName(i)
		for partition := range b.next[i] {
			b.next[i][partition] = time.Now().Add(-25 * time.Minute)
		}
	}
	b.CreateTopics(names, busyPartitions, nil)
	b.producer = b.Client(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ManualFlushing(), kgo.MaxBufferedRecords(1<<22), kgo.ProducerBatchMaxBytes(2048))
	b.move()
	b.move()
	return b
}

// gap is the time from one of a topic's records to the next.
func (b *busy) gap(topic int) time.Duration {
	mean := 2 * time.Second
	switch kind := topic % 3; {
	case kind == 1 && b.random.IntN(20) > 0:
		mean = 5 * time.Millisecond
	case kind == 1:
		mean = 40 * time.Second
	case kind == 2 && b.random.IntN(60) == 0:
		mean = 3 * time.Minute
	}
	return time.Duration(b.random.ExpFloat64() * float64(mean))
}

// move writes the records that are due, and moves every commit on.
func (b *busy) move() {
	now := time.Now()
	for topic := range b.next {
		for partition := range b.next[topic] {
			for next := &b.next[topic][partition]; next.Before(now); *next = next.Add(b.gap(topic)) {
				b.stamps[topic][partition] = append(b.stamps[topic][partition], next.UnixMilli())
				b.producer.Produce(b.t.Context(), &kgo.Record{Topic: topicName(topic), Partition: int32(partition), Timestamp: *next, Value: []byte("value")}, func(_ *kgo.Record, err error) {
					if err != nil {
						b.t.Error(err)
					}
				})
			}
		}
		if len(b.stamps[topic][0]) > 0 && topic%20 == 19 {
			must.Succeed(b.t, b.producer.Flush(b.t.Context()))
		}
	}
	var committers errgroup.Group
	committers.SetLimit(16)
	for group := range b.commits {
		behind := time.Duration(b.random.Int64N(int64(5 * time.Second)))
		if group%10 == group/busyTopics%10 {
			behind += 5*time.Minute + 15*time.Minute*time.Duration(group)/busyGroups
		}
		for partition, stamps := range b.stamps[group%busyTopics] {
			b.commits[group][partition] = int64(sort.Search(len(stamps), func(i int) bool { return stamps[i] >= now.Add(-behind).UnixMilli() }))
		}
		committers.Go(func() error {
			b.Commit(strconv.Itoa(group), topicName(group%busyTopics), b.commits[group][:]...)
			return nil
		})
	}
	must.Succeed(b.t, committers.Wait())
}

// check counts the lagging partitions, those that have an age, and those whose age is out by more than 10% and 5 s.
func (b *busy) check(page string, at time.Time) (lagging, aged, wrong int) {
	for group := range b.commits {
		for partition, commit := range b.commits[group] {
			if commit < int64(len(b.stamps[group%busyTopics][partition])) {
				lagging++
			}
		}
	}
	for _, line := range series(page, "polltune_lag_seconds{") {
		var group, topic, partition int
		var age float64
		_, err := fmt.Sscanf(line, `polltune_lag_seconds{group="%d",topic="topic-%d",partition="%d"} %g`, &group, &topic, &partition, &age)
		must.Succeed(b.t, err)
		if stamps, commit := b.stamps[topic][partition], b.commits[group][partition]; commit < int64(len(stamps)) {
			// The end of the collection is known only to about this.
			const slack = 0.25
			truth := at.Sub(time.UnixMilli(stamps[commit])).Seconds()
			if aged++; math.Abs(age-truth) > max(5, truth/10)+slack {
				wrong++
			}
		}
	}
	return lagging, aged, wrong
}

// collectedAfter waits for a page from a later collection, and returns when that ended.
func (i *instance) collectedAfter(last time.Time) (page string, at time.Time) {
	testbed.Eventually(i.t, "a collection", func() bool {
		page, _, _ = i.scrape()
		for _, line := range series(page, `polltune_source_last_success_timestamp_seconds{source="group"}`) {
			seconds, err := strconv.ParseFloat(strings.Fields(line)[1], 64)
			must.Succeed(i.t, err)
			at = time.UnixMilli(int64(seconds * 1000))
		}
		if !at.After(last) {
			time.Sleep(500 * time.Millisecond)
		}
		return at.After(last)
	})
	return page, at
}

func TestRealLagSeconds(t *testing.T) {
	cluster := startBusy(t)
	broker, moving := cluster.Brokers[0], setting(t, "COST_CYCLES", 8)
	began := time.Now()
	exporter := polltune(t, "--sources", "group").start(t, cluster.Bootstrap())
	_, at := exporter.collectedAfter(time.Time{})

	// The last collections find nothing moved and so search for nothing: the difference is what searching costs.
	// Medians leave out the collections in which the broker's JVM compiled or collected garbage.
	const warmUp, still = 2, 3
	var searching, resting []time.Duration
	lead := interval
	fmt.Println("collection  lagging  with an age  out of tolerance  broker CPU  polltune's peak RSS")
	for cycle := range warmUp + moving + still {
		due := began.Add(time.Duration(cycle+1) * interval)
		if cycle < warmUp+moving {
			// A busy cluster has records up to the moment of a collection, so they are written as late as is safe.
			time.Sleep(time.Until(due) - lead)
			started := time.Now()
			cluster.move()
			lead = 2*time.Since(started) + time.Second
		}
		if time.Until(due) < 0 {
			t.Fatalf("moving the offsets ran %v into the next collection", time.Since(due))
		}
		time.Sleep(time.Until(due))
		before := broker.CPU()
		time.Sleep(1500 * time.Millisecond)
		var page string
		page, at = exporter.collectedAfter(at)
		used := broker.CPU() - before
		if cycle >= warmUp+moving {
			resting = append(resting, used)
		} else if cycle >= warmUp {
			searching = append(searching, used)
		}
		lagging, aged, wrong := cluster.check(page, at)
		fmt.Printf("%10d %8d %12d %17d %11v %16.1f MiB\n", cycle+2, lagging, aged, wrong, used.Round(time.Millisecond), exporter.peakMiB())
		if aged < lagging || wrong > 0 {
			t.Errorf("collection %d: %d of %d lagging partitions have an age, and %d of those are wrong", cycle+2, aged, lagging, wrong)
		}
	}
	share := (median(searching) - median(resting)).Seconds() / interval.Seconds()
	target{what: "The broker's CPU for searches, in percent of a core", goal: 1, limit: 3}.check(t, 100*share)
	target{what: "Peak RSS in MiB", goal: 80}.check(t, exporter.peakMiB())
}
