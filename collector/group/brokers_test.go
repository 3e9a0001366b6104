package group

import (
	"context"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/polltune/polltune/collector/broker"
	"github.com/polltune/polltune/model"
	"github.com/polltune/polltune/test/brokertest"
	"github.com/polltune/polltune/test/must"
)

// blackHole swallows what is written to one address, once that is set.
type blackHole struct {
	network *kfake.VirtualNetwork
	address atomic.Pointer[string]
}

type swallowing struct {
	net.Conn
	hole    *blackHole
	address string
}

func (c swallowing) Write(p []byte) (int, error) {
	if address := c.hole.address.Load(); address != nil && *address == c.address {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

func (h *blackHole) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := h.network.DialContext(ctx, network, address)
	return swallowing{conn, h, address}, err
}

func TestASilentBrokerCostsOnlyItsOwnPartitionsAndGroups(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, kfake.NumBrokers(3), kfake.SeedTopics(3, "t"))
		silent := (w.fake.CoordinatorFor("g") + 1) % 3
		for partition := range int32(3) {
			must.Succeed(t, w.fake.MoveTopicPartition("t", partition, partition))
			w.produce("t", partition, 10)
		}
		other := "other"
		for w.fake.CoordinatorFor(other) != silent {
			other += "-"
		}
		w.commit("g", "t", 3, 3, 3)
		w.commit(other, "t", 3, 3, 3)
		hole := blackHole{network: &w.fake.Network}
		source := w.source(Options{}, kgo.Dialer(hole.dial))
		w.group(0, source)

		hole.address.Store(&w.fake.ListenAddrs()[silent])
		ctx, cancel := context.WithTimeout(t.Context(), 4*time.Second)
		defer cancel()
		cluster, err := source.Collect(ctx, w.now.Add(time.Minute))
		must.Succeed(t, err)
		g := cluster.Group("g")
		is(t, "lag", g.Lag, 14)
		equal(t, "lag known on the silent broker", g.Partitions[silent].Lag.Known, false)
		equal(t, "cause", cluster.Group(other).Cause, model.Unanswered)
		mentions(t, cluster.Group(other).Problem, "did not answer", fmt.Sprint("broker ", silent))
		mentions(t, strings.Join(cluster.Warnings, "\n"), "no offsets for 1 of the partitions")

		hole.address.Store(nil)
		w.slack = time.Second // the client backs off before it connects again
		cluster = w.after(time.Hour, source)
		is(t, "lag once it is back", cluster.Group(other).Lag, 21)
		w.about("history kept", cluster.Group(other).Age, time.Hour)
	})
}

func TestALeaderThatMovesIsFollowedWithinTheCollection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, kfake.NumBrokers(2), kfake.SeedTopics(1, "t"))
		w.produce("t", 0, 10)
		w.commit("g", "t", 3)
		next := 1 - w.fake.LeaderFor("t", 0)
		w.fake.ControlKey(kmsg.ListOffsets.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
			w.fake.DropControl()
			w.fake.SleepControl(func() { must.Succeed(t, w.fake.MoveTopicPartition("t", 0, next)) })
			return nil, nil, false
		})
		w.fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetFetch}, Err: kerr.CoordinatorLoadInProgress})

		cluster := w.after(0, w.source(Options{}))
		is(t, "lag", cluster.Group("g").Lag, 7)
		equal(t, "leader", cluster.Topics["t"].Partitions[0].Leader, next)
		equal(t, "warnings", len(cluster.Warnings), 0)
	})
}

func TestABrokerThatIsSlowToAnswerAtFirstIsWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, kfake.SeedTopics(1, "t"))
		w.commit("g", "t", 0)
		source := w.source(Options{})
		w.group(0, source)
		delays := []time.Duration{broker.HedgeDelay + 200*time.Millisecond, 100 * time.Millisecond}
		w.fake.ControlKey(kmsg.Metadata.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
			if len(delays) > 0 {
				time.Sleep(delays[0])
				delays = delays[1:]
			}
			return nil, nil, false
		})
		cluster := w.after(time.Second, source)
		is(t, "lag", cluster.Group("g").Lag, 0)
		equal(t, "warnings", len(cluster.Warnings), 0)
	})
}

func TestCollectFailsWhenKafkaIsGone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		source := w.source(Options{}, kgo.RequestRetries(0))
		w.after(0, source)
		w.fake.Close()
		if cluster, err := source.Collect(t.Context(), w.now); err == nil {
			t.Errorf("got %+v", cluster)
		}
	})
}

// widen adds topics of 50 partitions, and groups that have each committed on one of them.
func (w *world) widen(topics, groups int) {
	for i := range topics {
		must.Succeed(w.t, w.fake.CreateTopic(fmt.Sprint("topic-", i), 50, nil))
	}
	for i := range groups {
		w.commit(fmt.Sprint("group-", i), fmt.Sprint("topic-", i%topics), make([]int64, 50)...)
	}
}

