//go:build realkafka && long && linux

package cost

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/polltune/polltune/test/must"
	"github.com/polltune/polltune/test/testbed"
)

const topics, partitionsPerTopic = 100, 50

// wide is a cluster of 5,000 partitions, whose groups have no members and have each committed on one topic.
type wide struct {
	*testbed.Cluster
	t        *testing.T
	producer *kgo.Client
	random   *rand.Rand
	groups   int
	ends     [topics][partitionsPerTopic]int64
}

func topicName(i int) string { return fmt.Sprintf("topic-%03d", i) }

func startWide(t *testing.T, groups int, listeners []testbed.Listener) *wide {
	w := &wide{t: t, groups: groups, random: rand.New(rand.NewPCG(1, 2))}
	w.Cluster = testbed.Start(t, testbed.Options{FullSpeed: true, Listeners: listeners})
	names := make([]string, topics)
	for i := range names {
		names[i] = topicName(i)
	}
	w.CreateTopics(names, partitionsPerTopic, nil)
	w.producer = w.Client(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ManualFlushing(), kgo.MaxBufferedRecords(1<<20), kgo.DisableIdempotentWrite())
	w.move()
	return w
}

// move writes a batch of 1 to 20 records to every partition, and has each group commit somewhere within it.
func (w *wide) move() {
	before := w.ends
	for topic := range w.ends {
		for partition := range w.ends[topic] {
			count := 1 + w.random.IntN(20)
			w.ends[topic][partition] += int64(count)
			for range count {
				value := fmt.Appendf(nil, `{"order":%d,"customer":%d,"state":"confirmed"}`, w.random.Uint64(), w.random.Uint32())
				w.producer.Produce(w.t.Context(), &kgo.Record{Topic: topicName(topic), Partition: int32(partition), Value: value}, func(_ *kgo.Record, err error) {
					if err != nil {
						w.t.Error(err)
					}
				})
			}
		}
	}
	must.Succeed(w.t, w.producer.Flush(w.t.Context()))
	for group := range w.groups {
		topic := group % topics
		var commits kadm.Offsets
		for partition, from := range before[topic] {
			commits.AddOffset(topicName(topic), int32(partition), from+w.random.Int64N(w.ends[topic][partition]-from), -1)
		}
		must.Succeed(w.t, w.Admin.CommitAllOffsets(w.t.Context(), fmt.Sprintf("group-%04d", group), commits))
	}
}

// setting reads a number that the Makefile passes on.
func setting(t *testing.T, name string, fallback int) int {
	if os.Getenv(name) == "" {
		return fallback
	}
	value, err := strconv.Atoi(os.Getenv(name))
	if err != nil || value < 1 {
		t.Fatalf("%s=%s is not a positive number", name, os.Getenv(name))
	}
	return value
}
