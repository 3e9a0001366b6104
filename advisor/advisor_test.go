package advisor

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/polltune/polltune/advisor/rules"
	"github.com/polltune/polltune/dialect"
	"github.com/polltune/polltune/model"
)

func TestChattyConsumerGetsAPointOnTheFrontierAndThenNoChange(t *testing.T) {
	before := chatty().seen(model.SourceSocket, 1000, 940).report()
	advice := requireAdvice(t, before, "fetch/small")
	if want := pair(65536, 60); !maps.Equal(advice.Set, want) || advice.Severity != model.Warning || advice.Confidence != model.High {
		t.Fatalf("got %+v", advice)
	}
	// 2,000 records of 470 bytes make 55 KiB in 60 ms, so the wait ends each fetch.
	if p := advice.Predicted; p.FetchesPerSecond < 16 || p.FetchesPerSecond > 17 || p.AddedWaitP99Seconds > 0.063 || p.IdleFetchesPerSecond > 17 {
		t.Errorf("predicted %+v", p)
	}
	if saved := advice.Saves.RequestsPerSecond; saved < 980 || saved > 985 {
		t.Errorf("saves %.0f requests a second, not the measured 1,000 less the predicted", saved)
	}
	after := chatty().with(advice.Set).seen(model.SourceSocket, 16.5, 57000).report()
	if after.Verdict != model.VerdictNoChange || len(after.Tuning()) > 0 {
		t.Errorf("once applied: %s, %+v", after.Verdict, after.Advice)
	}
}

func TestSavingIsTheWholeGroupsAndIncludesSpringsCommits(t *testing.T) {
	w := chatty()
	w.members, w.rate = 3, 6000
	java := requireAdvice(t, w.seen(model.SourceSocket, 1000, 940).report(), "fetch/small")
	if saved := java.Saves.RequestsPerSecond; saved < 2800 || saved > 3000 || java.Predicted.FetchesPerSecond > 31 {
		t.Errorf("three members save %.0f requests a second, and one is predicted %.0f fetches", saved, java.Predicted.FetchesPerSecond)
	}
	w.client = model.Spring
	spring := requireAdvice(t, w.seen(model.SourceSocket, 1000, 940).report(), "fetch/small")
	if ratio := spring.Saves.RequestsPerSecond / java.Saves.RequestsPerSecond; ratio < 1.9 || ratio > 2.1 {
		t.Errorf("Spring saves %.2f times the requests", ratio)
	}
}

func TestARareFetchIsTakenToCostMore(t *testing.T) {
	cost := func(fetches float64) float64 {
		w := chatty()
		w.rate = 2 * fetches
		saves := requireAdvice(t, w.seen(model.SourceSocket, fetches, 940).report(), "fetch/small").Saves
		return saves.Cores.High / saves.RequestsPerSecond
	}
	if ratio := cost(125) / cost(1000); ratio < 1.95 || ratio > 2.05 {
		t.Errorf("a fetch at 125 a second costs %.2f times one at 1,000", ratio)
	}
}

func TestSavingIsBoundedByTheProcesssOwnCPU(t *testing.T) {
	const cores = 0.02
	advice := requireAdvice(t, chatty().seen(model.SourceApp, 1000, 940, func(o *model.Observation) { o.Recent.CPUSeconds = model.Some(10 * cores) }).report(), "fetch/small")
	if saved := advice.Saves.Cores; saved.High > cores || saved.Low >= saved.High {
		t.Errorf("a process that uses %v cores saves %+v", cores, saved)
	}
}

func TestAdviceWithoutSettingsOrADirectSourceIsConditional(t *testing.T) {
	w := chatty()
	w.undescribed = true
	report := w.seen(model.SourceShadow, 1000, 940).report()
	if advice := requireAdvice(t, report, "fetch/small"); advice.Severity != model.Info || !strings.HasPrefix(advice.Summary, "If you run the defaults") || !report.AssumesDefaults {
		t.Errorf("got %+v", advice)
	}
}

func TestTunedApplicationWithUnknownSettingsIsLeftAloneAndTheShadowIsNotPassedOffAsIt(t *testing.T) {
	w := chatty()
	w.undescribed = true
	report := w.seen(model.SourceSocket, 28, 33000).seen(model.SourceShadow, 1000, 940, polls(2000, 2, 0)).report()
	if report.Verdict != model.VerdictNoChange || report.Observed.RecordsPerPoll != nil {
		t.Errorf("%s, records per poll %+v", report.Verdict, report.Observed.RecordsPerPoll)
	}
}

func TestSmallGainIsNotWorthADeploy(t *testing.T) {
	w := chatty()
	w.rate = 70
	report := w.seen(model.SourceSocket, 69, 480).report()
	if report.Verdict != model.VerdictNotWorth || len(report.Set) > 0 || report.Paste != "" {
		t.Errorf("%s %v", report.Verdict, report.Set)
	}
}

