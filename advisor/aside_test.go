package advisor

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/polltune/polltune/advisor/profile"
	"github.com/polltune/polltune/model"
)

// scene is a snapshot that a test spoils in one way.
type scene struct {
	*model.Snapshot
	group   *model.Group
	topic   *model.Topic
	options Options
}

func sceneOf(w world, profileName string) *scene {
	snapshot := w.snapshot()
	s := &scene{Snapshot: snapshot, group: snapshot.Cluster.Groups[0], topic: snapshot.Cluster.Topics["orders"], options: Options{Budgets: Budgets{General: w.budget}}}
	s.options.Profile, _ = profile.Parse(profileName)
	s.group.Assignor, s.group.Watched = "range", time.Hour
	s.group.Topics = []model.GroupTopic{{Name: "orders", Partitions: s.group.Partitions}}
	s.Cluster.Brokers = []model.Broker{{ID: 0}, {ID: 1}, {ID: 2}}
	s.replicas(3, 3)
	s.Layout = &model.Layout{Topics: map[string]model.TopicConfig{"orders": {
		MinInSync: model.Some[int64](2), SegmentBytes: model.Some[int64](1 << 30), UncleanElection: "false", Compression: "producer",
	}}}
	s.batches(func(b *model.Batch) { b.Producer = 1 })
	return s
}

// healthy is a tuned, durable consumer of large compressed batches.
func healthy(profileName string) *scene {
	w := chatty().with(model.Change{model.AutoCommitInterval: 500})
	w.rate, w.recordBytes, w.members = 30, 20_000, 2
	s := sceneOf(w, profileName)
	s.batches(func(b *model.Batch) { b.Codec = 3 })
	s.text(model.AutoOffsetReset, "earliest")
	return s
}

func (s *scene) replicas(all, inSync int) {
	for i := range s.topic.Partitions {
		s.topic.Partitions[i].Replicas, s.topic.Partitions[i].InSync = []int32{0, 1, 2, 3}[:all], []int32{0, 1, 2, 3}[:inSync]
	}
}

func (s *scene) batches(change func(*model.Batch)) {
	for _, batches := range s.Trace.Topics["orders"].Recent.Partitions {
		for i := range batches {
			change(&batches[i])
		}
	}
}

func (s *scene) config(change func(*model.TopicConfig)) {
	config := s.Layout.Topics["orders"]
	change(&config)
	s.Layout.Topics["orders"] = config
}

func (s *scene) text(key model.Key, value string) {
	s.Consumers[0].Settings[key] = model.Setting{Text: value, Basis: model.Given}
}

func (s *scene) number(key model.Key, value int64) {
	s.Consumers[0].Settings[key] = model.Setting{Number: model.Some(value), Basis: model.Given}
}

func (s *scene) report() *model.GroupReport {
	return new(sidecar).step(s.options, s.Snapshot)
}

func asideIDs(report *model.GroupReport) (ids []string) {
	for _, advice := range report.Asides() {
		ids = append(ids, advice.Rule)
	}
	return ids
}

