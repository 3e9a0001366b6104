// Package linger replays a topic's traffic through the batching of Kafka's Java producer.
//
// A producer keeps an open batch for each partition. Once one has waited for
// linger.ms or is full, it sends every open batch for that partition's leader,
// so batches end together for each broker, not one by one. Records without a key
// stay with one partition until its batch has gone. The end of a transaction sends everything.
package linger

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/polltune/polltune/model"
)

const (
	// headerBytes is what a batch takes besides its records.
	headerBytes = 61
	// mostRecords bounds the work for one topic. Beyond it, only the start of the sample is replayed.
	mostRecords = 50_000
	// stickyRun is the least mean bytes sent to one partition in a row that marks records
	// without keys. Java stays for 16 KiB; timestamps in milliseconds blur each switch into several.
	stickyRun = 4 << 10
)

// Setting is a producer's linger.ms and batch.size.
type Setting struct {
	Linger     time.Duration
	BatchBytes int
}

// Producer is what one producer id sent to a topic during Span.
type Producer struct {
	ID                      int64
	Span                    time.Duration
	Batches, Records, Bytes int

	events []event
	sticky bool
}

// event is one record being sent, or the end of a transaction.
type event struct {
	at        time.Duration
	partition int32
	bytes     int32
}

const endOfTransaction = -1

// Producers divides a sample by producer id, in order of id. Those without one are counted together.
func Producers(sample *model.Sample) []*Producer {
	span := sample.Span
	if records := sample.Rate() * span.Seconds(); records > mostRecords {
		span = time.Duration(float64(span) * mostRecords / records)
	}
	byID := map[int64]*Producer{}
	// A burst can put all records at the start.
	room := 4 * mostRecords
	for _, partition := range slices.Sorted(maps.Keys(sample.Partitions)) {
		for _, batch := range sample.Partitions[partition] {
			if batch.At > span {
				break
			}
			if room -= int(batch.Records); room < 0 {
				return nil
			}
			if byID[batch.Producer] == nil {
				byID[batch.Producer] = &Producer{ID: batch.Producer, Span: span}
			}
			byID[batch.Producer].add(partition, batch)
		}
	}
	producers := slices.SortedFunc(maps.Values(byID), func(a, b *Producer) int { return cmp.Compare(a.ID, b.ID) })
	producers = slices.DeleteFunc(producers, func(p *Producer) bool { return p.Records == 0 })
	for _, p := range producers {
		slices.SortFunc(p.events, func(a, b event) int { return cmp.Compare(a.at, b.at) })
		p.sticky = p.ID != model.NoProducer && p.staysWithPartitions()
	}
	return producers
}

// add spaces a batch's records evenly between its first timestamp and its last.
func (p *Producer) add(partition int32, batch model.Batch) {
	if batch.Kind.Marker() {
		p.events = append(p.events, event{at: batch.At, partition: endOfTransaction})
		return
	}
	p.Batches, p.Records, p.Bytes = p.Batches+1, p.Records+int(batch.Records), p.Bytes+int(batch.Bytes)
	step := time.Duration(batch.SpreadMillis) * time.Millisecond / time.Duration(max(1, batch.Records-1))
	for i := range batch.Records {
		p.events = append(p.events, event{batch.At - time.Duration(i)*step, partition, max(1, (batch.Bytes-headerBytes)/batch.Records)})
	}
}

// staysWithPartitions reports long runs to one partition that the partitions' shares do not explain.
func (p *Producer) staysWithPartitions() bool {
	counts := map[int32]float64{}
	switches, last := -1.0, int32(endOfTransaction)
	for _, e := range p.events {
		if e.partition == endOfTransaction {
			continue
		}
		if counts[e.partition]++; e.partition != last {
			switches, last = switches+1, e.partition
		}
	}
	byChance := float64(p.Records)
	for _, count := range counts {
		byChance -= count * count / float64(p.Records)
	}
	return switches < byChance/3 && float64(p.Bytes) >= stickyRun*switches
}

// Result is what a setting makes of a producer's records.
type Result struct {
	Batches int
	// Wait adds up the time that each record spent in an open batch.
	Wait time.Duration
}

// request holds the open batches for one broker.
type request struct {
	due time.Duration
	// bytes holds the size of each partition's batch.
	bytes   map[int32]int
	records int
	// arrivals is the sum of the records' times.
	arrivals time.Duration
}

func (r *request) send(at time.Duration, result *Result) {
	result.Batches += len(r.bytes)
	result.Wait += time.Duration(r.records)*min(at, r.due) - r.arrivals
	clear(r.bytes)
	r.records, r.arrivals = 0, 0
}

// Replay batches the producer's records anew. leader gives the broker of a partition.
func (p *Producer) Replay(setting Setting, leader func(partition int32) int32) Result {
	var result Result
	requests := map[int32]*request{}
	for _, e := range p.events {
		if e.partition == endOfTransaction {
			for _, r := range requests {
				r.send(e.at, &result)
			}
			continue
		}
		if p.sticky {
			e.partition = 0
		}
		broker := leader(e.partition)
		r := requests[broker]
		if r == nil {
			r = &request{bytes: map[int32]int{}}
			requests[broker] = r
		}
		if e.at >= r.due || headerBytes+r.bytes[e.partition]+int(e.bytes) > setting.BatchBytes {
			r.send(e.at, &result)
		}
		if r.records == 0 {
			r.due = e.at + setting.Linger
		}
		r.bytes[e.partition] += int(e.bytes)
		r.records, r.arrivals = r.records+1, r.arrivals+e.at
	}
	for _, r := range requests {
		r.send(r.due, &result)
	}
	return result
}
