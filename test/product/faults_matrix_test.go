//go:build realkafka && long && linux

package product

import (
	"context"
	"path/filepath"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/polltune/polltune/internal/traffic"
	"github.com/polltune/polltune/test/testbed"
)

const faultInterval = 3 * time.Second

// startMember runs a consumer in this process until the test ends or stop is called.
func startMember(t testing.TB, cluster *testbed.Cluster, group, topic string, options ...kgo.Opt) (stop func()) {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(cluster.Addrs()...), kgo.ClientID(group), kgo.ConsumerGroup(group),
		kgo.ConsumeTopics(topic), kgo.ConsumeResetOffset(kgo.NewOffset().AtEnd()), kgo.AutoCommitInterval(time.Second))...)
	if err != nil {
		t.Fatal(err)
	}
	ctx := t.Context()
	go func() {
		for ctx.Err() == nil && !client.PollFetches(ctx).IsClientClosed() {
			continue
		}
	}()
	return client.Close
}

// awaitHealthy returns once a new client gets every answer that the sidecar needs. Recovery is timed from then.
func awaitHealthy(t *testing.T, cluster *testbed.Cluster, topics ...string) {
	testbed.Eventually(t, "the cluster to be healthy", func() bool {
		client := cluster.Client(kgo.RequestRetries(0))
		defer client.Close()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		admin := kadm.NewClient(client)
		ends, endsErr := admin.ListEndOffsets(ctx, topics...)
		_, commitsErr := admin.FetchOffsets(ctx, parkedGroup)
		return endsErr == nil && ends.Error() == nil && commitsErr == nil
	})
}

// createUnreplicated puts one partition on each broker, so that losing a broker loses a partition.
func createUnreplicated(t *testing.T, cluster *testbed.Cluster, name string) {
	topic := kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: -1, ReplicationFactor: -1}
	for i, broker := range cluster.Brokers {
		topic.ReplicaAssignment = append(topic.ReplicaAssignment, kmsg.CreateTopicsRequestTopicReplicaAssignment{Partition: int32(i), Replicas: []int32{int32(broker.ID)}})
	}
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = append(request.Topics, topic)
	if response, err := request.RequestWith(t.Context(), cluster.Client()); err != nil || response.Topics[0].ErrorCode != 0 {
		t.Fatalf("creating %s: %v %+v", name, err, response)
	}
}