func TestFewFetchesAreWorthADeployWhereEachCostsMuch(t *testing.T) {
	w := chatty()
	w.rate = 80
	for client, advised := range map[model.Client]bool{model.Java: false, model.KafkaPython: true} {
		w.client = client
		if report := w.seen(model.SourceSocket, 70, 540).report(); len(report.Set) > 0 != advised {
			t.Errorf("%s at 70 fetches a second: %v, %+v", client, report.Set, report.Advice)
		}
	}
}

func TestSettingsThatCannotExplainTheMeasurementAreCalledOut(t *testing.T) {
	report := chatty().with(pair(65536, 80)).seen(model.SourceSocket, 1000, 940).report()
	requireAdvice(t, report, "settings/not-in-effect")
	if len(report.Set) > 0 {
		t.Errorf("advised %v for a file that is not in effect", report.Set)
	}
}

func TestAdviceDoesNotDependOnTheHour(t *testing.T) {
	day := hours(append(slices.Repeat([]float64{4000}, 12), slices.Repeat([]float64{20}, 12)...)...)
	var sets []model.Change
	for _, rate := range []float64{0, 20, 2500, 4400} {
		w := chatty()
		w.rate, w.day = rate, day
		sets = append(sets, requireAdvice(t, w.report(), "fetch/small").Set)
	}
	for _, set := range sets {
		if len(set) == 0 || !maps.Equal(set, sets[0]) {
			t.Fatalf("at four times of day: %v", sets)
		}
	}
}

func TestMostlyIdleConsumerIsNotGivenMoreRequests(t *testing.T) {
	w := chatty()
	// The only traffic of the day is happening now.
	w.day = append([]model.Period{{Start: epoch(), Length: 2 * time.Minute, Rate: 2000}}, hours(make([]float64, 24)...)...)
	if report := w.seen(model.SourceSocket, 1000, 940).report(); len(report.Set) > 0 || !strings.Contains(strings.Join(report.Notes, ""), "mostly idle") {
		t.Errorf("advised %v, noting %q", report.Set, report.Notes)
	}
}

func TestNoAdviceIsGivenAndTakenBackWhileWarmingUp(t *testing.T) {
	// Traffic fills this minimum well within the budget, which only the trace can show.
	w := chatty().with(pair(32768, 500))
	snapshot := w.snapshot()
	snapshot.Trace, snapshot.Health[1] = nil, model.Health{Source: model.SourceTrace, Why: "no sample yet", Cause: model.Pending}
	if early, later := reportOf(snapshot, w.budget), w.report(); len(early.Advice)+len(later.Advice) > 0 || len(later.Notes) != 1 {
		t.Errorf("first %+v, then %+v with the notes %q", early.Advice, later.Advice, later.Notes)
	}
}

func TestTrafficThatBeganAfterTheTraceIsNotCalledWellTuned(t *testing.T) {
	quiet := chatty()
	quiet.rate = 0.5
	snapshot := chatty().snapshot()
	snapshot.Trace = quiet.snapshot().Trace
	if report := reportOf(snapshot, quiet.budget); report.Verdict != model.VerdictWarmingUp {
		t.Errorf("the verdict is %q", report.Verdict)
	}
}

func TestReplicasAgree(t *testing.T) {
	// 2,540 records a second is on the edge between two minimums; the shared peak hour settles it.
	for _, rate := range []float64{900, 2000, 2540, 8000} {
		var first model.Change
		for replica := range 3 {
			w := chatty()
			w.members, w.rate, w.seed, w.day = 3, 3*rate*(1+0.03*float64(replica)), uint64(replica), hours(3*rate, 2*rate)
			snapshot := w.seen(model.SourceSocket, 700+150*float64(replica), 940).snapshot()
			snapshot.Host = hostOf(replica)
			set := reportOf(snapshot, w.budget).Set
			if replica == 0 {
				first = set
			}
			if len(set) == 0 || !maps.Equal(set, first) {
				t.Errorf("at %v records a second, one replica says %v and another %v", rate, first, set)
			}
		}
	}
}

func TestSteadyTrafficGivesSteadyAdviceAndALastingChangeMovesIt(t *testing.T) {
	var running sidecar
	var sets []model.Change
	step := func(w world, minute int) {
		w.at, w.seed = epoch().Add(time.Duration(minute)*time.Minute), uint64(minute)
		report := running.step(Options{Budgets: Budgets{General: w.budget}}, w.seen(model.SourceSocket, min(1000, w.rate), 940).snapshot())
		if set := report.Set; len(sets) == 0 || !maps.Equal(set, sets[len(sets)-1]) {
			sets = append(sets, set)
		}
	}
	w := chatty()
	for minute := range 30 {
		// Around the edge between two minimums, with one minute of silence.
		if w.rate = 2400 + 100*float64(minute%5); minute == 20 {
			w.rate = 0
		}
		step(w, minute)
	}
	if len(sets) != 1 {
		t.Fatalf("steady traffic gave %v", sets)
	}
	w.rate = 16000
	for minute := 30; minute < 42; minute++ {
		step(w, minute)
	}
	if len(sets) != 2 || sets[1][model.FetchMinBytes] <= sets[0][model.FetchMinBytes] {
		t.Errorf("six times the traffic gave %v", sets)
	}
}