func TestEachFaultBeyondTheFetchGetsItsFindingAndLeavesTheVerdict(t *testing.T) {
	minISR := func(n int64) func(*model.TopicConfig) {
		return func(c *model.TopicConfig) { c.MinInSync = model.Some(n) }
	}
	hot := func(s *scene) { s.topic.Partitions[2].ProduceRate = model.Some(500.0) }
	full := func(s *scene) { s.topic.Partitions[2].End.Value *= 20 }
	uncompressed := func(s *scene) { s.batches(func(b *model.Batch) { b.Codec = 0 }) }
	estimated := func(lz4, zstd float64) func(*scene) {
		return func(s *scene) {
			uncompressed(s)
			s.Trace.Topics["orders"].Compressibility = &model.Compressibility{Codecs: []model.CodecRatio{{Name: "lz4", AsStored: lz4}, {Name: "zstd", AsStored: zstd}}}
		}
	}
	transactional := func(s *scene) { s.batches(func(b *model.Batch) { b.Kind = model.TransactionalBatch }) }
	for _, c := range []struct {
		name, profile string
		spoil         func(*scene)
		// rules is every aside, in order. The first has the severity and the paste.
		rules    string
		severity model.Severity
		paste    string
	}{
		{"healthy", "", func(*scene) {}, "", "", ""},
		{"durable", "durable", func(*scene) {}, "", "", ""},
		{"more durable than near-realtime", "near-realtime", func(*scene) {}, "", "", ""},
		{"more durable than realtime", "realtime", func(*scene) {}, "", "", ""},
		{"one replica, no profile", "", func(s *scene) { s.replicas(1, 1) }, "", "", ""},
		{"one replica", "durable", func(s *scene) { s.replicas(1, 1) }, "reliability/replication", model.Warning, ""},
		{"one copy suffices", "durable", func(s *scene) { s.config(minISR(1)) }, "reliability/min-isr", model.Warning, "--topic orders --add-config min.insync.replicas=2"},
		{"a higher minimum would stall it now", "durable", func(s *scene) { s.config(minISR(1)); s.replicas(4, 1) }, "reliability/under-replicated reliability/min-isr", model.Warning, ""},
		{"two replicas, minimum 1", "near-realtime", func(s *scene) { s.replicas(2, 2); s.config(minISR(1)) }, "reliability/min-isr", model.Info, ""},
		{"no replica to spare", "durable", func(s *scene) { s.config(minISR(3)) }, "reliability/min-isr", model.Warning, ""},
		{"unclean", "durable", func(s *scene) { s.config(func(c *model.TopicConfig) { c.UncleanElection = "true" }) }, "reliability/unclean-election", model.Warning, "enable=false"},
		{"a follower lags", "durable", func(s *scene) { s.replicas(3, 2) }, "reliability/under-replicated", model.Warning, ""},
		{"below the minimum", "realtime", func(s *scene) { s.replicas(3, 1) }, "reliability/under-replicated", model.Critical, ""},
		{"no idempotence", "durable", func(s *scene) { s.batches(func(b *model.Batch) { b.Producer = model.NoProducer }) }, "reliability/producer", model.Warning, "acks=all"},
		{"no idempotence, near-realtime", "near-realtime", func(s *scene) { s.batches(func(b *model.Batch) { b.Producer = model.NoProducer }) }, "reliability/producer", model.Info, ""},
		{"latest", "durable", func(s *scene) { s.text(model.AutoOffsetReset, "latest") }, "reliability/offset-reset", model.Warning, "auto.offset.reset=earliest"},
		{"default commits", "near-realtime", func(s *scene) { s.number(model.AutoCommitInterval, 5000) }, "reliability/commit-interval", model.Info, "auto.commit.interval.ms=1000"},
		{"commits by hand", "durable", func(s *scene) { s.number(model.AutoCommitInterval, 5000); s.text(model.EnableAutoCommit, "false") }, "", "", ""},
		{"uncompressed", "", uncompressed, "producer/uncompressed", model.Info, "compression.type=lz4"},
		{"only zstd helps", "", estimated(1.05, 1.6), "producer/uncompressed", model.Info, "compression.type=zstd"},
		{"incompressible", "", estimated(0.99, 1.01), "", "", ""},
		{"hot key", "", func(s *scene) { hot(s); full(s) }, "partition/skew", model.Info, ""},
		{"hot for a moment", "", hot, "", "", ""},
		{"partitions were added", "", full, "", "", ""},
		{"idle member", "", func(s *scene) { s.group.Members = append(s.group.Members, model.Member{ID: "idle"}) }, "partition/idle-members", model.Info, ""},
		{"partitions change hands", "", func(s *scene) { s.group.Members[1].Assigned = nil }, "", "", ""},
		{"crowded broker", "", func(s *scene) { s.Layout.Brokers = map[int32]model.BrokerLoad{1: {Replicas: 4500, Leaders: 1500}} }, "partition/too-many", model.Info, ""},
		{"small segments", "", func(s *scene) { s.config(func(c *model.TopicConfig) { c.SegmentBytes.Value = 1 << 20 }) }, "partition/segment-size", model.Info, "segment.bytes=268435456"},
		{"one restart", "", func(s *scene) { s.group.Rebalances.Recent = 2 }, "", "", ""},
		{"churn", "", func(s *scene) { s.group.Rebalances.Recent = 6 }, "group/rebalances group/eager group/static-membership", model.Info, ""},
		{"churn under KIP-848 with static members", "", func(s *scene) {
			s.group.Rebalances.Recent, s.group.Type, s.group.Members[0].InstanceID = 6, "consumer", "a"
			s.number(model.SessionTimeout, 6000)
		}, "group/rebalances", model.Info, ""},
		{"short session", "", func(s *scene) { s.number(model.SessionTimeout, 10_000) }, "group/session-timeout", model.Info, "session.timeout.ms=45000"},
		{"short session, short poll interval", "", func(s *scene) { s.number(model.SessionTimeout, 10_000); s.number(model.MaxPollInterval, 20_000) }, "", "", ""},
		{"long session", "", func(s *scene) { s.number(model.SessionTimeout, 600_000) }, "group/session-timeout", model.Info, ""},
		{"frantic commits", "", func(s *scene) { s.number(model.AutoCommitInterval, 10) }, "group/commit-interval", model.Info, "auto.commit.interval.ms=500"},
		{"rare commits", "", func(s *scene) { s.number(model.AutoCommitInterval, 120_000) }, "group/commit-interval", model.Info, "auto.commit.interval.ms=5000"},
		{"transactions", "", transactional, "group/read-committed", model.Info, "isolation.level=read_committed"},
		{"transactions, read committed", "durable", func(s *scene) { transactional(s); s.text(model.IsolationLevel, "read_committed") }, "", "", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := healthy(c.profile)
			c.spoil(s)
			report := s.report()
			if got := strings.Join(asideIDs(report), " "); got != c.rules {
				t.Fatalf("found %q, want %q: %+v", got, c.rules, report.Advice)
			}
			if report.Verdict != model.VerdictNoChange || len(report.Set) > 0 || report.Paste != "" {
				t.Errorf("verdict %q with %v", report.Verdict, report.Set)
			}
			for i, advice := range report.Asides() {
				if len(advice.Evidence) == 0 || (c.paste == "" && advice.Rule == "reliability/min-isr" && advice.Paste != "") {
					t.Errorf("%+v", advice)
				}
				if i == 0 && (advice.Severity != c.severity || !strings.HasSuffix(advice.Paste+"\n", c.paste+"\n") && !strings.HasPrefix(advice.Paste, c.paste) || (c.paste == "") != (advice.Paste == "")) {
					t.Errorf("%s with paste %q", advice.Severity, advice.Paste)
				}
			}
		})
	}
}

