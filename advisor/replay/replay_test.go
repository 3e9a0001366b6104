package replay

import (
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/polltune/polltune/dialect"
	"github.com/polltune/polltune/model"
)

const ms = time.Millisecond

// every returns ten seconds in which a number of batches arrive together once a period.
func every(period time.Duration, together int, bytes, records int32) Log {
	log := Log{Span: 10 * time.Second, Speed: 1}
	for at := period / 2; at < log.Span; at += period {
		for range together {
			log.Batches = append(log.Batches, model.Batch{At: at, Bytes: bytes, Records: records, Producer: model.NoProducer})
		}
	}
	return log
}

func consumer(minimum int64, wait time.Duration) Consumer {
	return Consumer{MinBytes: minimum, MaxWait: wait, MaxBytes: 50 << 20, PartitionMaxBytes: 1 << 20, MaxPollRecords: 500}
}

func replayOf(c Consumer, logs ...Log) Result { return NewTraffic(logs, false).Replay(c, 1) }

func requireNear(t *testing.T, what string, got, want float64) {
	t.Helper()
	if math.Abs(got-want) > 0.03*want {
		t.Errorf("%s is %.4g, want %.4g", what, got, want)
	}
}

func TestFetchEndsAtTheMinimumOrTheWait(t *testing.T) {
	steady := every(ms, 1, 500, 1)
	filled := replayOf(consumer(10_000, 100*ms), steady)
	requireNear(t, "the rate of fetches that fill", filled.Fetches, 50)
	requireNear(t, "their wait", filled.WaitP99.Seconds(), 0.019)
	requireNear(t, "the rate of fetches that wait", replayOf(consumer(1<<20, 100*ms), steady).Fetches, 10)
	requireNear(t, "the idle rate", replayOf(consumer(1, 20*ms), Log{Span: time.Second, Speed: 1}).Fetches, 49)
}

func TestMinimumCountsForEachBroker(t *testing.T) {
	first, second := every(ms, 1, 500, 1), every(ms, 1, 500, 1)
	together := replayOf(consumer(20_000, 100*ms), first, second)
	second.Connection = 1
	apart := replayOf(consumer(20_000, 100*ms), first, second)
	requireNear(t, "the wait on two brokers over that on one", apart.WaitMax.Seconds()/together.WaitMax.Seconds(), 39.0/19)
}

func TestBurstsAreNotAveraged(t *testing.T) {
	// The same bytes a second as above: one full fetch and two empty ones for each burst.
	bursts := replayOf(consumer(10_000, 100*ms), every(250*ms, 250, 500, 1))
	requireNear(t, "the fetch rate", bursts.Fetches, 12)
	requireNear(t, "records per poll", bursts.Records/bursts.Polls, 250)
}

func TestBatchesOfOneProduceRequestArriveTogether(t *testing.T) {
	// Each 20 ms a producer sends three partitions, whose last records are 2 ms apart. Two would meet the minimum.
	var logs []Log
	for partition := range 3 {
		log := every(20*ms, 1, 5000, 10)
		for i := range log.Batches {
			log.Batches[i].At += time.Duration(partition) * 2 * ms
			log.Batches[i].SpreadMillis = 12
		}
		logs = append(logs, log)
	}
	requireNear(t, "the fetch rate", replayOf(consumer(10_000, 100*ms), logs...).Fetches, 50)
}

func TestPartitionAtItsCapDoesNotEndTheWait(t *testing.T) {
	trapped := consumer(5<<20, 500*ms)
	result := replayOf(trapped, every(ms, 1, 4096, 1))
	requireNear(t, "throughput", result.Bytes, 2<<20)
	if !result.FallsBehind || replayOf(consumer(1<<20, 500*ms), every(ms, 1, 4096, 1)).FallsBehind {
		t.Error("only the minimum above the cap should fall behind")
	}
}

func TestBrokersThatAnswerTogetherShareSomePollsButNotAll(t *testing.T) {
	var logs []Log
	for broker := range int32(3) {
		log := every(50*ms, 1, 40_000, 44)
		// The trace has seen them in successive polls.
		for i := range log.Batches {
			log.Batches[i].At += time.Duration(broker) * 3 * ms
		}
		log.Connection = broker
		logs = append(logs, log)
	}
	// The Java consumer makes 2.2 polls for such a burst.
	if polls := replayOf(consumer(16_384, 75*ms), logs...).Polls / 20; polls < 2 || polls > 2.4 {
		t.Errorf("%.2f polls for each burst", polls)
	}
}

func TestPollsSliceAResponse(t *testing.T) {
	result := replayOf(consumer(1, 500*ms), every(100*ms, 1, 100_000, 1200))
	requireNear(t, "polls for each fetch", result.Polls/result.Fetches, 3)
}

func TestOldJavaClientLeavesABufferedPartitionWaiting(t *testing.T) {
	// The busy partition's next batch comes while a fetch for only the idle one is parked.
	busy, idle := every(50*ms, 1, 100_000, 1200), Log{Span: 10 * time.Second, Speed: 1}
	old := consumer(1, 500*ms)
	old.Loop = dialect.AroundBuffered
	if before, since := replayOf(old, busy, idle).WaitMax, replayOf(consumer(1, 500*ms), busy, idle).WaitMax; before < 400*ms || since > ms {
		t.Errorf("the longest wait is %s up to Java 3.9 and %s from 4.0", before, since)
	}
}

