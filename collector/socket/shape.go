package socket

import "time"

// What a connection carries is judged by the shape of its traffic. Only a fetch connection
// downloads without pause; producers, heartbeats and commits send more than they receive.
const (
	// An empty response in a fetch session has 21 or 22 bytes. A heartbeat's has 16 at most,
	// and a commit's at least 26. The margin is for the odd response of another kind.
	emptyFetchLeast, emptyFetchMost = 20.5, 24

	// tlsOverhead is what the broker's JDK adds to each TLS 1.3 record: header, type, padding and tag.
	tlsOverhead = 5 + 1 + 16 + 16
	// leanTLSOverhead is the same without the padding, as proxies send it.
	leanTLSOverhead = 22

	// A connection starts with ApiVersions, perhaps TLS and SASL, and metadata, which all download.
	handshakeBytes, handshakeSegments = 8 << 10, 8
	// matureSegments is how much a connection must have sent before its whole life says anything.
	matureSegments = 12

	// busyRate, in segments a second, is more than health checks and metadata refreshes reach.
	busyRate = 3
	// bulkResponse is more than most administrative responses hold.
	bulkResponse = 16 << 10
	// tick is the longest step of the kernel's clock for the last data sent and received.
	tick = 10 * time.Millisecond
	// longestWait is beyond the fetch wait that any client's timeouts allow by default.
	longestWait = time.Minute
)

// judge updates whether c is a fetch connection. Traffic that shows neither leaves that as it was.
func (c *tracked) judge(elapsed time.Duration, tls bool) {
	traffic := c.growth
	if c.young || c.unmeasured {
		if traffic.segmentsOut < matureSegments {
			return
		}
		traffic.received -= min(traffic.received, handshakeBytes)
		traffic.segmentsIn -= min(traffic.segmentsIn, handshakeSegments)
	}
	if c.unmeasured {
		elapsed = time.Minute // its age is unknown, so it must have sent a good deal
	}
	busy := float64(traffic.segmentsOut) >= busyRate*elapsed.Seconds() && (c.ended || traffic.sinceSent < time.Second)
	switch {
	case traffic.segmentsOut == 0:
	case traffic.downloads() && (busy || traffic.longPolls() || traffic.bulk()), traffic.splitResponses(), traffic.emptyFetches(tls):
		c.fetch = true
	case !traffic.downloads() && !traffic.longPolls() && traffic.segmentsOut >= 3:
		c.fetch = false
	}
}

func (c counters) downloads() bool { return c.received > c.written }

func (c counters) bulk() bool {
	return c.segmentsOut >= 2 && c.received/uint64(c.segmentsOut) >= bulkResponse
}

// longPolls reports that the broker holds requests back, and seems to hold one now. An answer
// that takes over 40 ms cannot carry the request's acknowledgement, which then comes bare.
func (c counters) longPolls() bool {
	return 2*c.bareAcks >= c.segmentsOut && c.sinceSent <= c.sinceReceived+tick && c.sinceSent < longestWait
}

// splitResponses reports more segments than one write for each response explains.
// The broker writes a response in pieces only when it sends records from a file.
func (c counters) splitResponses() bool {
	// The path from the broker may have a smaller MSS than ours; none in use is below this.
	const leastMSS = 1200
	short := float64(c.segmentsIn) - float64(c.received)/leastMSS
	return c.segmentsOut >= 2 && short >= 1.2*float64(c.segmentsOut)+1
}

// emptyFetches recognises an idle consumer with a fetch session, which sends more than it receives.
func (c counters) emptyFetches(tls bool) bool {
	size := float64(c.received) / float64(max(1, c.segmentsIn))
	within := func(least, most float64) bool {
		return emptyFetchLeast+least <= size && size <= emptyFetchMost+most
	}
	if !tls {
		// TLS may be in use all the same; a plaintext producer's responses can have the same size.
		return within(0, 0) || within(tlsOverhead, tlsOverhead) && c.longPolls()
	}
	return within(tlsOverhead, tlsOverhead) || within(leanTLSOverhead, tlsOverhead) && c.longPolls()
}
