package socket

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/polltune/polltune/model"
)

func TestProducesAreToldFromCommits(t *testing.T) {
	smallReply, wideCommit := exchange{request: 185, response: 66, pieces: 1}, exchange{request: 6100, response: 730, pieces: 1}
	for name, c := range map[string]struct {
		commits, produces uint32
		commit, produce   exchange
	}{
		"a commit after every poll":         {20_000, 0, commit, produce},
		"franz-go's wide commits":           {2, 0, wideCommit, produce},
		"replies beside auto-commit":        {2, 1000, commit, produce},
		"small replies beside auto-commit":  {2, 1000, commit, smallReply},
		"small replies beside many commits": {1000, 1000, commit, smallReply},
		"a few replies":                     {2, 20, commit, smallReply},
		"replies without acks":              {1000, 1000, commit, exchange{request: 185}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 0)
			w.process(300, 1, "stranger")
			fetch, group, producer, stranger := w.dial(appPID, broker), w.dial(appPID, broker), w.dial(appPID, broker), w.dial(300, broker)
			if first := w.read().Connections; first.Produces.Known || first.OtherRequests.Known {
				t.Errorf("the first reading has rates: %+v", first)
			}
			fetch.carry(1000, smallFetch)
			group.carry(c.commits, c.commit).carry(3, heartbeat)
			producer.carry(c.produces, c.produce)
			stranger.carry(500, produce)
			rate := float64(c.produces) / interval.Seconds()
			seen := w.read().Connections
			if seen.Produces != model.Some(rate) || seen.ProducedBytes != model.Some(rate*float64(c.produce.request)) || seen.OtherRequests.Known {
				t.Errorf("got %+v, want %v produces a second, and other requests unknown without a look", seen, rate)
			}
		})
	}
}

func TestOtherRequestsAreFoundInLooks(t *testing.T) {
	step := func(sent, unacknowledged flight, received uint64, acks uint32) look {
		return look{counters{
			segmentsOut: sent.segments, written: sent.bytes, unacknowledged: unacknowledged,
			received: received, segmentsIn: uint32(min(1, received)), pureAcks: acks, mss: smallMSS,
		}, 5 * time.Millisecond, true}
	}
	none, fetch, pair, long := flight{}, flight{1, 257}, flight{2, 466}, flight{3, 2804}
	quiet, nagled := step(none, none, 0, 0), step(flight{1, 108}, flight{1, 108}, 50, 0)
	nagled.unsent = true
	for name, c := range map[string]struct {
		cycle      []look
		share, tls bool
		// Each cycle has so many requests, of which so many are no fetches.
		requests, others float64
	}{
		"fetches in turn":             {[]look{step(fetch, fetch, 700, 0), quiet}, false, false, 1, 0},
		"several fetches in one look": {[]look{step(flight{3, 771}, fetch, 2100, 1), quiet}, false, false, 3, 0},
		"a fetch of three segments":   {[]look{step(flight{3, 3359}, none, 0, 1), step(none, none, 9000, 0)}, false, false, 1, 0},
		"a fetch in TLS pieces":       {[]look{step(pair, pair, 700, 0), quiet}, false, true, 1, 0},
		"two in flight":               {[]look{step(pair, pair, 700, 0), quiet}, false, false, 2, 1},
		"one after the other":         {[]look{step(fetch, none, 0, 1), step(flight{1, 54}, none, 0, 1), step(none, none, 700, 0)}, false, false, 2, 1},
		"two acknowledged at once":    {[]look{step(long, none, 9000, 2), quiet}, false, false, 2, 1},
		"one held back by the kernel": {[]look{nagled, step(fetch, fetch, 50, 0)}, false, false, 3, 1},
		"commits in turn":             {[]look{step(fetch, fetch, 66, 0), step(flight{2, 418}, none, 900, 0)}, true, false, 3, 2},
		"a paused partition":          {[]look{step(fetch, fetch, 700, 0), step(fetch, fetch, 700, 0), step(flight{1, 224}, none, 700, 0)}, true, false, 3, 0},
	} {
		t.Run(name, func(t *testing.T) {
			const cycles = 100
			connection := tracked{looks: slices.Repeat(c.cycle, cycles), mayShare: c.share}
			connection.mss, connection.growth.mss = smallMSS, smallMSS
			var elapsed time.Duration
			for _, l := range connection.looks {
				connection.growth.segmentsOut += l.segmentsOut
				connection.growth.written += l.written
				elapsed += l.elapsed
			}
			got := connection.others(cycles*c.requests, elapsed, Target{TLS: c.tls})
			if !got.count.Known || math.Abs(got.count.Value-cycles*c.others) > 2 || math.Abs(got.fetches-cycles*(c.requests-c.others)) > 2 {
				t.Errorf("got %+v, want %v of %v", got, cycles*c.others, cycles*c.requests)
			}
		})
	}
}

func TestOneLookShowsTheSizeOfOtherRequestsOnlyIfItIsUnlikeAFetchs(t *testing.T) {
	sent := func(segments uint32, bytes, received uint64) look {
		return look{counters: counters{segmentsOut: segments, written: bytes, received: received, mss: smallMSS}, elapsed: 5 * time.Millisecond}
	}
	for name, c := range map[string]struct {
		bytes       uint64
		least, most float64
	}{
		"a commit and a heartbeat among 48 fetches, whose mean is whole by chance": {50 * 252, 0, 2},
		"50 produce requests": {50 * 560, 25, 50},
	} {
		connection := tracked{looks: append(slices.Repeat([]look{sent(1, 257, 0), sent(0, 0, 700)}, 100), sent(50, c.bytes, 35000)), mayShare: true}
		connection.mss, connection.growth = smallMSS, counters{segmentsOut: 150, written: 100*257 + c.bytes, mss: smallMSS}
		if got := connection.others(150, 201*5*time.Millisecond, Target{}); got.count.Value < c.least || got.count.Value > c.most {
			t.Errorf("%s: got %+v, want %v to %v other requests", name, got, c.least, c.most)
		}
	}
}

func TestSaramasRequestsAreUnknownWhereNoFetchStandsOut(t *testing.T) {
	burst := look{counters: counters{segmentsOut: 7, written: 5000, segmentsIn: 7, received: 9000, mss: smallMSS}, elapsed: 50 * time.Millisecond}
	connection := tracked{looks: slices.Repeat([]look{burst}, 100), mayShare: true}
	connection.mss, connection.growth = smallMSS, counters{segmentsOut: 700, written: 500_000, segmentsIn: 700, received: 900_000, mss: smallMSS}
	if got := connection.others(700, 5*time.Second, Target{Client: model.Sarama}); got.count.Known {
		t.Errorf("got %+v, want no count", got)
	}
}
