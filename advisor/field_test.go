package advisor

import (
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/polltune/polltune/model"
)

func TestMinimumAboveThePartitionCapIsFlaggedAndNeverAdvised(t *testing.T) {
	w := chatty()
	w.partitions, w.rate, w.recordBytes = 1, 3000, 1024
	advice := requireAdvice(t, w.with(model.Change{model.FetchMinBytes: 5 << 20}).report(), "fetch/min-caps-throughput")
	if advice.Severity != model.Critical || !strings.Contains(advice.Summary, "2 MiB/s") || advice.Set[model.FetchMinBytes] > 1<<20 || advice.Predicted.FallsBehind {
		t.Errorf("got %+v", advice)
	}
	if set := chatty().with(model.Change{model.MaxPartitionFetchBytes: 10_000}).report().Set; set[model.FetchMinBytes] != 8192 {
		t.Errorf("under a cap of 10,000 bytes, advised %v", set)
	}
}

func TestFullWaitsDespiteABacklogLowerAndNeverRaise(t *testing.T) {
	for _, partitionCap := range []int64{1 << 20, 16 << 20} {
		w := chatty().with(model.Change{model.FetchMinBytes: 10_000_000, model.FetchMaxWait: 15_000, model.MaxPartitionFetchBytes: partitionCap})
		w.partitions, w.backlog = 192, 100_000
		report := w.seen(model.SourceSocket, 1.0/15, 2_000_000).report()
		requireAdvice(t, report, "fetch/min-caps-throughput")
		if report.Set[model.FetchMinBytes] >= 10_000_000 || report.Set[model.FetchMaxWait] > 500 || len(report.Set) != 2 {
			t.Errorf("advised %v", report.Set)
		}
	}
}

func TestAnotherMembersBacklogOrLateCommitsAreNotBlamedOnTheMinimum(t *testing.T) {
	// Both members' fetches end by the wait, as they should at this traffic.
	w := chatty().with(pair(16384, 80))
	w.members, w.rate, w.backlog = 2, 400, 50_000
	lateCommits := w.seen(model.SourceSocket, 12.4, 7600).snapshot()
	otherFrozen := w.seen(model.SourceSocket, 12.4, 3000).snapshot()
	for i := range otherFrozen.Cluster.Groups[0].Partitions[:3] {
		otherFrozen.Cluster.Groups[0].Partitions[i].Backlog = model.BacklogNone
	}
	for _, snapshot := range []*model.Snapshot{lateCommits, otherFrozen} {
		if report := reportOf(snapshot, w.budget); len(report.Set) > 0 {
			t.Errorf("advised %v: %+v", report.Set, report.Advice)
		}
	}
}

func TestQuietTopicWithALargeMinimumGetsItLowered(t *testing.T) {
	w := chatty().with(model.Change{model.FetchMinBytes: 1_000_000, model.FetchMaxWait: 10_000})
	w.rate, w.recordBytes = 1, 170
	advice := requireAdvice(t, w.report(), "fetch/latency")
	if advice.Set[model.FetchMinBytes] != 1 || advice.Predicted.AddedWaitMaxSeconds != 0 || !strings.Contains(advice.Summary, "up to 10 s") && !strings.Contains(advice.Summary, "up to 9.") {
		t.Errorf("got %+v", advice)
	}
}

func TestWaitPastTheRequestTimeoutDependsOnTheClient(t *testing.T) {
	w := chatty().with(model.Change{model.FetchMaxWait: 40_000})
	w.rate = 0
	if advice := requireAdvice(t, w.report(), "fetch/timeout"); advice.Severity != model.Critical || advice.Set[model.FetchMaxWait] != 500 {
		t.Errorf("for Java: %+v", advice)
	}
	w.client = model.FranzGo
	if advice := w.report().Finding("fetch/timeout"); advice != nil {
		t.Errorf("franz-go adds the wait to its timeout, but got %+v", advice)
	}
}

func TestAdvisedWaitStaysShortWhateverTheBudget(t *testing.T) {
	w := chatty()
	w.budget, w.rate = time.Minute, 200
	if set := w.report().Set; set[model.FetchMaxWait] < 400 || set[model.FetchMaxWait] > 500 {
		t.Errorf("advised %v", set)
	}
	if set := w.with(model.Change{model.SessionTimeout: 600}).report().Set; len(set) == 0 || set[model.FetchMaxWait] > 300 {
		t.Errorf("with a session timeout of 600 ms, advised %v", set)
	}
}