func TestDeniedConfigurationIsNotAssessedOnlyUnderAProfile(t *testing.T) {
	for name, want := range map[string]string{"": "", "durable": "grant it"} {
		s := healthy(name)
		s.Layout.Topics["orders"] = model.TopicConfig{Problem: "grant it"}
		report := s.report()
		for _, rule := range []string{"reliability/min-isr", "reliability/unclean-election"} {
			if why := report.Missing(rule); why != want || report.Verdict != model.VerdictNoChange {
				t.Errorf("profile %q, %s: %q, verdict %q", name, rule, why, report.Verdict)
			}
		}
	}
}

func TestASettingThatIsMissingFromThoseGivenIsNamed(t *testing.T) {
	s := healthy("durable")
	s.Consumers[0].Client = model.UnknownClient
	if why := s.report().Missing("reliability/commit-interval"); !strings.Contains(why, "leave out enable.auto.commit, and") {
		t.Errorf("not assessed because %q", why)
	}
}

func TestTinyBatchesComeAfterTheFetchAdviceAndStayOutOfItsBlock(t *testing.T) {
	report := sceneOf(chatty(), "").report()
	advice := requireAdvice(t, report, "producer/tiny-batches")
	if want := (model.Change{model.Linger: 20, model.BatchSize: 65536}); !maps.Equal(advice.Set, want) || advice.For != "producer" || *advice.Batching.Producers[0].ID != 1 {
		t.Errorf("%+v", advice)
	}
	if advice.Confidence != model.Low || !strings.Contains(advice.Summary, "asynchronous") {
		t.Errorf("a producer that may wait for each send got %+v", advice)
	}
	if report.Advice[0].Rule != model.FetchSmall || len(report.Set) != 2 || strings.Contains(report.Paste, "linger") {
		t.Errorf("the group's block is %q", report.Paste)
	}
}

func TestManySlowProducersGetNoLingerUnlessTheyLackIDs(t *testing.T) {
	s, id := sceneOf(chatty(), ""), int64(0)
	s.batches(func(b *model.Batch) { id++; b.Producer = id % 200 })
	if advice := s.report().Finding("producer/tiny-batches"); advice != nil {
		t.Errorf("%+v", advice)
	}
	s.batches(func(b *model.Batch) { b.Producer = model.NoProducer })
	if advice := requireAdvice(t, s.report(), "producer/tiny-batches"); advice.Confidence != model.Low || advice.Batching.Producers[0].ID != nil {
		t.Errorf("%+v", advice)
	}
}

