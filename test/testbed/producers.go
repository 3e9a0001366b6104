//go:build unix

package testbed

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/polltune/polltune/test/must"
)

// Producer describes one of Apache Kafka's own producers, which sends random bytes at random times.
type Producer struct {
	Topic string
	// Rate is the mean records a second, sent Burst at a time; one if zero.
	Rate  float64
	Burst int
	// Size is the bytes in each value, 400 if zero. The first 8 are the send time.
	Size int
	// Keyed gives each record a random key. Without, the client picks the partitions.
	Keyed      bool
	Properties Properties
}

// Producers is a JVM that runs producers. It reads one command a line, "stop" or
// a producer's tab-separated name=value settings, and logs the number of each once it is obeyed.
type Producers struct {
	*Process
	cluster  *Cluster
	input    io.Writer
	commands int
}

// JavaProducers starts the JVM, with no producer yet.
func (c *Cluster) JavaProducers() *Producers {
	c.t.Helper()
	jars, source := clientJars(c.t, KafkaVersion), asset(c.t, "Producers.java")
	classes := Cached(c.t, "java-producers", jars+source, func(dir string) {
		Run(c.t, dir, "javac", "-cp", jars, WriteFile(c.t, filepath.Join(dir, "Producers.java"), source))
	})
	cmd := exec.Command("java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", classes+":"+jars, "Producers")
	input, err := cmd.StdinPipe()
	must.Succeed(c.t, err)
	return &Producers{Process: StartProcess(c.t, cmd), cluster: c, input: input}
}

// Add starts a producer, and returns once its first record is acknowledged.
func (p *Producers) Add(producer Producer) {
	settings := Properties{
		"bootstrap.servers": p.cluster.Bootstrap(), "oracle.topic": producer.Topic, "oracle.keyed": strconv.FormatBool(producer.Keyed),
		"oracle.rate": fmt.Sprint(producer.Rate), "oracle.burst": strconv.Itoa(max(1, producer.Burst)), "oracle.size": strconv.Itoa(cmp.Or(producer.Size, 400)),
	}.With(producer.Properties)
	p.command(strings.ReplaceAll(strings.TrimSpace(settings.String()), "\n", "\t"))
}

// Clear closes every producer. The process stays.
func (p *Producers) Clear() { p.command("stop") }

func (p *Producers) command(line string) {
	_, err := fmt.Fprintln(p.input, line)
	must.Succeed(p.t, err)
	p.commands++
	Eventually(p.t, "the producers to obey", func() bool { return strings.Contains(p.Log(), fmt.Sprintf("obeyed %d.", p.commands)) })
}

// batchCounter counts what a franz-go client reads.
type batchCounter struct{ batches, records atomic.Int64 }

func (b *batchCounter) OnFetchBatchRead(_ kgo.BrokerMetadata, _ string, _ int32, batch kgo.FetchBatchMetrics) {
	b.batches.Add(1)
	b.records.Add(int64(batch.NumRecords))
}

// RecordsPerBatch is the mean over the batches that a topic gets in the next while.
func (c *Cluster) RecordsPerBatch(topic string, window time.Duration) float64 {
	var counter batchCounter
	client := c.Client(kgo.ConsumeTopics(topic), kgo.ConsumeStartOffset(kgo.NewOffset().AtEnd()), kgo.WithHooks(&counter),
		kgo.FetchMinBytes(1<<20), kgo.FetchMaxWait(100*time.Millisecond))
	defer client.Close()
	first, cancel := context.WithTimeout(c.t.Context(), waitLimit)
	defer cancel()
	must.Succeed(c.t, client.PollFetches(first).Err())
	ctx, cancel := context.WithTimeout(c.t.Context(), window)
	defer cancel()
	for ctx.Err() == nil {
		client.PollFetches(ctx)
	}
	return float64(counter.records.Load()) / float64(counter.batches.Load())
}
