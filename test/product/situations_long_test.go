//go:build realkafka && long

package product

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/polltune/polltune/internal/traffic"
	"github.com/polltune/polltune/model"
	"github.com/polltune/polltune/test/clitest"
	"github.com/polltune/polltune/test/testbed"
)

func TestRealSlowLagSituations(t *testing.T) {
	runSituations(t, map[string]func(situation){
		"kafka-go": joinsBeforeItsTopic, "kafkajs": subscribesUnevenly, "last-offset": commitsTheLastOffset,
		"sink": commitsRarely, "retry": delaysEachRecord, "evicted": isEvictedOverAndOver, "hung": hangs, "slow": isSlowNotHung,
	})
}

// staysCalm fails on any status that an alert fires on, and on any finding that is more than info.
func (s situation) staysCalm(sidecar *clitest.Sidecar, length time.Duration) (last *model.GroupReport) {
	s.Helper()
	for end := time.Now().Add(length); time.Now().Before(end); time.Sleep(time.Second) {
		last = sidecar.AwaitGroup("a report", func(*model.GroupReport) bool { return true })
		if found := lagFindings(last); last.Status != "" && last.Status != "ok" || len(found) > 0 && found[0].Severity != model.Info {
			s.Fatalf("%v before the end: status %q with %+v", time.Until(end), last.Status, found)
		}
	}
	return last
}

func joinsBeforeItsTopic(s situation) {
	s.cluster.KafkaGo(s.name, s.name)
	s.awaitMembers(1)
	s.cluster.CreateTopic(s.name, 2, nil)
	s.cluster.Fill(traffic.Config{Topic: s.name}, 300)
	s.finds(s.advise(), "lag/unassigned", model.Critical, "300 offsets", "before the topic exists", "A rebalance mends this")

	sidecar := s.watch()
	sidecar.AwaitMetric(`polltune_topic_lag_offsets{group="kafka-go",topic="kafka-go"} 300`)
	sidecar.AwaitMetric(`polltune_topic_status{group="kafka-go",topic="kafka-go",status="stopped"}`)
	s.cluster.KafkaGo(s.name, s.name)
	sidecar.AwaitGroup("the rebalance to mend it", func(g *model.GroupReport) bool { return g.Status == "ok" && len(lagFindings(g)) == 0 })
}

func subscribesUnevenly(s situation) {
	s.cluster.CreateTopics([]string{"js-first", "js-second"}, 2, nil)
	s.cluster.KafkaJS(s.name, "js-first")
	s.cluster.KafkaJS(s.name, "js-second")
	s.awaitMembers(2)
	s.cluster.Fill(traffic.Config{Topic: "js-second"}, 400)
	s.finds(s.advise(), "lag/unassigned", model.Critical, "js-second", "400 offsets", "different topics")

	// The leader gave one partition of its own topic to the other member, which ignores it.
	s.cluster.Fill(traffic.Config{Topic: "js-first"}, 200)
	time.Sleep(10 * time.Second)
	if commits, err := s.cluster.Admin.FetchOffsets(s.Context(), s.name); err != nil || len(commits["js-first"]) != 1 {
		s.Errorf("commits = %v, %v", commits, err)
	}
	s.finds(s.advise(), "lag/unassigned", model.Critical, "No member holds 3 of")
}

func commitsTheLastOffset(s situation) {
	s.cluster.CreateTopic(s.name, 3, nil)
	s.cluster.JavaWithHabit("last-offset", s.name, nil)
	producer := s.cluster.Produce(traffic.Config{Topic: s.name, Rate: 10})
	s.awaitMembers(1)
	reading, describing := s.watch(), s.watch("--sources", "group")
	time.Sleep(20 * time.Second)
	if err := producer.Stop(); err != nil {
		s.Fatal(err)
	}
	for _, group := range []*model.GroupReport{s.staysCalm(reading, 110*time.Second), s.staysCalm(describing, time.Second), s.advise()} {
		s.finds(group, "lag/last-offset", model.Info, "rests at 1 in 3 partitions")
	}
	reading.AwaitMetric(`polltune_topic_lag_max_offsets{group="last-offset",topic="last-offset"} 1`)
}

