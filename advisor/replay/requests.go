package replay

import (
	"cmp"
	"slices"
	"time"
)

const (
	// widestRequest is how far apart the last timestamps of one request's batches can lie in a usable trace.
	widestRequest = 10 * time.Millisecond
	// timestampStep covers rounding to milliseconds at both ends of a gap.
	timestampStep = 2 * time.Millisecond
)

// request is the batches that one producer sent to one broker at once.
type request struct {
	first, last time.Duration
	batched     bool
}

// joinRequests gives the batches of one produce request one arrival. A producer
// that batches sends all its partitions on a broker together, but each batch is
// stamped by its own last record. Left apart, they would let a fetch end in the
// middle of a request, and the rest of it wait for the next.
func joinRequests(s stream) {
	if !slices.ContainsFunc(s.arrivals, func(a arrival) bool { return a.records > 1 && !a.released }) {
		return
	}
	var (
		// Request 0 is none.
		requests = make([]request, 1, 1+len(s.arrivals)/2)
		member   = make([]int32, len(s.arrivals))
		open     [256]int32
		holder   = make([]int32, s.partitions)
	)
	for i, batch := range s.arrivals {
		id := open[batch.producer]
		filling := batch.at - time.Duration(batch.spreadMillis)*time.Millisecond
		// A request holds one batch of a partition, and its batches fill at the same time.
		if r := requests[id]; id == 0 || holder[batch.partition] == id || filling > r.last+timestampStep || batch.at > r.first+widestRequest {
			id, requests = int32(len(requests)), append(requests, request{first: batch.at})
		}
		r := &requests[id]
		r.last, r.batched = batch.at, r.batched || batch.records > 1
		open[batch.producer], holder[batch.partition], member[i] = id, id, id
	}
	for i, id := range member {
		if requests[id].batched {
			s.arrivals[i].at = requests[id].last
		}
	}
	s.sort()
}

// joinBursts makes a burst of batches reach all brokers at once. A trace sees them a poll or two
// apart, which is far more than decides whether their responses share one of the consumer's polls.
func joinBursts(streams []stream) {
	if len(streams) < 2 {
		return
	}
	// next indexes each stream's first batch after the last burst.
	next := make([]int, len(streams))
	for previous := -never / 2; ; {
		first := never
		for i, s := range streams {
			if next[i] < len(s.arrivals) {
				first = min(first, s.arrivals[next[i]].at)
			}
		}
		if first == never {
			return
		}
		alone := first-previous > 2*widestRequest
		for i, s := range streams {
			var early time.Duration
			for from := next[i]; next[i] < len(s.arrivals) && s.arrivals[next[i]].at <= first+widestRequest; next[i]++ {
				batch := &s.arrivals[next[i]]
				if previous = max(previous, batch.at); alone && next[i] == from && batch.records > 1 && !batch.released {
					early = batch.at - first
				}
				batch.at -= early
			}
		}
	}
}

// joinMarkers ends a transaction in all its partitions at once. Its coordinator sends the markers
// to every broker together, though a trace times each apart.
func joinMarkers(streams []stream) {
	type end struct{ traced, joined time.Duration }
	// release is a batch that a transaction's end makes readable, and the end last seen in its partition.
	type release struct {
		*arrival
		partition *end
	}
	var releases []release
	for _, s := range streams {
		partitions := make([]end, s.partitions)
		for i := range s.arrivals {
			if batch := &s.arrivals[i]; batch.released {
				releases = append(releases, release{batch, &partitions[batch.partition]})
			}
		}
	}
	slices.SortFunc(releases, func(a, b release) int { return cmp.Compare(b.at, a.at) })
	var ends [256]time.Duration
	for _, r := range releases {
		// A transaction ends once in each partition.
		joined := &ends[r.producer]
		if *joined == 0 || *joined-r.at > widestRequest || r.partition.joined == *joined && r.partition.traced != r.at {
			*joined = r.at
		}
		*r.partition, r.at = end{r.at, *joined}, *joined
	}
	for _, s := range streams {
		s.sort()
	}
}

// sort has work only where several producers send at once.
func (s stream) sort() {
	if byTime := func(a, b arrival) int { return cmp.Compare(a.at, b.at) }; !slices.IsSortedFunc(s.arrivals, byTime) {
		slices.SortStableFunc(s.arrivals, byTime)
	}
}
