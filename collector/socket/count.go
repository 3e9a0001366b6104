package socket

import (
	"fmt"
	"slices"
	"time"

	"github.com/polltune/polltune/model"
)

const (
	// A new connection sends ApiVersions and usually a metadata request, and two more flights for TLS.
	handshakeRequests, tlsHandshakeRequests = 2, 2
	// Sarama's default requests a second: a heartbeat every 3 s and, while records flow, a commit every second.
	saramaHeartbeats, saramaCommits = 1.0 / 3, 1.0
	// tolerance is the error, as a share, above which a reading carries a caveat.
	tolerance = 0.03
	tlsRecord = 16 << 10
)

// tally is what the application's connections did between two readings.
type tally struct {
	fetches, bytes float64
	// gap says that some fetches could not be counted.
	gap bool
	// regrouped says that earlier tallies covered the wrong connections.
	regrouped bool

	// doubt is the standard error of fetches, where long requests make that an estimate.
	doubt float64
	// unsized is set if requests may span segments and none has been seen on its own yet.
	unsized bool
	// unexplained counts the requests of connections that download but may not be fetching.
	unexplained float64
	// sharing counts the Sarama members whose group requests were taken off.
	sharing int
}

func count(app []*tracked, elapsed time.Duration, target Target) tally {
	var sum tally
	for _, c := range app {
		was := c.fetch
		c.judge(elapsed, target.TLS)
		sum.regrouped = sum.regrouped || c.fetch != was && !c.young
		switch {
		case c.fetch && (c.lost || c.unmeasured):
			sum.gap = true
		case c.fetch:
			sum.add(c, app, target.TLS)
		case c.growth.downloads() && !c.young && !c.unmeasured:
			sum.unexplained += float64(c.growth.segmentsOut)
		}
	}
	if target.Client == model.Sarama {
		sum.discountSarama(app, elapsed)
	}
	return sum
}

func (t *tally) add(c *tracked, app []*tracked, tls bool) {
	c.sizes.forget(c.growth)
	requests, doubt, known := c.sizes.requests(c.growth)
	if !known && c.young {
		// It has not been probed, but it sends what the connection that it replaces did.
		for _, old := range app {
			if !known && old.fetch && old.remote == c.remote {
				requests, doubt, known = old.sizes.requests(c.growth)
			}
		}
	}
	if !known {
		t.gap, t.unsized = true, true
		return
	}
	bytes := float64(c.growth.received)
	if c.young {
		requests -= handshakeRequests
	}
	if tls {
		bytes -= tlsOverhead * c.growth.tlsRecords()
		if c.young {
			requests -= tlsHandshakeRequests
		}
	}
	t.fetches += max(0, requests)
	t.bytes += max(0, bytes)
	t.doubt += doubt
}

// tlsRecords estimates the records received. The broker writes each on its own, so each ends
// in a short segment. The larger the mean segment, the more of the bytes came in full ones.
func (c counters) tlsRecords() float64 {
	bytes, segments := float64(c.received), float64(max(1, c.segmentsIn))
	full := bytes / float64(c.mss)
	return max(float64(c.segmentsIn)-full*min(1, full/segments), bytes/tlsRecord)
}

// discountSarama takes off the heartbeats and commits that Sarama sends on a fetch connection.
// A member has another connection for them only if it fetches nothing from its coordinator.
func (t *tally) discountSarama(app []*tracked, elapsed time.Duration) {
	t.sharing = describe(app).PerBroker
	for _, c := range app {
		if c.coordinates() && float64(c.growth.segmentsOut) <= busyRate*elapsed.Seconds() {
			t.sharing = max(0, t.sharing-1)
		}
	}
	rate := saramaHeartbeats
	if slices.ContainsFunc(app, func(c *tracked) bool {
		return c.fetch && (c.growth.splitResponses() || c.growth.received > 2*c.growth.written)
	}) {
		rate += saramaCommits
	}
	t.fetches = max(0, t.fetches-rate*float64(t.sharing)*elapsed.Seconds())
}

// coordinates reports whether c may be the connection to a group's coordinator.
func (c *tracked) coordinates() bool {
	const heartbeat = 5 * time.Second // the longest default
	return !c.fetch && !c.ended && (c.growth.segmentsOut > 0 || c.sinceSent <= heartbeat)
}

// caveats names what lowers a reading's worth.
func caveats(app []*tracked, sum tally, reading Reading, target Target) []string {
	fetching := func(and func(*tracked) bool) bool {
		return slices.ContainsFunc(app, func(c *tracked) bool { return c.fetch && and(c) })
	}
	var notes []string
	note := func(applies bool, text string) {
		if applies {
			notes = append(notes, text)
		}
	}
	note(reading.Owners > 1, fmt.Sprintf("this is the total of %d processes that consume from these brokers (--pid picks one)", reading.Owners))
	note(target.guessing(), "the cluster's brokers are not known, so any but the seeds were recognised by port")
	note(fetching(func(c *tracked) bool { return c.redirected }), "measured between the application and a local proxy")
	note(fetching(func(c *tracked) bool { return c.owner.besidePolltune }), "another polltune runs as the application's user, and its reads may be included")
	note(sum.unsized, "requests are longer than a TCP segment, and their size is still being measured")
	note(sum.doubt > sum.fetches*tolerance/2, fmt.Sprintf("requests span a varying number of TCP segments, so fetches are known to about %.0f%%", 200*sum.doubt/sum.fetches))
	note(sum.unexplained > max(3, sum.fetches*tolerance), "other connections download from the brokers and were left out, as they do not seem to fetch")
	note(sum.sharing > 0, "Sarama sends heartbeats and commits on a fetch connection, and they were taken off at its default intervals")
	note(sum.sharing == 0 && len(reading.Local) > 0 && !slices.ContainsFunc(app, (*tracked).coordinates),
		"there is no separate connection to a coordinator, so any heartbeats and commits are counted as fetches")
	return notes
}
