package forecast

import (
	"fmt"
	"math"
	"time"

	"github.com/polltune/polltune/model"
	"github.com/polltune/polltune/model/human"
)

// commitsPerFetch is the commit requests that each fetch brings with it.
func (f *Forecast) commitsPerFetch(change model.Change) float64 {
	if !f.facts.Consumer.CommitsEveryPoll {
		return 0
	}
	peak, _ := f.day.peak()
	result := f.replay(f.with(change), peak).all()
	return result.Polls / result.Fetches
}

// brokerCost is the broker's CPU for one small request. docs/measurements.md has the measurement.
const brokerCost = 80 * time.Microsecond

// spread turns measured costs into a range of seconds that allows
// for quicker machines, and for slower ones with TLS and a real network.
func spread(low, high time.Duration) model.Range {
	return model.Range{Low: 0.6 * low.Seconds(), High: 2.5 * high.Seconds()}
}

// Saving is what a change saves the whole group.
func (f *Forecast) Saving(change model.Change) *model.Saving {
	before, after := f.Load(nil), f.Load(change)
	fetches := before.Typical - after.Typical
	commits := (before.Typical-min(before.Idle, before.Typical))*f.commitsPerFetch(nil) - after.Typical*f.commitsPerFetch(change)
	requests := fetches + max(0, commits)
	cost, basis := f.fetchCost(before.Typical / float64(max(1, f.WorkingMembers())))
	saving := &model.Saving{RequestsPerSecond: requests, Cores: times(cost, fetches), BrokerCores: times(spread(brokerCost, brokerCost), requests), Basis: basis}
	if commits > 0 {
		saving.Basis += "; requests include the commit after each poll"
	}
	if f.day.busiest.Known {
		saving.Basis += "; mean of the last " + human.Duration(f.day.length)
	}
	return saving
}

// ownCost is what each fetch fewer saves, over an application's measured cost for a fetch. Six JVMs saved 0.86 to 1.24 of it:
// the rarer fetches that remain cost more each, but a poll's cost for each partition, which also goes, is measured as its records'.
var ownCost = model.Range{Low: 0.78, High: 1.32}

// rarity is how much more a fetch costs at this rate than at the thousands a second of the clients' measured costs:
// each then wakes an idle thread with cold caches. At 150 a second, franz-go's and Spring's cost about twice as much.
func rarity(fetchesPerSecond float64) float64 {
	const frequent, most = 1000, 2
	return min(most, max(1, math.Cbrt(frequent/fetchesPerSecond)))
}

// fetchCost is the seconds of CPU that each fetch fewer saves, and what that rests on.
func (f *Forecast) fetchCost(eachMember float64) (cost model.Range, basis string) {
	if own := f.facts.Own.CPUPerFetch; own.Known {
		return times(ownCost, own.Value.Seconds()), fmt.Sprintf("the %s of CPU that a fetch was measured to cost in this application", human.Seconds(own.Value.Seconds()))
	}
	traits, each := f.facts.Traits, f.facts.Traits.FetchCost
	if f.facts.Consumer.CommitsEveryPoll {
		each += traits.CommitCost
	}
	cost = times(spread(each, max(each, traits.FetchCostUpTo)), rarity(eachMember))
	basis = fmt.Sprintf("%s to %s of CPU a fetch, ", human.Seconds(cost.Low), human.Seconds(cost.High))
	if traits.CostMeasured {
		basis += "from measurements of " + string(traits.Client)
	} else {
		basis += "assumed for " + string(traits.Client) + " from similar clients"
	}
	if cores, rate := f.facts.Observed.Cores, f.facts.Observed.FetchesPerSecond; cores != nil && rate.Direct() && rate.Value > 0 {
		if most := cores.Value / rate.Value; most < cost.High {
			cost = model.Range{Low: min(cost.Low, most/2), High: most}
			basis += fmt.Sprintf(", but at most the %s a fetch that the process uses in all", human.Seconds(most))
		}
	}
	return cost, basis
}

func times(r model.Range, factor float64) model.Range {
	return model.Range{Low: r.Low * factor, High: r.High * factor}
}
