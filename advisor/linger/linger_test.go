package linger

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/polltune/polltune/model"
)

const recordBytes = 400

// traffic is 10 s of single records at random times, from one producer.
func traffic(rate float64, partition func(record int, random *rand.Rand) int32) *model.Sample {
	random := rand.New(rand.NewPCG(1, 2))
	sample := &model.Sample{Span: 10 * time.Second, Partitions: map[int32][]model.Batch{}}
	for i, at := 0, time.Duration(0); at < sample.Span; i++ {
		p := partition(i, random)
		sample.Partitions[p] = append(sample.Partitions[p], model.Batch{At: at, Producer: 7, Bytes: headerBytes + recordBytes, Records: 1})
		at += time.Duration(random.ExpFloat64() / rate * float64(time.Second))
	}
	return sample
}

func keyed(_ int, random *rand.Rand) int32 { return random.Int32N(6) }

func oneBroker(int32) int32 { return 1 }

func ownBroker(partition int32) int32 { return partition }

func TestReplayAgreesWithTheArithmeticOfRandomArrivals(t *testing.T) {
	const linger = 20 * time.Millisecond
	for _, c := range []struct {
		name   string
		sample *model.Sample
		leader func(int32) int32
		size   int
		want   float64
	}{
		{"each partition lingers alone on its own broker", traffic(600, keyed), ownBroker, 64 << 10, 1 + 100*0.02},
		// 13 records go at once, into as many of 6 partitions as they hit.
		{"one broker's batches leave together", traffic(600, keyed), oneBroker, 64 << 10, 13 / (6 - 5*math.Exp(-2))},
		{"records without keys share a batch", traffic(2000, func(i int, _ *rand.Rand) int32 { return int32(i / 36 % 6) }), ownBroker, 64 << 10, 1 + 2000*0.02},
		{"a full batch leaves early", traffic(4000, func(int, *rand.Rand) int32 { return 0 }), oneBroker, headerBytes + 10*recordBytes, 10},
	} {
		p := Producers(c.sample)[0]
		result := p.Replay(Setting{linger, c.size}, c.leader)
		if got := float64(p.Records) / float64(result.Batches); math.Abs(got/c.want-1) > 0.04 {
			t.Errorf("%s: %.2f records a batch, want %.2f", c.name, got, c.want)
		}
		if mean := result.Wait / time.Duration(p.Records); mean <= 0 || mean > linger {
			t.Errorf("%s: records wait %s", c.name, mean)
		}
	}
}

func TestTheEndOfATransactionSendsItsBatch(t *testing.T) {
	sample := &model.Sample{Span: time.Second, Partitions: map[int32][]model.Batch{}}
	for at := time.Duration(0); at < sample.Span; at += 4 * time.Millisecond {
		sample.Partitions[0] = append(sample.Partitions[0],
			model.Batch{At: at, Bytes: 400, Records: 1, Kind: model.TransactionalBatch},
			model.Batch{At: at + time.Millisecond, Bytes: 78, Records: 1, Kind: model.CommitMarker})
	}
	p := Producers(sample)[0]
	if result := p.Replay(Setting{20 * time.Millisecond, 64 << 10}, oneBroker); p.Records != 250 || result.Batches != 250 {
		t.Errorf("%d records went in %d batches", p.Records, result.Batches)
	}
}

func TestOnlyTheStartOfALargeSampleIsReplayed(t *testing.T) {
	p := Producers(traffic(20_000, keyed))[0]
	if rate := float64(p.Records) / p.Span.Seconds(); p.Records > 1.1*mostRecords || math.Abs(rate/20_000-1) > 0.03 {
		t.Errorf("%d records in %s", p.Records, p.Span)
	}
}
