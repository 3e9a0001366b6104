package forecast

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/polltune/polltune/advisor/replay"
)

// option is one pair and what it does in the day's busiest hour, which every replica sees alike.
type option struct {
	Pair
	// fetches is the whole group's, as a mean over the day once that is known.
	fetches float64
	p99     time.Duration
}

// frontier is what a search found.
type frontier struct {
	// options come longest wait first, and for each wait largest minimum first.
	options []option
	// steps holds the best option for each wait, where that makes fewer fetches than any shorter wait.
	steps []option
	// fewest is the least fetches of any option, and slack how many more are not worth a longer wait.
	fewest, slack float64
}

// bounds are the limits of one search.
type bounds struct {
	consumer                  replay.Consumer
	shortestWait, longestWait int64
	largestMinimum            int64
	untracedBytes             float64
}

const (
	// slackShare is the part of an untuned consumer's fetches that is not worth chasing. On the real broker a
	// rare fetch cost about 2.5 times a frequent one, and an untuned consumer makes fewer than replay says, so this gives up at most 2 points of the CPU saving.
	slackShare = 0.004
	// slackPerMember bounds that. On the real broker a consumer's CPU flattens at 30 to 50 fetches a second.
	slackPerMember = 25
	// alike is the ratio within which two replays count as equal; a sample of 1,000 batches is good to 3%.
	alike = 1.03
)

// search tries the minimum and the wait together. The waits come longest first.
func (f *Forecast) search(waits []int64, largestMinimum int64) *frontier {
	// A client of unknown version gets the loop that waits longest. Time spent processing is not wait that a setting adds.
	consumer, loops := f.with(Pair{}.Change()), f.loops()
	consumer.Loop, consumer.PerRecord = loops[len(loops)-1], 0
	key := bounds{consumer, waits[len(waits)-1], waits[0], largestMinimum, coarse(f.untracedBytes)}
	found := cmp.Or(f.used.searches[key], f.known.searches[key])
	if found == nil {
		found = f.explore(consumer, waits, minimumLadder(largestMinimum))
	}
	f.used.searches[key] = found
	return found
}

func (f *Forecast) explore(consumer replay.Consumer, waits, minimums []int64) *frontier {
	peak, peakRate := f.day.peak()
	try := func(pair Pair) (option, replay.Result) {
		tried := changed(consumer, pair.Change())
		result := f.withUntraced(f.replayAfresh(tried, peak), tried).all()
		o := option{pair, result.Fetches, result.WaitP99}
		if f.day.busiest.Known {
			// The peak keeps some weight of its own: it is what a consumer that is mostly idle is sized for.
			const peakWeight = 0.1
			o.fetches = peakWeight*o.fetches + (1-peakWeight)*f.day.mean([]point{{0, f.idleRate(tried, f.facts.Everyone())}, {peakRate, result.Fetches}})
		}
		return o, result
	}
	untuned, _ := try(Pair{1, RestingWait.Milliseconds()})
	found := &frontier{fewest: math.Inf(1), slack: min(slackShare*untuned.fetches, slackPerMember*float64(f.WorkingMembers()))}
	for _, wait := range waits {
		var floor, step option
		for rung := len(minimums) - 1; rung >= 0; rung-- {
			o, result := try(Pair{minimums[rung], wait})
			// A minimum that no fetch reached does the same as any other such.
			for f.untracedBytes == 0 && rung > 0 && minimums[rung-1] > result.LargestFetch {
				rung--
				o.Minimum = minimums[rung]
			}
			floor, found.fewest = cmp.Or(floor, o), min(found.fewest, o.fetches)
			if o.fetches <= alike*floor.fetches && !result.FallsBehind {
				step = o
			} else if o.fetches > Leeway*(found.fewest+found.slack) {
				break
			}
			if !result.FallsBehind {
				found.options = append(found.options, o)
			}
			// Of a wait that is too short to be chosen, only the step matters. A minimum that the mean fetch passes is none.
			if rung > 0 && floor.fetches > Leeway*(found.fewest+found.slack) && float64(minimums[rung-1])*result.Fetches < result.Bytes/Leeway {
				break
			}
		}
		if step.Minimum > 0 {
			found.steps = slices.DeleteFunc(found.steps, func(longer option) bool { return alike*longer.fetches > step.fetches })
			found.steps = append(found.steps, step)
		}
	}
	return found
}

// beats reports whether an option is clearly the better: far fewer fetches for a little more wait, or the reverse.
// The margins are wider than the 30% for 15% or 10% that the manual promises, to allow for the error of a sample.
func (o option) beats(other option) bool {
	fetches, wait := o.fetches/other.fetches, o.waitSeconds()/other.waitSeconds()
	return fetches <= 0.78 && wait <= 1.2 || wait <= 0.75 && fetches <= 1.13
}

// waitSeconds allows for the millisecond that a hand-over takes, so that tiny waits count as equal.
func (o option) waitSeconds() float64 { return (o.p99 + handOver).Seconds() }

// pick returns the shortest wait that comes within the slack of the fewest fetches, or the zero Pair.
// For a given delay, ending each fetch by the wait makes the fewest fetches, so it starts from the steps.
// They depend on the group's connections more than on the sample, which also lets replicas agree.
func (f *Forecast) pick(found *frontier, standing Pair, harmless func(Pair) bool) Pair {
	for steps := found.steps; len(steps) > 0; {
		enough := max(alike*steps[0].fetches, steps[0].fetches+found.slack)
		at := 0
		for at+1 < len(steps) && steps[at+1].fetches <= enough {
			at++
		}
		best := f.improve(steps[at], found.options, enough)
		if kept := slices.IndexFunc(found.options, func(o option) bool { return o.Pair == standing }); kept >= 0 &&
			found.options[kept].fetches <= Leeway*best.fetches && found.options[kept].waitSeconds() <= Leeway*best.waitSeconds() {
			best = found.options[kept]
		}
		for _, o := range []option{best, steps[at]} {
			if harmless(o.Pair) {
				return o.Pair
			}
		}
		steps = steps[at+1:]
	}
	return Pair{}
}

// improve looks for a minimum that fills so soon, as under bursts, that it beats the step.
func (f *Forecast) improve(best option, options []option, enough float64) option {
	for _, o := range options {
		if o.beats(best) || o.fetches <= enough && o.waitSeconds() <= best.waitSeconds()/2 {
			best = o
		}
	}
	// Where the minimum ends the fetches, a wait of about their own length would only add idle fetches.
	for _, o := range slices.Backward(options) {
		idle := f.idleRate(f.with(best.Change()), f.facts.Everyone())
		if idle > best.fetches/2 && o.Minimum == best.Minimum && o.WaitMillis > best.WaitMillis && best.fetches > Leeway*f.idleRate(f.with(o.Change()), f.facts.Everyone()) &&
			o.fetches >= best.fetches/1.1 && o.waitSeconds() <= 1.1*best.waitSeconds() {
			best = o
		}
	}
	return best
}