func TestWaitThatCanDestabiliseTheGroupIsLowered(t *testing.T) {
	w := chatty()
	w.client, w.rate = model.Librdkafka, 0
	if advice := requireAdvice(t, w.with(model.Change{model.FetchMaxWait: 300_000}).report(), "fetch/timeout"); advice.Set[model.FetchMaxWait] != 500 {
		t.Errorf("got %+v", advice)
	}
}

func TestLongerWaitIsNotCalledFreeAndIsHeldBackWhenTrafficIsSkewed(t *testing.T) {
	w := chatty().with(model.Change{model.FetchMaxWait: 10})
	w.partitions, w.rate = 2, 10
	if advice := requireAdvice(t, w.report(), "fetch/idle"); !strings.Contains(advice.Price, "resumed") {
		t.Errorf("the price is %q", advice.Price)
	}
	w.weights = []float64{1, 0}
	if report := w.report(); len(report.Set) > 0 || !strings.Contains(report.Missing("fetch/idle"), "idle") {
		t.Errorf("with one idle partition: %v, %+v", report.Set, report.NotAssessed)
	}
}

func TestIdleConsumerGetsALongerWaitAndNotALargerMinimum(t *testing.T) {
	w := chatty()
	w.rate, w.brokers = 0, 3
	if advice := requireAdvice(t, w.with(model.Change{model.FetchMinBytes: 0}).report(), "fetch/idle"); !maps.Equal(advice.Set, model.Change{model.FetchMinBytes: 1}) {
		t.Errorf("for a minimum of 0: %v", advice.Set)
	}
	advice := requireAdvice(t, w.with(model.Change{model.FetchMaxWait: 20}).report(), "fetch/idle")
	if rate := advice.Predicted.FetchesPerSecond; !maps.Equal(advice.Set, model.Change{model.FetchMaxWait: 500}) || rate < 5.9 || rate > 6 {
		t.Errorf("for a wait of 20 ms: %v, %v fetches a second", advice.Set, rate)
	}
	if fault := requireAdvice(t, w.seen(model.SourceSocket, 900, 30).report(), "settings/not-in-effect"); !strings.Contains(fault.Evidence[0], "at fault") {
		t.Errorf("for far more idle fetches than the wait allows: %+v", fault)
	}
}

func TestRiskOfEvictionOutranksThroughputAdvice(t *testing.T) {
	w := chatty().with(model.Change{model.MaxPollRecords: 4, model.MaxPollInterval: 1000})
	report := w.seen(model.SourceApp, 1000, 940, polls(1.4, 4, 700*time.Millisecond)).report()
	want := model.Change{model.MaxPollRecords: 1, model.MaxPollInterval: 2000}
	if report.Advice[0].Rule != "poll/interval-risk" || report.Advice[0].Severity != model.Critical || !maps.Equal(report.Set, want) {
		t.Errorf("advised %v: %+v", report.Set, report.Advice)
	}
	if !strings.Contains(report.Missing("fetch/small"), "poll/interval-risk") {
		t.Errorf("not assessed: %+v", report.NotAssessed)
	}
	if advice := w.with(want).seen(model.SourceApp, 1, 940, polls(1.4, 1, 700*time.Millisecond)).report().Finding("poll/interval-risk"); advice != nil {
		t.Errorf("once applied: %+v", advice)
	}
}

func TestMoreRecordsPerPollOnlyWhenPollsAreFullAndProcessingIsKnown(t *testing.T) {
	w := chatty().with(model.Change{model.MaxPollRecords: 10, model.FetchMinBytes: 131072, model.FetchMaxWait: 80})
	w.client, w.rate = model.Spring, 8000
	if advice := requireAdvice(t, w.seen(model.SourceApp, 28, 134_000, polls(8000, 10, 20*time.Microsecond)).report(), "poll/full"); advice.Set[model.MaxPollRecords] != 100 {
		t.Errorf("got %+v", advice)
	}
	unknown := w.seen(model.SourceShadow, 28, 134_000, func(o *model.Observation) { o.RecordsPerPoll = model.Some(10.0) }).report()
	if len(unknown.Set) > 0 || !strings.Contains(unknown.Missing("poll/full"), "--attach") {
		t.Errorf("without processing time: %v, %+v", unknown.Set, unknown.NotAssessed)
	}
}

