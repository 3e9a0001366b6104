package group

import (
	"context"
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

	"github.com/polltune/polltune/model"
	"github.com/polltune/polltune/test/must"
)

func TestMembersOwnersAndRebalancesFollowTheGroup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, kfake.SeedTopics(2, "t"))
		w.join("g", []string{"t"}, kgo.ClientID("first"))
		source := w.source(Options{Groups: []string{"g"}})
		g := w.group(0, source)
		equal(t, "host", g.Members[0].Host, "pipe") // the address of every connection in memory
		equal(t, "type", g.Type+" "+g.ProtocolType+" "+g.Assignor+" "+g.State, "classic consumer range Stable")
		equal(t, "rebalances", w.group(time.Minute, source).Rebalances, model.Rebalances{})

		w.join("g", []string{"t"}, kgo.ClientID("second"))
		g = w.group(time.Minute, source)
		var owners []string
		for _, row := range g.Partitions {
			owner := g.Members[row.Owner.Value]
			equal(t, "the owner holds it", row.Owner.Known && slices.Equal(owner.Assigned, []model.TopicPartition{row.TopicPartition}), true)
			owners = append(owners, owner.ClientID)
		}
		equal(t, "owners", strings.Join(slices.Sorted(slices.Values(owners)), " "), "first second")
		equal(t, "rebalances", g.Rebalances, model.Rebalances{Total: 1, Recent: 1})
		equal(t, "rebalances an hour on", w.group(time.Hour, source).Rebalances, model.Rebalances{Total: 1})
	})
}

func TestAMembersHostIsABareAddress(t *testing.T) {
	for host, want := range map[string]string{
		"/10.0.0.1": "10.0.0.1", "pod/10.0.0.1": "10.0.0.1", "10.0.0.1:5000": "10.0.0.1", "[::ffff:10.0.0.1]:5000": "10.0.0.1", "/fe80:0:0:0:0:0:0:1%2": "fe80::1",
	} {
		equal(t, host, bareAddress(host), want)
	}
}

// describeAs answers every DescribeGroups with the group that the variable holds then.
func (w *world) describeAs(group *kmsg.DescribeGroupsResponseGroup) {
	w.fake.ControlKey(kmsg.DescribeGroups.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		w.fake.KeepControl()
		response := request.ResponseKind().(*kmsg.DescribeGroupsResponse)
		response.Groups = append(response.Groups, *group)
		return response, nil, true
	})
}

func TestALongRebalanceCountsOnceAndIsTimed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, kfake.SeedTopics(1, "t"))
		w.commit("g", "t", 0)
		source := w.source(Options{})
		var g *model.Group
		for i, state := range []string{"Stable", "PreparingRebalance", "CompletingRebalance", "Stable"} {
			w.fake.ControlKey(kmsg.DescribeGroups.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
				response := request.ResponseKind().(*kmsg.DescribeGroupsResponse)
				response.Groups = []kmsg.DescribeGroupsResponseGroup{{
					Group: "g", State: state, ProtocolType: "consumer", Members: []kmsg.DescribeGroupsResponseGroupMember{{MemberID: fmt.Sprint(i)}},
				}}
				return response, nil, true
			})
			g = w.group(15*time.Second, source)
		}
		equal(t, "rebalances", g.Rebalances.Total, 1)
		w.about("time", model.Some(g.Rebalances.Time), 30*time.Second)
	})
}

func TestAnAssignmentThatDoesNotDecodeLosesOwnersButNotLag(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		valid := (&kmsg.ConsumerMemberAssignment{Topics: []kmsg.ConsumerMemberAssignmentTopic{{Topic: "t", Partitions: []int32{0}}}}).AppendTo(nil)
		for _, c := range []struct {
			protocol   string
			assignment []byte
		}{{"connect", valid}, {"sr", []byte(`{"leader":1}`)}, {"consumer", nil}, {"consumer", valid[:len(valid)-6]}} {
			w := newWorld(t, kfake.SeedTopics(1, "t"))
			w.produce("t", 0, 7)
			w.commit("g", "t", 2)
			w.describeAs(&kmsg.DescribeGroupsResponseGroup{
				Group: "g", State: "Stable", ProtocolType: c.protocol,
				Members: []kmsg.DescribeGroupsResponseGroupMember{{MemberID: "m", MemberAssignment: c.assignment}},
			})

			cluster := w.after(0, w.source(Options{}))
			g := cluster.Group("g")
			is(t, c.protocol+" lag", g.Lag, 5)
			equal(t, "members", len(g.Members), 1)
			equal(t, "owner known", g.Partitions[0].Owner.Known, false)
			equal(t, "warnings", len(cluster.Warnings), 0)
		}
	})
}