func TestLingerAndFetchWaitTogetherKeepTheBudget(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := chatty().with(model.Change{
			model.FetchMinBytes: rapid.SampledFrom([]int64{1, 32768}).Draw(t, "minimum"), model.FetchMaxWait: rapid.SampledFrom([]int64{20, 80, 95, 500}).Draw(t, "wait"),
		})
		w.rate, w.budget = rapid.Float64Range(100, 5000).Draw(t, "rate"), time.Duration(rapid.IntRange(0, 300).Draw(t, "budget"))*time.Millisecond
		report := sceneOf(w, "").report()
		advice := report.Finding("producer/tiny-batches")
		if advice == nil {
			return
		}
		maps.Copy(report.Settings, report.Set)
		added := advice.Set[model.Linger]
		if report.Settings[model.FetchMinBytes] > 1 {
			added += report.Settings[model.FetchMaxWait]
		}
		if added >= w.budget.Milliseconds() {
			t.Fatalf("%v with %v", advice.Set, report.Settings)
		}
	})
}

func TestLingerHoldsSteadyButGoesAtOnceWhenItNoLongerFits(t *testing.T) {
	var running sidecar
	step := func(seed uint64, budget time.Duration) *model.Advice {
		w := chatty()
		w.seed, w.budget, w.at = seed, budget, epoch().Add(time.Duration(seed)*15*time.Second)
		s := sceneOf(w, "")
		report := running.step(s.options, s.Snapshot)
		return report.Finding("producer/tiny-batches")
	}
	for seed := range uint64(10) {
		if advice := step(seed, 100*time.Millisecond); advice == nil || advice.Set[model.Linger] != 20 {
			t.Fatalf("step %d: %+v", seed, advice)
		}
	}
	if advice := step(10, 57*time.Millisecond); advice != nil {
		t.Errorf("beside a standing fetch wait of 50 ms: %+v", advice)
	}
}

func TestALongRebalanceIsFoundOnceItHasLasted(t *testing.T) {
	var running sidecar
	for step, want := range []bool{false, false, true} {
		s := healthy("")
		s.At = epoch().Add(time.Duration(step) * 15 * time.Second)
		s.Cluster.At, s.group.State = s.At, "PreparingRebalance"
		report := running.step(s.options, s.Snapshot)
		if found := slices.Contains(asideIDs(report), "group/rebalances"); found != want {
			t.Errorf("step %d: found is %v", step, found)
		}
	}
}

func TestTooFewPartitionsNeedsAMemberForEachFirst(t *testing.T) {
	for members, want := range map[int]string{3: "", 6: "takes 16 partitions"} {
		w := chatty()
		w.members, w.rate, w.backlog = members, 1200, 50_000
		s := sceneOf(w, "")
		for i := range s.group.Partitions {
			s.group.Partitions[i].CommitRate = model.Some(100.0)
		}
		advice := s.report().Finding("partition/too-few")
		if (advice == nil) != (want == "") || (advice != nil && !strings.Contains(advice.Summary, want)) {
			t.Errorf("%d members: %+v", members, advice)
		}
	}
}

// BenchmarkStep times 300 groups with a topic each, once their replays are known.
func BenchmarkStep(b *testing.B) {
	w := chatty()
	w.partitions, w.members = 24, 4
	all := sceneOf(w, "durable")
	all.Cluster.Groups, all.Named = nil, nil
	for i := range 300 {
		s, name := sceneOf(w, ""), fmt.Sprintf("orders%03d", i)
		for _, member := range s.group.Members {
			for p := range member.Assigned {
				member.Assigned[p].Topic = name
			}
		}
		s.group.Name, s.topic.Name, all.Cluster.Groups = name, name, append(all.Cluster.Groups, s.group)
		all.Cluster.Topics[name], all.Trace.Topics[name], all.Layout.Topics[name] = s.topic, s.Trace.Topics["orders"], s.Layout.Topics["orders"]
	}
	var running sidecar
	running.step(all.options, all.Snapshot)
	for b.Loop() {
		running.step(all.options, all.Snapshot)
	}
}
