package advisor

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/polltune/polltune/model"
)

// behindNAT is a group of six members in two processes with the same client ids, seen from the first.
func behindNAT(w world, recordsHere, fetchesHere float64) *model.GroupReport {
	w.members = 6
	snapshot := w.seen(model.SourceApp, fetchesHere, 470*recordsHere/fetchesHere, polls(recordsHere, 2, time.Microsecond), func(o *model.Observation) {
		o.Members, o.ClientIDs = model.Some(3), []string{"c0", "c1", "c2"}
	}).seen(model.SourceShadow, fetchesHere/3, 940).snapshot()
	snapshot.Health = append(snapshot.Health, model.Health{Source: model.SourceShadow, Up: true})
	for i := range snapshot.Cluster.Groups[0].Members {
		member := &snapshot.Cluster.Groups[0].Members[i]
		member.Host, member.ClientID = "192.0.2.1", fmt.Sprint("c", i%3)
	}
	return reportOf(snapshot, w.budget)
}

func TestAProcessBehindNATStandsForItsShareOfTheGroup(t *testing.T) {
	for _, c := range []struct {
		weights                       []float64
		rate, fetchesHere, fetchesAll float64
	}{
		{nil, 12_000, 3000, 6000},
		{nil, 1800, 800, 1600},
		{[]float64{0.3, 0.3, 0.3, 0.04, 0.03, 0.03}, 1800, 1350, 1520},
	} {
		w := chatty()
		w.rate, w.weights = c.rate, c.weights
		report := behindNAT(w, 3*w.share(0)*c.rate, c.fetchesHere)
		saved := requireAdvice(t, report, "fetch/small").Saves.RequestsPerSecond
		if saved > c.fetchesAll || saved < 0.8*c.fetchesAll || !strings.Contains(report.Scope, "3 consumers, of 6 members") {
			t.Errorf("a group that makes %v requests a second saves %.0f; the report covers %s", c.fetchesAll, saved, report.Scope)
		}
	}
}

// steps runs a sidecar through snapshots that are 15 s apart.
type steps struct {
	sidecar
	taken int
}

func (s *steps) next(snapshot *model.Snapshot) *model.GroupReport {
	s.taken++
	snapshot.At = epoch().Add(time.Duration(s.taken) * 15 * time.Second)
	for i := range snapshot.Observations {
		snapshot.Observations[i].At = snapshot.At
	}
	return s.step(Options{Budgets: Budgets{General: 100 * time.Millisecond}}, snapshot)
}

func TestAdviceStandsThroughFailedCollections(t *testing.T) {
	// The client is known only from its members' ids, and the group only from the cluster's list.
	inferred := func() *model.Snapshot {
		snapshot := chatty().snapshot()
		snapshot.Named, snapshot.Consumers, snapshot.Cluster.Groups[0].Members[0].ClientID = nil, nil, "rdkafka"
		return snapshot
	}
	for name, fail := range map[string]func(*model.Snapshot){
		"Kafka is down": func(s *model.Snapshot) { s.Cluster, s.Health[1].Why = nil, "Kafka does not answer" },
		"the coordinator is silent": func(s *model.Snapshot) {
			s.Cluster.Groups = []*model.Group{{Name: "orders", Problem: "no answer", Cause: model.Unanswered}}
		},
	} {
		for _, healthy := range []func() *model.Snapshot{chatty().snapshot, inferred} {
			var running steps
			want := running.next(healthy()).Paste
			for step := range 22 {
				snapshot := healthy()
				if step < 20 {
					fail(snapshot)
				} else if step == 20 {
					snapshot.Trace = nil
				}
				if report := running.next(snapshot); want == "" || report.Paste != want || report.Finding("fetch/small") == nil {
					t.Fatalf("%s, step %d: %q instead of %q", name, step, report.Paste, want)
				}
			}
		}
	}
}

