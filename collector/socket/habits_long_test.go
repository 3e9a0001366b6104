//go:build realkafka && long && linux

package socket_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/polltune/polltune/internal/traffic"
	"github.com/polltune/polltune/model"
	"github.com/polltune/polltune/test/must"
	"github.com/polltune/polltune/test/testbed"
)

func TestRealHabitsOnLoopback(t *testing.T) { habits(t, 65536, 6, 400) }

func TestRealHabitsWith20Partitions(t *testing.T) { habits(t, 1500, 20, 400) }

func TestRealHabitsAtMTU1500(t *testing.T) { habits(t, 1500, 100, 50) }

// habits logs what is seen besides fetches. A row's name says what its consumer does.
func habits(t *testing.T, mtu, partitions, size int) {
	sarama, franz := testbed.GoClient(t, "sarama"), testbed.GoClient(t, "franz-go")
	kafkaJS1, kafkaJS2 := testbed.KafkaJS(t, "1.16.0"), testbed.KafkaJS(t, "2.2.4")
	testbed.InNamespace(t, mtu, func() {
		cluster := testbed.Start(t, testbed.Options{TLS: true})
		cluster.CreateTopics([]string{"orders", "replies"}, partitions, nil)
		cluster.Produce(traffic.Config{Topic: "orders", Rate: 260, Size: size})
		var java *testbed.Oracle
		for _, row := range []string{
			"java", "java-tls", "java-commit", "java-commit-tls", "java-forward", "java-commit-forward-nolinger", "java-ends",
			"librdkafka", "librdkafka-tls", "librdkafka-ends", "franz", "sarama", "sarama-commit", "sarama-forward", "kafkajs1", "kafkajs2",
		} {
			for _, name := range []string{row + "-default", row + "-tuned"} {
				t.Run(name, func(t *testing.T) {
					has := func(word string) bool { return strings.Contains(name, word) }
					properties, through := testbed.Properties{}, testbed.Plaintext
					if has("tls") {
						through = testbed.TLS
					}
					if has("nolinger") {
						properties["linger.ms"] = "0"
					}
					if has("tuned") {
						properties["fetch.min.bytes"] = "8192"
						properties[map[bool]string{true: "fetch.wait.max.ms", false: "fetch.max.wait.ms"}[has("librdkafka")]] = "80"
					}
					consumer := testbed.Consumer{
						Group: name, Topics: []string{"orders"}, Properties: via(cluster, through, properties),
						CommitEachPoll: has("commit"), EndOffsetsEachPoll: has("ends"),
					}
					if has("forward") {
						consumer.ForwardTo = "replies"
					}
					oracle := java
					switch {
					case has("librdkafka"):
						if has("tls") {
							consumer.Properties = properties.With(testbed.Properties{
								"bootstrap.servers": cluster.Listener(through)[0], "security.protocol": "ssl", "enable.ssl.certificate.verification": "false",
							})
						}
						oracle = cluster.Librdkafka(consumer, testbed.Launch{})
					case has("sarama"):
						oracle = cluster.StartOracle(consumer, sarama...)
					case has("kafkajs1"):
						oracle = cluster.StartOracle(consumer, kafkaJS1...)
					case has("kafkajs2"):
						oracle = cluster.StartOracle(consumer, kafkaJS2...)
					case has("franz"):
						oracle = cluster.StartOracle(consumer, franz...)
					case java == nil:
						java = cluster.Java(consumer, testbed.Launch{JVMArgs: []string{"-XX:TieredStopAtLevel=1"}})
						oracle = java
					default:
						java.Consume(consumer)
					}
					if oracle == java {
						defer java.Close()
					} else {
						defer oracle.Kill()
					}
					testbed.Eventually(t, "steady fetching", func() bool { return oracle.Read().Fetches > 15 })
					read, target := inProcess(t, oracle.PID()), listener(cluster, through)
					if has("sarama") {
						target.Client = model.Sarama
					} else if has("kafkajs") {
						target.Client = model.KafkaJS
					}
					_, err := read(target)
					must.Succeed(t, err)
					own := oracle.Measure(5 * time.Second)
					reading, err := read(target)
					must.Succeed(t, err)
					seen, fetches := reading.Connections, reading.Rate(reading.Recent.Fetches)
					t.Logf("| %s | records %.0f | fetches %.1f, counted %.1f | others %.1f | produces %.1f, %.0f B/s |",
						name, own.RecordRate(), own.FetchRate(), fetches.Value, seen.OtherRequests.Value, seen.Produces.Value, seen.ProducedBytes.Value)

					least, most := 0.0, 0.2
					if has("ends") || has("sarama-commit") || has("sarama-forward") || has("kafkajs1") {
						least, most = min(4, own.FetchRate()/4), math.Inf(1)
					} else if has("sarama") {
						least, most = 0.2, 2
					}
					// Behind a fetch that waits, Sarama's requests leave in one burst, in which no size may stand out.
					bursts := has("sarama-forward-tuned")
					if others := seen.OtherRequests; !others.Known && !bursts || others.Known && (others.Value < least || others.Value > most) {
						t.Errorf("other requests %+v, want %v to %v", others, least, most)
					}
					// Sarama's commits pass for produce requests unless their responses are short and seen alone.
					if !has("sarama-commit") && !bursts && (!seen.Produces.Known || seen.Produces.Value > 0 != has("forward")) {
						t.Errorf("produces %+v", seen.Produces)
					}
				})
			}
		}
	})
}