func TestFaultsOnThreeBrokers(t *testing.T) {
	binary := buildSidecar(t)
	cluster := testbed.Start(t, testbed.Options{Brokers: 3, TLS: true, Properties: testbed.Properties{"ssl.client.auth": "required", "auto.leader.rebalance.enable": "false", "auto.create.topics.enable": "false"}})
	cluster.CreateTopics([]string{"live", "copied"}, 3, nil)
	createUnreplicated(t, cluster, "single")
	park(t, cluster.Addrs(), "copied", 3, 100)
	park(t, cluster.Addrs(), "single", 3, 100)
	cluster.Produce(traffic.Config{Topic: "live", Rate: 50, Seed: 1})
	defer startMember(t, cluster, "live", "live")()
	application := startFlakyApplication(t, "live")

	certificates := cluster.Certificates
	file := testbed.WriteFile(t, filepath.Join(t.TempDir(), "consumer.properties"), certificates.JavaProperties().With(testbed.Properties{
		"ssl.keystore.location": certificates.ClientKeyStore, "ssl.keystore.password": certificates.Password,
	}).String())
	args := []string{"--consumer-config", file, "--group", "live", "--group", parkedGroup, "--interval", faultInterval.String(), "--app-metrics-url", application.url}
	for _, address := range cluster.Listener(testbed.TLS) {
		args = append(args, "--brokers", address)
	}
	sidecar := startSidecarProcess(t, binary, args...)
	sidecar.AwaitMetric(`polltune_source_up{source="trace"} 1`)
	w := watchFaults(t, sidecar.Sidecar, 2*faultInterval, "copied", "single")

	showing := func(copied, single int) func(samples) bool {
		return func(page samples) bool {
			return len(page.lags(parkedGroup, "copied")) == copied && len(page.lags(parkedGroup, "single")) == single
		}
	}
	expectFresh := func(what string, state func(samples) bool, topics ...string) {
		t.Helper()
		awaitHealthy(t, cluster, topics...)
		since := time.Now()
		w.expect(what, func(page samples) bool { return page.collectedSince(since) && state(page) })
	}
	recovery := func(from string) { t.Helper(); expectFresh("recovery from "+from, showing(3, 3), "copied", "single") }
	lostOne := func(page samples) bool { return len(page.lags(parkedGroup, "single")) < 3 }
	coordinator := func() *testbed.Broker {
		found := cluster.Admin.FindGroupCoordinators(t.Context(), parkedGroup)[parkedGroup]
		if found.Err != nil {
			t.Fatal(found.Err)
		}
		return cluster.Brokers[found.NodeID-1]
	}

	victim := coordinator()
	victim.Kill()
	w.expect("a killed broker shows", lostOne)
	expectFresh("the other partitions outlast a killed broker", showing(3, 2), "copied")
	victim.Restart()
	recovery("a killed broker")

	victim = coordinator()
	victim.Freeze()
	w.expect("a frozen broker shows", lostOne)
	expectFresh("the other partitions outlast a frozen broker", showing(3, 2), "copied")
	victim.Thaw()
	recovery("a frozen broker")

	cluster.MoveLeaders("copied")
	recovery("moved leaders")
	cluster.MoveLeaders("__consumer_offsets")
	recovery("a moved coordinator")

	w.inFlux.Store(new("copied"))
	if _, err := cluster.Admin.DeleteTopic(t.Context(), "copied"); err != nil {
		t.Fatal(err)
	}
	w.expect("a deleted topic shows", showing(0, 3))
	cluster.CreateTopic("copied", 2, nil)
	park(t, cluster.Addrs(), "copied", 2, 30)
	expectFresh("recovery from a recreated topic", func(page samples) bool {
		lags := page.lags(parkedGroup, "copied")
		return len(lags) == 2 && lags[0] == parkedLag && lags[1] == parkedLag
	}, "copied")
	w.inFlux.Store(new(""))

	whole := showing(2, 3)
	w.expectApplicationFaults(application, whole)

	cluster.KillAll()
	w.expect("the loss of all brokers shows", kafkaIsDown)
	cluster.StartAll()
	expectFresh("recovery from a restart of all", whole, "copied", "single")

	cluster.KillAll()
	cluster.Rotate()
	cluster.StartAll()
	expectFresh("recovery from a new authority and new certificates", whole, "copied", "single")

	for _, broker := range cluster.Brokers {
		broker.Freeze()
	}
	w.expect("the freezing of all brokers shows", kafkaIsDown)
	for _, broker := range cluster.Brokers {
		broker.Thaw()
	}
	expectFresh("recovery from the freezing of all", whole, "copied", "single")

	began := time.Now()
	sidecar.Await("the trace and the shadow", func() bool {
		page := samplesOf(sidecar.Sidecar)
		return page.sourceUp("trace") && page.sourceUp("shadow")
	})
	t.Logf("the trace and the shadow were up %.1f s later", time.Since(began).Seconds())
	if slowest := time.Duration(w.slowest.Load()); slowest > faultInterval/3 {
		t.Errorf("a scrape took %s", slowest)
	}
	_, peak := sidecar.memory()
	t.Logf("peak RSS %.1f MiB", peak)

	for _, broker := range cluster.Brokers {
		broker.Freeze()
	}
	time.Sleep(faultInterval)
	w.stop()
	sidecar.terminate()
}

func TestOutsizeBatchesOnThreeBrokers(t *testing.T) {
	binary := buildSidecar(t)
	cluster := testbed.Start(t, testbed.Options{Brokers: 3})
	for _, batch := range outsizeBatches() {
		t.Run(batch.name, func(t *testing.T) {
			batch.write(t, cluster.Addrs())
			batch.requireBoundedMemory(t, binary, cluster.Addrs())
		})
	}
}