func TestAFailedCollectionBringsNoAdviceAndALongOneEndsIt(t *testing.T) {
	down := func(w world) *model.Snapshot {
		snapshot := w.snapshot()
		snapshot.Cluster, snapshot.Health[1].Why = nil, "Kafka does not answer"
		return snapshot
	}
	var tuned, untuned steps
	tuned.next(chatty().with(pair(32768, 500)).snapshot())
	if report := tuned.next(down(chatty().with(pair(32768, 500)))); len(report.Advice) > 0 || report.Verdict != model.VerdictUnknown {
		t.Errorf("%s: %+v", report.Verdict, report.Advice)
	}
	untuned.next(chatty().snapshot())
	untuned.taken += 60
	if report := untuned.next(down(chatty())); len(report.Advice) > 0 {
		t.Errorf("after a quarter of an hour: %+v", report.Advice)
	}
}

func TestReportedSettingsOutlastAFailedScrape(t *testing.T) {
	w := chatty()
	w.undescribed = true
	hooked := w.seen(model.SourceHook, 28, 33_000, func(o *model.Observation) {
		o.Consumer = &model.Consumer{Client: model.FranzGo, Settings: chatty().with(pair(32768, 80)).snapshot().Consumers[0].Settings}
	})
	var running steps
	running.next(hooked.snapshot())
	if report := running.next(w.snapshot()); report.Client != model.FranzGo || report.Verdict != model.VerdictNoChange {
		t.Errorf("%s: %s %v", report.Client, report.Verdict, report.Set)
	}
}

func TestATopicOutsideTheTraceDoesNotBlockAdvice(t *testing.T) {
	for name, watched := range map[string]bool{"left out": false, "unreadable": true} {
		with := func(w world) *model.GroupReport {
			snapshot := w.snapshot()
			member := &snapshot.Cluster.Groups[0].Members[0]
			member.Assigned = append(member.Assigned, model.TopicPartition{Topic: "other"})
			if watched {
				snapshot.Cluster.Topics["other"] = &model.Topic{Name: "other", Partitions: []model.Partition{{ProduceRate: model.Some(6000.0)}}}
				snapshot.Trace.Unreadable = []string{"other"}
			}
			return reportOf(snapshot, w.budget)
		}
		advice := requireAdvice(t, with(chatty()), "fetch/small")
		if !maps.Equal(advice.Set, pair(65536, 60)) || !strings.Contains(strings.Join(advice.Evidence, " "), `"other"`) || advice.Predicted.IdleFetchesPerSecond > 20 {
			t.Errorf("%s: %+v", name, advice)
		}
		// The application reads 8,000 records a second in all, which make 220 KiB in 60 ms.
		advice = requireAdvice(t, with(chatty().seen(model.SourceSocket, 2000, 4*470+70)), "fetch/small")
		if rate := advice.Predicted.FetchesPerSecond; advice.Set[model.FetchMinBytes] != 262144 || rate < 16 || rate > 17 {
			t.Errorf("%s, with a direct source: %v gives %.0f fetches a second", name, advice.Set, rate)
		}
		quiet := chatty()
		quiet.rate = 0
		if report := with(quiet); report.Verdict != model.VerdictUnknown || !strings.Contains(report.Missing("fetch/small"), `"other"`) {
			t.Errorf("%s, beside an idle topic: %s", name, report.Verdict)
		}
	}
}

