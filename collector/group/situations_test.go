package group

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/polltune/polltune/model"
)

// subscriber is a member as DescribeGroups gives it. It holds partition 0 of each topic in holds.
func subscriber(id string, topics []string, holds ...string) kmsg.DescribeGroupsResponseGroupMember {
	member := kmsg.DescribeGroupsResponseGroupMember{MemberID: id, ClientID: "app", ProtocolMetadata: (&kmsg.ConsumerMemberMetadata{Topics: topics}).AppendTo(nil)}
	var assignment kmsg.ConsumerMemberAssignment
	for _, topic := range holds {
		assignment.Topics = append(assignment.Topics, kmsg.ConsumerMemberAssignmentTopic{Topic: topic, Partitions: []int32{0}})
		member.MemberAssignment = assignment.AppendTo(nil)
	}
	return member
}

func TestAPartitionThatNobodyHoldsIsUnassigned(t *testing.T) {
	kafkaGo := subscriber("m", []string{"t"})
	kafkaGo.ProtocolMetadata[1] = 1 // version 1, without its owned partitions
	for name, members := range map[string][]kmsg.DescribeGroupsResponseGroupMember{
		"kafka-go joined before the topic existed": {kafkaGo},
		"the leader does not subscribe to it":      {subscriber("a", []string{"other"}, "other"), subscriber("b", []string{"t"})},
		"it went to a member that ignores it":      {subscriber("a", []string{"t"}), subscriber("b", []string{"other"}, "t", "other")},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := newWorld(t, kfake.SeedTopics(1, "t", "other"))
				w.produce("t", 0, 700)
				w.describeAs(&kmsg.DescribeGroupsResponseGroup{Group: "g", State: "Stable", ProtocolType: "consumer", Members: members})
				source := w.source(Options{Groups: []string{"g"}})
				equal(t, "status at first sight", w.group(0, source).Status < model.StatusStalled, true)

				g := w.group(time.Second, source)
				row := g.Partitions[len(g.Partitions)-1]
				is(t, "lag", row.Lag, 700)
				equal(t, "unassigned", row.Flags.Has(model.Unassigned), true)
				equal(t, "status", g.Status, model.StatusStopped)
			})
		})
	}
}

func TestAConsumerThatCommitsTheLastOffsetRestsAtALagOfOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, kfake.SeedTopics(2, "t"))
		consumer := w.join("g", []string{"t"})
		sources := []*Source{w.source(Options{}), w.readingSource(Options{})}
		each := func(wait time.Duration, check func(*model.Group)) {
			w.now = w.now.Add(wait)
			for _, source := range sources {
				check(w.group(0, source))
			}
		}
		for n := range int64(50) {
			if n < 6 {
				w.produce("t", 0, 10)
				w.produce("t", 1, 10)
				consumer.commit("t", 10*n+9, 10*n+9)
			}
			each(15*time.Second, func(g *model.Group) {
				named := g.Age == model.Some[time.Duration](0) && g.Partitions[0].Flags.Has(model.CommitsLastOffset)
				if g.Status > model.StatusOK || g.MaxLag.Value != 1 || n >= 6 && !named {
					t.Fatalf("at step %d: %+v", n, g.Partitions)
				}
			})
		}

		w.produce("t", 0, 1)
		each(2*time.Second, func(g *model.Group) { w.about("the age of a new record", g.Age, 2*time.Second) })
		w.produce("t", 0, 5)
		each(time.Minute, func(g *model.Group) { equal(t, "status once it really hangs", g.Status, model.StatusStalled) })
	})
}

func TestAHangOnTheLastRecordIsNotTakenForThatHabit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, kfake.SeedTopics(1, "t"))
		consumer := w.join("g", []string{"t"})
		source := w.readingSource(Options{})
		for n := range int64(6) {
			w.produce("t", 0, 10)
			consumer.commit("t", min(10*n+10, 59))
			w.group(15*time.Second, source)
		}
		equal(t, "status", w.group(time.Minute, source).Status, model.StatusStalled)
	})
}