func TestAKIP848GroupHasItsMembers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		checkKIP848(t, newWorld(t, kfake.SeedTopics(1, "t")), "t", "g")
	})
}

func checkKIP848(t *testing.T, w *world, topic, group string) {
	w.produce(topic, 0, 10)
	w.join(group, []string{topic}, kgo.ServerSideBalancer()).commit(topic, 4)
	for _, options := range []Options{{}, {Groups: []string{group}}} {
		source := w.source(options)
		g := w.after(0, source).Group(group)
		for deadline := time.Now().Add(10 * time.Second); !g.Partitions[0].Owner.Known && time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
			g = w.after(0, source).Group(group) // until the member has confirmed its assignment
		}
		equal(t, "type and state", g.Type+" "+g.State, "consumer Stable")
		equal(t, "members", len(g.Members), 1)
		equal(t, "owner", g.Partitions[0].Owner, model.Some(0))
		is(t, "lag", g.Lag, 6)
	}
}

func TestAShareGroupsLagLeavesOutAcknowledgedRecords(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, kfake.SeedTopics(1, "t"))
		w.fake.SetGroupConfigs("g", map[string]string{"share.auto.offset.reset": "earliest"})
		checkShareGroup(t, w, "t", "g")
	})
}

func checkShareGroup(t *testing.T, w *world, topic, group string) {
	w.produce(topic, 0, 10)
	consumer := w.client(kgo.ShareGroup(group), kgo.ConsumeTopics(topic), kgo.FetchMaxWait(50*time.Millisecond))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for seen := 0; seen < 10; {
		must.Succeed(t, ctx.Err())
		for _, record := range consumer.PollFetches(ctx).Records() {
			if seen++; record.Offset == 2 || record.Offset == 7 {
				record.Ack(kgo.AckRenew)
			} else {
				record.Ack(kgo.AckAccept)
			}
		}
	}
	must.Succeed(t, consumer.FlushAcks(ctx))

	for _, options := range []Options{{}, {Groups: []string{group}}} {
		source := w.source(options)
		g := w.after(0, source).Group(group)
		for ; g != nil && g.Lag.Value > 2 && ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
			g = w.after(0, source).Group(group)
		}
		if g == nil || len(g.Partitions) != 1 {
			t.Fatalf("with %+v the group is %+v", options, g)
		}
		equal(t, "type", g.Type, "share")
		equal(t, "members", len(g.Members), 1)
		is(t, "lag", g.Lag, 2)
	}
}

// listOnly makes every broker list these groups and no others.
func (w *world) listOnly(groups ...kmsg.ListGroupsResponseGroup) {
	w.fake.ControlKey(kmsg.ListGroups.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		w.fake.KeepControl()
		response := request.ResponseKind().(*kmsg.ListGroupsResponse)
		response.Groups = groups
		return response, nil, true
	})
}

func TestAGroupOfAnUnknownTypeStillHasLag(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, kfake.SeedTopics(1, "t"))
		w.produce("t", 0, 7)
		w.commit("g", "t", 2)
		w.listOnly(kmsg.ListGroupsResponseGroup{Group: "g", GroupType: "Future"})
		w.describeAs(&kmsg.DescribeGroupsResponseGroup{Group: "g", ErrorCode: kerr.GroupIDNotFound.Code})

		g := w.group(0, w.source(Options{}))
		is(t, "lag", g.Lag, 5)
		equal(t, "type", g.Type, "future")
		equal(t, "state", g.State, "")
	})
}