func TestAnIncidentShowsPresentFiguresAndClearsAtOnce(t *testing.T) {
	busy := chatty().seen(model.SourceApp, 10, 1000, polls(900, 100, time.Millisecond))
	frozen := func(lag int64) incident {
		in := newIncident(busy, 200)
		for p := range in.group.Partitions {
			in.set(p, model.StatusStalled, model.BacklogGrowing, lag, 0)
		}
		return in
	}
	var running steps
	for i, c := range []struct {
		in          incident
		rules, says string
	}{
		{newIncident(busy, 100), "lag/slow consumer/behind", "300,015 offsets"},
		{frozen(10_000), "lag/stuck", "60,000 offsets"},
		{frozen(13_000), "lag/stuck", "78,000 offsets"},
		{newIncident(chatty().with(pair(32768, 80)), 200), "", ""},
	} {
		var ids []string
		var text string
		for _, advice := range running.next(c.in.totalled()).Tuning() {
			ids, text = append(ids, advice.Rule), text+advice.Summary+strings.Join(advice.Evidence, " ")
		}
		if strings.Join(ids, " ") != c.rules || !strings.Contains(text, c.says) || strings.Count(text, "replicas")+strings.Count(text, "add members") > 1 {
			t.Errorf("step %d: %v: %s", i, ids, text)
		}
	}
}

func TestADeadOrFrozenConsumerKeepsNeitherItsShadowNorItsAdvice(t *testing.T) {
	stall := func(status model.Status) func(incident) {
		return func(in incident) {
			for p := range in.group.Partitions {
				in.set(p, status, model.BacklogGrowing, 9000, 0)
			}
		}
	}
	for name, halt := range map[string]func(incident){
		"frozen":                  stall(model.StatusStalled),
		"frozen, at a short look": stall(model.StatusUnknown),
		"dead": func(in incident) {
			in.group.Members, in.group.State = nil, "Empty"
			for p := range in.group.Partitions {
				in.group.Partitions[p].Owner = model.Maybe[int]{}
			}
		},
	} {
		shadowed := func() incident { return newIncident(chatty().seen(model.SourceShadow, 236, 1200), 200) }
		var running steps
		if report := running.next(shadowed().totalled()); report.Verdict != model.VerdictChange || report.Observed.FetchesPerSecond == nil {
			t.Fatalf("while it runs: %+v", report)
		}
		in := shadowed()
		halt(in)
		if report := running.next(in.totalled()); report.Verdict == model.VerdictChange || report.Observed.FetchesPerSecond != nil || rank(report) > 0 {
			t.Errorf("%s: %s, with %+v fetches a second", name, report.Verdict, report.Observed.FetchesPerSecond)
		}
	}
}

func TestAConsumerThatAssignsItsPartitionsGetsAMembersAdvice(t *testing.T) {
	w := chatty().seen(model.SourceSocket, 1000, 940, func(o *model.Observation) {
		o.Group, o.Connections = "", &model.FetchConnections{Count: 1, PerBroker: 1, Processes: 1}
	})
	snapshot := w.snapshot()
	group := snapshot.Cluster.Groups[0]
	group.Members, group.State, group.ProtocolType = nil, "Empty", ""
	for i := range group.Partitions {
		group.Partitions[i].Owner = model.Maybe[int]{}
	}
	if report := reportOf(snapshot, w.budget); len(report.Set) > 0 {
		t.Errorf("the host's connections were taken for the group's without --pid: %v", report.Set)
	}
	snapshot.Host.ProcessGiven = true
	if report := reportOf(snapshot, w.budget); len(report.Set) == 0 || !maps.Equal(report.Set, w.report().Set) || report.Members != 0 || !report.Observed.FetchesPerSecond.Direct() {
		t.Errorf("%+v", report)
	}
	whole := reportOf(snapshot, w.budget).Current
	seen := &snapshot.Observations[0]
	seen.Source, seen.Group, seen.Members, seen.Connections = model.SourceJVM, group.Name, model.Some(1), nil
	for _, partition := range group.Partitions[:len(group.Partitions)/2] {
		seen.Assigned = append(seen.Assigned, partition.TopicPartition)
	}
	half := reportOf(snapshot, w.budget).Current
	if share := half.RecordsPerFetch * half.FetchesPerSecond / (whole.RecordsPerFetch * whole.FetchesPerSecond); share < 0.4 || share > 0.6 {
		t.Errorf("a process that the agent shows to hold half of the partitions is taken to read %.2f of the records", share)
	}
}
