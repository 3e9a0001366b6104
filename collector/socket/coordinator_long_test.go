//go:build realkafka && long && linux

package socket_test

import (
	"os"
	"testing"
	"time"

	"github.com/polltune/polltune/internal/traffic"
	"github.com/polltune/polltune/test/must"
	"github.com/polltune/polltune/test/testbed"
)

// Whether heartbeats and commits average out at an empty fetch's size depends on how many of each a reading holds,
// so each case is read several times.
func TestRealSetupWithCoordinatorsThatResembleIdleFetches(t *testing.T) {
	python := testbed.KafkaPython(t)
	cluster := testbed.Start(t, testbed.Options{})
	cluster.CreateTopics([]string{"orders", "idle"}, 6, nil)
	cluster.Produce(traffic.Config{Topic: "orders", Rate: 100})
	target := listener(cluster, testbed.Plaintext)
	watch := func(t *testing.T, pid, members int, client func() testbed.Stats) {
		read := inProcess(t, pid)
		agrees(t, read, target, client, func() {
			for range 4 {
				time.Sleep(5 * time.Second)
				reading, err := read(target)
				must.Succeed(t, err)
				wantOnlyFetchConnections(t, reading, members)
			}
			time.Sleep(5 * time.Second)
		})
	}

	t.Run("three Python workers under one pid", func(t *testing.T) {
		var workers []*testbed.Oracle
		for range 3 {
			worker := cluster.StartOracle(testbed.Consumer{Group: "workers", Topics: []string{"orders"}}, python...)
			defer worker.Kill()
			workers = append(workers, worker)
		}
		watch(t, os.Getpid(), len(workers), func() (sum testbed.Stats) {
			for _, worker := range workers {
				stats := worker.Read()
				sum.Fetches, sum.FetchBytes = sum.Fetches+stats.Fetches, sum.FetchBytes+stats.FetchBytes
			}
			return sum
		})
	})
	for _, topic := range []string{"orders", "idle"} {
		t.Run("Java with a heartbeat every second on "+topic, func(t *testing.T) {
			consumer := testbed.Consumer{Group: "java-" + topic, Topics: []string{topic}, Members: 2, Properties: testbed.Properties{"heartbeat.interval.ms": "1000"}}
			java := cluster.Java(consumer, testbed.Launch{JVMArgs: []string{"-XX:TieredStopAtLevel=1"}})
			defer java.Kill()
			time.Sleep(time.Second) // the first responses of a session list every partition
			watch(t, java.PID(), consumer.Members, java.Read)
		})
	}
}
