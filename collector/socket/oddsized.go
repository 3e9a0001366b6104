package socket

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/polltune/polltune/model"
)

// wholePartitions reports that two fetch requests could differ by so many bytes.
// A partition takes 28 in versions 9 to 11, and 33 since.
func wholePartitions(bytes int64) bool { return bytes%28 == 0 || bytes%33 == 0 }

// answers is what followed the requests of one size.
type answers struct {
	// long and short count the responses that were, and were not, most of the request's length.
	// Without a session, even an empty fetch has a long one.
	long, short int
	// ofGroup counts those too short for a produce request's.
	ofGroup int
}

func answersBySize(looks []look, tls bool) map[uint64]answers {
	bySize := map[uint64]answers{}
	var size uint64
	for _, l := range looks {
		if size > 0 && l.received > 0 {
			a := bySize[size]
			if groupResponse(float64(l.received), tls) {
				a.ofGroup++
			}
			if 3*l.received > 2*size {
				a.long++
			} else {
				a.short++
			}
			bySize[size], size = a, 0
		}
		switch {
		case l.unacknowledged.requests(l.mss) == 1:
			size = l.unacknowledged.bytes
		case l.sent().requests(l.mss) == 1 && (l.received == 0 || l.pureAcks > 0):
			size = l.written
		case l.segmentsOut > 0:
			size = 0
		}
	}
	return bySize
}

// commonest returns the key with the highest positive score, or 0.
func commonest[V any](sizes map[uint64]V, score func(V) int) (best uint64) {
	most := 0
	for _, size := range slices.Sorted(maps.Keys(sizes)) {
		if n := score(sizes[size]); n > most {
			best, most = size, n
		}
	}
	return best
}

// oddSized counts the requests that differ from a fetch, which a client without sessions repeats byte for byte.
func (c *tracked) oddSized(requests float64, elapsed time.Duration, tls bool) otherRequests {
	bySize := answersBySize(c.looks, tls)
	c.fetchSize = cmp.Or(commonest(bySize, func(a answers) int { return a.long - a.short - 1 }), c.fetchSize)
	sizes := map[uint64]int{}
	for _, l := range c.looks {
		if n := uint64(l.segmentsOut); n > 0 && l.written%n == 0 && (c.fetchSize == 0 || l.written%c.fetchSize != 0) {
			sizes[l.written/n]++
		}
	}
	maps.DeleteFunc(sizes, func(size uint64, sightings int) bool {
		excess := int64(size) - int64(c.fetchSize)
		// Now and then the mean of many fetches and one commit is a whole number too, close to a fetch's size.
		byChance := sightings < fewestSightings && 5*max(excess, -excess) <= int64(c.fetchSize)
		return byChance || wholePartitions(excess) && bySize[size].short <= bySize[size].long
	})
	otherSize := commonest(sizes, func(n int) int { return n })
	segments := float64(c.growth.segmentsOut)

	var count, bytes float64
	switch {
	case c.fetchSize > 0:
		if count, bytes = c.countOdd(otherSize, elapsed); count > 0 {
			requests = (segments - count) / float64(c.segmentsOf(c.fetchSize))
		}
	case bySize[otherSize].short >= fewestSightings && c.growth.downloads():
		// With a backlog, the fetches are too few to be caught among the rest.
		count, bytes, requests = segments, float64(c.growth.written), 0
	case c.growth.uniform() || c.growth.emptyFetchSized(tls):
	default:
		return otherRequests{fetches: requests}
	}
	if usual := bySize[otherSize]; count < busyRate*elapsed.Seconds() || usual.ofGroup >= fewestSightings {
		bytes = 0
	}
	return otherRequests{model.Some(count), requests, bytes}
}

func (c *tracked) countOdd(otherSize uint64, elapsed time.Duration) (count, bytes float64) {
	fetch := flight{c.segmentsOf(c.fetchSize), c.fetchSize}
	var seen, seenBytes, caught, quickSegments float64
	var watched time.Duration
	for _, l := range c.looks {
		rest := l.sent().besides(fetch, otherSize)
		n := float64(rest.requests(l.mss))
		watched, seen, seenBytes = watched+l.elapsed, seen+n, seenBytes+float64(rest.bytes)
		if l.quick {
			caught, quickSegments = caught+n, quickSegments+float64(l.segmentsOut)
		}
	}
	count = seen * elapsed.Seconds() / watched.Seconds()
	if caught >= fewestSightings {
		count = max(count, float64(c.growth.segmentsOut)*caught/quickSegments)
	}
	return min(count, float64(c.growth.segmentsOut)), count * seenBytes / max(1, seen)
}

func (c counters) segmentsOf(bytes uint64) uint32 { return uint32((bytes-1)/uint64(c.mss)) + 1 }

// besides returns the least that f holds besides such fetches. usual is the size of other requests, if it is known.
func (f flight) besides(fetch flight, usual uint64) (rest flight) {
	most := min(uint64(f.segments/fetch.segments), f.bytes/fetch.bytes)
	for fetches := int64(most); fetches >= 0; fetches-- {
		left := flight{f.segments - uint32(fetches)*fetch.segments, f.bytes - uint64(fetches)*fetch.bytes}
		if left.bytes == uint64(left.segments)*usual {
			return left
		}
		if rest.segments == 0 && left.segments > 0 && left.bytes >= leastRequest*uint64(left.segments) {
			rest = left
		}
	}
	// A fetch leaves out the partitions that are paused, or that its session knows.
	excess := int64(f.bytes) - int64(f.segments/fetch.segments)*int64(fetch.bytes)
	if f.segments%fetch.segments == 0 && wholePartitions(excess) {
		return flight{}
	}
	return rest
}