func TestRuleWithoutEvidenceSaysWhatIsMissing(t *testing.T) {
	snapshot := chatty().snapshot()
	snapshot.Trace, snapshot.Health[1] = nil, model.Health{Source: model.SourceTrace, Why: "no sample yet", Cause: model.Pending}
	if report := reportOf(snapshot, time.Second); report.Verdict != model.VerdictWarmingUp || !strings.Contains(report.Missing("poll/interval-risk"), "how long a record takes") {
		t.Errorf("before the first trace: %s, %+v", report.Verdict, report.NotAssessed)
	}
	snapshot.Health[1] = model.Health{Source: model.SourceTrace, Why: "grant Read on topic"}
	if report := reportOf(snapshot, time.Second); report.Verdict != model.VerdictUnknown || !strings.Contains(report.Missing("fetch/small"), "grant Read") {
		t.Errorf("without Read: %s, %+v", report.Verdict, report.NotAssessed)
	}
	snapshot = chatty().snapshot()
	snapshot.Consumers[0].Settings[model.FetchMinBytes] = model.Setting{Basis: model.Unknown}
	if report := reportOf(snapshot, time.Second); len(report.Set) > 0 || !strings.Contains(report.Missing("fetch/small"), "--set") {
		t.Errorf("with an unresolved placeholder: %v, %+v", report.Set, report.NotAssessed)
	}
}

func TestFollowerFetchingPutsAMembersPartitionsInOneFetch(t *testing.T) {
	w := chatty()
	w.brokers = 3
	snapshot := w.snapshot()
	spread := reportOf(snapshot, w.budget).Current.IdleFetchesPerSecond
	snapshot.Trace.Followers = map[model.TopicPartition]int32{}
	for _, tp := range snapshot.Cluster.Groups[0].Members[0].Assigned {
		snapshot.Trace.Followers[tp] = 2
	}
	if near := reportOf(snapshot, w.budget).Current.IdleFetchesPerSecond; spread/near < 2.9 || spread/near > 3.1 {
		t.Errorf("idle fetches: %v from three leaders, %v from one follower", spread, near)
	}
}

func TestAdviceIsLegalAndWithinTheBudgetAndFinal(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := chatty()
		w.client = rapid.SampledFrom(dialect.Clients()).Draw(t, "client")
		w.brokers, w.members = rapid.IntRange(1, 3).Draw(t, "brokers"), rapid.IntRange(1, 3).Draw(t, "members")
		w.rate = rapid.SampledFrom([]float64{0, 1, 30, 300}).Draw(t, "rate")
		w.recordBytes = rapid.SampledFrom([]int32{80, 470, 20_000}).Draw(t, "bytes")
		w.budget = time.Duration(rapid.IntRange(0, 600).Draw(t, "budget")) * time.Millisecond
		w.settings = model.Change{
			model.FetchMinBytes:          rapid.SampledFrom([]int64{1, 1024, 65536, 5 << 20}).Draw(t, "minimum"),
			model.FetchMaxWait:           rapid.SampledFrom([]int64{10, 100, 500, 40_000}).Draw(t, "wait"),
			model.MaxPartitionFetchBytes: rapid.SampledFrom([]int64{32768, 1 << 20}).Draw(t, "cap"),
		}
		report := w.report()
		if _, err := json.Marshal(report); err != nil {
			t.Fatal(err)
		}
		if err := dialect.Check(w.client, report.Set); err != nil {
			t.Fatal(err)
		}
		if len(report.Set) == 0 {
			return
		}
		maps.Copy(w.settings, report.Set)
		minimum, wait := w.settings[model.FetchMinBytes], time.Duration(w.settings[model.FetchMaxWait])*time.Millisecond
		if minimum > 1 && (wait >= w.budget || minimum > w.settings[model.MaxPartitionFetchBytes]) {
			t.Fatalf("advised %v", report.Set)
		}
		if again := w.report(); len(again.Set) > 0 {
			t.Fatalf("advised %v, and then %v: %+v", report.Set, again.Set, again.Advice)
		}
	})
}

func TestEveryRuleHasAFileAndAPage(t *testing.T) {
	for _, rule := range rules.All() {
		for _, path := range []string{"rules/" + strings.NewReplacer("/", "_", "-", "_").Replace(rule.ID) + ".go", "../docs/rules/" + strings.ReplaceAll(rule.ID, "/", "-") + ".md"} {
			if _, err := os.Stat(path); err != nil {
				t.Error(err)
			}
		}
	}
}

func BenchmarkSearchOverAMillionBatches(b *testing.B) {
	w := chatty()
	w.brokers, w.members, w.partitions, w.rate = 3, 5, 60, 50_000
	snapshot := w.snapshot()
	sample := &snapshot.Trace.Topics["orders"].Recent
	for partition, batches := range sample.Partitions {
		for lap := range 99 {
			for _, batch := range batches {
				batch.At += time.Duration(lap+1) * sample.Span
				sample.Partitions[partition] = append(sample.Partitions[partition], batch)
			}
		}
	}
	sample.Span *= 100
	for b.Loop() {
		if report := reportOf(snapshot, w.budget); len(report.Set) == 0 {
			b.Fatal("no advice")
		}
	}
}