func TestAClientThatKeepsComingBackWithoutACommitIsEvicted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, kfake.SeedTopics(1, "t"))
		w.produce("t", 0, 500)
		w.commit("g", "t", 10)
		described := &kmsg.DescribeGroupsResponseGroup{Group: "g", ProtocolType: "consumer"}
		w.describeAs(described)
		source := w.source(Options{Groups: []string{"g"}})
		look := func(wait time.Duration, member string) *model.Group {
			if described.State, described.Members = "Empty", nil; member != "" {
				described.State, described.Members = "Stable", append(described.Members, subscriber(member, []string{"t"}, "t"))
			}
			return w.group(wait, source)
		}
		look(0, "first")
		equal(t, "time since the member left", look(time.Minute, "").EmptyFor, model.Some(time.Minute))
		equal(t, "evicted after one restart", look(time.Minute, "second").Evicted(), false)
		for i := range 3 {
			for _, member := range []string{"", fmt.Sprint("again-", i)} {
				g := look(5*time.Minute, member)
				equal(t, "evicted", g.Evicted(), true)
				equal(t, "status, which must hold for an alert to fire", g.Status, model.StatusStalled)
			}
		}
		w.commit("g", "t", 20)
		equal(t, "evicted after a commit", look(time.Minute, "last").Evicted(), false)
		equal(t, "status once it has gone for good", look(time.Hour, "").Status, model.StatusStopped)
	})
}

// watch runs a consumer through a progress, with ages, and returns when it first read as stalled, or 0.
func watch(c consumer, hangsAt, until float64) float64 {
	var p progress
	for now := 0.0; now < until; now += 15 {
		view := c.at(now)
		view.commit = c.at(min(now, max(0, hangsAt))).commit + int64(c.rate*min(0, hangsAt))
		view.unread = view.end - view.commit
		view.age, view.waited = model.Some(time.Duration(float64(view.unread)/c.rate*float64(time.Second))), time.Duration(now)*time.Second
		if p.observe(view).status == model.StatusStalled {
			return now
		}
	}
	return 0
}

func TestARareCommitIsNotOverdueButAHangIs(t *testing.T) {
	const never = 1e9
	for _, every := range []float64{180, 300, 600} {
		for _, phase := range []float64{0, 0.5, 0.95} {
			sink := consumer{rate: 100, speed: 1e9, commitEvery: every, phase: phase * every}
			equal(t, fmt.Sprintf("stalled at, committing every %v s from %v", every, phase), watch(sink, never, 7200), 0)
		}
	}
	for name, c := range map[string]struct{ every, hangsAt, from, to float64 }{
		"a sink whose interval is known":     {180, 900, 1080, 1500},
		"a consumer whose interval is known": {5, 120, 150, 180},
		"just as polltune starts":            {5, 0, 600, 900},
		"long before polltune starts":        {5, -3600, 90, 90},
	} {
		if at := watch(consumer{rate: 100, speed: 1e9, commitEvery: c.every}, c.hangsAt, 7200); at < c.from || at > c.to {
			t.Errorf("%s hangs at %v s and is stalled at %v, want %v to %v", name, c.hangsAt, at, c.from, c.to)
		}
	}
}

func TestAFixedDelayIsSteadyThroughMoreTrafficAndThroughNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const delay, step = 24, 5 * time.Second // two minutes
		w := newWorld(t, kfake.SeedTopics(1, "t"))
		consumer := w.join("g", []string{"t"})
		source := w.source(Options{})
		ends := make([]int64, delay)
		for n := range 330 {
			count := 5
			if n >= 120 && n < 180 {
				count = 50
			} else if n >= 210 && n < 270 {
				count = 0
			}
			w.produce("t", 0, count)
			ends = append(ends, ends[len(ends)-1]+int64(count))
			consumer.commit("t", ends[n])
			if w.now = w.now.Add(step); n < 2*delay || n%3 != 0 {
				continue
			}
			if g := w.group(0, source); g.Status > model.StatusOK || g.Backlog == model.BacklogGrowing {
				t.Fatalf("at step %d: %v with backlog %v, %+v", n, g.Status, g.Backlog, g.Partitions)
			}
		}
	})
}

func TestChanceInTheTrafficBehindAFixedDelayIsNoGrowth(t *testing.T) {
	for _, interval := range []int{1, 5, 15} {
		synctest.Test(t, func(t *testing.T) {
			const delay, rate = 30, 10
			w := newWorld(t, kfake.SeedTopics(1, "t"))
			consumer := w.join("g", []string{"t"})
			source := w.source(Options{})
			random, ends := rand.New(rand.NewPCG(1, 1)), make([]int64, delay)
			for second := range 900 {
				count := 0
				for at := random.ExpFloat64(); at < rate; at += random.ExpFloat64() {
					count++
				}
				w.produce("t", 0, count)
				ends = append(ends, ends[len(ends)-1]+int64(count))
				consumer.commit("t", ends[second])
				if w.now = w.now.Add(time.Second); second < 2*delay || second%interval != 0 {
					continue
				}
				if second%(20*interval) == 0 {
					source = w.source(Options{}) // the first seconds have the least to go on
				}
				if g := w.group(0, source); g.Status > model.StatusOK {
					t.Fatalf("collecting every %d s, after %d s: %v with %+v", interval, second, g.Status, g.Partitions)
				}
			}
		})
	}
}
