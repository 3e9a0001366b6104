package socket

import (
	"time"

	"github.com/polltune/polltune/dialect"
	"github.com/polltune/polltune/model"
)

// A broker serves one request of a connection at a time, so whatever else a client sends on a fetch
// connection waits for the fetch. Usually the prober then sees two requests without an answer. Sarama holds
// some back until the answer is in, and its heartbeats are too rare to be caught, so there sizes tell them too.
const (
	// fewestSightings is how often something must be seen before it is taken for a share of all the traffic.
	fewestSightings = 4
	// leastRequest is a request's length, header and shortest body.
	leastRequest = 20
	// delayedAck is the least time for which Linux holds back the ACK of a lone request.
	delayedAck = 40 * time.Millisecond
)

// flight is some requests that were sent.
type flight struct {
	segments uint32
	bytes    uint64
}

func (c counters) sent() flight { return flight{c.segmentsOut, c.written} }

// requests is the fewest that it can hold: each ends in a segment that is not full.
func (f flight) requests(mss uint32) int {
	if f.segments == 0 || f.bytes == 0 {
		return 0
	}
	return max(1, int(f.segments)-int(f.bytes/uint64(mss)))
}

// framing counts the requests in one connection's flights.
type framing struct {
	mss uint32
	// pieced is the size of a fetch that may be written in pieces, or 0.
	pieced uint64
}

// framingOf allows for librdkafka, which makes a TLS record, and so perhaps a segment,
// of each of a request's buffers. It has no sessions, so all its fetches have one size.
func (c *tracked) framingOf(target Target) framing {
	f := framing{mss: c.growth.mss}
	if !target.TLS || dialect.TraitsOf(target.Client).Java {
		return f
	}
	sizes, writes := map[uint64]int{}, 0
	for _, l := range c.looks {
		if l.quick && l.written > 0 {
			sizes[l.written]++
			writes++
		}
	}
	if size := commonest(sizes, func(n int) int { return n }); 2*sizes[size] > writes {
		f.pieced = size
	}
	return f
}

func (f framing) requests(sent flight) int {
	if sent.bytes <= f.pieced {
		return min(1, sent.requests(f.mss))
	}
	return sent.requests(f.mss)
}

// otherRequests is what a fetch connection carried besides fetches, between two readings.
type otherRequests struct {
	count model.Maybe[float64]
	// fetches is what remains of the requests.
	fetches float64
	// produced is their bytes, unless their responses showed that they are commits or heartbeats.
	produced float64
}

// others estimates them from the prober's looks. requests is all that the connection sent.
func (c *tracked) others(requests float64, elapsed time.Duration, target Target) otherRequests {
	if len(c.looks) == 0 {
		return otherRequests{fetches: requests}
	}
	f := c.framingOf(target)
	if f.pieced > 0 && c.growth.written%f.pieced == 0 && !c.mayShare {
		return otherRequests{count: model.Some(0.0), fetches: float64(c.growth.written / f.pieced)}
	}
	behind := max(f.overlapping(c.looks, requests), requests*f.pairedShare(c.looks))
	found := otherRequests{count: model.Some(behind), fetches: requests - behind}
	if !c.mayShare {
		return found
	}
	odd := c.oddSized(requests, elapsed, target.TLS)
	if odd.count.Value >= behind {
		return odd
	}
	// Such a client repeats one fetch, so requests of mixed sizes with no fetch to be made out are not a sign of few others.
	if !odd.count.Known && behind < busyRate*elapsed.Seconds() && dialect.TraitsOf(target.Client).SharedConnection {
		return odd
	}
	found.produced = odd.produced
	return found
}

// overlapping estimates how many of the requests were sent while another had no answer.
func (f framing) overlapping(looks []look, requests float64) float64 {
	var unanswered flight
	var waiting, seen, behind int
	for _, l := range looks {
		if l.received > 0 {
			seen, behind = seen+waiting, behind+max(0, waiting-1)
			// A response acknowledges all that the broker had by then.
			unanswered, waiting = l.unacknowledged, 0
		} else {
			unanswered = flight{unanswered.segments + l.segmentsOut, unanswered.bytes + l.written}
		}
		all := unanswered
		if l.unsent {
			all.segments++
		}
		waiting = max(waiting, f.requests(all))
	}
	seen, behind = seen+waiting, behind+max(0, waiting-1)
	if behind < fewestSightings {
		return float64(behind)
	}
	return requests * float64(behind) / float64(seen)
}

// pairedShare finds what overlapping misses once fetches wait long: a response is followed so soon by a fetch
// and another request that one look holds all three, and the broker's kernel acknowledges both at once.
// A burst of records also brings several requests to one look, but not to nearly every look.
func (f framing) pairedShare(looks []look) float64 {
	const nearlyAll = 0.8
	var waits, paired, requests int
	for i, l := range looks[:len(looks)-1] {
		if next := looks[i+1]; l.elapsed >= delayedAck || l.received == 0 || l.segmentsOut == 0 || next.segmentsOut+next.segmentsIn > 0 {
			continue
		}
		sent := f.requests(l.sent())
		waits, requests = waits+1, requests+sent
		if sent > 1 && l.pureAcks > 0 && l.unacknowledged.segments == 0 {
			paired++
		}
	}
	if paired < fewestSightings || float64(paired) < nearlyAll*float64(waits) {
		return 0
	}
	return float64(paired) / float64(requests)
}