func commitsRarely(s situation) {
	s.cluster.CreateTopic(s.name, 2, nil)
	s.cluster.Produce(traffic.Config{Topic: s.name, Rate: 20})
	s.cluster.Commit(s.name, s.name, 0, 0)
	s.cluster.JavaWithHabit("plain", s.name, testbed.Properties{"enable.auto.commit": "true", "auto.commit.interval.ms": "180000"})
	s.awaitMembers(1)
	if last := s.staysCalm(s.watch(), 195*time.Second); last.Status != "ok" {
		s.Errorf("status after its first commit = %q", last.Status)
	}
}

func hangs(s situation) {
	s.cluster.CreateTopic(s.name, 2, nil)
	s.cluster.Produce(traffic.Config{Topic: s.name, Rate: 20})
	java := s.cluster.JavaWithHabit("plain", s.name, testbed.Properties{"enable.auto.commit": "true", "session.timeout.ms": "300000"})
	s.awaitMembers(1)
	sidecar := s.watch()
	s.staysCalm(sidecar, 30*time.Second)
	java.Freeze()
	s.finds(sidecar.AwaitGroup("the stall", func(g *model.GroupReport) bool { return g.Finding("lag/stuck") != nil }), "lag/stuck", model.Critical, "may hang")
	sidecar.AwaitMetric(`polltune_topic_status{group="hung",topic="hung",status="stalled"}`)
}

func isSlowNotHung(s situation) {
	s.cluster.CreateTopic(s.name, 1, nil)
	s.cluster.Fill(traffic.Config{Topic: s.name, ClockSkew: -time.Hour}, 2000)
	s.cluster.Commit(s.name, s.name, 0)
	java := s.cluster.JavaWithHabit("slow:400", s.name, testbed.Properties{"max.poll.records": "100"})
	s.awaitMembers(1)
	sidecar := s.watch("--pid", strconv.Itoa(java.PID()), "--attach")
	group := sidecar.AwaitGroup("the handler's progress", func(g *model.GroupReport) bool {
		return g.Finding("lag/slow") != nil && strings.Contains(g.Finding("lag/slow").Summary, "slow, not hung")
	})
	if s.Log(group.Finding("lag/slow").Summary); group.Finding("lag/stuck") != nil || group.Status == "stalled" {
		s.Errorf("status %s with %+v", group.Status, group.Advice)
	}
}

func delaysEachRecord(s situation) {
	s.cluster.CreateTopic(s.name, 1, nil)
	s.cluster.Produce(traffic.Config{Topic: s.name, Rate: 10})
	s.cluster.JavaWithHabit("delay:30000", s.name, nil)
	time.Sleep(45 * time.Second)
	s.finds(s.advise(), "lag/slow", model.Info, "steady delay")
	sidecar := s.watch()
	s.staysCalm(sidecar, 30*time.Second)
	s.cluster.Produce(traffic.Config{Topic: s.name, Rate: 20, Seed: 2})
	s.finds(s.staysCalm(sidecar, 90*time.Second), "lag/slow", model.Info, "steady delay")
}

func isEvictedOverAndOver(s situation) {
	s.cluster.CreateTopic(s.name, 1, nil)
	s.cluster.Fill(traffic.Config{Topic: s.name}, 1000)
	s.cluster.Commit(s.name, s.name, 0)
	java := s.cluster.JavaWithHabit("slow:300", s.name, testbed.Properties{"max.poll.records": "100", "max.poll.interval.ms": "8000"})
	sidecar := s.watch()
	s.awaitMembers(1)
	testbed.Eventually(s, "the eviction", func() bool {
		groups, _ := s.cluster.Admin.DescribeGroups(s.Context(), s.name)
		return groups[s.name].State == "Empty"
	})
	s.finds(s.advise("--pid", strconv.Itoa(java.PID())), "lag/evicted", model.Warning, "is running but is not a member")

	s.finds(sidecar.AwaitGroup("the loop", func(g *model.GroupReport) bool { return g.Finding("lag/evicted") != nil }), "lag/evicted", model.Critical, "eviction loop", "max.poll.interval.ms")
	for range 40 {
		time.Sleep(time.Second)
		if !strings.Contains(sidecar.Get("/metrics"), `polltune_topic_status{group="evicted",topic="evicted",status="stalled"}`) {
			s.Fatal("the status did not hold, so no alert would fire")
		}
	}
	java.Kill()
	if strings.Contains(sidecar.Log.String(), "delete the group") {
		s.Errorf("the log suggests deleting the group:\n%s", sidecar.Log)
	}
}
