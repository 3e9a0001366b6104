package socket

import (
	"cmp"
	"math"
	"slices"
	"sync"
	"time"
)

const (
	// Between two readings the prober wakes at most maxRounds times and makes at most maxQueries queries.
	// With these limits the first minute costs about 0.3% of a core, of the sidecar's 0.5% (make socket-cost).
	maxRounds, maxQueries = 500, 2000
	// Once every connection has ampleBursts, the rounds are divided by refreshDivisor. Both are chosen, not derived.
	ampleBursts, refreshDivisor = 40, 7

	// The rounds come in runs, spread over most of the 5 s that `polltune advise` measures by default.
	roundsInRun, probeSpan = 25, 4500 * time.Millisecond

	// betweenRuns is the time between looks at a connection that may be shared, outside the runs.
	// They tell up to 20 other requests a second apart, which is well beyond the rate that does harm.
	betweenRuns = 50 * time.Millisecond

	// shortestGap is Linux's default timer slack, below which a sleep gets no shorter.
	shortestGap, firstGap, longestGap = 50 * time.Microsecond, time.Millisecond, 20 * time.Millisecond
	// The gap shrinks after a look that found a request and grows after one that did not.
	// These balance when about one look in four finds one, so that few find two.
	shrink, grow = 0.75, 1.1
)

// look is what a connection did since the previous look, and its state.
type look struct {
	counters
	elapsed time.Duration
	// quick is unset after a pause or a late wake-up, when the look may hold any number of requests.
	quick bool
}

// prober looks at a few connections in quick succession between readings, to see single requests.
type prober struct {
	halt    chan struct{}
	running sync.WaitGroup
}

// start probes the connections that need it. They are the prober's until stop returns.
func (p *prober) start(k kernel, app []*tracked) {
	var probed []*tracked
	for _, c := range app {
		for _, l := range c.looks {
			c.watched += l.elapsed
		}
		c.sizes.latest, c.looks = 0, nil
		mayFetch := c.fetch || (c.newlyOpened || c.newlyWatched) && c.downloads()
		if mayFetch && !c.ended {
			probed = append(probed, c)
		}
	}
	if len(probed) == 0 {
		return
	}
	// With too many for one interval, those of which least is known come first.
	const mostAtOnce = 32
	slices.SortFunc(probed, func(a, b *tracked) int { return cmp.Compare(b.ignorance(), a.ignorance()) })
	halt := make(chan struct{})
	p.halt = halt
	p.running.Go(func() { probe(k, probed[:min(len(probed), mostAtOnce)], halt) })
}

func (p *prober) stop() {
	if p.halt != nil {
		close(p.halt)
		p.running.Wait()
		p.halt = nil
	}
}

// ignorance is positive while a connection needs the prober's whole effort.
func (c *tracked) ignorance() int {
	missing := math.MinInt
	if c.growth.maySpanSegments() && !c.sizes.sampledEnough(c.growth) {
		missing = ampleBursts - len(c.sizes.bursts)
	}
	if c.watched < probeSpan*3/4 {
		return max(1, missing)
	}
	return missing
}

func probe(k kernel, probed []*tracked, halt <-chan struct{}) {
	seen := make([]counters, len(probed))
	seenAt := make([]time.Time, len(probed))
	// lookAt reports whether it caught a request, in a look that came within that time of the last.
	lookAt := func(i int, within time.Duration) bool {
		c := probed[i]
		current, err := k.refresh(c.connection)
		if err != nil {
			return false // it has closed, which the next reading will find
		}
		now := time.Now()
		l := look{counters: current.since(seen[i]), elapsed: now.Sub(seenAt[i])}
		if l.quick = l.elapsed < within; l.quick {
			c.sizes.add(l.counters)
		}
		if !seenAt[i].IsZero() {
			c.looks = append(c.looks, l)
		}
		seen[i], seenAt[i] = current, now
		return l.quick && l.segmentsOut > 0
	}
	sleep := func(d time.Duration) (halted bool) {
		select {
		case <-halt:
			return true
		case <-time.After(d):
			return false
		}
	}
	sharing := slices.ContainsFunc(probed, func(c *tracked) bool { return c.mayShare })

	gap, began, rounds := firstGap, time.Now(), min(maxRounds, maxQueries/len(probed))
	if probed[0].ignorance() <= 0 {
		rounds = max(roundsInRun, rounds/refreshDivisor)
	}
	for round := range rounds {
		if round%roundsInRun == 0 {
			due := began.Add(probeSpan * time.Duration(round) / time.Duration(rounds))
			for sharing && time.Until(due) > betweenRuns && !sleep(betweenRuns) {
				for i, c := range probed {
					if c.mayShare {
						lookAt(i, 0)
					}
				}
			}
			if sleep(time.Until(due)) {
				return
			}
		}
		factor := grow
		for i := range probed {
			if lookAt(i, 2*gap+time.Millisecond) {
				factor = shrink
			}
		}
		gap = min(longestGap, max(shortestGap, time.Duration(float64(gap)*factor)))
		select {
		case <-halt:
			return
		default:
			pause(gap)
		}
	}
}
