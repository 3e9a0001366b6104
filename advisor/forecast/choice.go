package forecast

import (
	"cmp"
	"slices"
	"time"

	"github.com/polltune/polltune/advisor/scope"
	"github.com/polltune/polltune/model"
)

const (
	// WorthRate is the least requests a second saved in a group that are worth a deploy: about 1% of a core, at 50 µs in the client and 80 µs in the broker.
	WorthRate = 100
	// WorthMention is the least that are worth a line in the report.
	WorthMention = 20
	// Leeway widens each threshold in favour of the advice that already stands. It is chosen, not measured.
	Leeway = 1.5
)

// Budget is the most p99 delay that advice may add.
type Budget struct {
	Limit time.Duration
	// Named is set when the user gave it for this group, and so vouches that its traffic can wait.
	Named bool
}

// Choice is the one answer that every rule about the minimum or the wait gives,
// which is why their advice never conflicts.
type Choice struct {
	// Best is Raised where that is worth its wait, else a minimum of 1.
	Best Pair
	// Raised is the chosen point on the frontier; zero if the budget or a restraint allows none.
	Raised Pair
	// Worth is set when going from the present settings to Raised is worth a deploy.
	Worth bool
	// LongestWait is the longest that the latency budget allows; zero if it allows none.
	LongestWait time.Duration

	// Restraint says why Raised is less than Free, the choice without it. Because gives the evidence.
	Restraint Restraint
	Because   string
	Free      Pair

	// Starved is set when fetches sit out their whole wait in spite of a backlog.
	Starved bool
	// Collapse is set when the present settings have slowed the traffic itself.
	Collapse *Collapse

	steps []option
}

// Choose needs no forecast, though without one it raises nothing. Its thresholds lean towards the standing advice.
func Choose(facts *scope.Facts, f *Forecast, budget Budget, standing model.Change) Choice {
	choice := Choice{Best: unraised(facts)}
	current, waits, largest := PairOf(facts.Settings), budgetWaits(facts, budget.Limit), LargestMinimum(facts.Settings)
	if len(waits) > 0 {
		choice.LongestWait = Pair{WaitMillis: waits[0]}.Wait()
	}
	noLonger := func() []int64 {
		return slices.DeleteFunc(slices.Clone(waits), func(millis int64) bool { return millis > current.WaitMillis })
	}
	if facts.Backlogged {
		// Nothing is raised while the group is behind.
		waits, largest = noLonger(), min(largest, current.Minimum)
	}
	if f == nil {
		if ladder := minimumLadder(min(current.Minimum, largest)); len(ladder) > 0 && len(noLonger()) > 0 {
			choice.Best = Pair{ladder[len(ladder)-1], noLonger()[0]}
		}
		return choice
	}
	choice.Restraint, choice.Because = f.restraint(budget.Named)
	choice.Starved, choice.Collapse = f.starved(), f.collapse()
	hurt := choice.Starved || choice.Collapse != nil || choice.Restraint == SharedConnection && facts.Backlogged
	if load := f.Load(nil); hurt || len(waits) == 0 || current.Minimum <= 1 && max(load.Now, load.Typical) < WorthMention {
		return choice
	}
	kept, harmless := PairFrom(standing), func(pair Pair) bool { return f.harmless(pair, budget.Limit) }
	found := f.search(waits, largest)
	choice.Free = f.pick(found, kept, harmless)
	if choice.Raised = choice.Free; choice.Restraint != Unrestrained {
		bearable := current.Minimum
		if choice.Restraint == MayLoop {
			bearable = max(bearable, f.loopMinimum(kept.Minimum))
		}
		if current.Minimum > 1 {
			waits = noLonger()
		}
		if found = (&frontier{}); len(waits) > 0 {
			found = f.search(waits, min(largest, bearable))
		}
		choice.Raised = f.pick(found, kept, harmless)
	}
	if choice.Raised.Minimum == 0 {
		return choice
	}
	// Whether a deploy is worth it is judged on the pair that makes the fewest fetches.
	choice.steps = found.steps
	worth := func(from model.Change) bool {
		return f.worthGoing(from, choice.Raised, len(standing) > 0) || len(found.steps) > 0 && f.worthGoing(from, found.steps[0].Pair, false)
	}
	if worth(choice.Best.Change()) {
		choice.Best, choice.Worth = choice.Raised, choice.Raised != current && worth(nil)
	}
	return choice
}

// WorkingMembers counts the members that have partitions.
func (f *Forecast) WorkingMembers() (count int) {
	for _, member := range f.facts.Members {
		count += min(1, len(member.Assigned))
	}
	return count
}

// harmless checks what the wait alone does not ensure: a client that leaves buffered partitions out of a fetch can make them wait twice.
func (f *Forecast) harmless(pair Pair, budget time.Duration) bool {
	peak, _ := f.day.peak()
	for _, when := range []scenario{peak, f.present(), f.day.quiet()} {
		if result := f.slowest(f.with(pair.Change()), when); result.FallsBehind || result.WaitP99+f.current.RoundTrip > budget {
			return false
		}
	}
	return true
}

// WorthRate is the fetches a second that cost this client and the broker as much as the constant's do. It is lower for a slower client.
func (f *Forecast) WorthRate() float64 {
	const usualCost = 50 * time.Microsecond
	return max(WorthMention, WorthRate*min(1, float64(usualCost+brokerCost)/float64(f.facts.Traits.FetchCost+brokerCost)))
}

// worthGoing asks that a change halves the fetches, saves enough of them, and
// adds none over the day: a shorter wait means more fetches when idle.
func (f *Forecast) worthGoing(from model.Change, to Pair, stands bool) bool {
	slack := 1.0
	if stands {
		slack = Leeway
	}
	before, after := f.Load(from), f.Load(to.Change())
	return after.Typical <= slack*before.Typical/2 && before.Typical-after.Typical >= f.WorthRate()/slack && after.History < before.History
}

// Tradeoff predicts the frontier, shortest wait first, and the advised pair.
func (f *Forecast) Tradeoff(choice Choice, advised Pair) (candidates []model.Candidate) {
	if len(choice.steps) == 0 || f.replay(f.current, f.present()).all().Records == 0 {
		return nil
	}
	var pairs []Pair
	for _, step := range choice.steps {
		pairs = append(pairs, step.Pair)
	}
	if advised.Minimum > 1 {
		pairs = append(slices.DeleteFunc(pairs, func(p Pair) bool { return p.WaitMillis == advised.WaitMillis && p.Minimum <= advised.Minimum }), advised)
	}
	slices.SortFunc(pairs, func(a, b Pair) int {
		return cmp.Or(cmp.Compare(a.WaitMillis, b.WaitMillis), cmp.Compare(a.Minimum, b.Minimum))
	})
	now := f.Predict(nil).FetchesPerSecond
	for _, pair := range pairs {
		// A wait that saves an untuned consumer nothing is no answer for anyone.
		if predicted := f.Predict(pair.Change()); f.current.MinBytes > 1 || pair == advised || predicted.FetchesPerSecond < now/1.1 {
			candidates = append(candidates, model.Candidate{Set: pair.Change(), Predicted: *predicted})
		}
	}
	return candidates
}