func TestProcessingHoldsBackSomeLoopsAndNotOthers(t *testing.T) {
	slow := consumer(1, 500*ms)
	slow.PerPoll = 10 * ms
	for loop, want := range map[dialect.Loop]float64{dialect.WhenDrained: 100, dialect.AfterProcessing: 98.5, dialect.InBackground: 1000} {
		slow.Loop = loop
		requireNear(t, "the fetch rate", replayOf(slow, every(ms, 1, 500, 1)).Fetches, want)
	}
}

func TestReadCommittedSeesATransactionWhenItEnds(t *testing.T) {
	log := every(10*ms, 1, 500, 1)
	for i := range log.Batches {
		log.Batches[i].Kind = model.TransactionalBatch
		if i%10 == 9 {
			log.Batches[i].Kind = model.CommitMarker
		}
		if i%20 == 19 {
			log.Batches[i].Kind = model.AbortMarker
		}
	}
	committed := NewTraffic([]Log{log}, true).Replay(consumer(1, 500*ms), 1)
	requireNear(t, "the fetch rate", committed.Fetches, 10)
	requireNear(t, "the committed records", committed.Records, 45)
	requireNear(t, "all records", replayOf(consumer(1, 500*ms), log).Records, 90)
}

func TestShortSampleIsRepeatedBesideALongOne(t *testing.T) {
	short := every(ms, 1, 500, 1)
	short.Batches, short.Span = short.Batches[:100], 100*ms
	requireNear(t, "the records", replayOf(consumer(10_000, 100*ms), short, every(100*ms, 1, 500, 1)).Records, 1010)
}

func TestNothingIsLostAndNoRecordOutwaitsTheWait(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var logs []Log
		var offered float64
		for range rapid.IntRange(1, 3).Draw(t, "partitions") {
			log := every(time.Duration(rapid.IntRange(20, 900).Draw(t, "period"))*ms, rapid.IntRange(1, 5).Draw(t, "together"), rapid.Int32Range(70, 9000).Draw(t, "bytes"), 1)
			log.Connection = rapid.Int32Range(0, 1).Draw(t, "broker")
			logs, offered = append(logs, log), offered+float64(len(log.Batches))/10
		}
		c := consumer(rapid.Int64Range(1, 1<<20).Draw(t, "minimum"), time.Duration(rapid.IntRange(10, 500).Draw(t, "wait"))*ms)
		result := replayOf(c, logs...)
		if result.FallsBehind || math.Abs(result.Records-offered) > 0.1*offered || result.WaitMax > c.MaxWait+2*ms || result.WaitP99 > result.WaitMax {
			t.Fatalf("offered %v records a second: %+v", offered, result)
		}
	})
}

func TestATransactionEndsInAllItsPartitionsAtOnce(t *testing.T) {
	var logs []Log
	for partition := range time.Duration(3) {
		log := Log{Span: 10 * time.Second, Speed: 1}
		for at := time.Duration(0); at < log.Span; at += 50 * ms {
			log.Batches = append(log.Batches, model.Batch{At: at, Bytes: 9000, Records: 9, Kind: model.TransactionalBatch},
				model.Batch{At: at + (40+4*partition)*ms, Bytes: 78, Records: 1, Kind: model.CommitMarker})
		}
		logs = append(logs, log)
	}
	requireNear(t, "the fetch rate", NewTraffic(logs, true).Replay(consumer(8192, 100*ms), 1).Fetches, 20)
	logs[1].Connection, logs[2].Connection = 1, 2
	if spread := NewTraffic(logs, true).Replay(consumer(8192, 100*ms), 1); spread.Polls > 0.85*spread.Fetches {
		t.Errorf("on three brokers, some responses must share a poll: %+v", spread)
	}
}

func TestShortTransactionsStayApart(t *testing.T) {
	log := every(2*ms, 1, 500, 1)
	for i := range log.Batches {
		log.Batches[i].Kind = []model.BatchKind{model.TransactionalBatch, model.CommitMarker}[i%2]
	}
	requireNear(t, "the fetch rate", NewTraffic([]Log{log}, true).Replay(consumer(1, 500*ms), 1).Fetches, 250)
}

func TestSomeClientsFetchFromNoBrokerWhileTheyHoldRecords(t *testing.T) {
	busy, quiet := every(time.Second, 1, 500_000, 1000), every(10*ms, 1, 500, 1)
	quiet.Connection = 1
	slow := consumer(1, 500*ms)
	slow.MaxPollRecords, slow.PerRecord = 10, 500*time.Microsecond
	each := replayOf(slow, busy, quiet)
	slow.Loop = dialect.WhenAllDrained
	if all := replayOf(slow, busy, quiet); all.WaitMax < 400*ms || all.Fetches > each.Fetches || all.FallsBehind {
		t.Errorf("%+v, against %+v for each broker apart", all, each)
	}
}
