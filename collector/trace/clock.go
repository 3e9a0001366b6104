package trace

import (
	"context"
	"slices"
	"time"

	"github.com/polltune/polltune/collector/logread"
	"github.com/polltune/polltune/model"
)

const (
	// clockSpread is how unevenly timestamps may trail arrival and still stand
	// for it. The Java producer's default linger alone spreads them by 5 ms.
	clockSpread = 6 * time.Millisecond
	// clockSkew is how far timestamps may be from our clock and still tell the time of day.
	clockSkew = 5 * time.Second

	probedPartitions = 4
	probeShare       = 0.1
	largestProbe     = 128 << 10
)

// delays bounds arrival less timestamp for each probed batch.
type delays struct{ least, most []time.Duration }

// checkClocks reads some of the batches that watch saw arrive, and decides for
// each topic whether its timestamps tell arrival.
func (s *sampling) checkClocks(ctx context.Context, topics []*topic) {
	var probes []*offsetRange
	seen := map[*topic]*delays{}
	for _, t := range where(topics, everyTopic) {
		t.clock, t.delay = model.UncheckedTimestamps, model.Some[time.Duration](0)
		probed := 0
		for _, tp := range t.partitions {
			steps := t.growth[tp.Partition]
			if from, to := steps[0].end, steps[len(steps)-1].end; to > from && probed < probedPartitions {
				probed++
				seen[t] = &delays{}
				probes = append(probes, &offsetRange{topic: t, TopicPartition: tp, from: from, to: to, visit: func(batch logread.Batch) {
					seen[t].add(steps[stepOf(steps, batch.BaseOffset())], batch)
				}})
			}
		}
	}
	s.probe(ctx, probes)
	for t, found := range seen {
		t.clock, t.delay = found.verdict()
	}
}

func (d *delays) add(seen step, batch logread.Batch) {
	// A marker carries the broker's clock, not the producer's.
	if !batch.Kind().Marker() {
		stamp := time.UnixMilli(batch.MaxTimestamp())
		d.least = append(d.least, seen.after.Sub(stamp))
		d.most = append(d.most, seen.by.Sub(stamp))
	}
}

func (d *delays) verdict() (model.Clock, model.Maybe[time.Duration]) {
	if len(d.most) == 0 {
		return model.UncheckedTimestamps, model.Some[time.Duration](0)
	}
	slices.Sort(d.least)
	slices.Sort(d.most)
	tenth := len(d.most) / 10
	earliest, latest := d.most[tenth], d.least[len(d.least)-1-tenth]
	if earliest.Abs() > clockSkew || latest.Abs() > clockSkew {
		return model.LiveArrival, model.Maybe[time.Duration]{}
	}
	typical := model.Some(d.most[len(d.most)/2])
	if latest-earliest > clockSpread {
		return model.LiveArrival, typical
	}
	return model.CheckedTimestamps, typical
}

// probe reads the start of each range, which also weighs the topic's records.
func (s *sampling) probe(ctx context.Context, ranges []*offsetRange) {
	_, available := s.reader.Available()
	size := min(largestProbe, probeShare*float64(available)/float64(max(1, len(ranges))))
	type weight struct{ bytes, offsets float64 }
	weights := map[*topic]weight{}
	for _, r := range ranges {
		visit := r.visit
		r.probeBytes = max(logread.HeaderSize, int32(size))
		r.visit = func(batch logread.Batch) {
			sum := weights[r.topic]
			weights[r.topic] = weight{sum.bytes + float64(len(batch)), sum.offsets + float64(batch.NextOffset()-batch.BaseOffset())}
			if visit != nil {
				visit(batch)
			}
		}
	}
	s.read(ctx, ranges)
	for t, sum := range weights {
		t.bytesPerOffset = model.Ratio(model.Some(sum.bytes), model.Some(sum.offsets))
	}
}
