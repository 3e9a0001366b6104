//go:build realkafka && long

package app_test

import (
	"testing"
	"time"

	"github.com/polltune/polltune/internal/traffic"
	"github.com/polltune/polltune/model"
	"github.com/polltune/polltune/test/must"
	"github.com/polltune/polltune/test/testbed"
)

const handlerDelay = 2 * time.Millisecond

// measure checks one case, which may also be kept for the quick tests.
func measure(t *testing.T, name string, a application, mayBeUnknown string, keep bool) {
	t.Run(name, func(t *testing.T) {
		r := a.record(t, mayBeUnknown)
		r.check(t)
		if keep {
			r.save(t, name)
		}
	})
}

func TestRealAccuracyOfTheShop(t *testing.T) {
	cluster := startCluster(t, 3)
	for _, c := range []struct {
		name     string
		profiles []string
	}{
		{name: "shop-record-default"},
		{name: "shop-record-tuned", profiles: []string{"tuned"}},
		{name: "shop-batch-default", profiles: []string{"batch"}},
		{name: "shop-batch-tuned", profiles: []string{"batch", "tuned"}},
	} {
		shop := cluster.Shop(testbed.Shop{Profiles: c.profiles, HandlerDelay: handlerDelay})
		a := application{shop.Oracle, shop.MetricsURL, model.Spring, testbed.ShopGroups(), shop.ReadGroup, handlerDelay}
		measure(t, c.name, a, "", c.name == "shop-batch-tuned")
		shop.Close()
		shop.Kill()
		// The next case must not start with this one's backlog.
		deleted, err := cluster.Admin.DeleteGroups(t.Context(), testbed.ShopGroups()...)
		must.Succeed(t, err)
		must.Succeed(t, deleted.Error())
	}
}

func TestRealAccuracyOfSpring(t *testing.T) {
	cluster := startCluster(t, 1)
	cluster.Produce(traffic.Config{Topic: "web.clicks", Rate: 50})
	cluster.Fill(traffic.Config{Topic: "orders"}, 20_000)
	orders := []string{"orders"}
	for _, c := range []struct {
		name, property, mayBeUnknown string
		consumer                     testbed.Consumer
		age                          time.Duration
	}{
		{name: "spring-ack-record", property: "ack-mode=record", consumer: testbed.Consumer{Topics: orders, Properties: tuned}},
		{name: "spring-ack-time", property: "ack-mode=time", consumer: testbed.Consumer{Topics: orders, Properties: tuned}},
		{name: "spring-observed-kip848", property: "observation-enabled=true",
			consumer: testbed.Consumer{Topics: orders, Properties: testbed.Properties{"group.protocol": "consumer"}}},
		{name: "spring-backlog", property: "ack-mode=batch", mayBeUnknown: "records/poll bytes/fetch",
			consumer: testbed.Consumer{Topics: orders, Properties: testbed.Properties{"auto.offset.reset": "earliest"}}},
		{name: "spring-slow-backlog", property: "ack-mode=batch", mayBeUnknown: "bytes/fetch", consumer: testbed.Consumer{
			Topics: orders, HandlerDelay: 40 * time.Millisecond, Properties: testbed.Properties{"auto.offset.reset": "earliest", "max.poll.records": "4"}}},
		// After a minute Micrometer swaps the client's record count for the topics'.
		{name: "spring-topic-series", property: "ack-mode=batch", age: 55 * time.Second,
			consumer: testbed.Consumer{Topics: []string{"orders", "web.clicks"}, Properties: tuned}},
	} {
		c.consumer.Group, c.consumer.HandlerDelay = c.name, max(c.consumer.HandlerDelay, handlerDelay)
		spring := cluster.Spring(c.consumer, testbed.Launch{JVMArgs: []string{"-XX:TieredStopAtLevel=1", "-Dspring.kafka.listener." + c.property}})
		time.Sleep(c.age)
		measure(t, c.name, single(spring.Oracle, spring.MetricsURL, model.Spring, c.consumer), c.mayBeUnknown, true)
		spring.Kill()
	}
}

func TestRealAccuracyOfTheJMXExporter(t *testing.T) {
	cluster := startCluster(t, 1)
	cluster.Produce(traffic.Config{Topic: "web.clicks", Rate: 0.7})
	both := []string{"orders", "web.clicks"}
	for _, c := range []struct {
		name, version, rules, client, mayBeUnknown string
		consumer                                   testbed.Consumer
	}{
		{"jmx0-no-rules", "0.20.0", "no-rules", "", "", testbed.Consumer{Topics: both}},
		{"jmx0-rules-tuned", "0.20.0", "rules", "", "", testbed.Consumer{Topics: both, Properties: tuned}},
		{"jmx1-no-rules-client39-bursts", "1.0.1", "no-rules", "3.9.1", "", testbed.Consumer{Topics: []string{"payments"}}},
		{"jmx1-rules-committing", "1.0.1", "rules", "", "", testbed.Consumer{Topics: both, Properties: tuned, CommitEachPoll: true}},
		{"jmx1-kip848-tuned", "1.0.1", "no-rules", "", "records/poll s/record", testbed.Consumer{Topics: both, Properties: tuned.With(testbed.Properties{"group.protocol": "consumer"})}},
		{"jmx1-sliced", "1.0.1", "no-rules", "", "records/poll", testbed.Consumer{Topics: both, Properties: tuned.With(testbed.Properties{"max.poll.records": "3"})}},
		{"jmx1-trickle", "1.0.1", "no-rules", "", "records/poll s/record", testbed.Consumer{Topics: []string{"web.clicks"}}},
		{"jmx1-slow-backlog", "1.0.1", "no-rules", "", "records/poll s/record bytes/fetch", testbed.Consumer{
			Topics: both, HandlerDelay: 40 * time.Millisecond, Properties: testbed.Properties{"auto.offset.reset": "earliest", "max.poll.records": "4"}}},
	} {
		c.consumer.Group, c.consumer.HandlerDelay = c.name, max(c.consumer.HandlerDelay, handlerDelay)
		a := withJMX(t, cluster, c.version, c.rules, c.consumer, testbed.Launch{ClientVersion: c.client})
		measure(t, c.name, a, c.mayBeUnknown, true)
		a.Kill()
	}
}