func TestAGroupListedByEveryBrokerAppearsOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, kfake.NumBrokers(3), kfake.SeedTopics(1, "t"))
		w.produce("t", 0, 7)
		var listed []kmsg.ListGroupsResponseGroup
		for i := range 9 {
			w.commit(fmt.Sprint("g", i), "t", 2)
			listed = append(listed, kmsg.ListGroupsResponseGroup{Group: fmt.Sprint("g", i)})
		}
		w.listOnly(listed...)

		groups := w.after(0, w.source(Options{})).Groups
		equal(t, "groups", len(groups), 9)
		for _, g := range groups {
			is(t, g.Name+g.Problem, g.Lag, 5)
		}
	})
}

func TestAnUnknownGroupGetsNearMisses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, kfake.SeedTopics(1, "t"))
		for _, name := range []string{"orders", "billing", "audit", "prod-payments"} {
			w.commit(name, "t", 0)
		}
		source := w.source(Options{Groups: []string{"odrers", "payments", "zzz", "audit"}})
		w.after(0, source)
		w.sent.take()

		cluster := w.after(time.Second, source)
		equal(t, "a slip", cluster.Group("odrers").Problem, `group "odrers" does not exist; did you mean "orders"?`)
		mentions(t, cluster.Group("payments").Problem, `"prod-payments"`)
		equal(t, "nothing near", cluster.Group("zzz").Problem, `group "zzz" does not exist`)
		equal(t, "a real one", cluster.Group("audit").Problem, "")
		sent := w.sent.take()
		equal(t, "listings after the first", sent[kmsg.ListGroups], 0)

		w.commit("zzz", "t", 0)
		equal(t, "once it exists", w.after(time.Second, source).Group("zzz").Problem, "")
	})
}

func TestOddGroupNamesAreReadAsTheyAre(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, kfake.SeedTopics(1, "t"))
		w.produce("t", 0, 7)
		odd := []string{`a"b`, `a\b`, "a\nb", "$Default", "x", "\xff", "\xfe"}
		for _, name := range odd {
			w.commit(name, "t", 2)
		}
		for _, options := range []Options{{}, {Groups: odd}} {
			cluster := w.after(0, w.source(options))
			for _, name := range odd {
				is(t, fmt.Sprintf("lag of %q", name), cluster.Group(name).Lag, 5)
			}
		}
	})
}

func patterns(t *testing.T, expressions ...string) []Pattern {
	list := make([]Pattern, len(expressions))
	for i, expression := range expressions {
		must.Succeed(t, list[i].UnmarshalText([]byte(expression)))
	}
	return list
}

func TestExcludeWinsOverInclude(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, kfake.SeedTopics(1, "t"))
		for _, name := range []string{"app-a", "app-test", "other"} {
			w.commit(name, "t", 0)
		}
		groups := w.after(0, w.source(Options{GroupFilter: Filter{Include: patterns(t, "^app"), Exclude: patterns(t, "test", "")}})).Groups
		if len(groups) != 1 || groups[0].Name != "app-a" {
			t.Errorf("groups = %v", groups)
		}
		mentions(t, w.after(0, w.source(Options{GroupFilter: Filter{Include: patterns(t, "none")}})).Warnings[0], "none of the cluster's 3 groups")
		mentions(t, new(Pattern).UnmarshalText([]byte("^(?!x)")).Error(), "--group-exclude")
	})
}

func TestShardsCoverEveryGroupOnceCountingFromZeroOrOne(t *testing.T) {
	for _, texts := range [][]string{{"0/3", "1/3", "2/3"}, {"1/3", "2/3", "3/3"}} {
		total := 0
		for _, text := range texts {
			var shard Shard
			must.Succeed(t, shard.UnmarshalText([]byte(text)))
			held := 0
			for i := range 300 {
				if shard.holds(fmt.Sprint("group-", i)) {
					held++
				}
			}
			if total += held; held < 70 {
				t.Errorf("shard %s holds only %d of 300", text, held)
			}
		}
		equal(t, "groups held", total, 300)
	}
	for _, bad := range []string{"1", "4/3", "0/0", "-1/2", "a/b"} {
		if new(Shard).UnmarshalText([]byte(bad)) == nil {
			t.Errorf("%q passed as a shard", bad)
		}
	}
}
