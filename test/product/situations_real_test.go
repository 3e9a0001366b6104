//go:build realkafka

package product

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/polltune/polltune/internal/traffic"
	"github.com/polltune/polltune/model"
	"github.com/polltune/polltune/test/clitest"
	"github.com/polltune/polltune/test/testbed"
)

// situation is one consumer's story on a shared broker. Its topic and its group have the same name.
type situation struct {
	*testing.T
	cluster *testbed.Cluster
	name    string
}

func runSituations(t *testing.T, situations map[string]func(situation)) {
	shared := testbed.Start(t, testbed.Options{Properties: testbed.Properties{"auto.create.topics.enable": "false"}})
	for name, run := range situations {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(situation{t, shared.For(t), name})
		})
	}
}

func (s situation) flags(more ...string) []string {
	return append([]string{"--brokers", s.cluster.Bootstrap(), "--group", s.name}, more...)
}

func (s situation) watch(more ...string) *clitest.Sidecar {
	return clitest.Start(s, s.flags(append(more, "--interval", "2s")...)...)
}

func (s situation) advise(more ...string) *model.GroupReport {
	return &clitest.Advise(s, s.flags(more...)...).Groups[0]
}

func (s situation) awaitMembers(count int) {
	testbed.Eventually(s, "the group to settle", func() bool {
		groups, _ := s.cluster.Admin.DescribeGroups(s.Context(), s.name)
		return groups[s.name].State == "Stable" && len(groups[s.name].Members) == count
	})
}

// finds checks that a report has the rule as its only lag finding.
func (s situation) finds(group *model.GroupReport, rule string, severity model.Severity, says ...string) {
	s.Helper()
	found := lagFindings(group)
	if len(found) != 1 || found[0].Rule != rule || found[0].Severity != severity {
		s.Fatalf("want only %s %s, got %+v", severity, rule, found)
	}
	text := found[0].Summary + " | " + strings.Join(found[0].Evidence, " ")
	s.Log(text)
	for _, part := range says {
		if !strings.Contains(text, part) {
			s.Errorf("the finding lacks %q", part)
		}
	}
}

func lagFindings(group *model.GroupReport) (found []model.Advice) {
	for _, advice := range group.Advice {
		if strings.HasPrefix(advice.Rule, "lag/") {
			found = append(found, advice)
		}
	}
	return found
}

func TestRealLagSituations(t *testing.T) {
	runSituations(t, map[string]func(situation){"grown": gainedPartition, "latest": startsAtTheEnd, "assigning": assignsItself})
}

func gainedPartition(s situation) {
	s.cluster.CreateTopic(s.name, 1, nil)
	s.cluster.JavaWithHabit("plain", s.name, testbed.Properties{"enable.auto.commit": "true", "metadata.max.age.ms": "3600000"})
	s.awaitMembers(1)
	if _, err := s.cluster.Admin.UpdatePartitions(s.Context(), 2, s.name); err != nil {
		s.Fatal(err)
	}
	testbed.Eventually(s, "the new partition", func() bool {
		ends, err := kadm.NewClient(s.cluster.Client()).ListEndOffsets(s.Context(), s.name)
		return err == nil && ends.Error() == nil && len(ends[s.name]) == 2
	})
	s.cluster.Fill(traffic.Config{Topic: s.name, Weights: []float64{0, 1}}, 700)

	group := s.advise("--for", "1s")
	s.finds(group, "lag/unassigned", model.Critical, "partition 1 of grown", "700 offsets", "A rebalance mends this")
	if group.Verdict != model.VerdictLook {
		s.Errorf("verdict = %s, with %+v", group.Verdict, group.Advice)
	}
}

func startsAtTheEnd(s situation) {
	s.cluster.CreateTopic(s.name, 1, nil)
	s.cluster.Fill(traffic.Config{Topic: s.name, ClockSkew: -24 * time.Hour}, 500)
	s.cluster.JavaWithHabit("slow:0", s.name, testbed.Properties{"auto.offset.reset": "latest"})
	s.awaitMembers(1)

	const labels = `{group="latest",topic="latest"`
	s.watch("--sources", "group").AwaitMetric("polltune_topic_lag_offsets" + labels + "} 500\n")
	told := s.watch("--sources", "group", "--set", "auto.offset.reset=latest")
	for _, line := range []string{"polltune_topic_lag_offsets" + labels + "} 0\n", "polltune_lag_seconds" + labels + `,partition="0"} 0` + "\n", "polltune_topic_status" + labels + `,status="ok"}`} {
		told.AwaitMetric(line)
	}
	if group := told.AwaitGroup("a report", func(*model.GroupReport) bool { return true }); group.Observed.LagOffsets.Value != 0 || len(lagFindings(group)) > 0 {
		s.Errorf("lag = %+v, with %+v", group.Observed.LagOffsets, group.Advice)
	}
}

func assignsItself(s situation) {
	s.cluster.CreateTopic(s.name, 3, nil)
	s.cluster.Produce(traffic.Config{Topic: s.name, Rate: 500, Seed: 1})
	java := s.cluster.JavaWithHabit("assign", s.name, testbed.Properties{"enable.auto.commit": "true", "auto.commit.interval.ms": "500"})
	testbed.Eventually(s, "a commit", func() bool {
		commits, _ := s.cluster.Admin.FetchOffsets(s.Context(), s.name)
		return len(commits[s.name]) == 3
	})

	var group *model.GroupReport
	testbed.Eventually(s, "an assessment of its fetches", func() bool {
		group = s.advise("--pid", strconv.Itoa(java.PID()), "--client", "java", "--latency-budget", s.name+"=100ms")
		s.Log(group.Verdict, group.Scope, group.Set, group.Missing(model.FetchSmall))
		return group.Missing(model.FetchSmall) == "" && len(group.Tradeoff) > 0
	})
	if found := lagFindings(group); group.Members != 0 || !group.Observed.FetchesPerSecond.Direct() || len(found) > 0 && found[0].Severity != model.Info {
		s.Errorf("%d members, %+v fetches a second, %+v", group.Members, group.Observed.FetchesPerSecond, found)
	}
}