func TestBacklogBoundByThePartitionCapPointsThereWithItsMemoryCost(t *testing.T) {
	w := chatty().with(model.Change{model.MaxPollRecords: 2000})
	w.partitions, w.recordBytes, w.backlog = 1, 8192, 1_000_000
	report := w.seen(model.SourceApp, 50, 1<<20, polls(6400, 128, 10*time.Microsecond)).report()
	advice := requireAdvice(t, report, "fetch/backlog-bytes")
	if !maps.Equal(report.Set, model.Change{model.MaxPartitionFetchBytes: 4 << 20}) || !strings.Contains(advice.Price, "4 MiB of fetched data instead of 1 MiB, times the compression ratio") {
		t.Errorf("advised %v at the price %q", report.Set, advice.Price)
	}
	w.partitions, w.brokers = 120, 3
	if report := w.seen(model.SourceApp, 3, 40<<20, polls(15_000, 2000, 10*time.Microsecond)).report(); len(report.Set) > 0 {
		t.Errorf("a member that holds 120 MiB already was advised %v", report.Set)
	}
}

func TestLibrdkafkasPauseOnAFullQueueIsFound(t *testing.T) {
	w := chatty()
	w.client, w.backlog = model.Librdkafka, 1_000_000
	// Old versions do not start with the backoff setting, so only the queue is safe to change.
	advice := requireAdvice(t, w.with(model.Change{model.QueuedMaxKbytes: 25}).seen(model.SourceSocket, 1, 1_000_000).report(), "fetch/queue-backoff")
	if !maps.Equal(advice.Set, model.Change{model.QueuedMaxKbytes: 65536}) || !strings.Contains(advice.Price, "MiB") {
		t.Errorf("got %+v", advice)
	}
	advice = requireAdvice(t, w.with(model.Change{model.QueuedMaxKbytes: 25, model.FetchQueueBackoff: 1000}).seen(model.SourceSocket, 1, 1_000_000).report(), "fetch/queue-backoff")
	if !maps.Equal(advice.Set, model.Change{model.FetchQueueBackoff: 100}) || !strings.Contains(advice.Price, "CPU") {
		t.Errorf("got %+v", advice)
	}
	if advice := w.seen(model.SourceSocket, 0.2, 1_000_000).report().Finding("fetch/queue-backoff"); advice != nil {
		t.Errorf("a slow application with the usual queue got %+v", advice)
	}
}

func TestAdviceIsInTheClientsDialect(t *testing.T) {
	w := chatty()
	w.client = model.Librdkafka
	report := w.report()
	if !strings.Contains(report.Paste, "fetch.wait.max.ms=60") || strings.Contains(report.Paste, "max.poll") || report.Advice[0].Predicted.RecordsPerPoll != 0 {
		t.Errorf("for librdkafka:\n%s", report.Paste)
	}
	w.client = model.KafkaGo
	snapshot := w.snapshot()
	snapshot.Cluster.RoundTrip = model.Some(30 * time.Millisecond)
	if set := reportOf(snapshot, w.budget).Set; len(set) > 0 {
		t.Errorf("kafka-go on a slow link was advised %v", set)
	}
}

func TestConsumerBehindOnProcessingOrAQuotaGetsNoFetchAdvice(t *testing.T) {
	w := chatty()
	w.backlog = 1_000_000
	for cause, observed := range map[string]world{
		"handler": w.seen(model.SourceApp, 0.1, 6<<20, polls(990, 500, time.Millisecond)),
		"quota":   w.seen(model.SourceApp, 2, 6<<20, func(o *model.Observation) { o.Throttle = model.Some(time.Second) }),
	} {
		report := observed.report()
		if advice := requireAdvice(t, report, "consumer/behind"); !strings.Contains(advice.Summary, cause) || len(report.Set) > 0 {
			t.Errorf("behind on %s: %v, %+v", cause, report.Set, advice)
		}
	}
}

func TestLagComesFromTheBrokerEvenWhenTheApplicationIsSilent(t *testing.T) {
	w := chatty()
	w.partitions, w.backlog = 1, 100
	if lag := w.seen(model.SourceApp, 2, 30).report().Observed.LagOffsets; lag == nil || lag.Value != 100 || lag.Source != model.SourceGroup {
		t.Errorf("lag is %+v", lag)
	}
}
