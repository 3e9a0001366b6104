// Package replay predicts what fetch settings do to one consumer, by running
// traced batches through the broker's fetch rule and the client's fetch loop.
//
// Arithmetic on average rates is wrong for bursts: a broker answers when the
// stored bytes waiting for one consumer reach the minimum, or when the wait is
// over, so the outcome depends on when each batch arrives and on which broker.
package replay

import (
	"maps"
	"slices"
	"time"

	"github.com/polltune/polltune/model"
)

// Log is the sample of one partition that a consumer reads.
type Log struct {
	// Connection is the same for the logs that share a fetch; usually the serving broker's id.
	Connection int32
	Batches    []model.Batch
	Span       time.Duration
	// Speed plays the sample faster or slower, to match a rate measured over longer.
	Speed float64
}

// Traffic is what arrives for one consumer. It repeats after its span.
type Traffic struct {
	span    time.Duration
	streams []stream
	batches int
}

// stream is what arrives for one connection, in order of time.
type stream struct {
	arrivals   []arrival
	partitions int
}

type arrival struct {
	at           time.Duration
	bytes        int32
	records      int32
	partition    int32
	spreadMillis uint16
	// producer is the low byte of its id, which tells enough of them apart.
	producer uint8
	// released is set when a transaction's end, and not the batch's own arrival, gives the time.
	released bool
}

// mostRepeated bounds the batches made by repeating a short sample beside a long one.
const mostRepeated = 200_000

// NewTraffic merges a consumer's logs. Samples of unequal length are repeated to match.
func NewTraffic(logs []Log, readCommitted bool) *Traffic {
	traffic := &Traffic{span: commonSpan(logs)}
	runs := map[int32][][]arrival{}
	for _, log := range logs {
		run := log.arrivals(traffic.span, int32(len(runs[log.Connection])), readCommitted)
		runs[log.Connection] = append(runs[log.Connection], run)
		traffic.batches += len(run)
	}
	for _, connection := range slices.Sorted(maps.Keys(runs)) {
		merged := stream{arrivals: merge(runs[connection]), partitions: len(runs[connection])}
		joinRequests(merged)
		traffic.streams = append(traffic.streams, merged)
	}
	if joinBursts(traffic.streams); readCommitted {
		joinMarkers(traffic.streams)
	}
	return traffic
}

func (l Log) playedSpan() time.Duration { return time.Duration(float64(l.Span) / l.Speed) }

func commonSpan(logs []Log) time.Duration {
	longest, batches, perSecond := time.Millisecond, 0, 0.0
	for _, log := range logs {
		if len(log.Batches) > 0 && log.playedSpan() > 0 {
			longest = max(longest, log.playedSpan())
			batches += len(log.Batches)
			perSecond += float64(len(log.Batches)) / log.playedSpan().Seconds()
		}
	}
	if batches == 0 {
		return time.Second
	}
	most := float64(max(mostRepeated, 2*batches))
	return time.Duration(min(longest.Seconds(), most/perSecond) * float64(time.Second))
}

func (l Log) arrivals(span time.Duration, partition int32, readCommitted bool) []arrival {
	if len(l.Batches) == 0 || l.playedSpan() <= 0 {
		return nil
	}
	lap := make([]arrival, len(l.Batches))
	for i, batch := range l.Batches {
		lap[i] = arrival{at: batch.At, bytes: batch.Bytes, records: batch.Records, partition: partition, spreadMillis: batch.SpreadMillis, producer: uint8(batch.Producer)}
		if batch.Kind.Marker() {
			lap[i].records = 0
		}
	}
	if readCommitted {
		holdUntilStable(lap, l.Batches, l.Span)
	}
	for i := range lap {
		lap[i].at = time.Duration(float64(lap[i].at) / l.Speed)
	}
	run := lap
	// The slack absorbs rounding, which would otherwise start a second lap.
	for start := l.playedSpan(); start < span-time.Microsecond; start += l.playedSpan() {
		for _, next := range lap {
			next.at += start
			run = append(run, next)
		}
	}
	for len(run) > 0 && run[len(run)-1].at > span+time.Microsecond {
		run = run[:len(run)-1]
	}
	return run
}

// holdUntilStable delays each batch until every transaction before it has
// ended, and empties aborted batches. Their bytes still count towards the minimum.
// A trace is read uncommitted, so it has no list of aborted transactions, and each
// batch's fate and time come from its producer's next marker.
func holdUntilStable(lap []arrival, batches []model.Batch, span time.Duration) {
	markers := map[int64]model.Batch{}
	for i, batch := range slices.Backward(batches) {
		lap[i].released = batch.Kind != model.PlainBatch
		switch marker, ends := markers[batch.Producer]; {
		case batch.Kind.Marker():
			markers[batch.Producer] = batch
		case batch.Kind != model.TransactionalBatch:
		case !ends:
			lap[i].at = span
		case marker.Kind == model.AbortMarker:
			lap[i].at, lap[i].records = marker.At, 0
		default:
			lap[i].at = marker.At
		}
	}
	for i := 1; i < len(lap); i++ {
		lap[i].at = max(lap[i].at, lap[i-1].at)
	}
}

// merge joins sorted runs pairwise, which is several times quicker than sorting them.
func merge(runs [][]arrival) []arrival {
	if len(runs) == 1 {
		return runs[0]
	}
	left, right := merge(runs[:len(runs)/2]), merge(runs[len(runs)/2:])
	merged := make([]arrival, 0, len(left)+len(right))
	for len(left) > 0 && len(right) > 0 {
		if left[0].at <= right[0].at {
			merged, left = append(merged, left[0]), left[1:]
		} else {
			merged, right = append(merged, right[0]), right[1:]
		}
	}
	return append(append(merged, left...), right...)
}