func TestRequestsGrowWithBrokersAndNotWithGroupsOrPartitions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		steadyRequests := func(topics, groups int, options Options) (map[kmsg.Key]int, *model.Cluster) {
			w := newWorld(t, kfake.NumBrokers(3))
			w.widen(topics, groups)
			source := w.source(options)
			w.after(0, source)
			w.sent.take()
			cluster := w.after(time.Second, source)
			sent := w.sent.take()
			return sent, cluster
		}
		few, _ := steadyRequests(2, 30, Options{})
		many, cluster := steadyRequests(60, 600, Options{})
		if !maps.Equal(few, many) || len(cluster.Groups) != 600 {
			t.Errorf("30 groups took %v and %d took %v", few, len(cluster.Groups), many)
		}

		sidecar, cluster := steadyRequests(20, 40, Options{Groups: []string{"group-7"}})
		equal(t, "a sidecar's listings", sidecar[kmsg.ListGroups]+sidecar[kmsg.FindCoordinator], 0)
		equal(t, "a sidecar's topics", len(cluster.Topics), 1)
	})
}

func TestNamedGroupsNeedNoClusterRights(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		describe := func(resource kmsg.ACLResourceType, name string) kfake.ACL {
			return kfake.ACL{Resource: resource, Name: name, Pattern: kmsg.ACLResourcePatternTypeLiteral, Operation: kmsg.ACLOperationDescribe, Allow: true}
		}
		fake := brokertest.Start(t, kfake.SeedTopics(1, "t", "secret"), kfake.EnableSASL(), kfake.EnableACLs(),
			kfake.Superuser("PLAIN", "admin", "admin"),
			kfake.User("PLAIN", "watcher", "watcher", describe(kmsg.ACLResourceTypeGroup, "g"), describe(kmsg.ACLResourceTypeTopic, "t")))
		as := func(user string) kgo.Opt { return kgo.SASL(plain.Auth{User: user, Pass: user}.AsMechanism()) }
		w := worldAt(t, fake.ClientOptions(), as("admin"))
		w.produce("t", 0, 10)
		w.commit("denied", "t", 3)
		w.join("g", []string{"t", "secret"}, as("admin")).commit("t", 3)

		cluster := w.after(time.Minute, w.readingSource(Options{Groups: []string{"g", "denied"}}, as("watcher")))
		is(t, "lag", cluster.Group("g").Lag, 7)
		equal(t, "unknown partitions", cluster.Group("g").UnknownPartitions, 1)
		equal(t, "cause", cluster.Group("denied").Cause, model.Denied)
		mentions(t, cluster.Group("denied").Problem, `Describe on group "denied"`)
		mentions(t, strings.Join(cluster.Warnings, "\n"), `topic "secret": this principal needs Describe`, `Read on topic "t"`)
	})
}

func TestAServiceWithoutListingsTopicIDsOrBatchedRequestsWorks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, kfake.SeedTopics(1, "t"), kfake.MaxVersions(kversion.V2_4_0()))
		w.produce("t", 0, 10)
		names := []string{"a", "b", "c"}
		for i, name := range names {
			w.commit(name, "t", int64(i))
		}
		w.listOnly()

		cluster := w.after(time.Minute, w.readingSource(Options{Groups: append(slices.Clone(names), "missing")}))
		for i, name := range names {
			is(t, "lag", cluster.Group(name).Lag, int64(10-i))
			within(t, "age", cluster.Group(name).Age, time.Minute)
		}
		equal(t, "cause", cluster.Group("missing").Cause, model.NotFound)
		mentions(t, cluster.Group("missing").Problem, "does not exist")
		equal(t, "topic id", cluster.Topics["t"].ID, [16]byte{})
	})
}

func TestAnEndThatGoesBackwardsVoidsHistoryWithoutTopicIDs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, kfake.SeedTopics(1, "t"), kfake.MaxVersions(kversion.V2_4_0()))
		w.produce("t", 0, 1000)
		w.commit("g", "t", 900)
		source := w.source(Options{})
		w.group(0, source)
		must.Succeed(t, w.fake.DeleteTopic("t"))
		must.Succeed(t, w.fake.CreateTopic("t", 1, nil))
		w.app.PurgeTopicsFromClient("t")
		w.produce("t", 0, 5)
		w.commit("g", "t", 1)

		g := w.group(time.Hour, source)
		is(t, "lag", g.Lag, 4)
		equal(t, "anything from history", g.Partitions[0].CommitRate.Known || g.ProduceRate.Known || g.Status != model.StatusUnknown, false)
	})
}

func BenchmarkCollect(b *testing.B) {
	for _, topics := range []int{1, 100, 1000} {
		b.Run(fmt.Sprint(100*topics, " series"), func(b *testing.B) {
			w := newWorld(b)
			w.widen(topics, 2*topics)
			source := w.source(Options{})
			for b.Loop() {
				w.after(15*time.Second, source)
			}
		})
	}
}
